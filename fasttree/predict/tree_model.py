"""Predict with one tree."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.predict.paths import trace
from fasttree.kernels.records import Array
from fasttree.predict.ensemble import Ensemble, likeliest
from fasttree.predict.layout import lay_out
from fasttree.predict.leaf_values import leaf_values_of
from fasttree.predict.scale import Scale
from fasttree.predict.walker import Walker
from fasttree.threads import Threads, count_threads, split_range
from fasttree.tree.tree import Tree

_NODES_PER_CALL = 2**19  # of paths


class TreeModel:
    """Sends the rows of a table down a tree. It prepares nothing until it is needed."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._named: tuple[Array, Array | None] | None = None  # the last names, and `_name_at`

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeModel, (self.tree,)

    @cached_property
    def tests(self) -> Array:
        """The tree's tests, with thresholds that are exact for `values`."""
        return self.scale.exact(self.tree.tests)

    def values(self, table: Table) -> Array:
        """The table as `routing.branch_of` reads it. Columns that no test uses may hold zeros."""
        cells = table.cells
        if isinstance(cells, np.ndarray) and cells.dtype.char in "fd" and not self.scale.ranked:
            return cells
        values = np.zeros((self.tree.n_features, table.n_rows)).T
        for feature in np.unique(self.tree.tests["feature"]).tolist():
            self.scale.convert(feature, table.column(feature), values[:, feature])
        return values

    def apply(self, table: Table, n_jobs: int | None = None) -> Array:
        """The node where each row ends. A row that is spread follows the heaviest branch."""
        walker, node_at = self._laid_out
        ends: Array = walker.ends(table, node_at, n_jobs)[0]
        return ends

    def labels(self, table: Table, n_jobs: int | None = None, names: Array | None = None) -> Array:
        """Each row's class, as a position: (rows,) for one output, else (rows, outputs).

        With one output, `names` replace the positions while they are still in the cache.
        """
        walker, sizes = self._laid_out[0], self.tree.class_sizes
        if len(sizes) > 1:
            return self._ensemble.labels(table, n_jobs)
        if not walker.can_spread:
            if names is None:
                return walker.look_up(table, self._label_at, n_jobs)
            if (name_at := self._name_at(names)) is not None:
                return walker.look_up(table, name_at, n_jobs).view(names.dtype)
        out = np.empty(table.n_rows, np.intp if names is None else names.dtype)

        def work(values: Array, rows: slice) -> None:
            labels = out[rows] if names is None else np.empty(len(values), np.intp)
            if walker.find(values, self._label_at, labels):
                spread = np.flatnonzero(labels < 0)
                totals = np.zeros((len(labels), sizes[0]))
                walker.add_spread_votes(values, self._ensemble.ballot, spread, totals)
                labels[spread] = likeliest(totals[spread], sizes)[:, 0]
            if names is not None:
                names.take(labels, None, out[rows], "clip")  # the default mode would buffer

        walker.share_out(table, work, n_jobs, sizes[0] if walker.can_spread else 1)
        return out

    def shares(self, table: Table, n_jobs: int | None = None) -> Array:
        """(rows, classes of all outputs): probabilities."""
        return self._ensemble.average(table, n_jobs)

    def means(self, table: Table, n_jobs: int | None = None) -> Array:
        """(rows, outputs): what a regression tree predicts."""
        walker = self._laid_out[0]
        if walker.can_spread or self.tree.means.shape[1] > 1:
            return self._ensemble.average(table, n_jobs)
        return walker.look_up(table, self._mean_at, n_jobs).view(np.float64)[:, np.newaxis]

    def paths(self, table: Table, n_jobs: int | None = None) -> tuple[Array, Array, Array]:
        """The nodes from the root to `apply`'s: `data`, `indices` and `indptr` of a CSR matrix."""
        ends = self.apply(table, n_jobs)
        parents, lengths = self._lineage
        starts = np.zeros(len(ends) + 1, np.intp)
        np.cumsum(lengths.take(ends), out=starts[1:])
        ones, paths = np.empty(starts[-1], np.intp), np.empty(starts[-1], np.int32)
        n_parts = 1 + len(paths) // _NODES_PER_CALL

        def work(rows: tuple[int, int]) -> None:
            start, end = rows
            ones[starts[start] : starts[end]] = 1
            trace(parents, ends[start:end], starts[start:], paths)

        with Threads(count_threads(n_jobs) if n_parts > 1 else 1) as threads:
            threads.map(work, split_range(len(ends), n_parts))
        return ones, paths, starts

    def decision_path(self, table: Table, n_jobs: int | None = None) -> Any:
        """`paths` as a SciPy matrix of rows by nodes."""
        from scipy.sparse import csr_matrix

        return csr_matrix(self.paths(table, n_jobs), (table.n_rows, self.tree.node_count))

    @cached_property
    def scale(self) -> Scale:
        return Scale(self.tree.schema, self.tree.tests)

    @cached_property
    def _laid_out(self) -> tuple[Walker, Array]:
        layout, node_at = lay_out(self.tree, self.scale)
        return Walker(layout, self.scale), node_at

    @cached_property
    def _label_at(self) -> Array:
        labels: Array = self.tree.nodes["label"][self._laid_out[1]].astype(np.intp)
        return labels

    def _name_at(self, names: Array) -> Array | None:
        """Each step's class as the bits of its name; None unless names are 64 plain bits."""
        named = self._named
        if named is None or named[0] is not names:
            fits = names.itemsize == 8 and not names.dtype.hasobject
            named = self._named = names, names[self._label_at].view(np.intp) if fits else None
        return named[1]

    @cached_property
    def _mean_at(self) -> Array:
        means: Array = self.tree.means[self._laid_out[1], 0] + 0.0  # as a sum of votes, never -0.0
        return means.view(np.intp)

    @cached_property
    def _ensemble(self) -> Ensemble:
        walker, node_at = self._laid_out
        return Ensemble(walker, leaf_values_of(self.tree).at(node_at), self.tree.class_sizes)

    @cached_property
    def _lineage(self) -> tuple[Array, Array]:
        return self.tree.nodes["parent"].copy(), self.tree.nodes["depth"].astype(np.intp) + 1
