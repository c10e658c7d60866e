"""Prepare rows for a walk down a tree."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.inputs.table import Column, SparseColumns, Table
from fasttree.kernels.prune.sparse import SparseValues
from fasttree.kernels.prune.tally import Tally
from fasttree.kernels.prune.walk import ENTRY, FRAME, Walk
from fasttree.kernels.records import Array
from fasttree.predict.scale import Scale
from fasttree.predict.tree_model import TreeModel
from fasttree.tree.ranges import join_records
from fasttree.tree.tree import Tree


def new_tally(tree: Tree) -> Tally:
    n_classes = sum(tree.class_sizes)
    return Tally(np.zeros(n_classes), np.zeros(n_classes, np.int32))


def most_branches(tree: Tree) -> int:
    """A bound on one node's children: one for each category or side, and one for missing."""
    return int(tree.schema.n_categories.max(initial=2)) + 1


class TableValues:
    """A table as walks read it. However many trees test a column, it is converted once."""

    def __init__(self, table: Table) -> None:
        self.table, self._cells = table, np.zeros((0, 0))
        self._converted: set[int] = set()

    def read(self, router: TreeModel) -> Any:
        """`TreeModel.values`, or for a sparse table what the kernels index in the same way."""
        table = self.table
        if isinstance(table.cells, SparseColumns):
            return _sparse_values(table.cells, router.scale)
        return self._shared(router) if self._can_share(router) else router.values(table)

    def table_for(self, router: TreeModel) -> Table:
        """The table, in the form that this tree reads fastest. It may lack other trees' columns."""
        if not self._can_share(router):
            return self.table
        return Table(self.table.schema, self.table.n_rows, self._shared(router))

    def _can_share(self, router: TreeModel) -> bool:
        """Whether there are columns to convert, in a way that does not depend on the cuts."""
        cells = self.table.cells
        is_ready = isinstance(cells, np.ndarray) and cells.dtype.char in "fd"
        return not (is_ready or isinstance(cells, SparseColumns) or router.scale.has_large_cuts)

    def _shared(self, router: TreeModel) -> Array:
        if not self._converted:
            self._cells = np.zeros((router.tree.n_features, self.table.n_rows)).T
        for feature in set(router.tree.tests["feature"].tolist()) - self._converted:
            router.scale.convert(feature, self.table.column(feature), self._cells[:, feature])
            self._converted.add(feature)
        return self._cells


def _sparse_values(cells: SparseColumns, scale: Scale) -> SparseValues:
    """What `TreeModel.values` would hold, without making the table dense."""
    matrix, n_rows = cells.csc, cells.matrix.shape[0]
    # Among codes and ranks a zero is not a zero, so those columns follow the others in full.
    full = sorted({*cells.categorical, *scale.ranked})
    n_stored = matrix.indptr[-1]
    rows = np.empty(n_stored + len(full) * n_rows, np.int32)
    data = np.empty(len(rows))
    starts, ends = matrix.indptr[:-1].astype(np.intp), matrix.indptr[1:].astype(np.intp)
    rows[:n_stored] = matrix.indices[:n_stored]
    scale.convert(None, Column(matrix.data[:n_stored]), data[:n_stored])
    for feature, start in zip(full, range(n_stored, len(rows), n_rows), strict=True):
        end = start + n_rows
        starts[feature], ends[feature], rows[start:end] = start, end, np.arange(n_rows)
        scale.convert(feature, cells[feature], data[start:end])
    return SparseValues(starts, ends, rows, data)


def start_walk(
    tree: Tree, values: TableValues, weights: Array | None, repeats: Array | None = None
) -> Walk:
    """A walk down a copy of a tree. `repeats` multiply the weights, as in `Grower.grow`."""
    router = TreeModel(tree)
    rows = np.arange(values.table.n_rows) if repeats is None else np.flatnonzero(repeats)
    entries, spare = np.empty((2, len(rows)), ENTRY)
    entries["row"], entries["weight"] = rows, 1.0 if weights is None else weights[rows]
    if repeats is not None:
        entries["weight"] *= repeats[rows]
    frames = np.zeros(tree.max_depth + 1, FRAME)
    frames["end"][0] = len(rows)
    sizes, taken = np.zeros((2, 2 * most_branches(tree) + 1), np.int32)
    by_code = np.empty(most_branches(tree) + 1, np.int32)
    records = tree.nodes, router.tests, tree.levels, tree.counts
    nodes, tests, levels, counts = (join_records([part]) for part in records)
    cells = values.read(router)
    return Walk(nodes, tests, levels, counts, cells, entries, spare, frames, sizes, taken, by_code)
