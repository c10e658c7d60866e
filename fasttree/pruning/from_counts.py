"""Prunings that need only the class counts stored in the tree."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fasttree.kernels.prune.subtrees import smoothed_majorities
from fasttree.pruning.data import PruningData
from fasttree.pruning.method import TIED, Method, Pruned
from fasttree.pruning.subtrees import cut_costlier, sum_leaves
from fasttree.pruning.walk import new_histogram
from fasttree.tree.tree import Tree


def as_counts(tree: Tree) -> Tree:
    """The tree with the weights that `Examples.as_counts` gives its training rows."""
    mean = tree.nodes["weight"][0] / tree.nodes["n_rows"][0]
    if mean >= 1:
        return tree
    nodes, counts = tree.nodes.copy(), tree.counts.copy()
    for weights in nodes["weight"], nodes["errors"], counts["weight"]:
        weights /= mean
    adjustments = tree.adjustments
    if adjustments.class_factors is not None:
        adjustments = adjustments._replace(class_factors=adjustments.class_factors / mean)
    return replace(tree, nodes=nodes, counts=counts, adjustments=adjustments)


@dataclass(frozen=True)
class Pessimistic(Method):
    """Pessimistic error pruning (Quinlan 1987), for classification.

    Each leaf is charged half an error beyond its training errors. From the root down, a node
    becomes a leaf unless its subtree does better by more than one standard error. Weights are
    read as counts, and scaled up if they average under 1.

    Examples
    --------
    One row in twenty has the wrong class, and the full tree has a leaf for each of them.

    >>> from fasttree import DecisionTreeClassifier
    >>> from fasttree.pruning import Pessimistic
    >>> X = [[x] for x in range(200)]
    >>> y = [(x >= 100) != (x % 20 == 10) for x in range(200)]
    >>> full = DecisionTreeClassifier().fit(X, y)
    >>> full.get_n_leaves(), full.prune(Pessimistic()).get_n_leaves()
    (22, 2)
    """

    def _prune(self, tree: Tree, data: PruningData | None) -> Pruned:
        tree = as_counts(tree)
        as_leaf = tree.nodes["errors"] + 0.5
        as_is = sum_leaves(tree, as_leaf)
        variance = np.maximum(0, as_is * (1 - as_is / tree.nodes["weight"]))
        return Pruned(tree.cut(as_leaf <= (as_is + np.sqrt(variance)) * (1 + TIED)))


@dataclass(frozen=True)
class MinimumError(Method):
    """Minimum-error pruning (Niblett and Bratko 1986; Cestnik and Bratko 1991), for classification.

    Class probabilities are smoothed towards those of the whole training set. From the leaves up, a
    node becomes a leaf if that lowers the expected error. Weights are read as counts, and scaled
    up if they average under 1.

    Parameters
    ----------
    m : float, optional
        How many rows the smoothing is worth; more prunes harder. By default, the number of classes.

    Examples
    --------
    One row in twenty has the wrong class, and the full tree has a leaf for each of them.

    >>> from fasttree import DecisionTreeClassifier
    >>> from fasttree.pruning import MinimumError
    >>> X = [[x] for x in range(200)]
    >>> y = [(x >= 100) != (x % 20 == 10) for x in range(200)]
    >>> full = DecisionTreeClassifier().fit(X, y)
    >>> full.get_n_leaves(), full.prune(MinimumError(m=10)).get_n_leaves()
    (22, 2)
    """

    m: float | None = None

    def _validate(self) -> None:
        self._expect_non_negative("m")

    def _prune(self, tree: Tree, data: PruningData | None) -> Pruned:
        tree, m = as_counts(tree), self._m(tree)
        prior = m * tree.class_shares(np.array([0]))[0]
        majorities = np.full(tree.node_count, prior.max())  # a class with no rows here may win
        smoothed_majorities(tree.nodes, tree.counts, prior, new_histogram(tree), majorities)
        weight = tree.nodes["weight"]
        errors = weight * np.maximum(0, 1 - majorities / (weight + m))
        return Pruned(cut_costlier(tree, errors, 1 - TIED, slack=-np.finfo(float).tiny))

    def _may_keep_more(self, earlier: Self, fitted: Pruned) -> bool:
        return self._m(fitted.tree) < earlier._m(fitted.tree)

    def _m(self, tree: Tree) -> float:
        return tree.class_sizes[0] if self.m is None else self.m
