"""Passes from the leaves to the root. Children follow their parent, so each runs backwards."""

from fasttree.kernels.arrays import Bools, Counts, Floats, Mutable, Nodes
from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.prune.tally import Tally, clear, tally_node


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
    nodes: Nodes, counts: Counts, prior: Floats, tally: Tally, majorities: Mutable[Floats]
) -> None:
    """Raise each of `majorities` to the node's highest class weight plus that class's `prior`."""
    for index in range(len(nodes)):
        n_met = tally_node(tally, nodes, counts, index)
        for label in tally.met[:n_met]:
            majorities[index] = max(majorities[index], tally.sums[label] + prior[label])
        clear(tally, n_met)
