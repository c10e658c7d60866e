"""Add up class weights in time that does not depend on the number of classes."""

from math import inf
from typing import NamedTuple

from fasttree.kernels.arrays import Floats, Int32s, Mutable
from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.records import Array


class Tally(NamedTuple):
    """A tally of n classes has their labels in `met[:n]`. All other `sums` are zero."""

    sums: Mutable[Floats]  # (classes,)
    met: Mutable[Int32s]  # (classes,)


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


@inner
def judge(tally: Tally, n_met: int, costs: Array) -> tuple[float, float, int]:
    """A leaf's weight, errors and class: the commonest, or with any `costs` the cheapest."""
    weight, best = 0.0, tally.met[0]
    for label in tally.met[:n_met]:
        weight += tally.sums[label]
        best = label if tally.sums[label] > tally.sums[best] else best
    least = inf
    for guess in range(len(costs)):
        cost = 0.0
        for label in tally.met[:n_met]:
            cost += tally.sums[label] * costs[label, guess]
        if cost < least:
            least, best = cost, guess
    return weight, weight - tally.sums[best], best


@inline
def clear(tally: Tally, n_met: int) -> None:
    for index in range(n_met):
        tally.sums[tally.met[index]] = 0
