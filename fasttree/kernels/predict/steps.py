"""A tree as a run of steps, one for each node, that rows follow without a branch.

From step `at` a row goes to `at + offset - back`, where the step's test gives `back`. The offset,
the feature and the flags below share the step's `word`.

    a cut     1 if value <= threshold, else 0. A missing value gets 0, so where it belongs to the
              first child the two change places, and the cut is MIRRORED: it tests -value
    a LOOKUP  the entry for the value's code in a table, which starts at word `first_word` of the
              model's `tables`. Entry `other_code` is 0 and stands for all the rest. Each is a bit
    a leaf    has offset 0 and a NaN threshold, so that a row stays there

Many branches, surrogates, STOP or SPREAD make a step a JUNCTION, where a row may wait for the
general rules of `routing`: at a cut if its value is missing; at a lookup, whose entries then have
16 bits, if its entry is 0; and always where the test is neither, and the offset is 0.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fasttree.kernels.arrays import Floats, Int32s, Levels, Nodes, Of, Tests
from fasttree.kernels.compiler.gathers import as_codes, as_floats, take
from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.vectors import Lanes, where
from fasttree.kernels.records import Array

MIRRORED, LOOKUP, JUNCTION = 1, 2, 4
FLAG_BITS = 3  # of a word; then comes the feature, and from bit `shift` on the offset
JUNCTION_ENTRY_BITS = 16
OUTCOME_BITS = 2**31 - 1  # of a leaf's NaN, which are free to say what it votes for


def _step(word: str) -> np.dtype[Any]:
    fields: Any = {
        "threshold": ("f8", 0),
        "bits": ("i8", 0),
        "first_word": ("u4", 0),
        "other_code": ("u4", 4),
        "word": (word, 8),
    }
    return np.dtype((np.record, np.dtype(fields)))


# Steps are unpadded, and narrow where they can be, since a forest outgrows every cache.
NARROW_STEP, WIDE_STEP = _step("u4"), _step("u8")
Steps = Annotated[Array, Of(NARROW_STEP)] | Annotated[Array, Of(WIDE_STEP)]


class Junctions(NamedTuple):
    """The records of the nodes that need the general rules."""

    at_step: Int32s  # for each step, its index in `nodes`, or -1
    nodes: Nodes  # `first_child` counts on from the node's own step
    tests: Tests
    levels: Levels
    parts: Floats  # each step's share of its parent's weight; empty if no row can be spread


@inline
def feature_in(words: Lanes, shift: int) -> Lanes:
    return (words & ((1 << shift) - 1)) >> FLAG_BITS


@inline
def moves_of(
    values: Lanes,
    bits: Lanes,
    words: Lanes,
    shift: int,
    tables: Array | None,
    junctions: Junctions | None,
) -> Lanes:
    """How far some steps send rows with these values: 0 in a leaf, or where a row waits.

    A model without `tables` or `junctions` passes None, and their code is not compiled.
    """
    offsets = words >> shift
    passes = where(words & MIRRORED != 0, values * -1.0, values) <= as_floats(bits)
    moves = where(passes, offsets - 1, offsets)
    if junctions is not None:
        moves = where((words & JUNCTION != 0) & (values != values), 0, moves)
    if tables is not None:
        is_lookup = words & LOOKUP != 0
        bits = where(is_lookup, bits, 0)
        codes = as_codes(values, bits >> 32)
        if junctions is None:
            by_table = offsets - (_entries_from(tables, bits, codes) & 1)
        else:
            is_junction = words & JUNCTION != 0
            starts = where(is_junction, codes * JUNCTION_ENTRY_BITS, codes)
            entries = _entries_from(tables, bits, starts)
            backs = where(is_junction, entries & ((1 << JUNCTION_ENTRY_BITS) - 1), entries & 1)
            by_table = where(is_junction & (backs == 0), 0, offsets - backs)
        moves = where(is_lookup, by_table, moves)
    return moves


@inline
def _entries_from(tables: Array, bits: Lanes, starts: Lanes) -> Lanes:
    """The rest of a word of some steps' tables, from bit `starts` of each table."""
    return take(tables, (bits & (2**32 - 1)) + (starts >> 6)) >> (starts & 63)


@inline
def outcome_at(steps: Array, outcomes: Array, at: int) -> int:
    """What it means to end at a step. If `outcomes` is empty, the step itself says."""
    index = np.uint64(at)
    outcome: int = outcomes[index] if len(outcomes) else steps[index].bits & OUTCOME_BITS
    return outcome
