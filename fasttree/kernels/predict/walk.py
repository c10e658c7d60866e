"""Send rows down trees, a block of them in step, so that no row waits for another's loads."""

import numpy as np

from fasttree.kernels.jit import inline, kernel
from fasttree.kernels.predict.steps import Junctions, advance, outcome_at, waits
from fasttree.kernels.prefetch import prefetch
from fasttree.kernels.records import SPREAD, STOP, Array, Record
from fasttree.kernels.routing import branch_of

BLOCK = 128  # rows that walk together
STRIDE = 4  # steps between looks at which rows have arrived

# Where rows are not too few, reading a tree in order first beats missing its steps one by one.
STEPS_PER_ROW = 256
MOST_STEPS_IN_CACHE = 2**19


@kernel
def walk(
    values: Array,
    steps: Array,
    sets: Array | None,
    junctions: Junctions | None,
    roots: Array,
    outcomes: Array,
    ahead: Array,
    lanes: Array,
    out: Array,
) -> int:
    """Set `out[tree * n_rows + row]` to the outcome of the step where a row ends.

    A row that is spread follows the heaviest branch and gets `~outcome`; returns how many do.
    `roots` ends with the step after the last tree.
    `ahead` lists the bytes to prefetch, from a block's first. `lanes` is (4, BLOCK) scratch.
    """
    n_rows, n_spread = len(values), 0
    rows, at, is_spread = lanes[0], lanes[1], lanes[3]
    for tree in range(len(roots) - 1):
        if roots[tree + 1] - roots[tree] < min(STEPS_PER_ROW * n_rows, MOST_STEPS_IN_CACHE):
            rows[0] = _read_through(steps, roots[tree], roots[tree + 1])
        for start in range(0, n_rows, BLOCK):
            block = values[start : start + BLOCK]
            ends = out[tree * n_rows + start :]
            n_walking, n_fetched = len(block), 0
            for row in range(n_walking):
                rows[row], at[row], is_spread[row] = row, roots[tree], 0
            while n_walking:
                for _ in range(STRIDE):
                    n_fetched = _fetch_some(block, ahead, n_fetched)
                    for lane in range(n_walking):
                        at[lane] = advance(steps, sets, junctions, block, rows[lane], at[lane])
                n_walking = _regroup(steps, junctions, block, lanes, n_walking, ends)
            for row in range(len(block)):
                ends[row] = outcome_at(steps, outcomes, ends[row])
                if junctions is not None:
                    ends[row] ^= -np.int64(is_spread[row])
                    n_spread += int(is_spread[row] != 0)
    return n_spread


@inline
def _read_through(steps: Array, start: int, end: int) -> int:
    """Load steps into the cache. The result means nothing, but storing it keeps the loads."""
    mixed = 0
    for at in range(start, end, 3):
        mixed ^= steps[np.uint64(at)].bits
    return mixed & 1


@inline
def _fetch_some(block: Array, ahead: Array, n_fetched: int) -> int:
    """Prefetch in portions: asked for all at once, the processor would stall."""
    end = min(n_fetched + (len(ahead) + 7) // 8, len(ahead))
    for index in range(n_fetched, end):
        prefetch(block, ahead[np.uint64(index)])
    return end


@inline
def _regroup(
    steps: Array, junctions: Junctions | None, block: Array, lanes: Array, n_lanes: int, ends: Array
) -> int:
    """Note where each row is, move those that go on to the front, and return how many they are."""
    rows, at, waiting = lanes[0], lanes[1], lanes[2]
    n_walking = n_waiting = np.uint64(0)
    for lane in range(n_lanes):
        row, here = rows[lane], at[lane]
        ends[row], rows[n_walking], at[n_walking] = here, row, here
        walks = steps[here].offset != 0
        if junctions is not None:
            is_waiting = waits(steps, junctions, block, row, here)
            waiting[n_waiting] = row
            n_waiting += np.uint64(is_waiting)
            walks &= not is_waiting
        n_walking += np.uint64(walks)
    if junctions is not None:
        for row in waiting[:n_waiting]:
            here = ends[row]
            node = junctions.nodes[junctions.at_step[here]]
            branch = branch_of(node, junctions.tests, junctions.levels, block, row)
            if branch == SPREAD:
                lanes[3, row] = 1
                branch = _heaviest(junctions.parts, here + node.first_child, node)
            rows[n_walking], at[n_walking] = row, here + node.first_child + max(branch, 0)
            n_walking += np.uint64(branch != STOP)
    return int(np.int64(n_walking))


@inline
def _heaviest(parts: Array, first: int, node: Record) -> int:
    best = 0
    for branch in range(1, node.n_children):
        if parts[first + branch] > parts[first + best]:
            best = branch
    return best
