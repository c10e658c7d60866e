"""Add up class weights in time that does not depend on the number of classes."""

from math import inf
from typing import NamedTuple

from fasttree.kernels.arrays import Floats, Int32s, Mutable
from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.records import Array


class ClassHistogram(NamedTuple):
    """If n classes are present, their labels are `present[:n]`. All other `sums` are zero."""

    sums: Mutable[Floats]  # (classes,)
    present: Mutable[Int32s]  # (classes,)


@inline
def add(histogram: ClassHistogram, n_present: int, label: int, weight: float) -> int:
    """Add to one class, and return the new number of classes."""
    if histogram.sums[label] == 0 and weight > 0:
        histogram.present[n_present] = label
        n_present += 1
    histogram.sums[label] += weight
    return n_present


@inner
def add_node(histogram: ClassHistogram, nodes: Array, counts: Array, index: int) -> int:
    """Start an empty histogram with the training rows of a node."""
    node, n_present = nodes[index], 0
    for offset in range(node.first_count, node.first_count + node.n_counts):
        n_present = add(histogram, n_present, counts[offset].label, counts[offset].weight)
    return n_present


@inner
def describe_leaf(
    histogram: ClassHistogram, n_present: int, costs: Array
) -> tuple[float, float, int]:
    """A leaf's weight, errors and class: the commonest, or with any `costs` the cheapest."""
    weight, best = 0.0, histogram.present[0]
    for label in histogram.present[:n_present]:
        weight += histogram.sums[label]
        best = label if histogram.sums[label] > histogram.sums[best] else best
    least = inf
    for guess in range(len(costs)):
        cost = 0.0
        for label in histogram.present[:n_present]:
            cost += histogram.sums[label] * costs[label, guess]
        if cost < least:
            least, best = cost, guess
    return weight, weight - histogram.sums[best], best


@inline
def clear(histogram: ClassHistogram, n_present: int) -> None:
    for index in range(n_present):
        histogram.sums[histogram.present[index]] = 0
