"""The one scanner: from a tally to gains, eight cuts at a time, and from gains to a best cut."""

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.lanes import lane_numbers, larger, largest, splat
from fasttree.kernels.compiler.vectors import LANES, load, store, where
from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.work import FIRST_SLOT, NO_GAIN, ROWS, TIE, WEIGHT, Work
from fasttree.kernels.records import UNDECIDED, Array, Record


@inner
def rate(work: Work, cells: Array, stride: int, n_cuts: int) -> float:
    """Set `gains[g]` for sending `before` and group g left; return the highest."""
    scratch = work.scratch
    before, whole = scratch.before, scratch.whole
    min_rows, min_weight = work.rules.min_rows_leaf, scratch.search[0].min_weight
    n_stats, whole_weight = work.job.state[0].n_stats, whole[WEIGHT]
    scratch.search[0].n_terms += (n_cuts + LANES) * n_stats
    top = splat(NO_GAIN)
    for group in range(0, n_cuts, LANES):
        count = load(cells, group) + before[ROWS]
        weight = load(cells, stride + group) + before[WEIGHT]
        gain = splat(0.0)
        for stat in range(FIRST_SLOT, n_stats):
            part = load(cells, stat * stride + group) + before[stat]
            gain += work.impurity.of_cut(part, weight, whole[stat], whole_weight)
        is_allowed = (
            (lane_numbers() < n_cuts - group)
            & (count >= min_rows)
            & (count <= whole[ROWS] - min_rows)
            & (weight >= min_weight)
            & (weight <= whole_weight - min_weight)
        )
        is_allowed = work.constraint.narrow(work, is_allowed, cells, stride, group)
        gain = where(is_allowed, larger(gain, 0.0), NO_GAIN)
        store(scratch.gains, group, gain)
        top = larger(top, gain)
    return largest(top)


@inline
def bound(work: Work, cells: Array, stride: int, n_blocks: int, bounds: Array) -> None:
    """Raise `bounds[b]` to a gain that no cut in group b + 1 of a cumulated tally can pass.

    Each slot's term is convex, so within a polygon it is highest at a corner.
    """
    before, whole = work.scratch.before, work.scratch.whole
    for block in range(0, n_blocks, LANES):
        start = load(cells, stride + block) + before[WEIGHT]
        end = load(cells, stride + block + 1) + before[WEIGHT]
        gain = splat(0.0)
        for stat in range(FIRST_SLOT, work.job.state[0].n_stats):
            cell = stat * stride + block
            part = load(cells, cell) + before[stat]
            most = splat(0.0)
            for corner in work.target.corners(cells, stride, cell, part, start, end):
                term = work.impurity.of_cut(corner[0], corner[1], whole[stat], whole[WEIGHT])
                most = larger(most, term)
            gain += most
        store(bounds, block, larger(gain, load(bounds, block)))


@inline
def sides_for_missing(work: Work) -> range:
    """The branches to try the rows with no value in: right (1) and, if that is learnt, left."""
    return range(1, 1 - work.scratch.search[0].n_sides, -1)


@inline
def least_of_interest(work: Work, bar: float) -> float:
    return max(bar - float(work.job.state[0].slack), 0.0)


@inner
def scan_levels(work: Work, n_cuts: int, side: int) -> None:
    """Offer the feature's cut the best of those after the first `n_cuts` groups of `fine`.

    `fine` must be cumulated. Rows with no value are in `before` if `side` is 0.
    """
    scratch, search = work.scratch, work.scratch.search[0]
    cells, entries = scratch.fine, scratch.entries
    top = rate(work, cells, search.stride, n_cuts)
    if top < least_of_interest(work, search.bar):
        return
    feature = work.sample.features[search.feature]
    is_any_cut_possible = work.policy.parts_all_levels(search.feature)
    least = least_of_interest(work, max(search.bar, top) if is_any_cut_possible else search.bar)
    for group in range(n_cuts):
        gain, count = scratch.gains[group], cells[group]
        if gain < least or count == (cells[group - 1] if group else 0.0):
            continue
        following = group + 1
        while following < search.n_groups and cells[following] == count:
            following += 1
        low, high = entries[group], entries[following]
        if work.policy.parts(work, search.feature, low, high):
            weight = cells[search.stride + group] + scratch.before[WEIGHT]
            offer(work, feature, gain, weight, low, high, side)


@inline
def offer(
    work: Work, feature: Record, gain: float, weight: float, low: int, high: int, side: int
) -> None:
    """Keep the higher gain; in a tie the wider gap, then the lower cut, then missing right."""
    search = work.scratch.search[0]
    cut, tie = work.job.cuts[search.feature], work.policy.tie(work)
    search.is_tie_unsure |= NO_GAIN < cut.gain < gain - tie <= cut.top
    cut.top, search.bar = max(cut.top, gain), max(search.bar, gain)
    if gain < cut.top - tie:
        return
    gap = work.policy.gap(work, feature, low >> CODE_SHIFT, high >> CODE_SHIFT)
    if cut.gain != NO_GAIN and cut.gain >= cut.top - tie:
        is_first = low >> CODE_SHIFT < cut.low >> CODE_SHIFT
        if not wins_tie(work, gap, cut.gap, is_first):
            return
    cut.gain, cut.gap, cut.low, cut.high, cut.n_branches = gain, gap, low, high, 2
    cut.left_weight, cut.missing = weight, side if search.n_sides == 2 else UNDECIDED


@inline
def wins_tie(work: Work, gap: float, other_gap: float, is_first: bool) -> bool:
    margin = TIE * work.rules.table_weight
    return gap > other_gap + margin or (is_first and gap >= other_gap - margin)
