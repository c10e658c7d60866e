"""Move a split node's rows into one range for each branch.

Only rows that lie outside their branch's range move, each into a gap that another leaves:

    branches  [0 1 0 0 | 0 1]     moved_from 1 4     moved_to 4 1

With two branches the first half of those rows just swaps with the second.
"""

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.masks import MASK_BITS, lowest_bit, unequal_bits
from fasttree.kernels.grow.work import Work, unsigned
from fasttree.kernels.records import Array, Record

_MIN_MOVES_TO_LOOK = 8


@inline
def plan_moves(work: Work, n_ranges: int) -> None:
    """From the rows' branches, set `range_ends` and the list of moves."""
    sample, task, cursors = work.sample, work.job.open[0], work.scratch.cursors
    ends, branches = work.job.range_ends, sample.branches
    moved_from, moved_to = sample.moved_from[task.start :], sample.moved_to[task.start :]
    own = branches[task.start : task.end]
    if n_ranges == 2:
        n_right = 0
        for row in range(len(own)):
            n_right += own[row]
        ends[0], ends[1] = len(own) - n_right, n_right
    else:
        for branch in range(n_ranges):
            ends[branch] = 0
        for row in range(len(own)):
            ends[unsigned(own[row])] += 1
    start, n_moves = task.start, 0
    for branch in range(n_ranges):
        ends[branch] += start
        cursors[branch] = n_moves
        for first in range(start, ends[branch], MASK_BITS):
            strays = unequal_bits(branches, first, branch, ends[branch] - first)
            while strays:
                moved_from[unsigned(n_moves)] = first + lowest_bit(strays)
                strays &= strays - 1
                n_moves += 1
        start = ends[branch]
    for move in range(n_moves if n_ranges > 2 else 0):
        branch = unsigned(branches[moved_from[move]])
        moved_to[move] = moved_from[cursors[branch]]
        cursors[branch] += 1
    work.job.state[0].n_moves = n_moves


@inner
def move(work: Work, values: Array) -> None:
    start, n_moves = work.job.open[0].start, work.job.state[0].n_moves
    moved_from, moved_to = work.sample.moved_from[start:], work.sample.moved_to[start:]
    if work.job.state[0].n_ranges == 2:
        partners = moved_from[n_moves >> 1 :]
        for index in range(n_moves >> 1):
            here, there = moved_from[index], partners[index]
            values[here], values[there] = values[there], values[here]
        return
    spare = work.scratch.spare_floats  # which hold any of the integers that move, exactly
    for index in range(n_moves):
        spare[index] = values[moved_from[index]]
    for index in range(n_moves):
        values[moved_to[index]] = spare[index]


@inline
def partition_features(work: Work, first: int, last: int) -> None:
    sample, job, state, depth = work.sample, work.job, work.job.state[0], work.job.open[0].depth
    # A feature that was not searched may be constant, which is quicker to see than to move it.
    looks = state.n_drawn < len(job.order) and state.n_moves >= _MIN_MOVES_TO_LOOK
    for index in range(first, last if state.n_moves else first):
        feature = sample.features[index]
        if job.constant_from[index] <= depth:
            continue
        if looks and is_constant(work, feature):
            job.constant_from[index] = depth
        elif feature.is_ranked:
            move(work, sample.ranked[feature.index])
            work.policy.follow(work, feature)
        else:
            move(work, sample.binned[feature.index])


@inline
def is_constant(work: Work, feature: Record) -> bool:
    if feature.is_ranked:
        return _are_equal(work, work.sample.ranked[feature.index])
    return _are_equal(work, work.sample.binned[feature.index])


@inline
def _are_equal(work: Work, codes: Array) -> bool:
    start, end = work.job.open[0].start, work.job.open[0].end
    final = codes[unsigned(end - 1)]
    while start < end and not unequal_bits(codes, start, final, end - start):
        start += MASK_BITS
    return bool(start >= end)
