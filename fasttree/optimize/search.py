"""From examples to a tree that is chosen as a whole: greedy first, then look-ahead, then proof."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fasttree.growth.algorithm import impurity_for
from fasttree.growth.given import Partition
from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.criteria.logarithmic import ENTROPY
from fasttree.kernels.grow.records import NEVER, TIE
from fasttree.kernels.records import Array
from fasttree.optimize import exact
from fasttree.optimize.greedy import grow_greedily
from fasttree.optimize.lookahead import LookAhead
from fasttree.optimize.objective import Objective
from fasttree.optimize.searcher import Limits, Searcher
from fasttree.threads import Threads
from fasttree.tree.tree import Tree

SECONDS_TO_RECORD_NODE = 3e-5


@dataclass(frozen=True)
class SearchSettings:
    """Checked values. The limits on a tree's size are the grower's."""

    is_exact: bool
    losses: tuple[str, ...]  # each is tried if the one before leaves only the root
    penalty: float | None  # None for the automatic one
    costs: Array | None  # for each unit of the weights that `CostWeights` has altered
    deadline: float | None  # by `time.monotonic`


class Optimized(NamedTuple):
    tree: Tree
    loss: str
    penalty: float
    is_optimal: bool


def optimize(
    examples: Examples, settings: Settings, search: SearchSettings, threads: Threads
) -> Optimized:
    """The `settings` are those of a greedy tree by Gini impurity or squared error."""
    n_rows = examples.table.n_rows
    limits = Limits.of(settings.max_depth or NEVER, min(settings.max_leaves or NEVER, n_rows))
    if search.is_exact and (
        limits.depth > exact.MAX_EXACT_DEPTH or limits.leaves > exact.MAX_EXACT_LEAVES
    ):
        raise ValueError(
            f"search='exact' takes trees of up to {exact.MAX_EXACT_DEPTH} levels and "
            f"{exact.MAX_EXACT_LEAVES:,} leaves, but these limits allow {limits.depth:,} and "
            f"{limits.leaves:,}. Lower max_depth or max_leaf_nodes, or use search='lookahead'."
        )
    # The limits are the search's to keep. It may also look further than they allow, for bounds.
    plain = replace(settings, max_depth=NEVER - 1, max_leaves=None, verbose=False, is_dense=True)
    grower = Grower(examples, plain, threads, reused=True)
    for loss in search.losses:
        objective = Objective(grower, loss == "errors", search.costs)
        root, is_optimal = _search(grower, objective, limits, search, settings.verbose, threads)
        if root.sides:
            break
    penalty = objective.alpha if search.penalty is None else search.penalty
    return Optimized(grower.grow_given(root), loss, penalty, is_optimal)


def _search(
    grower: Grower,
    objective: Objective,
    limits: Limits,
    search: SearchSettings,
    is_verbose: bool,
    threads: Threads,
) -> tuple[Partition, bool]:
    """The best tree that is found, and whether it is proved best."""
    rows = np.arange(grower.examples.table.n_rows, dtype=np.int32)
    if limits.depth == 0 or objective.root_loss == 0:
        return Partition(rows), search.is_exact
    guides = [grower, grower.with_settings(criterion=ENTROPY)] if objective.n_classes else [grower]
    is_quick_to_prove = search.is_exact and limits.depth <= 2  # Looking ahead would take as long.
    if is_quick_to_prove and not grower.plan.max_levels:
        del guides[1:]
    trees, started = list[Partition](), time.monotonic()
    for guide in guides:
        if not trees or search.deadline is None or time.monotonic() < search.deadline:
            trees.append(Partition(rows))
            grow_greedily(guide, trees[-1], limits)
    # A stopped search must still finish its tree greedily and record it. That takes about as long
    # as three greedy trees, and some more for each node.
    reserve = 3 * (time.monotonic() - started) / len(trees)
    reserve += SECONDS_TO_RECORD_NODE * sum(1 for _ in trees[0].walk())
    if search.penalty is None:
        objective.penalty = objective.noise_penalty(trees[0])
    else:
        objective.penalty = objective.penalty_for(search.penalty)
    costs = list(map(objective.prune, trees))
    guide = guides[int(costs[-1] < costs[0] - objective.tie)]

    def consider(tree: Partition | None) -> None:
        if tree is not None:
            trees.append(tree)
            costs.append(objective.prune(tree))

    with _stopping_at(search.deadline and search.deadline - reserve) as is_stopped:
        searcher = Searcher(grower, objective, impurity_for(guide.settings), is_stopped)
        if not (searcher.is_stopped or is_quick_to_prove):
            complete = partial(grow_greedily, guide)
            LookAhead(searcher, complete, threads).run(root := Partition(rows), limits, is_verbose)
            consider(root)
        if search.is_exact and not searcher.is_stopped:
            delay = exact.SECONDS_BEFORE_PROGRESS if search.deadline is None else None
            start, delay = trees[int(np.argmin(costs))], 0 if is_verbose else delay
            consider(exact.solve(searcher, start, min(costs), limits, threads, delay))
        is_optimal = search.is_exact and exact.can_prove(searcher) and not searcher.is_stopped
    # A tie goes to the earlier tree, since a greedy one is least fitted to chance.
    best = trees[int(np.argmax(np.array(costs) <= min(costs) * (1 + TIE)))]
    return best, is_optimal and objective.is_precise_for(best)


@contextmanager
def _stopping_at(deadline: float | None) -> Iterator[Array]:
    """A flag that kernels watch. It is set at the deadline, or when the search is abandoned."""
    is_stopped = np.zeros(1, np.int64)
    seconds = threading.TIMEOUT_MAX if deadline is None else deadline - time.monotonic()
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), is_stopped.fill, [True])
    if seconds <= 0:
        is_stopped.fill(True)
    elif deadline is not None:
        timer.start()
    try:
        yield is_stopped
    finally:
        timer.cancel()
        is_stopped.fill(True)
