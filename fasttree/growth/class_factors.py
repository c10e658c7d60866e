"""Record the factors of `class_weight` in a tree, so that its plain counts can be recovered."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.kernels.records import Array
from fasttree.predict.tree_model import TreeModel
from fasttree.tree.ranges import starts_of
from fasttree.tree.tree import Tree


def noting_class_factors(tree: Tree, examples: Examples, repeats: Array | None = None) -> Tree:
    """The tree that was counted on these examples, with its `Adjustments` for their factors."""
    if examples.class_factors is None:
        return tree
    own = own_weights(tree, examples, repeats) if tree.n_outputs > 1 else None
    return with_class_factors(tree, examples.class_factors, own)


def with_class_factors(tree: Tree, factors: Array, own: Array | None) -> Tree:
    adjustments = tree.adjustments._replace(class_factors=factors, own_weights=own)
    return replace(tree, adjustments=adjustments)


def own_weights(tree: Tree, examples: Examples, repeats: Array | None = None) -> Array:
    """(nodes, classes): the weight of the examples that reach each node, without the factors."""
    assert examples.class_factors is not None
    labels = examples.y + starts_of(np.array(tree.class_sizes))
    weights = 1.0 if examples.weights is None else examples.weights
    weights = weights / examples.class_factors[labels].prod(axis=1)
    if repeats is not None:
        weights = weights * repeats
    totals = np.zeros((tree.node_count, sum(tree.class_sizes)))
    ends = TreeModel(tree).apply(examples.table)
    np.add.at(totals, (ends[:, np.newaxis], labels), weights[:, np.newaxis])
    for depth in range(tree.max_depth, 0, -1):
        level = np.flatnonzero(tree.nodes["depth"] == depth)
        np.add.at(totals, tree.nodes["parent"][level], totals[level])
    return totals
