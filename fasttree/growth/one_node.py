"""Grow a single node a step at a time, to look at its search or to overrule its choice."""

from __future__ import annotations

import math

import numpy as np

from fasttree.growth.buffers import new_node, new_scratch, new_subtree, with_more_room
from fasttree.growth.grower import Grower, root_task
from fasttree.growth.sample import with_more_positions
from fasttree.growth.schedule import SubtreeJob
from fasttree.kernels.grow import loop
from fasttree.kernels.grow.records import NEVER, NO_FEATURE, NO_GAIN, NO_SCHEDULING
from fasttree.kernels.grow.splitters.sparse import SparseSplitter
from fasttree.kernels.records import Array, Record
from fasttree.tree.tree import Tree

# The limits on a branch's size still hold, but no rule stops the node itself from being split.
_NO_STOPPING = {
    "splitter": "best",
    "max_features": None,
    "max_depth": 1,
    "max_leaves": None,
    "min_rows_split": 2,
    "min_impurity": -math.inf,
    "min_gain": -math.inf,
    "min_impurity_decrease": 0.0,
}


class OneNode:
    """Some rows of a `reused` grower, with their `shares` of their weights. It answers once."""

    def __init__(
        self, grower: Grower, rows: Array, shares: Array, bounds: tuple[float, float]
    ) -> None:
        self._grower = grower = grower.with_settings(**_NO_STOPPING)
        work, needs = grower.work_on(rows, shares), grower.plan.needs
        if grower.spreads_rows:
            work = work._replace(sample=with_more_positions(work.sample, len(rows)))
        root = root_task(len(rows), 0, bounds, grower.plan.units.target)
        n_entries = len(work.splitter.entries) if isinstance(work.splitter, SparseSplitter) else 0
        self._work = work._replace(
            node=new_node(np.full(len(work.sample.features), NEVER, np.int32), work.options, needs),
            subtree=new_subtree(root, work.options, needs),
            scratch=new_scratch(work.sample, work.options, needs, NO_SCHEDULING, n_entries),
        )
        self._state = self._work.node.state

    def choice(self) -> int:
        """The feature that the algorithm picks among all, or NO_FEATURE."""
        return int(self._state["feature"]) if self._run_to(loop.SPLIT) else NO_FEATURE

    def split_on(self, feature: int) -> tuple[Tree, Record] | None:
        """The stump of a feature's best split, and the search's record of it; None if it has none.

        The record's figures are in the kernels' units, so only their ratios mean something.
        """
        if not self._run_to(loop.SEARCH):
            return None
        self._work.node.order[0], self._state["n_drawn"] = feature, 1
        self._run_to(loop.CHOOSE)
        split = self._work.node.splits[[feature]][0]
        if split.gain == NO_GAIN:
            return None
        self._state["feature"], self._state["step"] = feature, loop.SPLIT
        self._run_to(loop.N_STEPS)
        return self._grower.tree_of(SubtreeJob(self._work.subtree)), split

    def _run_to(self, step: int) -> bool:
        """Return False if growth ends before that step."""
        while True:
            work = self._work
            if loop.grow(work, until=step) == loop.NO_ROOM:
                subtree = with_more_room(work.subtree, work.options, self._grower.plan.needs)
                self._work = work._replace(subtree=subtree)
            elif self._state["step"] == step or not work.subtree.sizes["n_tasks"]:
                return bool(self._state["step"] == step)
