"""Try the splits of one feature, skipping those that their neighbours' costs rule out.

As a cut rises, its left side gains rows, so the least cost of a tree on that side never falls, and
that of the right side never rises. Neither changes by more than the weight that moves. A cut
between two that have been tried is therefore bounded by them, and most of a feature's cuts are
ruled out by bisection (Brita, van der Linden and Demirović 2025). Greedy trees obey this only
roughly, which is good enough to steer a search that proves nothing.
"""

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.encoded import CODE_SHIFT, POSITION
from fasttree.kernels.grow.records import NO_FEATURE, Feature
from fasttree.kernels.grow.search.scan import LEFT, RIGHT
from fasttree.kernels.grow.search.sorting import sort_rows
from fasttree.kernels.optimize.greedy import choose_greedily
from fasttree.kernels.optimize.groups import MAX_BISECTIONS, Search
from fasttree.kernels.optimize.ranges import open_frame
from fasttree.kernels.optimize.trials import cost_to_beat, try_split
from fasttree.kernels.records import Array, Record

NO_CUT = -1


@inner
def try_feature(search: Search, level: int, index: int, first_cut: int) -> None:
    """The frame must have been opened. Its leaves are shared between the sides in every way."""
    frame, choice = search.stack.frames[level], search.stack.trial[level, 0]
    feature = search.by_loss.sample.features[index]
    if search.by_loss.node.constant_from[index] <= level + 1:
        return
    n_levels, missing_weight = _list_levels(search, level, feature)
    is_exhaustive = feature.is_categorical and n_levels <= search.effort.max_subset_levels
    max_side = 1 << frame.max_depth - 1
    if not is_exhaustive and (search.effort.is_greedy or feature.is_categorical):
        open_frame(search, search.by_guide, level)
        choose_greedily(search, index, index + 1, choice)
        if choice.feature == NO_FEATURE:
            return
        first_cut = choice.cut
    choice.feature = index
    fewest, most = max(frame.max_leaves - max_side, 1), min(frame.max_leaves - 1, max_side)
    for left_leaves in range(fewest, (fewest if search.effort.is_greedy else most) + 1):
        if is_exhaustive:
            _try_subsets(search, level, n_levels, missing_weight > 0, left_leaves)
        elif feature.is_categorical:
            _try_alone(search, level, left_leaves)
        else:
            # With missing values on the right, the last cut parts them from all the others.
            choice.missing = RIGHT
            _bisect(search, level, n_levels - (missing_weight == 0), first_cut, left_leaves)
            if missing_weight > 0:
                choice.missing = LEFT
                _bisect(search, level, n_levels - 1, first_cut, left_leaves)


@inline
def _list_levels(search: Search, level: int, feature: Feature) -> tuple[int, float]:
    """Set the level's `codes` and `weights`. Return how many, and the weight with no value."""
    sample, node, scratch = search.by_loss.sample, search.by_loss.node, search.by_loss.scratch
    frame, codes, weights = (
        search.stack.frames[level],
        search.stack.codes[level],
        search.stack.weights[level],
    )
    n_levels, total, missing_weight = 0, 0.0, 0.0
    if feature.is_ranked:
        node.task.start, node.task.end = frame.start, frame.end
        n_known = sort_rows(sample, node, scratch, feature)
        for place in range(n_known):
            code = scratch.keys[place] >> CODE_SHIFT
            n_levels += n_levels == 0 or code != codes[n_levels - 1]
            total += sample.weight_at(scratch.keys[place] & POSITION)
            codes[n_levels - 1], weights[n_levels - 1] = code, total
        for place in range(n_known, node.n_rows):
            missing_weight += sample.weight_at(scratch.keys[place] & POSITION)
        return n_levels, missing_weight
    sums = scratch.gains[: feature.n_levels + 1]
    for code in range(len(sums)):
        sums[code] = 0.0
    for position in range(frame.start, frame.end):
        sums[sample.code_at(feature, position)] += sample.weight_at(position)
    for code in range(feature.n_levels):
        if sums[code] > 0:
            total += sums[code]
            codes[n_levels], weights[n_levels] = code, total
            n_levels += 1
    return n_levels, float(sums[feature.n_levels])


@inline
def _try_alone(search: Search, level: int, left_leaves: int) -> None:
    """Try a split that has no neighbours to bound it."""
    frame = search.stack.frames[level]
    frame.left_cost = frame.right_cost = search.problem.penalty
    if 2 * search.problem.penalty < cost_to_beat(search, level):
        try_split(search, level, left_leaves, 0.0)


@inline
def _try_subsets(
    search: Search, level: int, n_levels: int, has_missing: bool, left_leaves: int
) -> None:
    """The first level goes left. The bits of `subset` send the others, and then missing, right."""
    choice, codes = search.stack.trial[level, 0], search.stack.codes[level]
    for subset in range(1, 1 << n_levels + has_missing - 1 if n_levels else 0):
        choice.cut, choice.missing = 0, subset >> n_levels - 1 if has_missing else RIGHT
        for place in range(1, n_levels):
            choice.cut |= (subset >> place - 1 & 1) << codes[place]
        _try_alone(search, level, left_leaves)


@inner
def _bisect(search: Search, level: int, n_cuts: int, first_cut: int, left_leaves: int) -> None:
    """Work upwards through the cuts. Those above that have been tried wait on a stack.

    The cuts from `first` to the top's `last_open` lie between two tried ones, `low` and the top.
    """
    stack, problem, effort = search.stack, search.problem, search.effort
    frame, choice, tried = stack.frames[level], stack.trial[level, 0], stack.tried[level]
    codes, weights, low = stack.codes[level], stack.weights[level], tried[MAX_BISECTIONS]
    if n_cuts <= 0:
        return
    # The two ends have not been tried. All that they tell is that each side has a leaf.
    _note(low, 0, problem.penalty, problem.penalty, 0)
    _note(tried[0], n_cuts - 1, problem.penalty, problem.penalty, n_cuts - 1)
    first, height, best = 0, 0, NO_CUT
    while height >= 0:
        high, to_beat = tried[height], cost_to_beat(search, level)
        while first <= high.last_open and _bound(search, level, low, high, first) >= to_beat:
            first += 1
        while (
            first < high.last_open and _bound(search, level, low, high, high.last_open) >= to_beat
        ):
            high.last_open -= 1
        width = weights[high.last_open] - weights[first] if first <= high.last_open else -1.0
        is_wanted = width >= effort.resolution * weights[n_cuts - 1] or (
            width >= 0 and (best == NO_CUT or (effort.refines and best in (low.index, high.index)))
        )
        if not is_wanted:
            _note(low, high.index, high.left_cost, high.right_cost, 0)
            first, height = high.index + 1, height - 1
            if level == 0 and len(search.shared.progress):
                search.shared.progress[choice.feature] = first / n_cuts
            continue
        index = (first + high.last_open) // 2
        if first_cut != NO_CUT:
            index, first_cut = _place_of(codes[:n_cuts], first_cut), NO_CUT
        elif effort.resolution > 0 and height < MAX_BISECTIONS // 2:
            index = first + _place_of(
                weights[first : high.last_open + 1], weights[first] + width / 2
            )
        farthest = max(weights[index] - weights[first], weights[high.last_open] - weights[index])
        _bound(search, level, low, high, index)
        choice.cut, cost = codes[index], frame.cost
        try_split(search, level, left_leaves, farthest * problem.max_change)
        best = index if frame.cost < cost or best == NO_CUT else best
        height += 1
        _note(tried[height], index, frame.left_cost, frame.right_cost, index - 1)


@inline
def _note(tried: Record, index: int, left_cost: float, right_cost: float, last_open: int) -> None:
    tried.index, tried.last_open = index, last_open
    tried.left_cost, tried.right_cost = left_cost, right_cost


@inline
def _bound(search: Search, level: int, low: Record, high: Record, index: int) -> float:
    """Set the frame's bounds for the sides of a cut between two tried ones, and sum them."""
    frame, weights = search.stack.frames[level], search.stack.weights[level]
    above = (weights[high.index] - weights[index]) * search.problem.max_change
    below = (weights[index] - weights[low.index]) * search.problem.max_change
    frame.left_cost = max(low.left_cost, high.left_cost - above)
    frame.right_cost = max(high.right_cost, low.right_cost - below)
    return float(frame.left_cost + frame.right_cost)


@inline
def _place_of(rising: Array, value: float) -> int:
    """The last place with at most this value, or else the first."""
    place, size = 0, len(rising)
    while size > 1:
        place += (size >> 1) * (rising[place + (size >> 1)] <= value)
        size -= size >> 1
    return place
