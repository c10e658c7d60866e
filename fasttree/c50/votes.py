"""How boosted trees vote.

As a rule does, a leaf gives its confidence to its class and shares the rest of one vote evenly
among all the classes. A tree whose counts are those votes is averaged like any tree of a forest.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fasttree.c50.costs import class_weights, with_leaves
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array
from fasttree.predict.ensemble import Ensemble
from fasttree.tree.tree import Tree


def _confidences(tree: Tree, costs: Array | None) -> tuple[Array, Array]:
    """The leaves' classes and their shares, smoothed by one case towards the whole tree's."""
    leaves, totals = tree.nodes[tree.is_leaf], tree.class_weights(np.array([0]))[0]
    labels, weight, right = leaves["label"], leaves["weight"], leaves["weight"] - leaves["errors"]
    if costs is not None:
        scales = class_weights(costs, totals)
        weight = tree.class_weights(np.flatnonzero(tree.is_leaf)) @ scales
        right, totals = right * scales[labels], totals * scales
    return labels, (right + totals[labels] / totals.sum()) / (weight + 1)


def voter(tree: Tree, costs: Array | None) -> Tree:
    """The tree with its leaves' votes as their class shares."""
    (labels, confidences), (n_classes,) = _confidences(tree, costs), tree.class_sizes
    shares = np.repeat((1 - confidences[:, np.newaxis]) / n_classes, n_classes, axis=1)
    shares[np.arange(len(labels)), labels] += confidences
    return with_leaves(tree, np.arange(n_classes), shares, n_classes)


def _sparse_voter(tree: Tree, costs: Array | None) -> Tree:
    """`voter` in two counts a leaf: one more class stands for all of them."""
    (labels, confidences), (n_classes,) = _confidences(tree, costs), tree.class_sizes
    pairs = np.column_stack([labels, np.full(len(labels), n_classes)])
    return with_leaves(tree, pairs, np.column_stack([confidences, 1 - confidences]), n_classes + 1)


class BoostedEnsemble(Ensemble):
    """The ensemble of some trees' voters."""

    def __init__(self, trees: Sequence[Tree], costs: Array | None) -> None:
        sparse = Ensemble.of([_sparse_voter(tree, costs) for tree in trees])
        super().__init__(sparse.walker, sparse.ballot, (sparse.class_sizes[0] - 1,))

    def average(self, table: Table, n_jobs: int | None = None, bags: Array | None = None) -> Array:
        votes = super().average(table, n_jobs, bags)
        shares: Array = votes[:, :-1] + votes[:, -1:] / self.class_sizes[0]
        return shares
