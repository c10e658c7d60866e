"""The flat tree that every algorithm produces."""

from __future__ import annotations

import sys
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree.frozen import read_only
from fasttree.inputs.reading import read_like
from fasttree.inputs.schema import Schema
from fasttree.kernels.records import COUNT, LEVEL, NODE, STOP, TEST, Array
from fasttree.kernels.tree.arrange import arrange, describe, sum_counts
from fasttree.tree.adjustments import UNADJUSTED, Adjustments
from fasttree.tree.ranges import positions_in, starts_of

if TYPE_CHECKING:
    from fasttree.predict.tree_model import TreeModel

# scikit-learn's marks for a leaf's children, and for its feature and threshold.
NO_CHILD = -1
UNDEFINED = -2

NODES_PER_TASK = 10_000  # fewer are not worth a thread

_ARRAYS = {"nodes": NODE, "tests": TEST, "levels": LEVEL, "counts": COUNT, "means": np.dtype(float)}


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A fitted tree, as arrays of the records in `fasttree.kernels.records`. It never changes.

    Node 0 is the root. Siblings lie side by side, after their parent, in the order in which a
    depth-first walk expands the nodes. Only leaves store class weights, and only those above
    zero, so a node's are the sum of one slice of `counts`.

    Every array is read-only, because kernels trust the indices in them.
    """

    schema: Schema
    class_sizes: tuple[int, ...]  # the number of classes of each output; empty in regression
    nodes: Array
    tests: Array
    levels: Array
    counts: Array
    means: Array  # (nodes, outputs): what a regression tree predicts; else (nodes, 0)
    adjustments: Adjustments = UNADJUSTED

    def __post_init__(self) -> None:
        for part in (*map(vars(self).get, _ARRAYS), *self.adjustments):
            if part is not None:
                read_only(part)

    def __getstate__(self) -> dict[str, Any]:
        """The fields, without what has been cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickle gives writable arrays back, and an earlier release's have narrower labels."""
        arrays = {name: state[name].astype(dtype) for name, dtype in _ARRAYS.items()}
        vars(self).update(arrays, schema=state["schema"], class_sizes=state["class_sizes"])
        vars(self)["adjustments"] = state.get("adjustments", UNADJUSTED)
        self.__post_init__()

    def cut(self, is_cut: Array | None = None) -> Tree:
        """A compact copy in which the marked nodes are leaves."""
        return self.cut_with_sources(is_cut)[0].finished()

    def cut_with_sources(self, is_cut: Array | None = None) -> tuple[DraftTree, Array]:
        """`cut` as a draft, and the number that each of its nodes has in this tree.

        It takes a draft's records in any order, if the root comes first and siblings are
        adjacent. It sets `parent`, `depth`, `label`, `errors` and the inner nodes' counts.
        """
        old = self.nodes, self.tests, self.levels, self.counts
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
        by_node = self.means[source], self.adjustments.at(source)
        tree = DraftTree(self.schema, self.class_sizes, nodes, tests, levels, counts, *by_node)
        tree.describe(0, len(nodes))
        return tree, source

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

    def of_splits(self, field: str) -> Array:
        """A field of each node's first test, and UNDEFINED for a leaf."""
        values = np.full(self.node_count, UNDEFINED, np.promote_types(TEST[field], np.intp))
        inner = ~self.is_leaf
        values[inner] = self.tests[field][self.nodes["first_test"][inner]]
        return values

    # scikit-learn's view of a tree. An array that would describe another tree is refused.

    @property
    def node_count(self) -> int:
        return len(self.nodes)

    @property
    def capacity(self) -> int:
        return self.node_count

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

    @cached_property
    def children_left(self) -> Array:
        return self._children(0, "children_left")

    @cached_property
    def children_right(self) -> Array:
        return self._children(1, "children_right")

    @cached_property
    def feature(self) -> Array:
        return read_only(self.of_splits("feature"))

    @cached_property
    def threshold(self) -> Array:
        self._refuse("threshold", self._is_multiway, "does not have two branches")
        n_categories = self.schema.n_categories + self.schema.n_ordered_categories
        on_categories = ~self.is_leaf & (n_categories[self.feature.clip(0)] > 0)
        self._refuse("threshold", on_categories, "is by categories")
        self._refuse("threshold", self._is_blurred, "parts values that are alike as floats")
        return read_only(self.of_splits("threshold"))

    @cached_property
    def missing_go_to_left(self) -> Array:
        missing = self.nodes["missing"]
        has_no_side = self._is_multiway | (self.nodes["n_tests"] > 1) | (missing < 0)
        fault = "does not send missing values to one of two sides"
        self._refuse("missing_go_to_left", has_no_side & ~self.is_leaf, fault)
        return read_only(np.array(missing == 0, np.uint8))

    @cached_property
    def impurity(self) -> Array:
        return read_only(self.nodes["impurity"].copy())

    @cached_property
    def n_node_samples(self) -> Array:
        return read_only(self.nodes["n_rows"].astype(np.intp))

    @cached_property
    def weighted_n_node_samples(self) -> Array:
        return read_only(self.nodes["weight"].copy())

    @cached_property
    def value(self) -> Array:
        """(nodes, outputs, classes): class shares, or means in one column. Built on first use."""
        return read_only(self._by_output(self.class_shares() if self.class_sizes else self.means))

    def apply(self, X: Any) -> Array:
        """The number of the node where each row of `X` ends."""
        return self._model.apply(read_like(self.schema, X, 1), 1)

    def decision_path(self, X: Any) -> Any:
        """A SciPy CSR matrix of rows by nodes, with a 1 for each node that a row passes."""
        return self._model.decision_path(read_like(self.schema, X, 1), 1)

    def predict(self, X: Any) -> Array:
        """The `value` of each row of `X`: (rows, classes), or (rows, outputs, classes)."""
        values = self._by_output(self._model.average(read_like(self.schema, X, 1), 1))
        return values[:, 0] if self.n_outputs == 1 else values

    @cached_property
    def _model(self) -> TreeModel:
        from fasttree.predict.tree_model import TreeModel

        return TreeModel(replace(self))  # of a twin, since a cycle would keep the arrays alive

    def _by_output(self, flat: Array) -> Array:
        values = np.zeros((len(flat), self.n_outputs, self.max_n_classes))
        values[:, np.arange(self.max_n_classes) < self.n_classes[:, np.newaxis]] = flat
        return values

    def _children(self, branch: int, name: str) -> Array:
        self._refuse(name, self._is_multiway, "does not have two branches")
        children = self.nodes["first_child"].astype(np.intp) + branch
        return read_only(np.where(self.is_leaf, NO_CHILD, children))

    @property
    def _is_multiway(self) -> Array:
        return np.asarray(~self.is_leaf & (self.nodes["n_children"] != 2))

    @property
    def _is_blurred(self) -> Array:
        """The cuts of integers whose threshold, a float, does not lie between its neighbours."""
        thresholds, lower, upper = map(self.of_splits, ("threshold", "lower", "upper"))
        is_cut, is_blurred = ~self.is_leaf & np.isfinite(thresholds), np.zeros(len(lower), bool)
        storages = np.array([column.storage for column in self.schema.types])[self.feature.clip(0)]
        for storage in ("int64", "uint64"):
            parts = (lower.view(storage) <= thresholds) & (thresholds < upper.view(storage))
            is_blurred |= is_cut & (storages == storage) & ~parts
        return is_blurred

    def _refuse(self, name: str, is_unlike: Array, fault: str) -> None:
        if is_unlike.any():
            node = int(is_unlike.argmax())
            raise AttributeError(
                f"scikit-learn's tree_.{name} cannot describe this tree: the split of node {node} "
                f"on {self.schema.name(self.feature[node])!r} {fault}. Use the model's to_text(), "
                "to_dot() or to_rules(), or read tree_.nodes and tree_.tests."
            )

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes, {self.n_leaves} leaves, depth {self.max_depth}>"


class DraftTree(Tree):
    """A tree in the making, whose records can still be written."""

    def __post_init__(self) -> None:
        """The arrays stay as they are."""

    def describe(self, start: int, end: int) -> None:
        """Complete some nodes, once the records are in order and have their depths."""
        sums, n_classes = np.zeros(sum(self.class_sizes)), sum(self.class_sizes[:1])
        describe(self.nodes, self.counts, n_classes, sums, start, end)

    def finished(self) -> Tree:
        """The tree with these very arrays, which can then no longer be written."""
        arrays = self.nodes, self.tests, self.levels, self.counts, self.means
        return Tree(self.schema, self.class_sizes, *arrays, self.adjustments)


def _near_one(values: Array) -> Array:
    """Scaled by a power of two, which loses nothing, so that the largest is about 1."""
    return np.asarray(np.ldexp(values, -np.frexp(np.abs(values).max(initial=0))[1]))
