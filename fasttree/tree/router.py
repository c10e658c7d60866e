"""Predict with one tree."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.predict.general import descend, mix, trace
from fasttree.kernels.records import Array
from fasttree.kernels.tree.arrange import TIED_CLASSES
from fasttree.tree.scale import Scale
from fasttree.tree.tree import Tree


class Router:
    """Sends the rows of a table down a tree. It prepares nothing until it is used."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def _scale(self) -> Scale:
        tests = self.tree.tests
        return Scale(self.tree.schema, tests["feature"], tests["threshold"], tests["cut"])

    @cached_property
    def tests(self) -> Array:
        """The tree's tests, with thresholds that are exact for `values`."""
        if not self._scale.ranked:
            return self.tree.tests
        tests = self.tree.tests.copy()
        tests["threshold"] = self._scale.thresholds
        return tests

    def values(self, table: Table) -> Array:
        """The table as `routing.branch_of` reads it. Columns that no test uses may hold zeros."""
        cells = table.cells
        if isinstance(cells, np.ndarray) and cells.dtype.char in "fd" and not self._scale.ranked:
            return cells
        values = np.zeros((self.tree.n_features, table.n_rows)).T
        for feature in np.unique(self.tree.tests["feature"]).tolist():
            self._scale.convert(feature, table.column(feature), values[:, feature])
        return values

    def apply(self, table: Table, n_jobs: int | None = None) -> Array:
        """The node where each row ends. A row that is spread follows the heaviest branch."""
        return self._descend(self.values(table))[0]

    def labels(self, table: Table, n_jobs: int | None = None) -> Array:
        """Each row's class, as a position: (rows,) for one output, else (rows, outputs)."""
        sizes = self.tree.class_sizes
        if len(sizes) > 1:
            outputs = np.split(self.shares(table), np.cumsum(sizes[:-1]), axis=1)
            return np.stack([_likeliest(shares) for shares in outputs], axis=1)
        values = self.values(table)
        ends, is_spread = self._descend(values)
        labels: Array = self.tree.nodes["label"][ends]
        if is_spread.any():
            labels[is_spread] = _likeliest(self._mix(values[is_spread]))
        return labels

    def shares(self, table: Table, n_jobs: int | None = None) -> Array:
        """(rows, classes of all outputs): probabilities."""
        return self._mix(self.values(table))

    def means(self, table: Table, n_jobs: int | None = None) -> Array:
        """(rows, outputs): what a regression tree predicts."""
        return self._mix(self.values(table))

    def paths(self, table: Table, n_jobs: int | None = None) -> tuple[Array, Array]:
        """The nodes from the root to `apply`'s, as `indptr` and `indices` of a CSR matrix."""
        ends = self.apply(table, n_jobs)
        starts = np.zeros(len(ends) + 1, np.intp)
        np.cumsum(self.tree.nodes["depth"][ends] + 1, out=starts[1:])
        paths = np.empty(starts[-1], np.intp)
        trace(self.tree.nodes, ends, starts, paths)
        return starts, paths

    def _descend(self, values: Array) -> tuple[Array, Array]:
        ends, is_spread = np.empty(len(values), np.intp), np.zeros(len(values), np.bool_)
        descend((self.tree.nodes, self.tests, self.tree.levels), values, ends, is_spread)
        return ends, is_spread

    def _mix(self, values: Array) -> Array:
        tree = self.tree
        out = np.zeros((len(values), sum(tree.class_sizes) or tree.n_outputs))
        stack, parts = np.empty(tree.node_count, np.intp), np.empty(tree.node_count)
        mix(
            (tree.nodes, self.tests, tree.levels),
            tree.counts,
            tree.means,
            values,
            stack,
            parts,
            out,
        )
        return out


def _likeliest(shares: Array) -> Array:
    tied = shares >= shares.max(axis=1, keepdims=True) * (1 - TIED_CLASSES)
    return np.asarray(tied.argmax(axis=1))
