"""Prepare rows for a walk down a tree."""

from __future__ import annotations

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.prune.tally import Tally
from fasttree.kernels.prune.walk import ENTRY, FRAME, Walk
from fasttree.kernels.records import Array
from fasttree.tree.router import Router
from fasttree.tree.tree import Tree


def new_tally(tree: Tree) -> Tally:
    n_classes = sum(tree.class_sizes)
    return Tally(np.zeros(n_classes), np.zeros(n_classes, np.int32))


def most_branches(tree: Tree) -> int:
    """A bound on one node's children: one for each category and one for missing, or a cut's 3."""
    return max(2, *(column.n_categories for column in tree.schema.types)) + 1


def read_values(router: Router, table: Table) -> Array:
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
