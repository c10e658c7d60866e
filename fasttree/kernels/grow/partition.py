"""Move a split node's rows into one range for each branch.

Only rows that lie outside their branch's range move, each into a gap that another leaves:

    branches  [0 1 0 0 | 0 1]     moved_from 1 4     moved_to 4 1

Sorted lists are partitioned stably instead, so that they stay sorted.
"""

from fasttree.kernels.encoded import POSITION
from fasttree.kernels.grow.lanes import can_compress, part_lanes
from fasttree.kernels.grow.tally import prefetch_entries
from fasttree.kernels.grow.work import Work, unsigned
from fasttree.kernels.jit import inline, inner
from fasttree.kernels.records import Array
from fasttree.kernels.vectors import LANES

_ENTRIES_AT_ONCE = 128


@inline
def plan_moves(work: Work, n_ranges: int) -> None:
    """From the rows' branches, set `range_ends`, `destinations` and the list of moves."""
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
        for position in range(start, ends[branch]):
            sample.destinations[unsigned(position)] = position
            moved_from[unsigned(n_moves)] = position
            n_moves += branches[unsigned(position)] != branch
        start = ends[branch]
    for move in range(n_moves):
        branch = unsigned(branches[moved_from[move]])
        moved_to[move] = sample.destinations[moved_from[move]] = moved_from[cursors[branch]]
        cursors[branch] += 1
    work.job.state[0].n_moves = n_moves


@inner
def move(work: Work, values: Array) -> None:
    start, n_moves = work.job.open[0].start, work.job.state[0].n_moves
    moved_from, moved_to = work.sample.moved_from[start:], work.sample.moved_to[start:]
    if work.job.state[0].n_ranges == 2:  # the moves pair up
        for index in range(n_moves >> 1):
            here, there = moved_from[index], moved_to[index]
            values[here], values[there] = values[there], values[here]
        return
    spare = work.scratch.spare_floats  # which hold any of the integers that move, exactly
    for index in range(n_moves):
        spare[index] = values[moved_from[index]]
    for index in range(n_moves):
        values[moved_to[index]] = spare[index]


@inline
def partition_features(work: Work, first: int, last: int) -> None:
    sample, task = work.sample, work.job.open[0]
    for index in range(first, last):
        feature = sample.features[index]
        if work.job.constant_from[index] <= task.depth:
            continue
        if not feature.is_listed:
            move(work, sample.codes[feature.index])
        elif work.job.state[0].n_ranges == 2:
            _partition_in_two(work, sample.lists[feature.index, task.start : task.end])
        else:
            _partition_in_many(work, sample.lists[feature.index, task.start : task.end])


@inline
def _partition_in_two(work: Work, entries: Array) -> None:
    spare, middle, n_right = work.scratch.spare, work.job.range_ends[0], 0
    for first in range(0, len(entries), _ENTRIES_AT_ONCE):
        # Renumbering apart from the rest lets many of its cache misses overlap.
        own, end = (
            entries[first : first + _ENTRIES_AT_ONCE],
            min(first + _ENTRIES_AT_ONCE, len(entries)),
        )
        prefetch_entries(entries, first, end)
        for index in range(len(own)):
            own[index] = own[index] & ~POSITION | work.sample.destinations[own[index] & POSITION]
        index = first
        while can_compress() and index + LANES <= end:
            n_right = part_lanes(entries, index, entries, index - n_right, spare, n_right, middle)
            index += LANES
        for rest in range(index, end):  # without a branch: write to both sides, and advance one
            entry = entries[unsigned(rest)]
            entries[unsigned(rest - n_right)] = spare[unsigned(n_right)] = entry
            n_right += entry & POSITION >= middle
    right = entries[len(entries) - n_right :]
    for index in range(len(right)):
        right[index] = spare[index]


@inline
def _partition_in_many(work: Work, entries: Array) -> None:
    sample, spare, cursors = work.sample, work.scratch.spare, work.scratch.cursors
    cursors[0] = 0
    for branch in range(1, work.job.state[0].n_ranges):
        cursors[branch] = work.job.range_ends[branch - 1] - work.job.open[0].start
    for index in range(len(entries)):
        position = entries[index] & POSITION
        branch = unsigned(sample.branches[position])
        spare[unsigned(cursors[branch])] = entries[index] - position + sample.destinations[position]
        cursors[branch] += 1
    for index in range(len(entries)):
        entries[index] = spare[index]
