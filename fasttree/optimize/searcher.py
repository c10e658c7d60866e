"""Set the search kernels up on copies of some rows, and read their results."""

from __future__ import annotations

import math
import threading
from typing import NamedTuple

import numpy as np

from fasttree.growth.algorithm import instance_of
from fasttree.growth.buffers import empty_subtree, new_node, new_scratch
from fasttree.growth.given import Partition
from fasttree.growth.grower import Grower
from fasttree.growth.sample import new_sample, sample_of
from fasttree.kernels.grow.groups import Sample
from fasttree.kernels.grow.records import NEVER, NO_FEATURE, NO_SCHEDULING
from fasttree.kernels.grow.work import Impurity, Work
from fasttree.kernels.optimize.groups import (
    CHOICE,
    FRAME,
    MAX_BISECTIONS,
    TRIED,
    Effort,
    Problem,
    Shared,
    Stack,
)
from fasttree.kernels.optimize.losses import Costs, Errors
from fasttree.kernels.optimize.solver import Recursion, run_tasks
from fasttree.kernels.records import Array
from fasttree.optimize.objective import Objective
from fasttree.threads import Threads

MAX_DEPTH = 60  # of a subproblem, whose leaves are counted in an int64


class Limits(NamedTuple):
    """Each is as tight as the other implies."""

    depth: int
    leaves: int

    @classmethod
    def of(cls, depth: int, leaves: int) -> Limits:
        depth = min(depth, leaves - 1)
        return cls(depth, min(leaves, 1 << min(depth, MAX_DEPTH)))

    @property
    def counts_leaves(self) -> bool:
        return self.leaves < 1 << min(self.depth, MAX_DEPTH)


class Results(NamedTuple):
    """Of some tasks on one set of rows."""

    choices: Array  # CHOICE: the first split of each task's best tree
    frames: Array  # FRAME: its cost, and the sizes of its sides
    last_tree: Array  # CHOICE: all of the last task's best tree, if it was solved
    rows: Array  # as the last split that was tried has left them


def choices_of(features: Array) -> Array:
    choices = np.zeros(len(features), CHOICE)
    choices["feature"] = features
    return choices


class Searcher:
    """Any number of threads may call `run` at once."""

    def __init__(
        self, grower: Grower, objective: Objective, guide: Impurity, is_stopped: Array
    ) -> None:
        self.grower, self.objective, self.guide = grower, objective, guide
        self.features, self.min_rows_leaf = grower.encoding.features, grower.settings.min_rows_leaf
        self.n_categories = self.features["n_levels"] * self.features["is_categorical"]
        # A choice holds a plain feature's categories as the bits of an int64, so they must be few.
        self.plain_features = np.flatnonzero(self.n_categories <= grower.plan.max_plain_levels)
        self.unshared = Shared(is_stopped, np.empty(0), np.empty(0))
        self._max_change, self._local = objective.max_change, threading.local()

    @property
    def is_stopped(self) -> bool:
        return bool(self.unshared.is_stopped[0])

    def run(
        self,
        how: int,
        choices: Array,
        sample: Sample,
        limits: Limits,
        effort: Effort,
        bounds: tuple[float, float] = (-math.inf, math.inf),
        shared: Shared | None = None,
        share: float = 1.0,
    ) -> Results:
        """Do one of the solver's tasks for each choice, on a copy of the sample.

        If that is only a `share` of a node's rows, a leaf needs only that share of its least size,
        and two standard deviations more.
        """
        objective, work, rows = self.objective, self._work(_copy(sample)), sample.rows
        expected = share * self.min_rows_leaf
        min_rows = min(math.ceil(expected + 2 * math.sqrt(expected)), self.min_rows_leaf)
        work = work._replace(stopping=work.stopping._replace(min_rows_leaf=min_rows))
        frames, choices = np.zeros(len(choices), FRAME), choices.copy()
        frames["end"], (frames["lower"], frames["upper"]) = len(rows), bounds
        frames["max_depth"], frames["max_leaves"] = limits
        costs = objective.penalty, objective.tie, self._max_change
        problem = Problem(*costs, limits.counts_leaves, self.plain_features)
        stack = _new_stack(len(rows), limits, effort.is_greedy)
        groups = problem, effort, stack, shared or self.unshared
        relaxed = work.stopping._replace(min_rows_leaf=1)
        run_tasks(instance_of(Recursion), work, self.guide, relaxed, groups, how, choices, frames)
        return Results(choices, frames, stack.best[0, : frames["n_nodes"][-1]], work.sample.rows)

    def sample(self, rows: Array) -> Sample:
        """Gathering rows is slow, so the tasks on them share that."""
        grower, weights = self.grower, self.objective.weights
        own = grower.y.take(rows, axis=1), weights[rows] if len(weights) else weights
        return sample_of(grower.encoding, rows, *own, Threads(1))

    def _work(self, sample: Sample) -> Work:
        grower = self.grower
        if not hasattr(self._local, "work"):  # Its buffers are for all the rows, and are kept.
            work, needs = grower.plan.work(grower.encoding, sample, 0.0), grower.plan.needs
            node = new_node(np.full(len(self.features), NEVER, np.int32), work.options, needs)
            whole = sample._replace(rows=grower.y[0])
            self._local.work = work._replace(
                impurity=self._loss(work.impurity, node.classes),
                node=node,
                subtree=empty_subtree(needs, 1, 1, 0, 0, 0),
                scratch=new_scratch(whole, work.options, needs, NO_SCHEDULING),
            )
            self._local.work.subtree.tasks[:] = 0
        kept: Work = self._local.work
        return kept._replace(sample=sample)

    def _loss(self, impurity: Impurity, classes: Array) -> Impurity:
        if self.objective.costs is not None:
            return Costs(self.objective.costs, classes)
        return instance_of(Errors) if self.objective.counts_errors else impurity

    def apply(self, tree: Array, root: Partition) -> None:
        """Part some rows by a list of choices in preorder. A side that it leaves out is a leaf."""
        encoding, stack = self.grower.encoding, [root]
        for choice in tree.tolist():
            part, (cut, index, missing) = stack.pop(), choice
            if index == NO_FEATURE:
                continue
            feature = self.features[index]
            codes = (encoding.ranked if feature.is_ranked else encoding.binned)[feature.index]
            codes = codes[part.rows].astype(np.int64)
            goes_right = cut >> codes & 1 == 1 if feature.is_categorical else codes > cut
            goes_right[codes == feature.missing_code] = missing
            stack += part.split(index, goes_right)[::-1]


def _copy(sample: Sample) -> Sample:
    y = sample.labels if len(sample.labels) else sample.targets
    by_position = sample.ranked, sample.binned, sample.rows, y, sample.weights
    return new_sample(sample, *(array.copy() for array in by_position))


def _new_stack(n_rows: int, limits: Limits, is_greedy: bool) -> Stack:
    """A greedy completion keeps only its first split, and lists only that feature's cuts."""
    n_levels = limits.depth + 2
    n_nodes = 3 if is_greedy else 2 * limits.leaves + 1
    n_lists = 1 if is_greedy else limits.depth
    n_costs = limits.leaves + 1 if is_greedy and limits.counts_leaves else 2
    return Stack(
        frames=np.zeros(n_levels, FRAME),
        best=np.zeros((n_levels, n_nodes), CHOICE),
        trial=np.zeros((n_levels, n_nodes), CHOICE),
        codes=np.empty((n_lists, n_rows), np.int32),
        weights=np.empty((n_lists, n_rows)),
        tried=np.empty((n_lists, MAX_BISECTIONS + 1), TRIED),
        costs=np.empty((n_levels, n_costs)),
        left_costs=np.empty((n_levels, n_costs)),
    )
