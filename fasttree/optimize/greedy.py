"""Greedy trees as partitions, which a search starts from and must not fall behind."""

from __future__ import annotations

import numpy as np

from fasttree.growth.given import Partition, two_sides
from fasttree.growth.grower import Grower
from fasttree.optimize.searcher import Limits
from fasttree.predict.tree_model import TreeModel


def grow_greedily(grower: Grower, root: Partition, limits: Limits) -> None:
    """Part the root's rows as the grower would."""
    table, max_leaves = grower.examples.table, limits.leaves if limits.counts_leaves else None
    is_own = None
    if len(root.rows) < table.n_rows:
        is_own = np.zeros(table.n_rows, np.bool_)
        is_own[root.rows], table = True, table.take(root.rows)
    tree = grower.with_settings(max_depth=limits.depth, max_leaves=max_leaves).grow(is_own)
    features, firsts = tree.feature.tolist(), tree.nodes["first_child"].tolist()
    # Nodes are numbered as a depth-first walk expands them. All that lie below a left child
    # therefore come before all that lie below its sibling.
    is_leaf, stack = tree.is_leaf.tolist(), [(0, root, TreeModel(tree).apply(table, 1))]
    while stack:
        node, part, ends = stack.pop()
        if not is_leaf[node]:
            left, right = firsts[node], firsts[node] + 1
            goes_right = ends == right if is_leaf[right] else ends >= firsts[right]
            sides = part.split(features[node], goes_right)
            stack += zip((left, right), sides, two_sides(ends, goes_right), strict=True)
