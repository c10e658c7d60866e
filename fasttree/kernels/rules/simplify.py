"""Turn the path to a node into a rule, by dropping the conditions that do not pay.

Dropping a condition adds the rows that fail it alone, so only rows that fail at most one matter.
The rows lie in the order of the tree's leaves, where most words wholly fail two conditions. Those
are passed over 64 at a time, by means of a second set of bits: one for each word.
"""

from math import inf, lgamma, log, log2
from typing import Annotated, Any, NamedTuple

import numpy as np

from fasttree.kernels.arrays import Floats, Int32s, Int64s, Matrix, Mutable, Of, UInt64s
from fasttree.kernels.compiler.jit import inline, inner, kernel
from fasttree.kernels.compiler.masks import lowest_bit
from fasttree.kernels.records import Array, Record, record
from fasttree.kernels.rules.bitsets import (
    ALL,
    NONE,
    ONE,
    WORD,
    Bits,
    Conditions,
    mark_rows,
    sum_weights,
)

THEORY_WEIGHT = 0.23  # A bit that states a rule counts for this much of one for its exceptions.
MIN_LIFT = 0.95
SAME_RATE = 1e-9

CANDIDATE = record(
    weight=np.float64,
    errors=np.float64,
    bits=np.float64,  # that it takes to state the rule
    n_words=np.int64,  # of its cover
    label=np.int32,
    n_conditions=np.int32,  # 0 if the rule is not worth keeping
)
COVER = record(bits=np.uint64, word=np.int64)
Candidates = Annotated[Array, Of(CANDIDATE)]
Covers = Annotated[Array, Of(COVER)]

# A condition of the rule in hand, and the rows that fail nothing else.
TERM = record(weight=np.float64, errors=np.float64, depth=np.int64)


class TrainingRows(NamedTuple):
    """The training rows, padded to whole words with NaN and weight 0."""

    values: Matrix[Floats]  # (tested features, rows)
    labels: Int32s
    weights: Floats
    totals: Floats  # by class


class Path(NamedTuple):
    """One thread's conditions, by depth. Nodes that follow one another share most of them."""

    nodes: Mutable[Int64s]  # -1 at first
    met: Mutable[Matrix[UInt64s]]  # (depths, words)
    # (depths, words / 64): a bit for each word, which is set if none of its rows is in `met`.
    is_failed: Mutable[Matrix[UInt64s]]
    terms: Mutable[Annotated[Array, Of(TERM)]]


@kernel
def simplify(
    conditions: Conditions,
    condition_bits: Floats,
    sides: Int64s,
    rows: TrainingRows,
    path: Path,
    nodes: Int64s,
    candidates: Mutable[Candidates],
    kept: Mutable[Matrix[Int32s]],
    covers: Mutable[Covers],
) -> tuple[int, int]:
    """Make the candidates of `nodes`, with the conditions that each has `kept`, and their covers.

    `condition_bits` are the bits that it takes to state each condition. Two conditions have equal
    `sides` if they bound one column from the same end, so that the lower implies the higher.
    It stops early if `covers` may be too short, and returns how many nodes and words are done.
    """
    n_words = 0
    for index in range(len(nodes)):
        if n_words + path.met.shape[1] > len(covers):
            return index, n_words
        rule = candidates[index]
        rule.label, rule.n_words = conditions.nodes[nodes[index]].label, 0
        rule.n_conditions = _follow(conditions, sides, rows, path, nodes[index])
        if not _drop_conditions(condition_bits, rows, path, rule):
            rule.n_conditions = 0
            continue
        for place in range(rule.n_conditions):
            kept[index, place] = path.nodes[path.terms[place].depth]
        rule.n_words = _write_cover(path, path.terms[: rule.n_conditions], covers[n_words:])
        n_words += rule.n_words
    return len(nodes), n_words


@inline
def _follow(conditions: Conditions, sides: Array, rows: TrainingRows, path: Path, node: int) -> int:
    """Set the terms to the conditions above a node that no lower one implies, and count them."""
    n_terms = 0
    while node:
        depth = conditions.nodes[node].depth
        is_implied = False
        for term in path.terms[:n_terms]:
            is_implied |= sides[path.nodes[term.depth]] == sides[node]
        if not is_implied:
            term = path.terms[n_terms]
            term.weight, term.errors, term.depth = 0.0, 0.0, depth
            n_terms += 1
            if path.nodes[depth] != node:
                path.nodes[depth] = node
                mark_rows(conditions, node, rows.values, 0, path.met[depth])
                _summarise(path.met[depth], path.is_failed[depth])
        node = conditions.nodes[node].parent
    return n_terms


@inline
def _summarise(met: Array, is_failed: Array) -> None:
    for block in range(len(is_failed)):
        words, bits = met[block * WORD : (block + 1) * WORD], NONE
        for word in range(len(words)):
            bits |= Bits(words[word] != NONE) << Bits(word)
        is_failed[block] = ~bits


@inline
def error_rate(weight: Any, errors: Any) -> Any:
    """Laplace's estimate, of numbers or of arrays."""
    return (errors + 1) / (weight + 2)


@inline
def _drop_conditions(condition_bits: Array, rows: TrainingRows, path: Path, rule: Record) -> bool:
    """Simplify the rule, and return whether it is then worth its bits."""
    rule.weight = rule.errors = 0.0
    _add_near_misses(rows, path, rule, -1)
    whole = 0.0
    for total in rows.totals:
        whole += total
    while True:
        terms = path.terms[: rule.n_conditions]
        rule.bits = -lgamma(len(terms) + 1) / log(2)  # The conditions' order need not be stated.
        least, best = inf, 0
        for place in range(len(terms)):
            term = terms[place]
            rule.bits += condition_bits[path.nodes[term.depth]]
            rate = error_rate(rule.weight + term.weight, rule.errors + term.errors)
            if rate < least - SAME_RATE:
                least, best = rate, place
        rate, own = error_rate(rule.weight, rule.errors), rows.totals[rule.label]
        right = rule.weight - rule.errors
        worth = _entropy(own, whole) - _entropy(right, rule.weight)
        pays = THEORY_WEIGHT * rule.bits <= worth - _entropy(own - right, whole - rule.weight)
        if len(terms) == 1 or (pays and least > rate + SAME_RATE):
            return bool(pays and 1 - rate >= MIN_LIFT * own / whole)
        rule.weight += terms[best].weight
        rule.errors += terms[best].errors
        dropped = terms[best].depth
        for place in range(best, len(terms) - 1):
            terms[place] = terms[place + 1]
        rule.n_conditions -= 1
        _add_near_misses(rows, path, rule, dropped)


@inline
def _entropy(part: float, weight: float) -> float:
    """The bits that tell a part of some weight from the rest."""
    if not 0 < part < weight:
        return 0.0
    return part * log2(weight / part) + (weight - part) * log2(weight / (weight - part))


@inner
def _add_near_misses(rows: TrainingRows, path: Path, rule: Record, dropped: int) -> None:
    """Count the rows that now fail just one term, among those that failed the `dropped` one.

    At the start, with -1, look at all rows, and count those that fail none too.
    """
    terms, met = path.terms[: rule.n_conditions], path.met
    for block in range(path.is_failed.shape[1]):
        once = twice = NONE
        for term in terms:
            twice |= once & path.is_failed[term.depth, block]
            once |= path.is_failed[term.depth, block]
        words = ~twice
        while words:
            word = block * WORD + lowest_bit(words)
            words &= words - ONE
            if word >= met.shape[1]:
                break
            once, twice = NONE, met[dropped, word] if dropped >= 0 else NONE
            if twice == ALL:
                continue
            for term in terms:
                fails = ~met[Bits(term.depth), Bits(word)]
                twice |= once & fails
                once |= fails
            if dropped < 0:
                weight, errors = sum_weights(~once, word, rows.labels, rows.weights, rule.label)
                rule.weight, rule.errors = rule.weight + weight, rule.errors + errors
            if not once & ~twice:
                continue
            for term in terms:
                alone = ~(met[Bits(term.depth), Bits(word)] | twice)
                if alone:
                    weight, errors = sum_weights(alone, word, rows.labels, rows.weights, rule.label)
                    term.weight, term.errors = term.weight + weight, term.errors + errors


@inline
def _write_cover(path: Path, terms: Array, covers: Array) -> int:
    n_words = 0
    for block in range(path.is_failed.shape[1]):
        words = ALL
        for term in terms:
            words &= ~path.is_failed[term.depth, block]
        while words:
            cover = covers[n_words]
            cover.word, cover.bits = block * WORD + lowest_bit(words), ALL
            words &= words - ONE
            for term in terms:
                cover.bits &= path.met[term.depth, cover.word]
            n_words += cover.bits != NONE
    return n_words
