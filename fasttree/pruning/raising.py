"""Run the pass that raises subtrees, and make a tree of what it leaves."""

from __future__ import annotations

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.inputs.table import Table
from fasttree.kernels.prune.estimate import Confidence
from fasttree.kernels.prune.raising import PROGRESS, SUBTREE, Pass, prune_and_raise
from fasttree.kernels.records import Array
from fasttree.pruning.walk import most_branches, new_tally, start_walk
from fasttree.tree.tree import Tree


def raise_subtrees(tree: Tree, examples: Examples, confidence: Confidence, is_gini: bool) -> Tree:
    """Prune with subtree raising. `examples` must be the rows that the tree was grown on."""
    draft = _run_pass(tree, examples, confidence, is_gini)
    pruned, sources = draft.cut_with_sources()
    # A split keeps its number in the draft, wherever its node has moved.
    splits, inner = tree.nodes[~tree.is_leaf], ~pruned.is_leaf
    n_rows_before = np.zeros(len(tree.tests), np.int32)
    n_rows_before[splits["first_test"]] = splits["n_rows"]
    first_tests = draft.nodes["first_test"][sources[inner]]
    has_gained = pruned.nodes["n_rows"][inner] != n_rows_before[first_tests]
    _renew_neighbours(pruned.tests, pruned.nodes["first_test"][inner][has_gained], examples.table)
    return pruned


def _run_pass(tree: Tree, examples: Examples, confidence: Confidence, is_gini: bool) -> Tree:
    """The pruned tree as a draft."""
    walk = start_walk(tree, examples.table, examples.weights)
    walk = walk._replace(tests=walk.tests.copy())
    progress = np.zeros(1, PROGRESS)
    state = progress[0]
    state.raised_at, state.n_nodes = len(walk.frames), tree.node_count
    state.n_levels, state.n_counts = len(tree.levels), len(tree.counts)
    labels, subtrees = examples.y[:, 0].copy(), np.zeros(0, SUBTREE)
    work = Pass(labels, new_tally(tree), subtrees, progress, confidence, is_gini)
    margin = max(most_branches(tree), tree.class_sizes[0])
    while state.height >= 0:
        # A finished tree has no free records, so the first round copies all that the pass edits.
        walk = walk._replace(
            nodes=_with_room(walk.nodes, state.n_nodes + margin),
            levels=_with_room(walk.levels, state.n_levels + margin),
            counts=_with_room(walk.counts, state.n_counts + margin),
        )
        work = work._replace(subtrees=_with_room(work.subtrees, len(walk.nodes)))
        prune_and_raise(walk, work, margin)
    walk.tests["threshold"] = tree.tests["threshold"]
    nodes, means = walk.nodes[: state.n_nodes], np.empty((state.n_nodes, 0))
    return Tree(tree.schema, tree.class_sizes, nodes, walk.tests, walk.levels, walk.counts, means)


def _renew_neighbours(tests: Array, chosen: Array, table: Table) -> None:
    """Take the values on either side of these cuts from the whole column.

    A raised node has gained rows, which may lie between its old `lower` and `upper`; a cut that
    was rounded within those for printing would send such a row the wrong way.
    """
    # C4.5's cuts lie on their lower neighbour, and have the whole column's already.
    is_between = np.isfinite(tests["threshold"]) & (tests["cut"] != tests["lower"])
    chosen = chosen[is_between[chosen]]
    features = tests["feature"][chosen]
    for feature in np.unique(features).tolist():
        values, missing = table.column(feature)
        storage = table.schema.types[feature].storage
        # NaN sorts last, beyond every cut's upper neighbour.
        values = np.sort(values if missing is None else values[values != missing]).astype(storage)
        own = chosen[features == feature]
        above = np.searchsorted(values, tests["cut"][own].view(storage), side="right")
        tests["lower"][own] = values[above - 1].view(np.int64)
        tests["upper"][own] = values[above].view(np.int64)


def _with_room(records: Array, size: int) -> Array:
    """The array if it holds `size` records, else a copy with room to spare and zeros in it."""
    if len(records) >= size:
        return records
    larger = np.zeros(size + size // 2, records.dtype)
    larger[: len(records)] = records
    return larger
