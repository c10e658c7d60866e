"""The flat tree that every algorithm produces."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fasttree.inputs.schema import Schema
from fasttree.kernels.records import STOP, Array
from fasttree.kernels.tree.arrange import arrange, describe, sum_counts
from fasttree.tree.ranges import positions_in, starts_of

# scikit-learn's marks for a leaf's children, and for its feature and threshold.
NO_CHILD = -1
UNDEFINED = -2

NODES_PER_TASK = 10_000  # fewer are not worth a thread


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A fitted tree, as arrays of the records in `fasttree.kernels.records`. It never changes.

    Node 0 is the root. Siblings lie side by side, after their parent, in the order in which a
    depth-first walk expands the nodes. Only leaves store class weights, and only those above
    zero, so a node's are the sum of one slice of `counts`.
    """

    schema: Schema
    class_sizes: tuple[int, ...]  # the number of classes of each output; empty in regression
    nodes: Array
    tests: Array
    levels: Array
    counts: Array
    means: Array  # (nodes, outputs): what a regression tree predicts; else (nodes, 0)

    def cut(self, is_cut: Array | None = None) -> Tree:
        """A compact copy in which the marked nodes are leaves."""
        return self.cut_with_sources(is_cut)[0]

    def cut_with_sources(self, is_cut: Array | None = None) -> tuple[Tree, Array]:
        """`cut`, and the number that each of its nodes has in this tree.

        This also finishes a draft: records in any order, if the root comes first and siblings
        are adjacent. It sets `parent`, `depth`, `label`, `errors` and the inner nodes' counts.
        """
        old = (self.nodes, self.tests, self.levels, self.counts)
        nodes, tests, levels, counts = (np.zeros(len(part), part.dtype) for part in old)
        source, stack = np.empty((2, len(nodes)), np.int32)
        sums = np.zeros(sum(self.class_sizes))
        if is_cut is None:
            is_cut = np.zeros(len(nodes), np.bool_)
        new = (nodes, tests, levels, counts)
        sizes = arrange(old, is_cut, new, source, stack, sums)
        nodes, tests, levels, counts = (
            part if size == len(part) else part[:size].copy()
            for part, size in zip(new, sizes, strict=True)
        )
        source = source[: len(nodes)]
        means = self.means[source]
        tree = Tree(self.schema, self.class_sizes, nodes, tests, levels, counts, means)
        tree.describe(0, len(nodes))
        return tree, source

    def describe(self, start: int, end: int) -> None:
        """Finish some nodes of a draft whose records are in order, and have their depths."""
        sums, n_classes = np.zeros(sum(self.class_sizes)), sum(self.class_sizes[:1])
        describe(self.nodes, self.counts, n_classes, sums, start, end)

    def class_weights(self, nodes: Array | None = None) -> Array:
        """The weight of each class, a row for each of `nodes` (by default, for every node)."""
        chosen = np.arange(self.node_count)
        if nodes is not None:
            chosen = chosen[nodes]
        weights = np.zeros((len(chosen), sum(self.class_sizes)))
        sum_counts(self.nodes, self.counts, chosen, weights)
        return weights

    def class_shares(self, nodes: Array | None = None) -> Array:
        """`class_weights` as probabilities."""
        shares = self.class_weights(nodes)
        for output in np.split(shares, np.cumsum(self.class_sizes[:-1], dtype=np.intp), axis=1):
            output /= output.sum(axis=1, keepdims=True)
        return shares

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """The fall in weighted impurity that each feature's splits bring."""
        inner = np.flatnonzero(~self.is_leaf)
        falls = self._falls_in_any_unit(inner) if normalize else self._falls(inner)
        importances = np.bincount(self.feature[inner], falls, self.n_features).astype(np.float64)
        total = importances.sum()
        if normalize and total > 0:
            importances /= total
        return np.asarray(importances)

    def _falls(self, splits: Array) -> Array:
        weights = self.nodes["weight"]
        return np.asarray(weights[splits] / weights[0] * self.nodes["gain"][splits])

    def _falls_in_any_unit(self, splits: Array) -> Array:
        """The squares of targets beyond 1e±154 are no floats, but the means still tell them."""
        nodes, falls = self.nodes, self._falls(splits)
        is_lost = not (nodes["impurity"][0] >= sys.float_info.min and np.isfinite(falls).all())
        if is_lost and self.means.size:
            sizes = nodes["n_children"][splits]
            children = positions_in(nodes["first_child"][splits], sizes)
            steps = _near_one(self.means[children] / 2 - self.means[splits.repeat(sizes)] / 2)
            squares = nodes["weight"][children] / nodes["weight"][0] * (steps**2).sum(axis=1)
            falls = np.add.reduceat(squares, starts_of(sizes))
        return _near_one(falls)

    @property
    def is_leaf(self) -> Array:
        return np.asarray(self.nodes["n_children"] == 0)

    @property
    def n_empty_branches(self) -> int:
        """The categories that have a branch with no training rows, summed over the nodes."""
        tests = self.tests[self.nodes["first_test"][self.nodes["absent"] == STOP]]
        return int((self.schema.n_categories[tests["feature"]] - tests["n_levels"]).sum())

    # scikit-learn's view of a tree.

    @property
    def node_count(self) -> int:
        return len(self.nodes)

    @property
    def n_features(self) -> int:
        return len(self.schema.types)

    @property
    def n_outputs(self) -> int:
        return len(self.class_sizes) or int(self.means.shape[1])

    @property
    def n_classes(self) -> Array:
        return np.array(self.class_sizes or (1,) * self.n_outputs, np.intp)

    @property
    def max_n_classes(self) -> int:
        return max(self.class_sizes, default=1)

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def max_depth(self) -> int:
        return int(self.nodes["depth"].max())

    @cached_property
    def children_left(self) -> Array:
        """Each node's first child."""
        return np.where(self.is_leaf, NO_CHILD, self.nodes["first_child"]).astype(np.intp)

    @cached_property
    def children_right(self) -> Array:
        """Each node's last child."""
        return np.where(self.is_leaf, NO_CHILD, self.children_left + self.nodes["n_children"] - 1)

    @cached_property
    def feature(self) -> Array:
        return self._of_splits("feature", np.intp)

    @cached_property
    def threshold(self) -> Array:
        return self._of_splits("threshold", np.float64)

    @cached_property
    def missing_go_to_left(self) -> Array:
        return np.array(self.nodes["missing"] == 0, np.uint8)

    @cached_property
    def impurity(self) -> Array:
        return self.nodes["impurity"].copy()

    @cached_property
    def n_node_samples(self) -> Array:
        return self.nodes["n_rows"].astype(np.intp)

    @cached_property
    def weighted_n_node_samples(self) -> Array:
        return self.nodes["weight"].copy()

    @cached_property
    def value(self) -> Array:
        """(nodes, outputs, classes): class shares, or means in one column. Built on first use."""
        if not self.class_sizes:
            return self.means[:, :, np.newaxis].copy()
        value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        value[:, np.arange(self.max_n_classes) < self.n_classes[:, np.newaxis]] = (
            self.class_shares()
        )
        return value

    def _of_splits(self, field: str, dtype: type) -> Array:
        values: Array = np.full(self.node_count, UNDEFINED, dtype)
        inner = ~self.is_leaf
        values[inner] = self.tests[field][self.nodes["first_test"][inner]]
        return values

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes, {self.n_leaves} leaves, depth {self.max_depth}>"


def _near_one(values: Array) -> Array:
    """Scaled by a power of two, which loses nothing, so that the largest is about 1."""
    return np.asarray(np.ldexp(values, -np.frexp(np.abs(values).max(initial=0))[1]))
