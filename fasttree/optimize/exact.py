"""Branch and bound for the best tree. Threads share out the features of its first split."""

from __future__ import annotations

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from fasttree.growth.given import Partition
from fasttree.kernels.grow.categorical.subsets import MAX_LEVELS_TRIED_ALL_WAYS
from fasttree.kernels.grow.records import NO_FEATURE
from fasttree.kernels.optimize.groups import Effort, Shared
from fasttree.kernels.optimize.solver import SOLVE, TRY_FEATURE
from fasttree.kernels.records import Array
from fasttree.optimize.searcher import Limits, Results, Searcher, choices_of
from fasttree.progress import progress
from fasttree.threads import SECONDS_PER_WAIT, Threads

MAX_EXACT_DEPTH, MAX_EXACT_LEAVES = 32, 4096
SECONDS_BEFORE_PROGRESS = 10.0

_EVERY_SPLIT = Effort(False, 0.0, False, MAX_LEVELS_TRIED_ALL_WAYS)


def can_prove(searcher: Searcher) -> bool:
    """Whether every split of every feature is either tried or ruled out."""
    is_complete = len(searcher.plain_features) == len(searcher.features)
    return bool(is_complete and searcher.n_categories.max() <= MAX_LEVELS_TRIED_ALL_WAYS)


def solve(
    searcher: Searcher,
    start: Partition,
    cost: float,
    limits: Limits,
    threads: Threads,
    progress_delay: float | None,
) -> Partition | None:
    """The best tree, if it beats the `start` and its `cost`; or the best so far, if stopped."""
    n_features = len(searcher.features)
    shared = searcher.unshared._replace(
        costs=np.full(n_features, math.inf), progress=np.zeros(n_features)
    )
    # Kernels cannot be interrupted, so this thread only waits, and tells them to stop.
    with ThreadPoolExecutor(1, "fasttree") as pool:
        future = pool.submit(_solve, searcher, start, cost, limits, shared, threads)
        try:
            _wait(future, shared.progress, progress_delay)
        except BaseException:
            shared.is_stopped[0] = True
            raise
    if (tree := future.result()) is None:
        return None
    searcher.apply(tree, root := Partition(start.rows))
    return root


def _wait(future: Future[Any], done: Array, progress_delay: float | None) -> None:
    """After the delay, show the share of the first split's cuts that is `done`."""
    shown_from = time.monotonic() + (math.inf if progress_delay is None else progress_delay)
    while time.monotonic() < shown_from:
        if wait([future], SECONDS_PER_WAIT).done:
            return
    with progress(True, 1000, "‰", "Proving") as report:
        shown, is_running = 0, True
        while is_running:
            is_running = not wait([future], SECONDS_PER_WAIT).done
            report(-shown + (shown := int(1000 * done.mean())))


def _solve(
    searcher: Searcher,
    start: Partition,
    cost: float,
    limits: Limits,
    shared: Shared,
    threads: Threads,
) -> Array | None:
    def try_feature(
        feature: int, bounds: tuple[float, float], own: Shared | None
    ) -> Results | None:
        if searcher.is_stopped:  # Even a search that stops at once would copy the table.
            return None
        choice = choices_of(np.array([feature]))
        found = searcher.run(TRY_FEATURE, choice, sample, limits, _EVERY_SPLIT, bounds, own)
        shared.progress[feature] = 1
        return found._replace(rows=start.rows)

    sample, tie = searcher.sample(start.rows), searcher.objective.tie
    features = searcher.plain_features.tolist()
    if limits.leaves == 2:
        return searcher.run(SOLVE, choices_of(np.zeros(1)), sample, limits, _EVERY_SPLIT).last_tree
    # The sooner a good tree is found, the more it rules out. So the start's features go first.
    used = [part.feature for part in start.walk() if part.feature in features]
    order = list(dict.fromkeys(used + features))
    results = threads.map(lambda feature: try_feature(feature, (-math.inf, cost), shared), order)
    found = {feature: own for feature, own in zip(order, results, strict=True) if own}
    costs = {feature: own.frames["cost"][0] for feature, own in found.items()}
    if (least := min(costs.values(), default=math.inf)) == math.inf:
        return None
    first = min(feature for feature in costs if costs[feature] <= least + 2 * tie)
    # Which of this feature's equally good trees was found depends on what the other threads had
    # found by then. Looking for that cost alone gives the same one every time.
    again = try_feature(first, (least + 2 * tie, least + 5 * tie), None)
    if again and again.choices["feature"][0] != NO_FEATURE:
        return again.last_tree
    return found[first].last_tree
