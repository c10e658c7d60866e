"""A tree as a run of steps, one for each node, that a row follows without a branch.

From step `at` a row goes to `at + offset - 1` if it passes the step's test, else to `at + offset`.
A missing value passes no test, so two children change places where it belongs to the first.

    sign 1, -1  passes if value * sign <= threshold
    sign 0      passes if bit number `value` of a set is on; the set starts at word `first_word`
                of the model's `sets`, and its bit `other_code` is off and stands for all the rest
    a leaf      has offset 0 and a NaN threshold, so that a row stays there

Whatever else there is (many branches, a sparse set, surrogates, STOP, SPREAD) makes a junction. A
row waits there for the general rules of `routing`: always if the offset is 0, otherwise only if
its value is missing.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree.kernels.jit import inline
from fasttree.kernels.records import Array

_MOST_CODE = 2.0**32
OUTCOME_BITS = 2**31 - 1  # of a leaf's NaN, which are free to say what it votes for


def _step(index: str) -> np.dtype[Any]:
    size = np.dtype(index).itemsize
    fields: Any = {
        "threshold": ("f8", 0),
        "bits": ("i8", 0),
        "first_word": ("u4", 0),
        "other_code": ("u4", 4),
        "offset": (index, 8),
        "feature": (index, 8 + size),
        "sign": ("i1", 8 + 2 * size),
    }
    return np.dtype((np.record, np.dtype(fields)))


# Steps are unpadded, and narrow where they can be, since a forest outgrows every cache.
NARROW_STEP, WIDE_STEP = _step("u2"), _step("u4")


class Junctions(NamedTuple):
    """The records of the nodes that need the general rules."""

    at_step: Array  # for each step, its index in `nodes`, or -1
    nodes: Array  # `first_child` counts on from the node's own step
    tests: Array
    levels: Array
    parts: Array  # each step's share of its parent's weight; empty if no row can be spread


@inline
def advance(
    steps: Array, sets: Array | None, junctions: Junctions | None, values: Array, row: int, at: int
) -> int:
    """The step after `at`, which is `at` again in a leaf or where the row waits.

    A model without `sets` or `junctions` passes None, and their code is not compiled.
    """
    step = steps[at]
    value = np.float64(values[row, step.feature])
    passes = np.int64(value * step.sign <= step.threshold)
    if sets is not None:
        is_set = np.int64(step.sign == 0)
        code = np.int64(abs(value) if abs(value) < _MOST_CODE else _MOST_CODE)
        code = min(code, np.int64(step.other_code))
        word = sets[np.uint64((np.int64(step.first_word) + (code >> 6)) & -is_set)]
        passes ^= (passes ^ (word >> (code & 63))) & is_set
    move = np.int64(step.offset) - passes
    if junctions is not None:
        move *= (value == value) | (junctions.at_step[at] < 0)
    return int(np.int64(at) + move)


@inline
def waits(steps: Array, junctions: Junctions, values: Array, row: int, at: int) -> bool:
    """Whether a row needs the general rules to leave step `at`."""
    value = values[row, steps[at].feature]
    return bool((junctions.at_step[at] >= 0) & ((steps[at].offset == 0) | (value != value)))


@inline
def outcome_at(steps: Array, outcomes: Array, at: int) -> int:
    """What it means to end at a step. If `outcomes` is empty, the step itself says."""
    index = np.uint64(at)
    outcome: int = outcomes[index] if len(outcomes) else steps[index].bits & OUTCOME_BITS
    return outcome
