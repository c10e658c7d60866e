"""Sums and decisions over the subtrees of a flat tree."""

from __future__ import annotations

import numpy as np

from fasttree.kernels.prune import subtrees
from fasttree.kernels.records import Array
from fasttree.tree.records import TreeRecords
from fasttree.tree.tree import Tree

# Alphas are differences of sums, and so less exact than sums. This close, relatively, they tie.
SAME_VALUE = 1e-9


def sum_leaves(tree: Tree, values: Array) -> Array:
    """For each node, the sum of `values` over the leaves at or below it."""
    sums = values.astype(np.float64)
    subtrees.sum_leaves(tree.nodes, sums)
    return sums


def sum_children(tree: TreeRecords, values: Array) -> Array:
    """For each node, the sum of `values` over its children."""
    return np.bincount(tree.nodes["parent"][1:], values[1:], tree.node_count)


def cut_costlier(
    tree: Tree, as_leaf: Array, factor: float = 1.0, slack: float = 0.0, own: Array | None = None
) -> Tree:
    """From the bottom up, cut where `as_leaf <= factor * (the pruned subtree's cost) + slack`.

    A subtree costs the sum of `as_leaf` over its leaves and of `own` over its inner nodes.
    """
    costs = np.zeros(tree.node_count) if own is None else own.copy()
    is_cut = np.empty(tree.node_count, np.bool_)
    subtrees.cut_costlier(tree.nodes, np.ascontiguousarray(as_leaf), costs, factor, slack, is_cut)
    return tree.cut(is_cut)


class NestedTrees:
    """The ever smaller trees that a rising parameter leaves.

    Inner node i is cut once the parameter reaches `cut_at[i]`, which is no more than its parent's.
    Tree k is what `values[k]` leaves; `values` starts at `lowest`, and ends with the root alone.
    """

    def __init__(self, tree: Tree, cut_at: Array, lowest: float) -> None:
        self.tree = tree
        self._is_leaf = tree.is_leaf
        inner = np.flatnonzero(~self._is_leaf)
        self._order = inner[np.argsort(cut_at[inner])]
        ranked = np.concatenate([[lowest], cut_at[self._order]])
        is_new = np.concatenate([[True], ranked[1:] > ranked[:-1] * (1 + SAME_VALUE)])
        self.values: Array = ranked[is_new]
        self._n_cut = np.concatenate([np.flatnonzero(is_new)[1:] - 1, [len(inner)]])

    def step_at(self, values: Array | float) -> Array:
        """Which tree each of these values of the parameter leaves."""
        raised = np.multiply(values, 1 + SAME_VALUE)
        return np.asarray(np.searchsorted(self.values, raised, side="right") - 1)

    def cut(self, step: int) -> Tree:
        is_cut = np.zeros(self.tree.node_count, np.bool_)
        is_cut[self._order[: self._n_cut[step]]] = True
        return self.tree.cut(is_cut)

    def totals(self, as_leaf: Array, own: Array | float = 0.0) -> Array:
        """For each tree, the sum of `as_leaf` over its leaves and `own` over its inner nodes."""
        rises = as_leaf - own - sum_children(self.tree, as_leaf)
        whole = np.where(self._is_leaf, as_leaf, own).sum()
        return np.asarray(np.concatenate([[whole], rises[self._order]]).cumsum()[self._n_cut])

    @property
    def n_leaves(self) -> Array:
        return self.totals(np.ones(self.tree.node_count)).astype(np.int64)
