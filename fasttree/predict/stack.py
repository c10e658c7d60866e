"""Several trees in one set of records, so that small ones can share the cost of NumPy's calls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fasttree.kernels.records import Array
from fasttree.tree.ranges import join_records, starts_of
from fasttree.tree.tree import Tree


def stacked(trees: Sequence[Tree]) -> Tree:
    """Trees of one schema as one with several roots. Only `Batch.of` may be given such a stack."""
    if len(trees) == 1:
        return trees[0]
    parts = [
        [getattr(tree, name) for tree in trees] for name in ("nodes", "tests", "levels", "counts")
    ]
    nodes, tests, levels, counts = map(join_records, parts)
    n_nodes, n_tests, n_levels, n_counts = (np.array([*map(len, own)]) for own in parts)
    first_nodes = starts_of(n_nodes).repeat(n_nodes)
    nodes["parent"] += first_nodes * (nodes["depth"] > 0)
    nodes["first_child"] += first_nodes
    nodes["first_test"] += starts_of(n_tests).repeat(n_nodes)
    nodes["first_count"] += starts_of(n_counts).repeat(n_nodes)
    tests["first_level"] += starts_of(n_levels).repeat(n_tests)
    means = np.concatenate([tree.means for tree in trees])
    return replace(trees[0], nodes=nodes, tests=tests, levels=levels, counts=counts, means=means)


def roots_of(tree: Tree) -> Array:
    """The first node of each tree of a stack, and the end of the last."""
    return np.append(np.flatnonzero(tree.nodes["depth"] == 0), tree.node_count)
