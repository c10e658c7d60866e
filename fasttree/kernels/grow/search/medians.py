"""The best cut by absolute error. No histogram can give it: each side's cost needs its median.

A feature's sorted rows are added one by one, from each end in turn, to an eight-way prefix-sum tree
over the ranks of their targets. Each node of that tree is two vectors: for each of its children,
the weight and the weighted sum of the children before it. Adding a row and finding the median both
take log8(n) steps.
"""

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.lanes import lane_numbers
from fasttree.kernels.compiler.vectors import LANES, count, load, store, where
from fasttree.kernels.encoded import POSITION
from fasttree.kernels.grow.constraints import are_in_order
from fasttree.kernels.grow.records import TIE, WEIGHT, Feature, Keys, unsigned
from fasttree.kernels.grow.search.bins import clear
from fasttree.kernels.grow.search.blocks import begin_sorted_search
from fasttree.kernels.grow.search.scan import (
    LEFT,
    RIGHT,
    can_cut,
    least_of_interest,
    offer,
    sides_for_missing,
)
from fasttree.kernels.grow.search.sorting import sort_rows
from fasttree.kernels.grow.work import Work
from fasttree.kernels.records import Array


@inline
def search_by_medians(work: Work, feature: Feature) -> None:
    n_known = sort_rows(work.sample, work.node, work.scratch, feature)
    begin_sorted_search(work, work.scratch.keys[: work.node.n_rows], n_known)
    scan_by_medians(work, feature)


@inner
def scan_by_medians(work: Work, feature: Feature) -> None:
    """Try every cut of the sorted `keys`, which end with those of the rows with no value.

    To try those rows on the left, the keys are read from them, round to the highest value.
    """
    search, n_rows = work.scratch.search, work.node.n_rows
    n_known = n_rows - search.n_missing
    keys = work.scratch.keys[: n_rows if search.n_sides == 2 else n_known]
    for side in sides_for_missing(work.scratch):
        _scan(work, feature, keys, n_known if side == LEFT else 0, side)


@inline
def _scan(work: Work, feature: Feature, keys: Keys, first: int, side: int) -> None:
    sample, scratch, search, n_rows = work.sample, work.scratch, work.scratch.search, len(keys)
    costs, is_allowed, weight = scratch.floats, scratch.spare, 0.0  # by the rows on the left
    for n_left in range(1, n_rows + 1):
        place = _wrapped(first + n_left - 1, n_rows)
        weight += sample.weight_at(keys[place] & POSITION)
        is_allowed[n_left] = (
            search.min_rows <= n_left <= n_rows - search.min_rows
            and search.min_weight <= weight <= scratch.whole[WEIGHT] - search.min_weight
            and (side == RIGHT or place < first)
            and can_cut(work, keys[place], keys[place + 1])
        )
        costs[n_left] = 0.0
    whole_cost = 0.0
    for output in range(len(sample.targets)):
        whole_cost += _add_costs(work, output, keys, first, LEFT)
        _add_costs(work, output, keys, first, RIGHT)
    weight, top = 0.0, 0.0
    for n_left in range(1, n_rows):
        top = max(top, whole_cost - costs[n_left] if is_allowed[n_left] else 0.0)
    least = least_of_interest(work.node, max(top, search.best_gain))
    for n_left in range(1, n_rows):
        place, gain = _wrapped(first + n_left - 1, n_rows), max(whole_cost - costs[n_left], 0.0)
        weight += sample.weight_at(keys[place] & POSITION)
        if is_allowed[n_left] and gain >= least:
            offer(work, feature, gain, weight, keys[place], keys[place + 1], side)


@inline
def _wrapped(place: int, n_rows: int) -> int:
    return place - n_rows if place >= n_rows else place


@inner
def _add_costs(work: Work, output: int, keys: Keys, first: int, side: int) -> float:
    """Add the cost of one side of each allowed cut to `costs`. Return the cost of all the rows.

    For a monotonic feature, the left pass notes its medians and the right pass checks them.
    """
    sample, scratch, task, n_rows = work.sample, work.scratch, work.node.task, len(keys)
    costs, left_medians, is_allowed = scratch.floats, scratch.floats[n_rows + 1 :], scratch.spare
    values = sample.terms[len(sample.targets) + output, task.start : task.end]
    tree = left_medians[n_rows + 1 :]
    starts = scratch.cursors[: _clear_tree(tree, scratch.cursors, len(values))]
    direction = work.options.directions[scratch.search.feature]
    weight = total = cost = 0.0
    for n_added in range(1, n_rows + 1):
        place = first + (n_added - 1 if side == LEFT else n_rows - n_added)
        position = keys[unsigned(_wrapped(place, n_rows))] & POSITION
        rank, own = int(sample.terms[output, position]), sample.weight_at(position)
        term = own * values[unsigned(rank)]
        weight, total = weight + own, total + term
        _insert(tree, starts, rank, own, term)
        n_left = n_added if side == LEFT else n_rows - n_added
        if n_added == n_rows or is_allowed[unsigned(n_left)]:
            median, weight_below, total_below = _select(tree, starts, values, weight / 2)
            cost = total - 2 * total_below - median * (weight - 2 * weight_below)
            costs[unsigned(n_left)] += cost
            if n_left and direction != 0:
                median = _middle(tree, starts, values, weight) + work.subtree.means[task.node, 0]
                if side == LEFT:
                    left_medians[n_left] = median
                else:
                    is_allowed[n_left] = are_in_order(task, direction, left_medians[n_left], median)
    return cost


@inline
def _clear_tree(tree: Array, starts: Array, n_ranks: int) -> int:
    """Set where each of its levels starts, from the leaves up, and return how many it has."""
    n_levels = starts[0] = 0
    while n_levels == 0 or (n_ranks - 1) >> 3 * n_levels:
        n_nodes = ((n_ranks - 1) >> 3 * (n_levels + 1)) + 1
        starts[n_levels + 1] = starts[n_levels] + 2 * LANES * n_nodes
        n_levels += 1
    clear(tree, starts[n_levels])
    return n_levels


@inline
def _insert(tree: Array, starts: Array, rank: int, weight: float, term: float) -> None:
    for level in range(len(starts)):
        node, is_after = starts[level] + (rank >> 3) * 2 * LANES, lane_numbers() > rank & 7
        store(tree, node, load(tree, node) + where(is_after, weight, 0.0))
        store(tree, node + LANES, load(tree, node + LANES) + where(is_after, term, 0.0))
        rank >>= 3


@inline
def _select(tree: Array, starts: Array, values: Array, weight: float) -> tuple[float, float, float]:
    """The value at which the rows in the tree reach a weight; the weight and the sum below it."""
    rank, weight_below, total_below = 0, 0.0, 0.0
    for level in range(len(starts) - 1, -1, -1):
        node = starts[unsigned(level)] + rank * 2 * LANES
        child = max(count(load(tree, node) < weight - weight_below) - 1, 0)
        rank = min(rank * LANES + child, (len(values) - 1) >> 3 * level)
        weight_below += tree[unsigned(node + (rank & 7))]
        total_below += tree[unsigned(node + LANES + (rank & 7))]
    return values[unsigned(rank)], weight_below, total_below


@inner
def _middle(tree: Array, starts: Array, values: Array, weight: float) -> float:
    """Halfway between the lowest and the highest median, which is what a leaf predicts."""
    lowest = _select(tree, starts, values, weight / 2 * (1 - TIE))[0]
    return (lowest + _select(tree, starts, values, weight / 2 * (1 + TIE))[0]) / 2
