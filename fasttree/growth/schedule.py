"""Share one tree's growth among threads.

A job grows its nodes depth first, from a stack. While a thread is idle, a job hands it the bottom
of that stack as a new job or, failing that, shares out the features of a large node. Nothing in
the result depends on when that happens.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fasttree.growth.buffers import new_job, new_scratch, with_more_room
from fasttree.growth.crew import Crew, Errand
from fasttree.growth.sample import with_more_positions, with_own_rows
from fasttree.kernels.grow import advance as steps
from fasttree.kernels.grow.surrogates import Surrogates
from fasttree.kernels.grow.work import NEVER, PACE, SLACK, Job, Work
from fasttree.kernels.records import Array
from fasttree.threads import Threads, shares

MIN_HANDED_CELLS = 20_000  # of a subtree's root: a smaller one is grown before a thread has woken
MIN_SHARED_CELLS = 400_000  # of one step, likewise
MAX_CELLS_PER_CALL = 100_000_000  # a kernel cannot be interrupted
BEST_FIRST_SUBTREES = 64  # the more nodes are split first, the better the bar for the rest
_NOTHING = np.empty(0)  # in place of a finished job's arrays by feature, which add up


@dataclass(eq=False)
class Branch:
    """A job, whose first nodes stand for the nodes `places` of an earlier job, or of the tree."""

    job: Job
    parent: Branch | None = None
    places: Sequence[int] = (0,)


class Schedule:
    """Runs the jobs of one tree. `work` is complete but for its job and scratch.

    With `shares_rows`, growth needs free positions, so each job has a sample of its own.
    """

    def __init__(
        self,
        work: Work,
        n_labels: int,
        max_leaves: int | None,
        shares_rows: bool,
        threads: Threads,
        report: Callable[[int], object],
    ) -> None:
        self.work, self.threads, self.report = work, threads, report
        self.sizes = n_labels, 0 if n_labels else len(work.target.y)
        self.n_features, self.rules = len(work.sample.features), work.rules
        self.max_leaves, self.shares_rows = max_leaves, shares_rows
        self.best_priorities, self.lock = _NOTHING, threading.Lock()
        self.local, self.branches = threading.local(), list[Branch]()
        n_rows, width = len(work.sample.rows), work.rules.cells_per_row
        self.pace = np.zeros(1, PACE)
        n_useful = math.ceil(n_rows * width / (4 * MIN_HANDED_CELLS))
        self.crew = Crew(threads, n_useful, self.pace["n_idle"].fill)
        most_rows = math.inf  # of a node whose children stay in its job
        if max_leaves is not None:
            most_rows = max(n_rows / BEST_FIRST_SUBTREES, 5 * MIN_HANDED_CELLS / width)
        # Starting any piece of work holds the GIL, so the more threads, the larger it must be.
        grain = max(self.crew.size / 4, 1)
        pace, self.least_shared = self.pace[0], MIN_SHARED_CELLS * grain
        pace["least_handed"] = MIN_HANDED_CELLS * grain / width
        pace["least_shared"] = self.least_shared / width if self.n_features > 1 else math.inf
        pace["most_rows"] = min(most_rows, MAX_CELLS_PER_CALL / width)

    def run(self, roots: Array, places: Sequence[int] = (0,)) -> list[Branch]:
        """Grow a subtree from each task, for the nodes `places` of the tree."""
        none_constant = np.full(self.n_features, NEVER, np.int32)
        job = new_job(roots, none_constant, self.rules, *self.sizes)
        self._start(Branch(job, None, places), self.work)
        self.crew.run()
        return self.branches

    def _start(self, branch: Branch, work: Work) -> None:
        self.branches.append(branch)
        self.crew.add(self._grow(branch, work), branch.job.state["n_waiting"][0])

    def _grow(self, branch: Branch, work: Work) -> Errand:
        state = branch.job.state[0]
        while state["n_tasks"] and not self.threads.stopping:
            n_waiting = state["n_waiting"]
            halt = self._advance(branch, work, steps.ALL_STEPS, 0, self.n_features)
            if halt == steps.LARGE_NODE:
                yield from self._split(branch, work)
            self.report(int(n_waiting - state["n_waiting"]))
            if halt == steps.NO_ROOM:
                work = self._make_room(branch, work)
            elif halt == steps.SPARE_TASKS:
                self._hand_over(branch, work, state["n_spare"])
            elif halt == steps.LARGE_NODE and self.max_leaves is not None:
                while state["n_tasks"]:  # so that the largest nodes go first
                    self._hand_over(branch, work, 1)
        self._raise_bar(branch.job)
        if branch.parent:  # of which there may be many
            branch.job = branch.job._replace(cuts=_NOTHING, order=_NOTHING, constant_from=_NOTHING)

    def _split(self, branch: Branch, work: Work) -> Errand:
        """Take the open node through its other steps."""
        state, task = branch.job.state[0], branch.job.open[0]
        n_cells = (task["end"] - task["start"]) * self.rules.cells_per_row
        yield from self._share(branch, work, steps.SEARCH, int(state["n_drawn"]), n_cells)
        self._advance(branch, work, steps.DECIDE, 0, 0)
        if isinstance(work.missing, Surrogates):
            yield from self._share(branch, work, steps.MIMIC, self.n_features, n_cells)
        self._advance(branch, work, steps.DIVIDE, 0, 0)
        if state["n_ranges"]:
            n_cells = state["n_moves"] * (len(work.sample.ranked) + len(work.sample.binned))
            yield from self._share(branch, work, steps.PARTITION, self.n_features, n_cells)

    def _share(
        self, branch: Branch, work: Work, step: int, n_features: int, n_cells: float
    ) -> Errand:
        # Twice as many parts as threads, since they differ in cost and a thread may come late.
        n_parts = min(2 * (self.crew.n_idle + 1), 4 * n_cells / self.least_shared)
        n_parts = max(n_parts if self.crew.n_idle else 1, n_cells / MAX_CELLS_PER_CALL)
        yield [
            partial(self._advance, branch, work, step, *part)
            for part in shares(n_features, math.ceil(n_parts))
        ]

    def _hand_over(self, branch: Branch, work: Work, n_tasks: int) -> None:
        """Start a job on the tasks at the bottom of the stack: those that would be grown last."""
        job, state = branch.job, branch.job.state[0]
        roots = job.tasks[:n_tasks].copy()
        state["n_tasks"] -= n_tasks
        job.tasks[: state["n_tasks"]] = job.tasks[n_tasks:][: state["n_tasks"]]
        if self.shares_rows:
            work = with_own_rows(work, roots)
        handed = new_job(roots, job.constant_from, self.rules, *self.sizes)
        state["n_waiting"] -= handed.state["n_waiting"][0]
        self._start(Branch(handed, branch, roots["node"].tolist()), work)

    def _advance(self, branch: Branch, work: Work, step: int, first: int, last: int) -> int:
        if not hasattr(self.local, "scratch"):
            self.local.scratch = new_scratch(self.work, *self.sizes, self.pace)
        work = work._replace(rules=self.rules, job=branch.job, scratch=self.local.scratch)
        return steps.advance(work, step, first, last)

    def _make_room(self, branch: Branch, work: Work) -> Work:
        branch.job = job = with_more_room(branch.job, self.rules)
        n_positions = len(work.sample.rows)
        lacking = int(job.tasks[job.state["n_tasks"][0] - 1].free) - n_positions
        return with_more_positions(work, lacking + n_positions // 2) if lacking > 0 else work

    def _raise_bar(self, job: Job) -> None:
        """Best-first growth takes splits by falling priority, so enough of them bar the rest."""
        if self.max_leaves is None:
            return
        n_splits, n_nodes = self.max_leaves - 1, job.state["n_nodes"][0]
        found = job.priorities[:n_nodes][job.nodes["n_children"][:n_nodes] > 0]
        with self.lock:
            best = np.sort(np.append(self.best_priorities, found))[-n_splits:]
            self.best_priorities = best
            if len(best) == n_splits:
                self.rules = self.rules._replace(min_priority=float(best[0]) * (1 - SLACK))
