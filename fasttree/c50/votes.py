"""How boosted trees vote.

As a rule does, a leaf gives its confidence to its class and shares the rest of one vote evenly
among all the classes. A tree whose counts are those votes is averaged like any tree of a forest.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.records import Array
from fasttree.predict.costs import class_weights, with_leaves
from fasttree.predict.ensemble import join
from fasttree.storage.packed import PackedTree
from fasttree.storage.packed_forest import PackedEnsemble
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


def _voter(tree: Tree, costs: Array | None) -> Tree:
    """The tree with its leaves' votes as their class shares."""
    (labels, confidences), (n_classes,) = _confidences(tree, costs), tree.class_sizes
    shares = np.repeat((1 - confidences[:, np.newaxis]) / n_classes, n_classes, axis=1)
    shares[np.arange(len(labels)), labels] += confidences
    return with_leaves(tree, np.arange(n_classes), shares, n_classes)


def _sparse_voter(tree: Tree, costs: Array | None) -> Tree:
    """`_voter` with two counts in a leaf: an extra class holds what all classes share evenly."""
    (labels, confidences), (n_classes,) = _confidences(tree, costs), tree.class_sizes
    pairs = np.column_stack([labels, np.full(len(labels), n_classes)])
    return with_leaves(tree, pairs, np.column_stack([confidences, 1 - confidences]), n_classes + 1)


class BoostedEnsemble(PackedEnsemble):
    """Boosted trees. It predicts with their sparse voters, and is exported as their full ones."""

    def __init__(self, packed: list[PackedTree], costs: Array | None) -> None:
        super().__init__(packed)
        self._costs = costs
        self._joined = join([_sparse_voter(tree, costs) for tree in self.members])

    def average(self, table: Table, n_jobs: int | None = None, bags: Array | None = None) -> Array:
        votes = super().average(table, n_jobs, bags)
        probabilities: Array = votes[:, :-1] + votes[:, -1:] / self.class_sizes[0]
        return probabilities

    def scoring_trees(self) -> Sequence[Tree]:
        return [_voter(tree, self._costs) for tree in self.members]
