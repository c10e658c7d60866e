"""The best cut of a numeric feature, from its histogram or its sorted list."""

import math

from fasttree.kernels.encoded import CODE_SHIFT, LISTED_MISSING
from fasttree.kernels.grow.scan import (
    bound,
    least_of_interest,
    rate,
    scan_levels,
    sides_for_missing,
)
from fasttree.kernels.grow.tally import cumulate, tally_bins, tally_blocks, tally_runs
from fasttree.kernels.grow.work import MAX_GROUPS, ROWS, WEIGHT, Work
from fasttree.kernels.jit import inline
from fasttree.kernels.records import Array, Record

MIN_ROWS_FOR_BLOCKS = 96


@inline
def set_missing_aside(work: Work, feature: Record) -> None:
    """Take the missing rows' group, if `fine` has one, out of it, and begin the search."""
    scratch, search, totals = work.scratch, work.scratch.search[0], work.job.totals
    final = search.n_groups - 1
    has_group = final >= 0 and scratch.entries[final] >> CODE_SHIFT == feature.missing_code
    if has_group:
        work.target.complete(
            scratch.fine, search.stride, search.n_groups, work.job.state[0].n_slots
        )
    search.n_groups -= has_group
    search.n_missing = int(scratch.fine[final]) if has_group else 0
    is_learnt = search.n_missing > 0 and work.missing.is_learnt()
    search.n_sides = 2 if is_learnt else 1
    for stat in range(work.job.state[0].n_stats):
        missing = scratch.fine[stat * search.stride + final] if search.n_missing else 0.0
        scratch.missing[stat], scratch.passed[stat], scratch.before[stat] = missing, 0.0, 0.0
        scratch.whole[stat] = totals[stat] if is_learnt else totals[stat] - missing
    work.job.cuts[search.feature].whole_weight = scratch.whole[WEIGHT]
    work.policy.begin(work)


@inline
def search_bins(work: Work, feature: Record) -> None:
    search = work.scratch.search[0]
    tally_bins(work, feature)
    set_missing_aside(work, feature)
    cumulate(work, work.scratch.fine, search.stride, search.n_groups)
    for side in sides_for_missing(work):
        if side == 0:
            _start_from(work, side, 0, -1)
        scan_levels(work, search.n_groups, side)


@inline
def count_known(work: Work, feature: Record, entries: Array) -> int:
    """Begin the search of a node's entries; return how many have a value."""
    n_known = len(entries)
    while entries[n_known - 1] >> CODE_SHIFT == LISTED_MISSING:
        n_known -= 1
    work.scratch.search[0].n_groups = 0
    if n_known < len(entries):
        tally_runs(work, entries[n_known:], 1)
    set_missing_aside(work, feature)
    return n_known


@inline
def scan_range(work: Work, entries: Array, start: int, end: int) -> None:
    """Try the cut after each of entries[start:end], with `passed` set for the first.

    Long ranges are tallied in blocks, and only those that might hold the best cut are opened.
    """
    start, end = work.policy.narrow_range(work, entries, start, end)
    if end - start < MIN_ROWS_FOR_BLOCKS:
        for side in sides_for_missing(work):
            if side == 0 or work.scratch.passed[ROWS]:
                _start_from(work, side, 0, -1)
            _scan_block(work, entries, start, end, side)
        return
    size = min(int(math.sqrt(end - start) * 0.1 + 1.0) * 8, MAX_GROUPS - 8)
    for first in range(start, end, size * (MAX_GROUPS - 1)):
        _scan_blocks(work, entries, first, min(first + size * (MAX_GROUPS - 1), end), size)


@inline
def _scan_blocks(work: Work, entries: Array, first: int, end: int, size: int) -> None:
    scratch, search, n_stats = work.scratch, work.scratch.search[0], work.job.state[0].n_stats
    n_blocks, stride = tally_blocks(work, entries[first:end], size)
    cumulate(work, scratch.coarse, stride, n_blocks + 1)
    for side in sides_for_missing(work):
        _start_from(work, side, 0, -1)
        likeliest = _likeliest_block(work, entries[first:end], size, stride)
        bound(work, stride, n_blocks)
        for turn in range(-1, n_blocks):
            block = likeliest if turn < 0 else turn
            if turn == likeliest or scratch.bounds[block] < least_of_interest(work, search.bar):
                continue
            start, stop = first + block * size, min(first + (block + 1) * size, end)
            following = entries[min(stop, len(entries) - 1)]
            if work.policy.parts(work, search.feature, entries[start], following):
                _start_from(work, side, stride, block)
                _scan_block(work, entries, start, stop, side)
    for stat in range(n_stats):
        scratch.passed[stat] += scratch.coarse[stat * stride + n_blocks]


@inline
def _likeliest_block(work: Work, entries: Array, size: int, stride: int) -> int:
    """The block whose end is the best cut. Opened first, it raises the bar for the others."""
    search, n_blocks = work.scratch.search[0], (len(entries) + size - 1) // size
    likeliest, most = 0, search.bar
    if rate(work, work.scratch.coarse, stride, n_blocks) > most:
        for block in range(1, n_blocks):
            gain, low, high = (
                work.scratch.gains[block],
                entries[block * size - 1],
                entries[block * size],
            )
            if gain > most and work.policy.parts(work, search.feature, low, high):
                likeliest, most = block - 1, gain
    return likeliest


@inline
def _scan_block(work: Work, entries: Array, start: int, end: int, side: int) -> None:
    """Try the cut after each of entries[start:end], with `before` set for the first."""
    scratch, search = work.scratch, work.scratch.search[0]
    tally_runs(work, entries[start:end], end - start)
    cumulate(work, scratch.fine, search.stride, search.n_groups)
    following = entries[min(end, len(entries) - 1)]
    scratch.entries[search.n_groups] = following
    ends_inside_run = (following ^ entries[end - 1]) >> CODE_SHIFT == 0
    scan_levels(work, search.n_groups - ends_inside_run, side)


@inline
def _start_from(work: Work, side: int, stride: int, block: int) -> None:
    """Set `before` for a block of `coarse`, or for its start if `block` is -1."""
    scratch = work.scratch
    for stat in range(work.job.state[0].n_stats):
        earlier = scratch.coarse[stat * stride + block] if block >= 0 else 0.0
        missing = scratch.missing[stat] if side == 0 else 0.0
        scratch.before[stat] = scratch.passed[stat] + earlier + missing
