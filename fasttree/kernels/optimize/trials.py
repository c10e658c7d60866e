"""Try one split of a frame: find what its two sides cost, and keep it if it is the best so far."""

import math

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.optimize.greedy import complete_sides
from fasttree.kernels.optimize.groups import Search
from fasttree.kernels.optimize.ranges import divide, set_child, work_for


@inner
def cost_to_beat(search: Search, level: int) -> float:
    """A tree is of use only if it costs less. Once the search is stopped, none is."""
    frame, shared, tie = search.stack.frames[level], search.shared, search.problem.tie
    if shared.is_stopped[0]:
        return -math.inf
    cost, own = min(frame.cost, frame.upper), search.stack.trial[level, 0].feature
    # A tie goes to the first feature, whichever thread gets there first.
    for other in range(0 if level else len(shared.costs)):
        cost = min(cost, shared.costs[other] + (3 * tie if other > own else 0.0))
    return float(cost - tie if cost > frame.lower + tie else -math.inf)


@inner
def try_split(search: Search, level: int, left_leaves: int, margin: float) -> None:
    """Try the split at the top of `trial`, with so many leaves at most on its left.

    The frame's `left_cost` and `right_cost` come in as lower bounds, and go out as better ones.
    They are exact if their sum is within `margin` of the cost to beat, and so rule other cuts out.
    """
    frame, choice = search.stack.frames[level], search.stack.trial[level, 0]
    middle, min_rows = divide(search, level, choice), work_for(search, frame).stopping.min_rows_leaf
    is_allowed = min(middle - frame.start, frame.end - middle) >= min_rows
    if search.effort.is_greedy:
        if is_allowed:
            complete_sides(search, level, middle)
            _keep_if_better(search, level, middle)
        return
    # Fewer rows can cost more where leaves have a least size, so bounds must ignore that limit.
    _solve_sides(search, level, middle, left_leaves, margin, frame.is_relaxed or min_rows > 1)
    left_bound, right_bound = frame.left_cost, frame.right_cost
    if is_allowed and min_rows > 1:
        _solve_sides(search, level, middle, left_leaves, 0.0, False)
    if is_allowed:
        _keep_if_better(search, level, middle)
    frame.left_cost, frame.right_cost = left_bound, right_bound


@inner
def _solve_sides(
    search: Search, level: int, middle: int, left_leaves: int, margin: float, is_relaxed: bool
) -> None:
    """Put their best trees after the split in `trial`, unless together they are of no use."""
    frame, upper = search.stack.frames[level], cost_to_beat(search, level) + margin
    frame.n_trial_nodes = 1
    if frame.left_cost + frame.right_cost < upper:
        child = set_child(search, level, frame.start, middle, left_leaves)
        child.lower, child.upper = frame.left_cost, upper - frame.right_cost + search.problem.tie
        frame.left_cost = _solve_child(search, level, is_relaxed)
    if frame.left_cost + frame.right_cost < upper:
        child = set_child(search, level, middle, frame.end, frame.max_leaves - left_leaves)
        child.lower, child.upper = frame.right_cost, upper - frame.left_cost + search.problem.tie
        frame.right_cost = _solve_child(search, level, is_relaxed)
    else:
        frame.n_trial_nodes = 0


@inline
def _solve_child(search: Search, level: int, is_relaxed: bool) -> float:
    stack, frame, child = search.stack, search.stack.frames[level], search.stack.frames[level + 1]
    child.is_relaxed = is_relaxed
    cost = search.solver.solve(search, level + 1)
    for index in range(child.n_nodes):
        stack.trial[level, frame.n_trial_nodes + index] = stack.best[level + 1, index]
    frame.n_trial_nodes += child.n_nodes
    return float(max(cost, child.lower))


@inline
def _keep_if_better(search: Search, level: int, middle: int) -> None:
    stack, frame = search.stack, search.stack.frames[level]
    n_nodes = 1 if search.effort.is_greedy else frame.n_trial_nodes
    if n_nodes == 0 or frame.left_cost + frame.right_cost >= cost_to_beat(search, level):
        return
    frame.cost, frame.n_nodes = frame.left_cost + frame.right_cost, n_nodes
    frame.left_leaves, frame.right_leaves = frame.trial_left_leaves, frame.trial_right_leaves
    frame.n_left_rows = middle - frame.start
    for index in range(n_nodes):
        stack.best[level, index] = stack.trial[level, index]
    if level == 0 and len(search.shared.costs):
        search.shared.costs[stack.trial[0, 0].feature] = frame.cost
