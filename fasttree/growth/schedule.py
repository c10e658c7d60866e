"""Share one tree's growth among threads.

Large nodes are split a level at a time, each as a job of its own, with their features shared out.
What lies below them is a set of subtrees, which go to one thread each, largest first; small
siblings go together. Nothing in the result depends on where those lines are drawn.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fasttree.growth.buffers import new_job, new_scratch, with_more_room
from fasttree.growth.sample import lengthened, with_more_positions
from fasttree.kernels.grow import advance as steps
from fasttree.kernels.grow.work import NEVER, SLACK, Job, Work
from fasttree.kernels.records import Array, Record
from fasttree.threads import Threads, shares

MIN_SHARED_CELLS = 100_000  # below this, handing work to a thread costs more than it saves
MAX_CELLS_PER_CALL = 100_000_000  # a kernel cannot be interrupted
SUBTREES_PER_THREAD = 4
BALANCED_LEVELS = 16
BEST_FIRST_SUBTREES = 64  # the more nodes are split first, the better the bar for the rest
_NOTHING = np.empty(0)  # in place of a finished job's arrays by feature, which add up


@dataclass(eq=False)
class Branch:
    """A job, and the nodes of an earlier job, from `node` on, that its roots stand for."""

    job: Job
    n_rows: int
    parent: Branch | None = None
    node: int = 0
    n_roots: int = 1


class Schedule:
    """Runs the jobs of one tree. `work` is complete but for its job and scratch."""

    def __init__(
        self,
        work: Work,
        n_labels: int,
        max_leaves: int | None,
        threads: Threads,
        report: Callable[[int], object],
    ) -> None:
        self.work, self.threads, self.report = work, threads, report
        self.n_labels, self.n_means = n_labels, 0 if n_labels else len(work.target.y)
        self.n_features = len(work.sample.features)
        self.max_leaves, self.best_priorities = max_leaves, np.empty(0)
        self.lock, self.local = threading.Lock(), threading.local()

    def run(self, root: Record, shares_rows: bool) -> list[Branch]:
        """Grow the tree. Siblings that share rows must grow in turn, so they make one job."""
        self._set_most_rows(int(root["end"]), shares_rows)
        return self._complete([self._branch(np.atleast_1d(root))])

    def run_together(self, roots: Array, shares_rows: bool) -> list[Branch]:
        """Grow a subtree from each task, as the children of a node 0 that has no test."""
        roots["node"], self.most_rows = 1 + np.arange(len(roots)), math.inf
        trunk = self._branch(roots)
        trunk.job.state["n_nodes"] += 1
        trunk.job.nodes["first_child"][0], trunk.job.nodes["n_children"][0] = 1, len(roots)
        self._set_most_rows(trunk.n_rows, shares_rows)
        return [trunk, *self._complete([self._branch(run, trunk) for run in self._runs(roots)])]

    def _set_most_rows(self, n_rows: int, shares_rows: bool) -> None:
        self.most_rows = n_rows if shares_rows else self._most_rows_in_subtree(n_rows)

    def _complete(self, frontier: list[Branch]) -> list[Branch]:
        branches, subtrees, n_levels = frontier.copy(), [], 0
        while frontier:
            n_levels += 1
            if n_levels == BALANCED_LEVELS:  # a chain: only far larger nodes repay a level's cost
                width = self.work.rules.cells_per_row
                self.most_rows = max(self.most_rows, 20 * MIN_SHARED_CELLS / width)
            subtrees += [branch for branch in frontier if branch.n_rows <= self.most_rows]
            large = [branch for branch in frontier if branch.n_rows > self.most_rows]
            frontier = self._split(large)
            branches += frontier
        subtrees.sort(key=lambda branch: -branch.n_rows)
        self.threads.map(self._grow_subtree, subtrees)
        return branches

    def _most_rows_in_subtree(self, n_rows: int) -> float:
        n_subtrees = SUBTREES_PER_THREAD * self.threads.count if self.threads.count > 1 else 1
        if self.max_leaves is not None:
            n_subtrees = max(n_subtrees, BEST_FIRST_SUBTREES)
        width = self.work.rules.cells_per_row
        return min(max(n_rows * width / n_subtrees, MIN_SHARED_CELLS), MAX_CELLS_PER_CALL) / width

    def _branch(self, roots: Array, parent: Branch | None = None) -> Branch:
        n_rows, sizes = int((roots["end"] - roots["start"]).sum()), (self.n_labels, self.n_means)
        constant_from = (
            parent.job.constant_from if parent else np.full(self.n_features, NEVER, np.int32)
        )
        job = new_job(roots, constant_from, self.work.rules, *sizes, n_rows <= self.most_rows)
        return Branch(job, n_rows, parent, int(roots["node"][0]), len(roots))

    def _split(self, large: list[Branch]) -> list[Branch]:
        """Split the root of each job, and return its children as new jobs."""
        if not large:
            return []
        large.sort(key=lambda branch: -branch.n_rows)
        self.threads.map(lambda branch: self._advance(branch, steps.OPEN), large)
        self._share(large, steps.SEARCH, self.work.rules.max_features)
        self.threads.map(lambda branch: self._advance(branch, steps.DECIDE | steps.DIVIDE), large)
        self._share(large, steps.PARTITION, self.n_features)
        children = []
        for branch in large:
            job, state = branch.job, branch.job.state[0]
            tasks = job.tasks[: state["n_tasks"]]
            children += [self._branch(roots, branch) for roots in self._runs(tasks)]
            self.report(0 if state["n_tasks"] else branch.n_rows)
            self._finish(branch)
        return children

    def _runs(self, siblings: Array) -> Iterator[Array]:
        """A split may have thousands of small children: neighbours then share a job."""
        first = 0
        while first < len(siblings):
            limit = siblings["start"][first] + int(self.most_rows)  # a sum of floats may round up
            end = max(int(siblings["end"].searchsorted(limit, "right")), first + 1)
            yield siblings[first:end]
            first = end

    def _share(self, large: list[Branch], step: int, n_features: int) -> None:
        n_rows = sum(branch.n_rows for branch in large)
        most_rows = MAX_CELLS_PER_CALL / self.work.rules.cells_per_row
        rows_per_task = min(n_rows / (2 * self.threads.count), most_rows)
        tasks = [
            (branch, step, first, last)
            for branch in large
            for first, last in shares(n_features, math.ceil(branch.n_rows / rows_per_task))
        ]
        self.threads.map(lambda task: self._advance(*task), tasks)

    def _grow_subtree(self, branch: Branch) -> None:
        n_open = branch.n_rows
        while branch.job.state["n_tasks"][0] and not self.threads.stopping:
            if not self._advance(branch, steps.ALL_STEPS, 0, self.n_features):
                self._make_room(branch)
            tasks = branch.job.tasks[: branch.job.state["n_tasks"][0]]
            n_left = int((tasks["end"] - tasks["start"]).sum()) if len(tasks) else 0
            self.report(max(n_open - n_left, 0))
            n_open = min(n_open, n_left)
        self._finish(branch)

    def _advance(self, branch: Branch, step: int, first: int = 0, last: int = 0) -> bool:
        work = self.work
        if not hasattr(self.local, "scratch"):
            n_slots = self.n_labels + self.n_means
            self.local.scratch = new_scratch(work, n_slots, self.n_means)
        return steps.advance(Work(*work[:-2], branch.job, self.local.scratch), step, first, last)

    def _make_room(self, branch: Branch) -> None:
        job, sample, target = branch.job, self.work.sample, self.work.target
        branch.job = with_more_room(job, self.work.rules)
        lacking = int(job.tasks[job.state["n_tasks"][0] - 1].free) - len(sample.rows)
        if lacking > 0:
            extra = lacking + len(sample.rows) // 2
            sample = with_more_positions(sample, extra)
            y, terms = lengthened(target.y, extra), lengthened(target.terms, extra)
            self.work = self.work._replace(
                sample=sample, target=type(target)(y, terms, sample.weights)
            )

    def _finish(self, branch: Branch) -> None:
        job = branch.job
        branch.job = job._replace(cuts=_NOTHING, order=_NOTHING, constant_from=_NOTHING)
        self._raise_bar(job)

    def _raise_bar(self, job: Job) -> None:
        """Best-first growth takes splits by falling priority, so enough of them bar the rest."""
        if self.max_leaves is None:
            return
        n_splits, n_nodes = self.max_leaves - 1, job.state["n_nodes"][0]
        found = job.priorities[:n_nodes][job.nodes["n_children"][:n_nodes] > 0]
        with self.lock:
            best = self.best_priorities = np.sort(np.append(self.best_priorities, found))[
                -n_splits:
            ]
            if len(best) == n_splits:
                rules = self.work.rules._replace(min_priority=float(best[0]) * (1 - SLACK))
                self.work = self.work._replace(rules=rules)
