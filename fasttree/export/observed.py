"""A tree's statistics as observed in its training rows, before class weights and constraints.

Class weights and monotonic constraints change the figures that a tree stores and predicts with.
A reader wants to see the rows' own figures too, so the tree records how to undo those changes.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fasttree.kernels.records import COUNT, Array
from fasttree.tree.adjustments import UNADJUSTED
from fasttree.tree.tree import Tree

ROUNDING = 1e-9  # the relative error that undoing an adjustment may leave


def observed(tree: Tree) -> Tree:
    """The tree with the rows' own weights, counts and means. Never predict with it.

    Its nodes keep their numbers and labels, and their `errors` are left as they were.
    """
    factors, own_weights, unclipped = tree.adjustments
    if factors is None and unclipped is None:
        return tree
    tree = replace(tree, adjustments=UNADJUSTED)
    if unclipped is not None:
        if not tree.class_sizes:
            return replace(tree, means=unclipped[:, np.newaxis])
        shares = np.column_stack([1 - unclipped, unclipped])[:, : tree.max_n_classes]
        tree = _recounted(tree, shares * tree.nodes["weight"][:, np.newaxis])
    if own_weights is not None:
        tree = _recounted(tree, own_weights)
    elif factors is not None:
        counts = tree.counts.copy()
        counts["weight"] /= factors[counts["label"]]
        tree = replace(tree, counts=counts)
    nodes, as_one = tree.nodes.copy(), np.zeros(sum(tree.class_sizes), np.intp)
    weights = group_weights(tree, np.arange(len(nodes)), as_one)[:, 0] / tree.n_outputs
    nodes["weight"] = np.where(differ(weights, weights.round()), weights, weights.round())
    return replace(tree, nodes=nodes)


def adjustment_of(tree: Tree) -> str:
    """In words, what made the tree's figures differ from the observed ones; empty if nothing."""
    factors, _, unclipped = tree.adjustments
    causes = {"class weights": factors, "the constraint": unclipped}
    return " and ".join(name for name, kept in causes.items() if kept is not None)


def differ(figures: ArrayLike, others: ArrayLike) -> Array:
    """Whether each pair of figures differs by more than rounding error."""
    return np.asarray(~np.isclose(figures, others, rtol=ROUNDING, atol=0))


def group_weights(tree: Tree, nodes: Array, groups: Array) -> Array:
    """Each node's weight in each group of classes, where class c belongs to `groups[c]`.

    The result has shape (nodes, groups), and no array of nodes by classes is ever made.
    """
    counts = tree.counts.copy()
    counts["label"] = groups[counts["label"]]
    return replace(tree, class_sizes=(int(groups.max()) + 1,), counts=counts).class_weights(nodes)


def group_shares(tree: Tree, nodes: Array, groups: Array) -> Array:
    """`group_weights` as fractions of each node's weight."""
    return np.asarray(group_weights(tree, nodes, groups) / tree.nodes["weight"][nodes, np.newaxis])


def _recounted(tree: Tree, weights: Array) -> Tree:
    """The tree with these class weights, of shape (nodes, classes), in place of its counts."""
    nodes, counts, n_classes = tree.nodes.copy(), np.zeros(weights.shape, COUNT), weights.shape[1]
    counts["label"], counts["weight"] = np.arange(n_classes), weights
    nodes["first_count"], nodes["n_counts"] = np.arange(len(nodes)) * n_classes, n_classes
    return replace(tree, nodes=nodes, counts=counts.ravel())
