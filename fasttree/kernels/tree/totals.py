"""Work out an inner node's statistics from its children's."""

from fasttree.kernels.arrays import Floats, Matrix, Mutable, Nodes
from fasttree.kernels.compiler.jit import kernel


@kernel
def sum_children(
    nodes: Mutable[Nodes], has_impurity: bool, means: Mutable[Matrix[Floats]], has_means: bool
) -> None:
    """Set each inner node's `n_rows` and `weight`, and its impurity and means unless it has them.

    Every parent must lie before its children.
    """
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if not node.n_children:
            continue
        children = range(node.first_child, node.first_child + node.n_children)
        node.n_rows, node.weight = 0, 0.0
        for child in children:
            node.n_rows += nodes[child].n_rows
            node.weight += nodes[child].weight
        if not has_impurity:
            node.impurity = node.gain
            for child in children:
                node.impurity += nodes[child].weight / node.weight * nodes[child].impurity
        for output in range(0 if has_means else means.shape[1]):
            means[index, output] = 0
            for child in children:
                means[index, output] += nodes[child].weight / node.weight * means[child, output]
