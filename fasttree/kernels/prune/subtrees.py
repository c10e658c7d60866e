"""Passes from the leaves to the root. Children follow their parent, so each runs backwards."""

from math import inf

from fasttree.kernels.arrays import Bools, Counts, Floats, Matrix, Mutable, Nodes
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.prune.estimate import TOLERANCE
from fasttree.kernels.prune.histogram import ClassHistogram, add_node, clear
from fasttree.kernels.records import Array


@kernel
def sum_leaves(nodes: Nodes, values: Mutable[Floats]) -> None:
    """Replace the value of each inner node by the sum over its leaves."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node.n_children:
            values[index] = 0
            for child in range(node.first_child, node.first_child + node.n_children):
                values[index] += values[child]


@kernel
def strongest_gains(nodes: Nodes, gains: Mutable[Floats]) -> None:
    """Write the highest gain at or below each node over the zeros in `gains`."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        gains[index] = max(gains[index], node.gain)
        if index:
            gains[node.parent] = max(gains[node.parent], gains[index])


@kernel
def cut_costlier(
    nodes: Nodes,
    as_leaf: Floats,
    costs: Mutable[Floats],
    factor: float,
    slack: float,
    is_cut: Mutable[Bools],
) -> None:
    """Cut each node where `as_leaf <= factor * (the cost of its pruned subtree) + slack`.

    `costs` holds what each inner node costs besides its children, and is overwritten.
    """
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        is_cut[index] = node.n_children == 0 or as_leaf[index] <= factor * costs[index] + slack
        if index:
            costs[node.parent] += as_leaf[index] if is_cut[index] else costs[index]


@kernel
def smoothed_majorities(
    nodes: Nodes,
    counts: Counts,
    prior: Floats,
    histogram: ClassHistogram,
    majorities: Mutable[Floats],
) -> None:
    """Raise each of `majorities` to the node's highest class weight plus that class's `prior`."""
    for index in range(len(nodes)):
        n_present = add_node(histogram, nodes, counts, index)
        for label in histogram.present[:n_present]:
            majorities[index] = max(majorities[index], histogram.sums[label] + prior[label])
        clear(histogram, n_present)


@kernel
def spend_errors(
    nodes: Nodes, budget: float, is_leaf: Mutable[Bools], sums: Mutable[Matrix[Floats]]
) -> None:
    """C5.0's global pruning, which marks more nodes as leaves for up to `budget` more errors.

    Each round cuts the nodes that add the fewest errors for each leaf that they save. It ends at
    the first round that the rest of the budget does not cover. `sums` is scratch, (3, nodes).
    """
    added, n_leaves, is_gone = sums[0], sums[1], sums[2]
    while True:
        least = _weigh_cuts(nodes, budget, is_leaf, added, n_leaves)
        if least == inf:
            return
        cost = 0.0
        for index in range(len(nodes)):
            is_below = index > 0 and is_gone[nodes[index].parent] != 0
            is_chosen = not (is_below or is_leaf[index]) and added[index] <= budget
            is_chosen = is_chosen and added[index] / (n_leaves[index] - 1) <= least + TOLERANCE
            is_gone[index] = is_below or is_chosen or is_leaf[index]
            cost += added[index] * is_chosen
        if cost > budget:
            return
        budget -= cost
        for index in range(len(nodes)):
            is_leaf[index] = is_gone[index] != 0


@inline
def _weigh_cuts(
    nodes: Array, budget: float, is_leaf: Array, added: Array, n_leaves: Array
) -> float:
    """Set the errors that each cut adds, and return the least per leaf among those that fit."""
    least = inf
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        added[index], n_leaves[index] = 0.0, 1.0
        if is_leaf[index]:
            continue
        added[index], n_leaves[index] = node.errors, 0.0
        for child in range(node.first_child, node.first_child + node.n_children):
            added[index] += added[child] - nodes[child].errors
            n_leaves[index] += n_leaves[child]
        if added[index] <= budget:
            least = min(least, added[index] / (n_leaves[index] - 1))
    return least
