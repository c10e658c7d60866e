"""Choose each split by what greedy trees make of its two sides, and then do the same below.

A node's splits are narrowed down in rounds, each of which tries fewer of them on more rows:

1. a few cuts of every feature, the greedy one among them;
2. the best features' cuts, ever more finely, down to the raw values;
3. the winners and the greedy split, unless round 2 already had all.

The last level is solved exactly, and so are the last two where that is as quick.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

import numpy as np

from fasttree.growth.given import Partition
from fasttree.kernels.grow.records import NO_FEATURE
from fasttree.kernels.optimize.groups import FRAME, Effort
from fasttree.kernels.optimize.solver import (
    RATE_FEATURE,
    SOLVE,
    TRY_CHOICE,
    TRY_FEATURE,
    TRY_GREEDY,
)
from fasttree.kernels.records import Array
from fasttree.optimize.searcher import Limits, Results, Searcher, choices_of
from fasttree.progress import progress
from fasttree.threads import Threads, split_range
from fasttree.tree.ranges import join_records
from fasttree.work_queue import Job, WorkQueue

COARSE = Effort(is_greedy=True, resolution=0.3, refines=False, max_subset_levels=3)
FINE = Effort(is_greedy=True, resolution=0.1, refines=True, max_subset_levels=5)
EXACT = Effort(is_greedy=False, resolution=0.0, refines=False, max_subset_levels=5)

MAX_HORIZON = 6  # A split is judged by so many levels at most, its own included.
MAX_COARSE_FEATURES, MAX_FINE_FEATURES = 24, 3
COARSE_CUTS, FINE_CUTS, EXACT_CUTS = 4, 16, 10  # about so many are tried for each feature

# A round reads as many cells as so many levels of greedy growth would, unless that would leave it
# too few rows. In a larger table a smaller share of them tells as much, so its passes are fewer.
PASSES_PER_ROUND, LARGE_TABLE, MIN_SAMPLE = 30, 40_000, 2000
CELLS_PER_PART = 2_000_000

Parts = Sequence[Callable[[], object]]
Sides = list[tuple[Partition, Limits]]
_NO_CHOICE = choices_of(np.array([NO_FEATURE]))


class LookAhead:
    """`complete` parts some rows greedily. It finishes the tree if the search is stopped."""

    def __init__(
        self, searcher: Searcher, complete: Callable[[Partition, Limits], None], threads: Threads
    ) -> None:
        self.searcher, self.complete = searcher, complete
        self.queue = WorkQueue(threads, threads.count, lambda n_idle: None)
        self.unfinished: Sides = []
        self.has_many_levels = len(searcher.plain_features) < len(searcher.features)
        self.n_passes = PASSES_PER_ROUND * min(LARGE_TABLE / len(searcher.objective.y), 1) ** 0.5

    def run(self, root: Partition, limits: Limits, is_verbose: bool) -> None:
        """The progress bar counts each row once for every level."""
        with progress(is_verbose, _size(root, limits), "row", "Looking ahead") as report:
            self._add(root, limits, report)
            self.queue.run()
        # The queue holds all the threads while it runs, so a job that waited for one would hang.
        for side in self.unfinished:
            self.complete(*side)

    def _add(self, part: Partition, limits: Limits, report: Callable[[int], object]) -> None:
        def job() -> Job:
            sides = yield from self._grow(part, limits)
            report(size - sum(_size(*side) for side in sides))
            for side in sides:
                self._add(*side, report)

        if size := _size(part, limits):
            self.queue.add(job(), size)

    def _grow(self, part: Partition, limits: Limits) -> Generator[Parts, None, Sides]:
        """Split some rows, and return the sides that are still to be grown."""
        searcher, rows, horizon = self.searcher, part.rows, _horizon(limits)
        n_features = len(searcher.plain_features)
        is_solved = limits.leaves == 2 or (
            limits.depth == 2
            and n_features <= MAX_COARSE_FEATURES
            and len(self._sample(rows, EXACT_CUTS * n_features / 2)) == len(rows)
        )
        found = []
        if is_solved and not searcher.is_stopped:
            found.append(searcher.run(SOLVE, _NO_CHOICE, searcher.sample(rows), limits, EXACT))
        elif n_features:
            found += yield from self._narrow_down(rows, horizon)
        if self.has_many_levels:  # Such a feature splits only where the greedy rule trusts it.
            found.append(self._try_greedy(rows, horizon))
        if searcher.is_stopped:
            self.unfinished.append((part, limits))
            return []
        if not found:
            return []
        best = found[self._cheapest(np.array([own.frames["cost"][0] for own in found]))[0]]
        if is_solved and best is found[0]:
            searcher.apply(best.last_tree, part)
            return []
        sides = self._split(part, best, limits)
        if any(len(side.rows) < searcher.min_rows_leaf for side in part.sides):  # A sample misled.
            part.feature, part.sides = NO_FEATURE, ()
            return self._split(part, self._try_greedy(rows, horizon), limits)
        return sides

    def _try_greedy(self, rows: Array, horizon: Limits) -> Results:
        searcher = self.searcher
        return searcher.run(TRY_GREEDY, _NO_CHOICE, searcher.sample(rows), horizon, COARSE)

    def _narrow_down(self, rows: Array, horizon: Limits) -> Generator[Parts, None, list[Results]]:
        """The last round's results, each of one split, and all on the same rows."""
        choices, n_levels = choices_of(self.searcher.plain_features), horizon.depth - 1
        if len(choices) > MAX_COARSE_FEATURES:
            sample = self._sample(rows, 8)
            rated = yield from self._round(RATE_FEATURE, choices, sample, rows, horizon, COARSE, 1)
            choices = choices[self._cheapest(rated.frames["cost"])[:MAX_COARSE_FEATURES]]
        for effort, n_cuts in ((COARSE, COARSE_CUTS), (FINE, FINE_CUTS)):
            sample = self._sample(rows, len(choices) * n_cuts * n_levels)
            found = yield from self._round(
                TRY_FEATURE, choices, sample, rows, horizon, effort, n_cuts
            )
            order = self._cheapest(found.frames["cost"])[:MAX_FINE_FEATURES]
            order = order[found.choices["feature"][order] != NO_FEATURE]
            choices = found.choices[order]
        if len(sample) == len(rows):
            return [Results(choices[:1], found.frames[order[:1]], choices[:1], rows)][: len(order)]
        n_passes = (len(choices) + 1) * horizon.depth
        sample = rows if self.has_many_levels else self._sample(rows, n_passes)
        tasks = [(TRY_CHOICE, choice) for choice in choices[:, np.newaxis]]
        tasks += [(TRY_GREEDY, _NO_CHOICE)] * (not self.has_many_levels)
        run = self._runner(sample, rows, horizon, COARSE)
        return (yield from _in_parallel([partial(run, *task) for task in tasks]))

    def _round(
        self,
        how: int,
        choices: Array,
        sample: Array,
        rows: Array,
        horizon: Limits,
        effort: Effort,
        n_cuts: int,
    ) -> Generator[Parts, None, Results]:
        """Its parts do not depend on the number of threads, so neither does any rounding."""
        if not len(choices) or self.searcher.is_stopped:
            return Results(choices[:0], np.zeros(0, FRAME), choices, sample)
        n_cells = len(sample) * len(choices)
        if how == TRY_FEATURE:
            n_cells *= len(self.searcher.features) * n_cuts * (horizon.depth - 1)
        run = partial(self._runner(sample, rows, horizon, effort), how)
        parts = split_range(len(choices), math.ceil(n_cells / CELLS_PER_PART))
        found = yield from _in_parallel([partial(run, choices[slice(*part)]) for part in parts])
        own, frames, *_ = zip(*found, strict=True)
        return Results(join_records(own), join_records(frames), choices, sample)

    def _runner(
        self, sample: Array, rows: Array, horizon: Limits, effort: Effort
    ) -> Callable[[int, Array], Results]:
        """A function that does tasks on a sample of a node's rows."""
        own, share = self.searcher.sample(sample), len(sample) / len(rows)
        return partial(self.searcher.run, sample=own, limits=horizon, effort=effort, share=share)

    def _sample(self, rows: Array, n_passes: float) -> Array:
        """As many of the rows as so many passes can afford, spread evenly but with no period."""
        size = max(int(len(rows) * self.n_passes / max(n_passes, 1)), MIN_SAMPLE)
        if 1.5 * size >= len(rows):
            return rows
        edges = np.arange(size + 1) * len(rows) // size
        offsets = np.arange(size) * ((math.sqrt(5) - 1) / 2) % 1 * np.diff(edges)
        return np.asarray(rows[edges[:-1] + offsets.astype(np.intp)])

    def _cheapest(self, costs: Array) -> Array:
        """Their order. Rounding in the last digits does not decide it."""
        return np.argsort(np.round(costs / (10 * self.searcher.objective.tie)), kind="stable")

    def _split(self, part: Partition, best: Results, limits: Limits) -> Sides:
        frame, feature = best.frames[0], int(best.choices["feature"][0])
        if feature == NO_FEATURE:
            return []
        if feature in self.searcher.plain_features:
            self.searcher.apply(best.choices, part)
        else:
            part.split(feature, np.isin(part.rows, best.rows[frame["n_left_rows"] :]))
        left = right = limits.leaves
        if limits.counts_leaves:  # Leaves that the greedy trees did not use are shared evenly.
            left = int(frame["left_leaves"] + limits.leaves - frame["right_leaves"]) // 2
            most = Limits.of(limits.depth - 1, limits.leaves).leaves
            left = min(max(left, limits.leaves - most), most)
            right = limits.leaves - left
        below = Limits.of(limits.depth - 1, left), Limits.of(limits.depth - 1, right)
        return list(zip(part.sides, below, strict=True))


def _size(part: Partition, limits: Limits) -> int:
    return len(part.rows) * limits.depth if len(part.rows) > 1 else 0


def _horizon(limits: Limits) -> Limits:
    """With few leaves, a tree is seldom much deeper than a balanced one."""
    depth = (limits.leaves - 1).bit_length() + 2 if limits.counts_leaves else MAX_HORIZON
    return Limits.of(min(limits.depth, depth), limits.leaves)


def _in_parallel(calls: Sequence[Callable[[], Results]]) -> Generator[Parts, None, list[Results]]:
    results: list[Any] = [None] * len(calls)

    def call(index: int) -> None:
        results[index] = calls[index]()

    yield [partial(call, index) for index in range(len(calls))]
    return results
