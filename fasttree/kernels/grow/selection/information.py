"""Split information: the denominator of a gain ratio."""

import math

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.grow.groups import OpenNode, Scratch
from fasttree.kernels.grow.records import WEIGHT, Feature

EQUAL = 1e-6  # J48 takes numbers this close for equal.
BELOW_AVERAGE = 1e-3  # A gain may fall this far short of the average, and still compete.


@inline
def split_information(node: OpenNode, scratch: Scratch, feature: Feature) -> float:
    """Weight times the entropy of the branches' weights, for the feature that was just searched.

    The rows with no value count as one more branch.
    """
    search, weight = scratch.search, node.totals[WEIGHT]
    bits = information(scratch.missing[WEIGHT], weight)
    if feature.is_categorical:
        for bin in range(search.n_bins):
            bits += information(scratch.histogram[search.stride + bin], weight)
        return bits
    split = node.splits[search.feature]
    right_weight = split.whole_weight - split.left_weight
    return bits + information(split.left_weight, weight) + information(right_weight, weight)


@inline
def information(weight: float, whole: float) -> float:
    return weight * math.log2(whole / weight) if weight > 0 else 0.0
