"""A tree as the arrays of scikit-learn's `tree_`."""

from functools import cached_property

import numpy as np

from fasttree.frozen import read_only
from fasttree.kernels.records import Array
from fasttree.tree.records import TreeRecords

NO_CHILD = -1  # scikit-learn's mark for the children of a leaf


class SklearnView(TreeRecords):
    """Each array is built on first use. One that cannot describe the tree rightly is refused."""

    @property
    def capacity(self) -> int:
        return self.node_count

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
        self._refuse("threshold", self._is_inexact, "parts values that are alike as floats")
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
    def _is_inexact(self) -> Array:
        """The cuts of integers whose threshold, a float, does not lie between its neighbours."""
        thresholds, lower, upper = map(self.of_splits, ("threshold", "lower", "upper"))
        is_cut, is_inexact = ~self.is_leaf & np.isfinite(thresholds), np.zeros(len(lower), bool)
        storages = np.array([column.storage for column in self.schema.types])[self.feature.clip(0)]
        for storage in ("int64", "uint64"):
            parts = (lower.view(storage) <= thresholds) & (thresholds < upper.view(storage))
            is_inexact |= is_cut & (storages == storage) & ~parts
        return is_inexact

    def _refuse(self, name: str, is_unlike: Array, fault: str) -> None:
        if is_unlike.any():
            node = int(is_unlike.argmax())
            raise AttributeError(
                f"scikit-learn's tree_.{name} cannot describe this tree: the split of node {node} "
                f"on {self.schema.name(self.feature[node])!r} {fault}. Use the model's to_text(), "
                "to_dot() or to_rules(), or read tree_.nodes and tree_.tests."
            )
