"""Rows are made dense to walk down a tree, so a sparse matrix must be cut down first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import SparseColumns, Table
from fasttree.kernels.records import Array
from fasttree.tree.tree import Tree

MOST_CELLS = 2**24  # made dense at once, where the rows can go in batches


class Narrowed:
    """A tree and examples that, if these are sparse, have only the columns that it tests."""

    def __init__(self, tree: Tree, examples: Examples) -> None:
        self.tree, self.examples, self._schema = tree, examples, tree.schema
        self._features: Array | None = None
        cells = examples.table.cells
        if isinstance(cells, SparseColumns):
            self._features = np.union1d(tree.tests["feature"], [0])  # a table needs a column
            kept = self._features.tolist()
            schema = Schema(tuple(tree.schema.types[feature] for feature in kept))
            codes = {at: cells[old] for at, old in enumerate(kept) if old in cells.categorical}
            table = Table(schema, len(examples.y), SparseColumns(cells.matrix[:, kept], codes))
            places = np.searchsorted(self._features, tree.tests["feature"])
            self.tree = _with_features(tree, schema, places)
            self.examples = replace(examples, table=table)

    def batches(self) -> Iterator[Examples]:
        if self._features is None:
            yield self.examples
            return
        n_rows, size = len(self.examples.y), 1 + MOST_CELLS // len(self._features)
        for start in range(0, n_rows, size):
            yield self.examples.take(np.arange(start, min(start + size, n_rows)))

    def widen(self, tree: Tree) -> Tree:
        """A tree over these columns, as one over all of them."""
        if self._features is None:
            return tree
        return _with_features(tree, self._schema, self._features[tree.tests["feature"]])


def _with_features(tree: Tree, schema: Schema, features: Array) -> Tree:
    tests = tree.tests.copy()
    tests["feature"] = features
    return replace(tree, schema=schema, tests=tests)
