"""What C5.0 changes in error-based pruning, and the global pruning that it adds."""

from math import inf
from typing import NamedTuple

from fasttree.kernels.arrays import Bools, Floats, Matrix, Mutable, Nodes
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.prune.estimate import TOLERANCE
from fasttree.kernels.prune.walk import NO_NODE, Walk
from fasttree.kernels.records import Array, Record

LEAST_RAISED = 0.1  # the part of its parent's weight that a child needs to be raised,
REGROWN_BELOW = 0.95  # ... and to keep the subtrees below its test
SCREENING_MARGIN = 2.0  # errors by which a rough estimate must lose to be believed


class Refinements(NamedTuple):
    """The defaults give C4.5."""

    costs: Matrix[Floats]  # [true class, predicted class]; if empty, leaves take their commonest
    error_weights: Floats  # by the class that a leaf predicts: what one of its errors counts for
    least_branch: float = 0.0  # lighter branches are estimated together, as one leaf
    looks_past_leaves: bool = False  # for a child to raise
    regrows: bool = False
    least_screened: float = inf  # rows, from which a rough estimate of raising comes first


@inline
def child_to_raise(walk: Walk, node: Record, refinements: Refinements) -> int:
    """The heaviest child that may compete, the last on ties, unless it is a leaf."""
    heaviest, most, own = NO_NODE, 0.0, walk.tests[node.first_test]
    for index in range(node.first_child, node.first_child + node.n_children):
        child = walk.nodes[index]
        if refinements.looks_past_leaves and (
            child.n_children == 0
            or child.weight < LEAST_RAISED * node.weight
            or (own.n_levels == 0 and walk.tests[child.first_test].feature == own.feature)
        ):
            continue
        if child.weight > most - TOLERANCE:
            heaviest, most = index, child.weight
    return heaviest if heaviest != NO_NODE and walk.nodes[heaviest].n_children else NO_NODE


@kernel
def spend_errors(
    nodes: Nodes, budget: float, is_leaf: Mutable[Bools], sums: Mutable[Matrix[Floats]]
) -> None:
    """Mark more leaves: in batches, the nodes that add fewest errors for each leaf that they save.

    It ends at the first batch that the rest of the budget does not cover. `sums` is (3, nodes).
    """
    added, n_leaves, is_gone = sums[0], sums[1], sums[2]
    while True:
        least = _weigh_cuts(nodes, budget, is_leaf, added, n_leaves)
        if least == inf:
            return
        cost = 0.0
        for index in range(len(nodes)):
            is_below = index > 0 and is_gone[nodes[index].parent] != 0
            is_chosen = not (is_below or is_leaf[index]) and added[index] <= budget
            is_chosen = is_chosen and added[index] / (n_leaves[index] - 1) <= least + TOLERANCE
            is_gone[index] = is_below or is_chosen or is_leaf[index]
            cost += added[index] * is_chosen
        if cost > budget:
            return
        budget -= cost
        for index in range(len(nodes)):
            is_leaf[index] = is_gone[index] != 0


@inline
def _weigh_cuts(
    nodes: Array, budget: float, is_leaf: Array, added: Array, n_leaves: Array
) -> float:
    """Set the errors that each cut adds, and return the least per leaf among those that fit."""
    least = inf
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        added[index], n_leaves[index] = 0.0, 1.0
        if is_leaf[index]:
            continue
        added[index], n_leaves[index] = node.errors, 0.0
        for child in range(node.first_child, node.first_child + node.n_children):
            added[index] += added[child] - nodes[child].errors
            n_leaves[index] += n_leaves[child]
        if added[index] <= budget:
            least = min(least, added[index] / (n_leaves[index] - 1))
    return least
