"""The best cut of a numeric feature, from a tally of its levels or from sorted entries."""

import math

import numpy as np

from fasttree.kernels.encoded import CODE_SHIFT, RANKED_MISSING
from fasttree.kernels.grow.masks import MASK_BITS
from fasttree.kernels.grow.scan import (
    bound,
    least_of_interest,
    rate,
    scan_levels,
    sides_for_missing,
)
from fasttree.kernels.grow.sorting import sort_rows
from fasttree.kernels.grow.tally import clear, cumulate, tally_blocks, tally_runs
from fasttree.kernels.grow.work import MAX_GROUPS, WEIGHT, Work, signed
from fasttree.kernels.jit import inline, inner
from fasttree.kernels.records import Array, Record

MIN_ROWS_FOR_BLOCKS = 96


@inline
def code_range(codes: Array, missing_code: int) -> tuple[int, int]:
    """The least and the greatest code of a value. In 32 bits, the loop has twice the lanes."""
    least, most = np.int32(RANKED_MISSING), np.int32(0)
    # Whole vectors, and then the last vector's worth again: a remainder would go one by one.
    for own in (codes[: len(codes) & -MASK_BITS], codes[-MASK_BITS:]):
        for row in range(len(own)):
            code = np.int32(own[row])
            least, most = min(least, code), max(most, np.int32(0) if code == missing_code else code)
    return signed(least), signed(most)


@inline
def has_missing_group(work: Work, feature: Record) -> bool:
    """Whether the last group of `fine` is that of the rows with no value."""
    final = work.scratch.search[0].n_groups - 1
    return bool(final >= 0 and work.scratch.entries[final] >> CODE_SHIFT == feature.missing_code)


@inline
def set_missing_aside(work: Work, cells: Array, has_group: bool) -> None:
    """Take the missing rows' group, if the tally ends with one, out of it; begin the search."""
    scratch, search, totals = work.scratch, work.scratch.search[0], work.job.totals
    final = search.n_groups - 1
    if has_group:
        work.target.complete(cells, search.stride, search.n_groups, work.job.state[0].n_slots)
    search.n_groups -= has_group
    search.n_missing = int(cells[final]) if has_group else 0
    is_learnt = search.n_missing > 0 and work.missing.is_learnt()
    search.n_sides = 2 if is_learnt else 1
    for stat in range(work.job.state[0].n_stats):
        missing = cells[stat * search.stride + final] if search.n_missing else 0.0
        scratch.missing[stat], scratch.passed[stat], scratch.before[stat] = missing, 0.0, 0.0
        scratch.whole[stat] = totals[stat] if is_learnt else totals[stat] - missing
    work.job.cuts[search.feature].whole_weight = scratch.whole[WEIGHT]
    work.policy.begin(work)


@inner
def search_levels(work: Work, feature: Record) -> None:
    """Try every cut, given a tally of all the node's levels in `fine`."""
    search = work.scratch.search[0]
    set_missing_aside(work, work.scratch.fine, has_missing_group(work, feature))
    cumulate(work, work.scratch.fine, search.stride, search.n_groups)
    for side in sides_for_missing(work):
        if side == 0:
            start_from(work, side, 0, -1)
        scan_levels(work, search.n_groups, side)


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
    """Try the cut after each of entries[start:end], with `passed` set for the first.

    Long ranges are tallied in blocks, and only those that might hold the best cut are opened.
    """
    if end - start < MIN_ROWS_FOR_BLOCKS:
        for side in sides_for_missing(work):
            start_from(work, side, 0, -1)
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
        start_from(work, side, 0, -1)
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
                start_from(work, side, stride, block)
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
def start_from(work: Work, side: int, stride: int, block: int) -> None:
    """Set `before` for a block of `coarse`, or for its start if `block` is -1."""
    scratch = work.scratch
    for stat in range(work.job.state[0].n_stats):
        earlier = scratch.coarse[stat * stride + block] if block >= 0 else 0.0
        missing = scratch.missing[stat] if side == 0 else 0.0
        scratch.before[stat] = scratch.passed[stat] + earlier + missing
