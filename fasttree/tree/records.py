"""The arrays of a tree, and what can be read from them whether or not it is finished."""

from __future__ import annotations

import sys
from dataclasses import dataclass

import numpy as np

from fasttree.frozen import read_only
from fasttree.inputs.schema import Schema
from fasttree.kernels.records import STOP, TEST, Array
from fasttree.kernels.tree.arrange import sum_counts
from fasttree.tree.adjustments import UNADJUSTED, Adjustments
from fasttree.tree.ranges import positions_in, starts_of

UNDEFINED = -2  # scikit-learn's mark for the feature and the threshold of a leaf


@dataclass(frozen=True, eq=False, repr=False)
class TreeRecords:
    """Arrays of the records in `fasttree.kernels.records`. `Tree` and `DraftTree` both have these.

    Node 0 is the root, and siblings lie side by side.
    """

    schema: Schema
    class_sizes: tuple[int, ...]  # the number of classes of each output; empty in regression
    nodes: Array
    tests: Array
    levels: Array
    counts: Array
    means: Array  # (nodes, outputs): what a regression tree predicts; else (nodes, 0)
    adjustments: Adjustments = UNADJUSTED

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
        return read_only(np.array(self.class_sizes or (1,) * self.n_outputs, np.intp))

    @property
    def max_n_classes(self) -> int:
        return max(self.class_sizes, default=1)

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def max_depth(self) -> int:
        return int(self.nodes["depth"].max())

    @property
    def is_leaf(self) -> Array:
        return np.asarray(self.nodes["n_children"] == 0)

    @property
    def n_empty_branches(self) -> int:
        """The categories that have a branch with no training rows, summed over the nodes."""
        tests = self.tests[self.nodes["first_test"][self.nodes["absent"] == STOP]]
        return int((self.schema.n_categories[tests["feature"]] - tests["n_levels"]).sum())

    def of_splits(self, field: str) -> Array:
        """A field of each node's first test, and UNDEFINED for a leaf."""
        values = np.full(self.node_count, UNDEFINED, np.promote_types(TEST[field], np.intp))
        inner = ~self.is_leaf
        values[inner] = self.tests[field][self.nodes["first_test"][inner]]
        return values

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
        importances = np.bincount(self.of_splits("feature")[inner], falls, self.n_features).astype(
            np.float64
        )
        total = importances.sum()
        if normalize and total > 0:
            importances /= total
        return np.asarray(importances)

    def _falls(self, splits: Array) -> Array:
        weights = self.nodes["weight"]
        return np.asarray(weights[splits] / weights[0] * self.nodes["gain"][splits])

    def _falls_in_any_unit(self, splits: Array) -> Array:
        """The falls up to a common factor, even if the impurities overflowed or underflowed.

        That happens with targets beyond 1e±154. The falls are then computed from the means.
        """
        nodes, falls = self.nodes, self._falls(splits)
        is_lost = not (nodes["impurity"][0] >= sys.float_info.min and np.isfinite(falls).all())
        if is_lost and self.means.size:
            sizes = nodes["n_children"][splits]
            children = positions_in(nodes["first_child"][splits], sizes)
            steps = _near_one(self.means[children] / 2 - self.means[splits.repeat(sizes)] / 2)
            squares = nodes["weight"][children] / nodes["weight"][0] * (steps**2).sum(axis=1)
            falls = np.add.reduceat(squares, starts_of(sizes))
        return _near_one(falls)


def _near_one(values: Array) -> Array:
    """Scaled by a power of two, which loses nothing, so that the largest is about 1."""
    return np.asarray(np.ldexp(values, -np.frexp(np.abs(values).max(initial=0))[1]))
