"""The best cut of a ranked feature at a large node, with hardly any sorting.

The node's range of codes is cut into buckets, which fill about evenly since codes are ranks. The
cuts between buckets are real ones, and raise the bar. A bucket is opened only if its bound reaches
that, and only the rows of open buckets are sorted.

Buckets are the groups from 1 of `buckets`, so that, cumulated, group g - 1 is what lies before g.
The rows with no value are the group after the last.
"""

import math

import numpy as np

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.masks import (
    LOWER_LANES,
    MASK_BITS,
    inside_bits,
    lowest_bit,
    unequal_bits,
)
from fasttree.kernels.compiler.vectors import LANES
from fasttree.kernels.encoded import CODE_SHIFT, POSITION, RANKED_MISSING
from fasttree.kernels.grow.numeric import code_range, scan_entries, set_missing_aside, start_side
from fasttree.kernels.grow.scan import (
    bound,
    least_of_interest,
    rate,
    scan_levels,
    sides_for_missing,
)
from fasttree.kernels.grow.sorting import FEW_ROWS, count_equal, count_lower, sort_picked
from fasttree.kernels.grow.tally import add_rows, clear, cumulate, stride_for
from fasttree.kernels.grow.work import CACHED_CELLS, Work, signed, unsigned
from fasttree.kernels.records import Array, Record

MAX_BUCKETS = 4095
MIN_ROWS_TO_SAMPLE = 128

_OPEN, _ONE_LEVEL = 1, 2  # a bucket's state, if it is not closed


@inline
def count_buckets(n_rows: int, n_stats: int) -> int:
    """With the group before them, they fill whole vectors."""
    return min(int(2 * math.sqrt(n_rows)), max(CACHED_CELLS // n_stats, 63), MAX_BUCKETS) | 7


@inner
def search_buckets(work: Work, feature: Record) -> None:
    scratch, search, task = work.scratch, work.scratch.search[0], work.job.open[0]
    codes = work.sample.ranked[feature.index, task.start : task.end]
    n_stats = work.job.state[0].n_stats
    n_buckets = count_buckets(len(codes), n_stats)
    search.n_groups = n_buckets + 1 + feature.has_missing
    search.stride = stride = stride_for(n_buckets + 2)
    _assign(work, feature, n_buckets)
    add_rows(work, scratch.buckets, scratch.bucket_of, True)
    set_missing_aside(work, scratch.buckets, feature.has_missing != 0)
    cumulate(work, scratch.buckets, stride, n_buckets + 1)
    clear(scratch.bucket_bounds, n_buckets)
    for side in sides_for_missing(work):
        start_side(work, side)
        work.policy.raise_bar(work, rate(work, scratch.buckets, stride, n_buckets + 1))
        bound(work, scratch.buckets, stride, n_buckets, scratch.bucket_bounds)
    n_open_rows = _open_buckets(work, n_buckets)
    second_tally = max(len(codes) >> 3, n_buckets * min(n_stats, 16))  # in rows sorted and scanned
    if search.may_put_off and n_open_rows > second_tally:
        work.job.cuts[search.feature].promise = _highest(scratch.bucket_bounds[:n_buckets])
        search.n_put_off += 1
    elif n_open_rows:
        _scan_picked(work, _pick(work, codes, n_buckets), stride)


@inline
def _assign(work: Work, feature: Record, n_buckets: int) -> None:
    """Set `bucket_of`. A quarter of the buckets span all the codes, and the rest their bulk."""
    task, groups = work.job.open[0], work.scratch.bucket_of
    codes, n_rows = work.sample.ranked[feature.index, task.start :], task.end - task.start
    least, most = code_range(codes[:n_rows], RANKED_MISSING)
    low, high = _bulk(codes[:n_rows], least, most, work.scratch.sampled)
    # In 32 bits, for twice the lanes. Rounding may move a bucket's edge, but keeps the order.
    zero, one, top = np.float32(0), np.float32(1), np.float32(n_buckets)
    scale = np.float32(0.25 * n_buckets / (most - least + 1))
    bulk_scale, bulk_top = np.float32(0.75 * n_buckets / (high - low + 1)), np.float32(0.75) * top
    for row in range((n_rows + MASK_BITS - 1) & -MASK_BITS):  # a remainder would go one by one
        place = max(np.float32(np.int32(codes[row] - least)) * scale, zero) + one
        place += min(max(np.float32(np.int32(codes[row] - low)) * bulk_scale, zero), bulk_top)
        groups[row] = np.int32(top + one if codes[row] == RANKED_MISSING else min(place, top))


@inline
def _bulk(codes: Array, least: int, most: int, sampled: Array) -> tuple[int, int]:
    """The range of codes without any outliers: twice that of a sample, less its ends."""
    if len(codes) < MIN_ROWS_TO_SAMPLE:
        return least, most
    n_known, low, high = 0, least, most
    for index in range(LOWER_LANES):
        sampled[index] = codes[unsigned(index * len(codes) // LOWER_LANES)]
        n_known += sampled[index] != RANKED_MISSING
    for index in range(LOWER_LANES):
        code = signed(sampled[index])
        n_lower = count_lower(sampled, 0, LOWER_LANES, code)
        low = max(low, code if n_lower <= n_known >> 3 else least)
        high = min(high, code if n_lower >= n_known - 1 - (n_known >> 3) else most)
    if high <= low:
        return least, most
    return max(low - (high - low >> 1), least), min(high + (high - low >> 1), most)


@inline
def _open_buckets(work: Work, n_buckets: int) -> int:
    """Mark those that may hold the best cut, and return how many rows they have."""
    counts, states = work.scratch.buckets, work.scratch.bucket_states
    least, n_rows = least_of_interest(work, work.scratch.search[0].bar), 0
    for bucket in range(n_buckets):
        size = int(counts[bucket + 1] - counts[bucket])
        size = size if work.scratch.bucket_bounds[bucket] >= least else 0
        states[bucket + 1] = size > 0
        n_rows += size
    states[0] = states[n_buckets + 1] = 0
    return n_rows


@inline
def _highest(values: Array) -> float:
    highest = 0.0
    for index in range(len(values)):
        highest = max(highest, values[index])
    return highest


@inner
def _pick(work: Work, codes: Array, n_buckets: int) -> int:
    """Put the open buckets' entries in `picked`, sorted, and return how many.

    A large bucket of one value has no cut inside, so one of its rows stands for all.
    """
    scratch, start = work.scratch, work.job.open[0].start
    counts, states, groups = scratch.buckets, scratch.bucket_states, scratch.bucket_of
    picked, n_picked = scratch.picked, 0
    # Open buckets are mostly the outermost and a few together: skip the two longest closed runs.
    longest = second = (0.0, 0, 0)
    previous = 0
    states[n_buckets + 1] = _OPEN  # to end the last run
    for first in range(0, n_buckets + 2, MASK_BITS):
        marked = unequal_bits(states, first, 0, n_buckets + 2 - first)
        while marked:
            group = first + lowest_bit(marked)
            marked &= marked - 1
            size = counts[group] - counts[group - 1]
            is_large = group <= n_buckets and size > max(FEW_ROWS, len(codes) >> 5)
            row = _one_for_all(codes, groups, group, size) if is_large else -1
            if row >= 0:
                states[group], picked[n_picked] = _ONE_LEVEL, row
                n_picked += 1
                continue
            run = counts[group - 1] - counts[previous], previous + 1, group + (group > n_buckets)
            if run[0] > second[0]:
                longest, second = (run, longest) if run[0] > longest[0] else (longest, run)
            previous = group
    states[n_buckets + 1] = 0
    for first in range(0, len(codes), MASK_BITS):
        others = unequal_bits(groups, first, 0, len(codes) - first)  # all
        others &= ~inside_bits(groups, first, longest[1], longest[2], MASK_BITS)
        others &= ~inside_bits(groups, first, second[1], second[2], MASK_BITS)
        while others:
            row = picked[unsigned(n_picked)] = first + lowest_bit(others)
            others &= others - 1
            n_picked += states[groups[unsigned(row)]] & _OPEN
    for index in range(n_picked):
        picked[index] += (signed(codes[unsigned(picked[index])]) << CODE_SHIFT) + start
    sort_picked(work, n_picked)
    return n_picked


@inline
def _one_for_all(codes: Array, groups: Array, group: int, size: float) -> int:
    """A row of the group if all its rows have one code, else -1."""
    row = 0
    while groups[row] != group:
        row += 1
    return row if count_equal(codes, codes[row]) == size else -1


@inline
def _scan_picked(work: Work, n_picked: int, stride: int) -> None:
    """Where the cut after a bucket matters, the next with rows is open too: its bound says so.

    Each bucket starts from its own sums, so which others are open changes no rounding.
    """
    scratch, search, cells = work.scratch, work.scratch.search[0], work.scratch.buckets
    scratch.picked[n_picked] = RANKED_MISSING << CODE_SHIFT
    entries, first = scratch.picked[: n_picked + (search.n_missing > 0)], 0
    n_stats, start = work.job.state[0].n_stats, work.job.open[0].start
    while first < n_picked:
        group = signed(scratch.bucket_of[(entries[first] & POSITION) - start])
        for stat in range(n_stats):
            scratch.passed[stat] = cells[stat * stride + group - 1]
        if scratch.bucket_states[group] == _OPEN:
            end = first + int(cells[group] - cells[group - 1])
            if scratch.bucket_bounds[group - 1] >= least_of_interest(work, search.bar):
                scan_entries(work, entries, first, end)
        else:
            end, search.n_groups, search.stride = first + 1, 1, LANES
            for stat in range(n_stats):
                scratch.fine[stat * LANES] = cells[stat * stride + group] - scratch.passed[stat]
            scratch.entries[0], scratch.entries[1] = entries[first], scratch.picked[end]
            for side in sides_for_missing(work):
                start_side(work, side)
                scan_levels(work, int(end < len(entries)), side)
        first = end
