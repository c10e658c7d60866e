"""Prepare rows for a walk down a tree."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.inputs.table import SparseColumns, Table
from fasttree.kernels.prune.tally import Tally
from fasttree.kernels.prune.walk import ENTRY, FRAME, Walk
from fasttree.kernels.records import Array
from fasttree.pruning.sparse import sparse_values
from fasttree.tree.router import Router
from fasttree.tree.tree import Tree


def new_tally(tree: Tree) -> Tally:
    n_classes = sum(tree.class_sizes)
    return Tally(np.zeros(n_classes), np.zeros(n_classes, np.int32))


def most_branches(tree: Tree) -> int:
    """A bound on one node's children: one for each category and one for missing, or a cut's 3."""
    return int(tree.schema.n_categories.max(initial=2)) + 1


def read_values(router: Router, table: Table) -> Any:
    """`Router.values`, or for a sparse table what the kernels index in the same way."""
    if isinstance(table.cells, SparseColumns):
        return sparse_values(table.cells, router.scale)
    values = router.values(table).view()
    values.flags.writeable = False  # so that read-only input needs no kernel of its own
    return values


def start_walk(tree: Tree, table: Table, weights: Array | None) -> Walk:
    """A walk with every row at the root."""
    router = Router(tree)
    values = read_values(router, table)
    entries, spare = np.empty((2, table.n_rows), ENTRY)
    entries["row"] = np.arange(table.n_rows)
    entries["weight"] = 1.0 if weights is None else weights
    frames = np.zeros(tree.max_depth + 1, FRAME)
    frames[0].end = table.n_rows
    sizes, taken = np.zeros((2, 2 * most_branches(tree) + 1), np.int32)
    by_code = np.empty(most_branches(tree), np.int32)
    parts = tree.nodes, router.tests, tree.levels, tree.counts
    return Walk(*parts, values, entries, spare, frames, sizes, taken, by_code)
