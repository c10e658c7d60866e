"""Put subtrees in the place of some nodes of a tree."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from fasttree.tree.adjustments import Adjustments
from fasttree.tree.ranges import join_records
from fasttree.tree.tree import Tree


def graft(tree: Tree, subtrees: Mapping[int, Tree]) -> Tree:
    """None of the nodes may lie below another. The result has no `own_weights`."""
    parts = [tree, *subtrees.values()]
    names = "nodes", "tests", "levels", "counts"
    nodes, tests, levels, counts = (join_records([vars(part)[n] for part in parts]) for n in names)
    means = np.concatenate([part.means for part in parts])
    factors, _, unclipped = tree.adjustments
    if unclipped is not None:
        unclipped = np.concatenate([part.adjustments.unclipped for part in parts])
    starts = np.cumsum([[len(vars(part)[name]) for name in names] for part in parts], axis=0)
    for (node, subtree), (root, test, level, count) in zip(subtrees.items(), starts, strict=False):
        own = nodes[root:][: subtree.node_count]
        own["first_child"] += root
        own["first_test"] += test
        own["first_count"] += count
        tests["first_level"][test:][: len(subtree.tests)] += level
        # A subtree that held rows out to prune with has not counted them.
        above, old, new = tree.nodes["parent"][node], tree.nodes[node], subtree.nodes[0]
        while above >= 0 and new.n_rows != old.n_rows and abs(new.weight / old.weight - 1) > 1e-12:
            nodes["n_rows"][above] += new.n_rows - old.n_rows
            nodes["weight"][above] += new.weight - old.weight
            above = tree.nodes["parent"][above]
        # The node's old `unclipped` stays, since the bounds of its sibling follow from that too.
        nodes[node], means[node] = nodes[root], means[root]
    records = dict(zip(names, (nodes, tests, levels, counts), strict=True))
    return tree.draft(
        **records, means=means, adjustments=Adjustments(factors, None, unclipped)
    ).cut()
