"""The best cut among entries that are sorted already: a sparse feature's, or all of a node's.

They are tallied in blocks of equal length, and only those that might hold the best cut are opened.
"""

import math

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.vectors import LANES
from fasttree.kernels.grow.numeric import (
    MAX_STRETCH,
    scan_entries,
    scan_stretch,
    set_missing_aside,
    start_side,
)
from fasttree.kernels.grow.scan import bound, least_of_interest, rate, sides_for_missing
from fasttree.kernels.grow.sorting import sort_rows
from fasttree.kernels.grow.tally import clear, cumulate, stride_for, tally_runs
from fasttree.kernels.grow.work import MAX_GROUPS, Work
from fasttree.kernels.records import Array, Record

MIN_ROWS_FOR_BLOCKS = 96


@inline
def search_sorted(work: Work, feature: Record) -> None:
    """Search a ranked feature, and leave all its entries in `picked`."""
    entries = work.scratch.picked[: work.job.open[0].end - work.job.open[0].start]
    n_known = sort_rows(work, feature)
    begin_entries(work, entries, n_known)
    scan_range(work, entries, 0, n_known)


@inline
def begin_entries(work: Work, entries: Array, n_known: int) -> None:
    """Begin the search of sorted entries, of which the first `n_known` have a value."""
    work.scratch.search[0].n_groups = 0
    if n_known < len(entries):
        tally_runs(work, entries[n_known:], 1)
    set_missing_aside(work, work.scratch.fine, n_known < len(entries))


@inner
def scan_range(work: Work, entries: Array, start: int, end: int) -> None:
    """Try the cut after each of entries[start:end], with `passed` set for the first."""
    if end - start < MIN_ROWS_FOR_BLOCKS:
        scan_entries(work, entries, start, end)
        return
    size = min(int(math.sqrt(end - start) * 0.1 + 1.0) * 8, MAX_STRETCH)
    for first in range(start, end, size * (MAX_GROUPS - 1)):
        _scan_blocks(work, entries, first, min(first + size * (MAX_GROUPS - 1), end), size)


@inline
def _scan_blocks(work: Work, entries: Array, first: int, end: int, size: int) -> None:
    scratch, search, n_stats = work.scratch, work.scratch.search[0], work.job.state[0].n_stats
    n_blocks, stride = _tally_blocks(work, entries[first:end], size)
    cumulate(work, scratch.coarse, stride, n_blocks + 1)
    for side in sides_for_missing(work):
        start_side(work, side)
        likeliest = _likeliest_block(work, entries[first:end], size, stride)
        clear(scratch.bounds, n_blocks)
        bound(work, scratch.coarse, stride, n_blocks, scratch.bounds)
        for turn in range(-1, n_blocks):
            block = likeliest if turn < 0 else turn
            if turn == likeliest or scratch.bounds[block] < least_of_interest(work, search.bar):
                continue
            start, stop = first + block * size, min(first + (block + 1) * size, end)
            following = entries[min(stop, len(entries) - 1)]
            if work.policy.parts(work, search.feature, entries[start], following):
                start_side(work, side)
                for stat in range(n_stats):
                    scratch.before[stat] += scratch.coarse[stat * stride + block]
                scan_stretch(work, entries, start, stop, side)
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
def _tally_blocks(work: Work, entries: Array, size: int) -> tuple[int, int]:
    """Tally block b of the entries as group b + 1 of `coarse`; return the blocks and stride."""
    cells, state, target = work.scratch.coarse, work.job.state[0], work.target
    n_blocks = (len(entries) + size - 1) // size
    stride = stride_for(n_blocks + 1)
    clear(cells, (state.n_stats + target.n_bound_stats()) * stride + LANES)
    for block in range(n_blocks):
        target.add_block(work, stride, block + 1, entries[block * size : (block + 1) * size])
    return n_blocks, stride


@inline
def pass_over(work: Work, entries: Array) -> None:
    """Add entries to `passed`."""
    cells, state = work.scratch.coarse, work.job.state[0]
    clear(cells, state.n_stats * LANES)
    work.target.add_block(work, LANES, 0, entries)
    work.target.complete(cells, LANES, 1, state.n_slots)
    for stat in range(state.n_stats):
        work.scratch.passed[stat] += cells[stat * LANES]
