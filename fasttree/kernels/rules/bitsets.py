"""Which rows meet a condition, 64 at a time."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fasttree.kernels.arrays import (
    Bools,
    Floats,
    Int32s,
    Int64s,
    Levels,
    Matrix,
    Mutable,
    Nodes,
    Of,
    Tests,
    UInt8s,
    UInt64s,
)
from fasttree.kernels.compiler.jit import inline, inner, kernel
from fasttree.kernels.compiler.masks import lowest_bit
from fasttree.kernels.records import Array, record

WORD = 64
Bits: Any = np.uint64
NONE, ONE, ALL = Bits(0), Bits(1), Bits(2**WORD - 1)

RULE = record(
    confidence=np.float64,
    lift=np.float64,
    support=np.float64,  # the weight of the training rows that it covers
    label=np.int32,
    n_conditions=np.int32,
)
Rules = Annotated[Array, Of(RULE)]


class Conditions(NamedTuple):
    """A tree's records, in which each test's `feature` is an index among the tested features."""

    nodes: Nodes
    tests: Tests
    levels: Levels
    is_listed: Mutable[UInt8s]  # zeros, by category code + 1; each thread needs its own


@inner
def mark_rows(conditions: Conditions, index: int, values: Array, start: int, words: Array) -> None:
    """Set the bits of the rows from `start` that meet a condition. `values` is (features, rows)."""
    parent = conditions.nodes[conditions.nodes[index].parent]
    test, branch = conditions.tests[parent.first_test], index - parent.first_child
    column, threshold = values[test.feature, start:], test.threshold
    levels = conditions.levels[test.first_level : test.first_level + test.n_levels]
    for level in levels:
        conditions.is_listed[level.code + 1] = level.branch == branch
    for word in range(len(words)):
        rows, bits = column[word * WORD :], NONE
        if test.n_levels:
            for row in range(WORD):
                place = rows[row] + 1 if rows[row] == rows[row] else 0.0
                bits |= Bits(conditions.is_listed[np.uint32(place)]) << Bits(row)
        elif branch:
            for row in range(WORD):
                bits |= Bits(rows[row] > threshold) << Bits(row)
        else:
            for row in range(WORD):
                bits |= Bits(rows[row] <= threshold) << Bits(row)
        words[word] = bits
    for level in levels:
        conditions.is_listed[level.code + 1] = 0


@inline
def sum_weights(
    bits: Any, word: int, labels: Array, weights: Array, label: int
) -> tuple[float, float]:
    """The weight of a word's rows, and of those among them outside a class."""
    weight = errors = 0.0
    while bits:
        row = Bits(word * WORD + lowest_bit(bits))
        bits &= bits - ONE
        weight += weights[row]
        errors += weights[row] * (labels[row] != label)
    return weight, errors


@inline
def _intersect(met: Array, places: Array, cover: Array) -> None:
    """Mark in `cover` the rows that are in all of these bitsets."""
    for word in range(len(cover)):
        cover[word] = ALL
    for place in places:
        own = met[place]
        for word in range(len(cover)):
            cover[word] &= own[word]


@kernel
def fire(
    conditions: Conditions,
    distinct: Int32s,
    rules: Rules,
    places: Int64s,
    values: Matrix[Floats],
    met: Mutable[Matrix[UInt64s]],
    votes: Mutable[Matrix[Floats]],
    n_fired: Mutable[Floats],
) -> None:
    """Add each rule's confidence to the `votes` of the rows that it covers, and count it.

    The rules' conditions, one rule after another, are `distinct[places]`. `values` is padded to
    whole words with NaN. `met` has a bitset for each distinct condition, and one to spare.
    """
    for start in range(0, values.shape[1], met.shape[1] * WORD):
        n_words = min(met.shape[1], (values.shape[1] - start) // WORD)
        for place in range(len(distinct)):
            mark_rows(conditions, distinct[place], values, start, met[place, :n_words])
        first, cover = 0, met[len(distinct)]
        for rule in rules:
            _intersect(met, places[first : first + rule.n_conditions], cover[:n_words])
            first += rule.n_conditions
            for word in range(n_words):
                bits = cover[word]
                while bits:
                    row = start + word * WORD + lowest_bit(bits)
                    bits &= bits - ONE
                    votes[row, rule.label] += rule.confidence
                    n_fired[row] += 1


@kernel
def sum_covers(
    conditions: Conditions,
    distinct: Int32s,
    rules: Rules,
    places: Int64s,
    values: Matrix[Floats],
    met: Mutable[Matrix[UInt64s]],
    is_event: Bools,
    weights: Floats,
    sums: Mutable[Matrix[Floats]],
) -> None:
    """Add up the rows that each rule covers. The last rule is the default, which takes the rest.

    A line of `sums` has a rule's rows, their weight, their squared weights, the weight of their
    events, and that of the events which no earlier rule covers. The other arguments are those of
    `fire`, but `met` has two bitsets to spare.
    """
    for start in range(0, values.shape[1], met.shape[1] * WORD):
        n_words = min(met.shape[1], (values.shape[1] - start) // WORD)
        for place in range(len(distinct)):
            mark_rows(conditions, distinct[place], values, start, met[place, :n_words])
        first, cover, left = 0, met[len(distinct)], met[len(distinct) + 1]
        for word in range(n_words):
            n_rows = len(weights) - start - word * WORD
            left[word] = ALL if n_rows >= WORD else (ONE << Bits(n_rows)) - ONE
        for index in range(len(rules)):
            n_conditions = rules[index].n_conditions
            _intersect(met, places[first : first + n_conditions], cover[:n_words])
            first += n_conditions
            rows = weight = squares = events = new_events = 0.0
            for word in range(n_words):
                bits = cover[word] if n_conditions else left[word]
                while bits:
                    bit = lowest_bit(bits)
                    bits &= bits - ONE
                    own = weights[start + word * WORD + bit]
                    event = own * is_event[start + word * WORD + bit]
                    rows, weight, squares = rows + 1, weight + own, squares + own * own
                    events += event
                    new_events += event * ((left[word] >> Bits(bit)) & ONE)
                left[word] &= ~cover[word]
            for place, total in enumerate((rows, weight, squares, events, new_events)):
                sums[index, place] += total
