"""Random choices. Each follows from the node's seed, so the order of growth changes none."""

import numpy as np

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.grow.groups import OpenNode
from fasttree.kernels.grow.records import unsigned

_STEP, _FIRST, _SECOND = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)


@inline
def mix(seed: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    seed = seed + _STEP
    seed = (seed ^ (seed >> np.uint64(30))) * _FIRST
    seed = (seed ^ (seed >> np.uint64(27))) * _SECOND
    return np.uint64(seed ^ (seed >> np.uint64(31)))


@inline
def uniform(node: OpenNode, draw: int) -> float:
    """The node's random number for `draw`, in [0, 1)."""
    return float(mix(mix(node.task.seed) + unsigned(draw)) >> np.uint64(11)) * 2.0**-53


@inline
def draw_feature(node: OpenNode) -> None:
    """Let one more feature compete, by a step of a Fisher-Yates shuffle."""
    order, here = node.order, node.state.n_drawn
    there = here + int(uniform(node, here) * (len(order) - here))
    order[here], order[there] = order[there], order[here]
    node.state.n_drawn += 1
