"""Grow and prune for a cost matrix, by Breiman's altered priors.

Each row is weighted by the summed cost of an error on its class. Trees are grown and pruned on
those weights, and the finished tree gets the rows' own counts back.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.kernels.records import Array
from fasttree.predict.costs import class_weights, labelled_by_cost
from fasttree.tree.tree import Tree

_ROUNDING = 1e-11  # the relative error that weighting a sum and dividing it again may leave


class CostWeights(NamedTuple):
    """The weights for some costs. Without costs, every method returns what it is given."""

    factors: Array | None = None  # by class
    costs: Array | None = None  # for each unit of altered weight; a class's errors average 1

    @classmethod
    def of(cls, costs: Array | None, source: Examples | Tree) -> CostWeights:
        """They keep the total weight of these examples, or of this tree's training rows."""
        if costs is None:
            return UNWEIGHTED
        if isinstance(source, Tree):
            totals = source.class_weights(np.array([0]))[0]
        else:
            totals = np.bincount(source.y[:, 0], source.weights, len(costs))
        relative = costs / costs.max()
        per_weight = relative * (len(costs) - 1) / relative.sum(axis=1, keepdims=True)
        return cls(class_weights(costs, totals), per_weight)

    def weigh(self, examples: Examples) -> Examples:
        """A row of an unknown class keeps its weight."""
        if self.factors is None:
            return examples
        factors = np.append(self.factors, 1.0)[examples.y[:, 0]]
        weights = factors if examples.weights is None else factors * examples.weights
        return replace(examples, weights=weights)

    def altered(self, tree: Tree) -> Tree:
        """A finished tree as it was grown, ready to be pruned."""
        if self.factors is None:
            return tree
        return with_costs_as_errors(_reweighted(tree, self.factors), self.costs)

    def restored(self, tree: Tree) -> Tree:
        """The tree with the rows' own counts. Its impurities and gains stay as they were grown."""
        return tree if self.factors is None else _reweighted(tree, 1 / self.factors)


UNWEIGHTED = CostWeights()


def with_costs_as_errors(tree: Tree, costs: Array | None) -> Tree:
    """The tree with each node's cheapest label, and with what that costs as its `errors`."""
    if costs is None:
        return tree
    nodes = labelled_by_cost(tree, costs).nodes.copy()
    nodes["errors"] = (tree.class_weights() * costs.T[nodes["label"]]).sum(axis=1)
    return replace(tree, nodes=nodes)


def _reweighted(tree: Tree, factors: Array) -> Tree:
    """The tree with the weight of each class multiplied by its factor."""
    nodes, counts, adjustments = tree.nodes.copy(), tree.counts.copy(), tree.adjustments
    counts["weight"] *= factors[counts["label"]]
    weights = tree.draft(counts=counts).class_weights().sum(axis=1)
    if (share := adjustments.unclipped) is not None:
        # A constraint has moved weight between the two classes, so the counts are not the rows'.
        mean_factors = (1 - share) * factors[0] + share * factors[1]
        adjustments = adjustments._replace(unclipped=share * factors[1] / mean_factors)
        leaves = np.flatnonzero(tree.is_leaf)
        owners = leaves[np.argsort(nodes["first_count"][leaves])]
        errors = weights / (nodes["weight"] * mean_factors)
        counts["weight"] /= errors[owners].repeat(nodes["n_counts"][owners])
        weights = nodes["weight"] * mean_factors
    nodes["weight"], counts["weight"] = _made_whole(weights), _made_whole(counts["weight"])
    return tree.draft(nodes=nodes, counts=counts, adjustments=adjustments).cut()


def _made_whole(weights: Array) -> Array:
    whole = weights.round()
    return np.where(abs(weights - whole) <= _ROUNDING * weights, whole, weights)
