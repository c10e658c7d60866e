"""Add up class weights in time that does not depend on the number of classes."""

from typing import NamedTuple

from fasttree.kernels.jit import inline, inner
from fasttree.kernels.records import Array


class Tally(NamedTuple):
    """A tally of n classes has their labels in `met[:n]`. All other `sums` are zero."""

    sums: Array  # float64 (classes,)
    met: Array  # int32 (classes,)


@inline
def add(tally: Tally, n_met: int, label: int, weight: float) -> int:
    """Add to one class, and return the new number of classes."""
    if tally.sums[label] == 0 and weight > 0:
        tally.met[n_met] = label
        n_met += 1
    tally.sums[label] += weight
    return n_met


@inner
def tally_node(tally: Tally, nodes: Array, counts: Array, index: int) -> int:
    """Start a tally with the training rows of a node."""
    node, n_met = nodes[index], 0
    for offset in range(node.first_count, node.first_count + node.n_counts):
        n_met = add(tally, n_met, counts[offset].label, counts[offset].weight)
    return n_met


@inline
def clear(tally: Tally, n_met: int) -> None:
    for index in range(n_met):
        tally.sums[tally.met[index]] = 0
