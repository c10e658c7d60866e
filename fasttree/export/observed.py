"""A tree's training rows as they were, before class weights and constraints."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fasttree.kernels.records import COUNT, Array
from fasttree.tree.adjustments import UNADJUSTED
from fasttree.tree.tree import Tree

ROUNDING = 1e-9  # relative: what undoing an adjustment may leave of it


def observed(tree: Tree) -> Tree:
    """The tree with the rows' own weights, counts and means. It is only to be read.

    Its nodes keep their numbers and labels, and `errors` is not brought up to date.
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


def cause(tree: Tree) -> str:
    """What sets the tree's figures apart from those of its rows; empty if nothing does."""
    factors, _, unclipped = tree.adjustments
    causes = {"class weights": factors, "the constraint": unclipped}
    return " and ".join(name for name, kept in causes.items() if kept is not None)


def differ(figures: ArrayLike, others: ArrayLike) -> Array:
    """Whether they do by more than rounding."""
    return np.asarray(~np.isclose(figures, others, rtol=ROUNDING, atol=0))


def group_weights(tree: Tree, nodes: Array, groups: Array) -> Array:
    """(nodes, groups): the weights of groups of classes, at no cost for the number of classes."""
    counts = tree.counts.copy()
    counts["label"] = groups[counts["label"]]
    return replace(tree, class_sizes=(int(groups.max()) + 1,), counts=counts).class_weights(nodes)


def _recounted(tree: Tree, weights: Array) -> Tree:
    """The tree with a line of class weights for every node."""
    nodes, counts, n_classes = tree.nodes.copy(), np.zeros(weights.shape, COUNT), weights.shape[1]
    counts["label"], counts["weight"] = np.arange(n_classes), weights
    nodes["first_count"], nodes["n_counts"] = np.arange(len(nodes)) * n_classes, n_classes
    return replace(tree, nodes=nodes, counts=counts.ravel())
