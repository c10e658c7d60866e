"""Run the pass that raises subtrees, and make a tree of what it leaves."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.inputs.table import Table
from fasttree.kernels.prune.estimate import Confidence
from fasttree.kernels.prune.raising import PROGRESS, SUBTREE, Pass, prune_and_raise
from fasttree.kernels.prune.refinements import Refinements
from fasttree.kernels.prune.walk import ENTRY
from fasttree.kernels.records import Array
from fasttree.pruning.walk import most_branches, new_tally, read_values, start_walk
from fasttree.tree.ranges import join_records
from fasttree.tree.router import Router
from fasttree.tree.tree import Tree


def raise_subtrees(tree: Tree, examples: Examples, confidence: Confidence, is_gini: bool) -> Tree:
    """Prune with subtree raising. `examples` must be the rows that the tree was grown on."""
    pruning = Draft(tree, examples, confidence, is_gini)
    pruning.prune()
    draft = pruning.tree
    pruned, sources = draft.cut_with_sources()
    # A split keeps its number in the draft, wherever its node has moved.
    splits, inner = tree.nodes[~tree.is_leaf], ~pruned.is_leaf
    n_rows_before = np.zeros(len(tree.tests), np.int32)
    n_rows_before[splits["first_test"]] = splits["n_rows"]
    first_tests = draft.nodes["first_test"][sources[inner]]
    has_gained = pruned.nodes["n_rows"][inner] != n_rows_before[first_tests]
    _renew_neighbours(pruned.tests, pruned.nodes["first_test"][inner][has_gained], examples.table)
    return pruned


class Draft:
    """A tree that the pass edits in place, and the training rows that walk down it."""

    def __init__(
        self,
        tree: Tree,
        examples: Examples,
        confidence: Confidence,
        is_gini: bool = False,
        refinements: Refinements | None = None,
    ) -> None:
        walk = start_walk(tree, examples.table, examples.weights)
        self._tree, self._table = tree, examples.table
        self._thresholds = tree.tests["threshold"]  # the walk's are on the scale of its values
        self._walk = walk._replace(tests=walk.tests.copy())
        self._work = Pass(
            labels=examples.y[:, 0].copy(),
            tally=new_tally(tree),
            pool=new_tally(tree),
            sown=np.zeros(0, ENTRY),
            subtrees=np.zeros(0, SUBTREE),
            progress=np.zeros(1, PROGRESS),
            confidence=confidence,
            refinements=refinements or Refinements(np.empty((0, 0)), np.ones(tree.class_sizes)),
            is_gini=is_gini,
        )
        state = self._state = self._work.progress[0]
        state.n_nodes, state.n_levels = tree.node_count, len(tree.levels)
        state.n_counts = len(tree.counts)

    def prune(self, recounts: bool = False) -> Array:
        """Run the pass, and return the rows that it sows. Only once there are none is it done."""
        state, n_rows = self._state, self._table.n_rows
        state.height, state.n_sown, state.is_entered = 0, 0, False
        state.raised_at = 0 if recounts else len(self._walk.frames)
        margin = max(most_branches(self._tree), self._tree.class_sizes[0])
        while state.height >= 0:
            # A finished tree has no free records, so this copies all that the pass edits.
            self._make_room(margin, margin, margin)
            sown = _with_room(
                self._work.sown, state.n_sown + self._work.refinements.regrows * n_rows
            )
            self._work = self._work._replace(sown=sown)
            prune_and_raise(self._walk, self._work, margin)
        return self._work.sown[: state.n_sown]

    def depths(self, sown_nodes: Array) -> Array:
        depths: Array = self._walk.nodes["depth"][sown_nodes]
        return depths

    def graft(self, sown_nodes: Array, grown: Tree) -> None:
        """Put the subtrees that the root of `grown` has in the place of these nodes."""
        state, tests = self._state, join_records([self.tree.tests, grown.tests])
        self._make_room(grown.node_count, len(grown.levels), len(grown.counts))
        walk, nodes, n_tests = self._walk, grown.nodes.copy(), len(self._thresholds)
        nodes["first_child"] += state.n_nodes
        nodes["first_test"] += n_tests
        nodes["first_count"] += state.n_counts
        tests["first_level"][n_tests:] += state.n_levels
        deepest = int(self.depths(sown_nodes).max())
        walk.nodes[sown_nodes] = nodes[1 : 1 + len(sown_nodes)]
        for name, records in ("nodes", nodes), ("levels", grown.levels), ("counts", grown.counts):
            getattr(walk, name)[state[f"n_{name}"] :][: len(records)] = records
            state[f"n_{name}"] += len(records)
        self._thresholds = tests["threshold"]
        router, values = Router(replace(self._tree, tests=tests)), walk.values
        reads_more = not np.isin(grown.tests["feature"], walk.tests["feature"]).all()
        if reads_more or router.tests is not tests:  # the values may be ranks among the cuts
            values = read_values(router, self._table)
        frames = _with_room(walk.frames, deepest + grown.max_depth)
        self._walk = walk._replace(tests=router.tests.copy(), values=values, frames=frames)

    @property
    def tree(self) -> Tree:
        """The tree as it stands: a draft, with the nodes that have been left behind."""
        walk, n_nodes = self._walk, self._state.n_nodes
        tests = walk.tests.copy()
        tests["threshold"] = self._thresholds
        parts = walk.nodes[:n_nodes], tests, walk.levels, walk.counts, np.empty((n_nodes, 0))
        return Tree(self._tree.schema, self._tree.class_sizes, *parts)

    def _make_room(self, n_nodes: int, n_levels: int, n_counts: int) -> None:
        walk, state = self._walk, self._state
        self._walk = walk._replace(
            nodes=_with_room(walk.nodes, state.n_nodes + n_nodes),
            levels=_with_room(walk.levels, state.n_levels + n_levels),
            counts=_with_room(walk.counts, state.n_counts + n_counts),
        )
        subtrees = _with_room(self._work.subtrees, len(self._walk.nodes))
        self._work = self._work._replace(subtrees=subtrees)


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
