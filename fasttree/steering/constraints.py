"""The bounds that monotonic splits put on the predictions below them, as growth sets them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.growth.settings import UNBOUNDED
from fasttree.kernels.records import Array
from fasttree.predict.costs import with_leaves
from fasttree.tree.tree import Tree

Bounds = tuple[float, float]


def bounds_at(
    tree: Tree, node: int, directions: tuple[int, ...], root: Bounds = UNBOUNDED
) -> Bounds:
    if not directions:
        return UNBOUNDED
    lows, highs = _bounds(tree, directions, root)
    return float(lows[node]), float(highs[node])


def constrained(tree: Tree, directions: tuple[int, ...], root: Bounds = UNBOUNDED) -> Tree:
    """A tree that has its rows' own figures, with every prediction brought within its bounds."""
    if not directions:
        return tree
    values = _values(tree)
    clipped = values.clip(*_bounds(tree, directions, root))
    tree = replace(tree, adjustments=tree.adjustments._replace(unclipped=values))
    if not tree.class_sizes:
        return replace(tree, means=clipped[:, np.newaxis])
    if (clipped == values).all():
        return tree
    return with_leaves(tree, np.arange(2), np.column_stack([1 - clipped, clipped])[tree.is_leaf], 2)


def _values(tree: Tree) -> Array:
    """Each node's value, or the second class's share, before any constraint."""
    if tree.adjustments.unclipped is not None:
        return tree.adjustments.unclipped
    return tree.class_shares()[:, 1:].sum(axis=1) if tree.class_sizes else tree.means[:, 0].copy()


def _bounds(tree: Tree, directions: tuple[int, ...], root: Bounds) -> tuple[Array, Array]:
    values, features, signs = _values(tree), tree.of_splits("feature"), np.array(directions)
    lows, highs = (np.full(tree.node_count, bound) for bound in root)
    for depth in range(tree.max_depth):
        splits = np.flatnonzero((tree.nodes["depth"] == depth) & ~tree.is_leaf)
        left, low, high = tree.nodes["first_child"][splits], lows[splits], highs[splits]
        middle = (values[left] / 2 + values[left + 1] / 2).clip(low, high)
        for child, sign in (left, -signs[features[splits]]), (left + 1, signs[features[splits]]):
            lows[child] = np.where(sign > 0, middle, low)
            highs[child] = np.where(sign < 0, middle, high)
    return lows, highs
