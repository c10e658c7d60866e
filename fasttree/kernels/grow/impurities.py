"""The two gain formulas. A gain is a sum over slots, and each slot's term is convex.

In each, `part` is a slot's sum in one branch and `weight` that branch's weight; `total` and
`whole` are the same for all the rows being divided.
"""

import math
from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.lanes import frexp, larger
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.compiler.vectors import Lanes, where
from fasttree.kernels.grow.work import FIRST_SLOT, WEIGHT, Work

TINY = 1e-300
HALF_NAT = 0.5 / math.log(2)  # in bits: the mean gain from one degree of freedom, by chi-squared
ROUNDING = 2.0**-52  # a weight found by subtraction is only known to this part of the whole


@struct
class Quadratic(NamedTuple):
    """Squared error; on classes, that is Gini impurity."""

    def of_class(self, weight: float, whole: float) -> float:
        return weight * ((whole - weight) / whole)

    def of_value(self, value: float, mean: float) -> float:
        return (value - mean) * (value - mean)

    def origin(self, mean: float) -> float:
        """What to subtract from targets before summing them, to keep the sums' precision."""
        return mean

    def of_branch(self, part: Lanes, weight: Lanes, total: float, whole: float) -> Lanes:
        excess = part * whole - weight * total
        return excess * (1.0 / whole) * (excess * (1.0 / larger(weight * whole, TINY)))

    def of_cut(self, part: Lanes, weight: Lanes, total: float, whole: float) -> Lanes:
        excess = part * whole - weight * total  # exact for whole numbers
        least = whole * ROUNDING
        sides = larger(weight, least) * larger(whole - weight, least)
        # In this order: in a node of light rows, the square of `excess` would underflow.
        return excess * (1.0 / whole) * (excess * (1.0 / larger(sides, TINY)))

    def chance_per_level(self, work: Work, n_rows: float, is_binary: bool) -> float:
        """A bound on the classes' variance in any one direction. Of two, it is their impurity."""
        whole, most, variance = work.scratch.whole, 0.0, 0.0
        for stat in range(FIRST_SLOT, work.job.state[0].n_stats):
            share = whole[stat] / whole[WEIGHT]
            most, variance = max(most, share), max(variance, share * (1 - share))
        return min(most, 2 * variance)


@struct
class Logarithmic(NamedTuple):
    """Entropy, in bits; on numbers, that is the Poisson deviance."""

    def of_class(self, weight: float, whole: float) -> float:
        return weight * math.log2(whole / weight)

    def of_value(self, value: float, mean: float) -> float:
        return value * math.log2(value / mean) if value > 0 else 0.0

    def origin(self, mean: float) -> float:
        return 0.0

    def of_branch(self, part: Lanes, weight: Lanes, total: float, whole: float) -> Lanes:
        expected = larger(weight, whole * ROUNDING) * (total / whole)
        return larger(part, 0.0) * log2(larger(part / larger(expected, TINY), TINY))

    def of_cut(self, part: Lanes, weight: Lanes, total: float, whole: float) -> Lanes:
        left = self.of_branch(part, weight, total, whole)
        return left + self.of_branch(total - part, whole - weight, total, whole)

    def chance_per_level(self, work: Work, n_rows: float, is_binary: bool) -> float:
        """Jensen's bound on the bits that a level of `n_rows` random rows seems to tell.

        It is exact for one row, and rises to a nat for each degree of freedom, as in Akaike's
        criterion. A split in two has one degree, and tells at most a bit about each row.
        """
        whole, bits = work.scratch.whole, 0.0
        for stat in range(FIRST_SLOT, work.job.state[0].n_stats):
            share = max(whole[stat] / whole[WEIGHT], TINY)
            bits += n_rows * share * math.log2(1 + (1 - share) / (n_rows * share))
        return min(bits, HALF_NAT + (1 - HALF_NAT) / n_rows) if is_binary else bits


_SERIES = tuple(2 / (power * math.log(2)) for power in range(1, 20, 2))


@inline
def log2(values: Lanes) -> Lanes:
    """To within rounding, by the series for atanh about 1."""
    mantissa, exponent = frexp(values)
    is_low = mantissa < math.sqrt(0.5)
    mantissa = where(is_low, mantissa + mantissa, mantissa)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    fourth = square * square
    series = square * _SERIES[9] + _SERIES[8]
    for term in range(6, -1, -2):
        series = series * fourth + (square * _SERIES[term + 1] + _SERIES[term])
    return where(is_low, exponent - 1.0, exponent) + ratio * series
