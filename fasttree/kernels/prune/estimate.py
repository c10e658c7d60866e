"""C4.5's pessimistic estimate of a leaf's errors (Quinlan 1993, chapter 4)."""

from math import sqrt
from typing import NamedTuple

from fasttree.kernels.arrays import Floats, Mutable, Nodes
from fasttree.kernels.compiler.jit import inline, inner, kernel

TOLERANCE = 1e-6  # C4.5 takes counts this close for equal
SLACK = 0.1 + TOLERANCE  # the simpler tree wins unless it is estimated to err more by this


class Confidence(NamedTuple):
    level: float
    z: float  # the normal quantile of 1 - level
    is_original: bool = False  # as C4.5 and C5.0 have it; J48 differs on the smallest leaves


@inner
def estimate(weight: float, errors: float, confidence: Confidence) -> float:
    """The upper confidence limit of the errors of a leaf."""
    if weight < TOLERANCE:
        return 0.0
    if errors >= 1:
        return _normal_limit(weight, errors, confidence)
    # The normal approximation fails here, but the binomial limit at no errors is known exactly.
    at_zero: float = weight * (1 - confidence.level ** (1 / weight))
    return (1 - errors) * at_zero + errors * _normal_limit(weight, 1.0, confidence)


@inline
def _normal_limit(weight: float, errors: float, confidence: Confidence) -> float:
    """Wilson's limit, with a continuity correction."""
    if errors + 0.5 >= weight:
        return errors + 0.67 * (weight - errors) if confidence.is_original else max(weight, errors)
    corrected, z = errors + 0.5, confidence.z
    spread = z * sqrt(corrected * (1 - corrected / weight) + z * z / 4)
    return (corrected + z * z / 2 + spread) * (weight / (weight + z * z))


@kernel
def estimate_as_leaves(nodes: Nodes, confidence: Confidence, estimates: Mutable[Floats]) -> None:
    for index in range(len(nodes)):
        estimates[index] = estimate(nodes[index].weight, nodes[index].errors, confidence)
