"""Sums over the rows that end at each node."""

from fasttree.kernels.arrays import Bools, Floats, Int64s, Matrix, Mutable
from fasttree.kernels.compiler.jit import kernel


@kernel
def sum_by_node(
    ends: Int64s, values: Bools | Floats, weights: Floats, sums: Mutable[Matrix[Floats]]
) -> None:
    """Add to a node's line of `sums` its rows, their weights, those squared, and weighted values.

    `weights` is empty if every row counts once.
    """
    for row in range(len(ends)):
        node, weight = ends[row], weights[row] if len(weights) else 1.0
        sums[node, 0] += 1
        sums[node, 1] += weight
        sums[node, 2] += weight * weight
        sums[node, 3] += weight * values[row]
