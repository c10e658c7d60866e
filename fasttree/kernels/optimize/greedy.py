"""The cost of a greedy tree on a range of rows, pruned as well as it can be.

Its splits follow the guide, such as Gini or entropy, which sees progress that removes no error yet.
Only the last level minimises the loss itself. If leaves are counted, a frame gets a cost for each
number of them; if not, it gets only the least.
"""

import math

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.grow.records import NO_FEATURE
from fasttree.kernels.optimize.groups import Choice, Search
from fasttree.kernels.optimize.ranges import (
    best_stump,
    divide,
    may_split,
    note_split,
    open_frame,
    set_child,
)


@inline
def complete_frame(search: Search, level: int) -> int:
    frame, costs = search.stack.frames[level], search.stack.costs[level]
    choice, is_last = search.stack.trial[level, 0], frame.max_depth <= 1
    leaf_cost = costs[0] = open_frame(search, search.by_loss if is_last else search.by_guide, level)
    if not may_split(search, frame, leaf_cost):
        return 1
    if is_last:
        step = int(search.problem.counts_leaves)
        costs[step] = best_stump(search, search.by_loss, leaf_cost, choice)
        return 1 + step
    choose_greedily(search, 0, len(search.by_guide.node.order), choice)
    if choice.feature == NO_FEATURE:
        return 1
    size = complete_sides(search, level, divide(search, level, choice))
    costs[0] = min(costs[0], leaf_cost)
    return size


@inner
def choose_greedily(search: Search, first: int, last: int, choice: Choice) -> None:
    """Set the split that the guide likes best among some features, at the open node."""
    work = search.by_guide
    for index in range(first, last):
        work.node.order[index - first] = index
    work.node.state.n_drawn = last - first
    work.splitter.search(work, 0, last - first)
    note_split(work, work.selection.choose(work.node, work.options), choice)


@inner
def complete_sides(search: Search, level: int, middle: int) -> int:
    """Set the frame's `costs` with this split, and return how many. Note the best in the frame."""
    stack, frame = search.stack, search.stack.frames[level]
    costs, left, right = stack.costs[level], stack.left_costs[level], stack.costs[level + 1]
    set_child(search, level, frame.start, middle, frame.max_leaves - 1)
    n_left = search.solver.complete(search, level + 1)
    for index in range(n_left):
        left[index] = right[index]
    set_child(search, level, middle, frame.end, frame.max_leaves - 1)
    n_right = search.solver.complete(search, level + 1)
    step = int(search.problem.counts_leaves)
    size = min(n_left + n_right, frame.max_leaves) if step else 1
    for index in range(size):
        costs[index] = math.inf
    frame.left_cost = frame.right_cost = math.inf
    for i in range(n_left):
        for j in range(min(n_right, size - step - i)):
            cost = left[i] + right[j]
            costs[i + j + step] = min(costs[i + j + step], cost)
            if cost < frame.left_cost + frame.right_cost - search.problem.tie:
                frame.left_cost, frame.right_cost = left[i], right[j]
                frame.trial_left_leaves, frame.trial_right_leaves = i + 1, j + 1
    return int(size)
