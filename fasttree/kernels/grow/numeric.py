"""The best cut of a numeric feature, from a tally of its levels or from sorted entries."""

import numpy as np

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.masks import MASK_BITS
from fasttree.kernels.compiler.vectors import LANES
from fasttree.kernels.encoded import CODE_SHIFT, RANKED_MISSING
from fasttree.kernels.grow.scan import (
    scan_levels,
    sides_for_missing,
)
from fasttree.kernels.grow.tally import cumulate, tally_runs
from fasttree.kernels.grow.work import CACHED_CELLS, MAX_GROUPS, WEIGHT, Work, signed
from fasttree.kernels.records import Array, Record

MAX_STRETCH = MAX_GROUPS - 8  # of entries in one tally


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


@inner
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
            start_side(work, side)
        scan_levels(work, search.n_groups, side)


@inline
def scan_entries(work: Work, entries: Array, start: int, end: int) -> None:
    """Try the cut after each of entries[start:end], with `passed` set for the first."""
    scratch, search = work.scratch, work.scratch.search[0]
    size = min(max(CACHED_CELLS // 4 // work.job.state[0].n_stats & -LANES, 3 * LANES), MAX_STRETCH)
    for first in range(start, end, size):
        for side in sides_for_missing(work):
            start_side(work, side)
            scan_stretch(work, entries, first, min(first + size, end), side)
        for stat in range(work.job.state[0].n_stats if first + size < end else 0):
            scratch.passed[stat] += scratch.fine[stat * search.stride + search.n_groups - 1]


@inline
def scan_stretch(work: Work, entries: Array, start: int, end: int, side: int) -> None:
    """Try the cut after each of entries[start:end], with `before` set for the first."""
    scratch, search = work.scratch, work.scratch.search[0]
    tally_runs(work, entries[start:end], end - start)
    cumulate(work, scratch.fine, search.stride, search.n_groups)
    following = entries[min(end, len(entries) - 1)]
    scratch.entries[search.n_groups] = following
    ends_inside_run = (following ^ entries[end - 1]) >> CODE_SHIFT == 0
    scan_levels(work, search.n_groups - ends_inside_run, side)


@inner
def start_side(work: Work, side: int) -> None:
    """Set `before` to the rows passed, and those with no value if they go left."""
    scratch = work.scratch
    for stat in range(work.job.state[0].n_stats):
        scratch.before[stat] = scratch.passed[stat] + (scratch.missing[stat] if side == 0 else 0.0)
