"""Choose a tree from a cost-complexity path by cross-validation."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import numpy as np

from fasttree.growth.bagging import grow_each
from fasttree.growth.grower import Grower
from fasttree.kernels.records import Array
from fasttree.pruning.data import PruningData
from fasttree.pruning.folds import assign_blocks, assign_folds
from fasttree.pruning.held_out import Scorer
from fasttree.pruning.method import TIED, Pruned
from fasttree.pruning.path import Path
from fasttree.pruning.splitters import split_rows
from fasttree.threads import Threads
from fasttree.tree.tree import Tree

TABLE = np.dtype(
    [
        ("alpha", np.float64),
        ("n_leaves", np.int64),
        ("train_loss", np.float64),
        ("cv_loss", np.float64),
        ("cv_se", np.float64),
        ("chosen", np.bool_),
        ("loss", "U8"),
    ]
)


_MOST_CLUSTERS = 100  # each costs a pass over the nodes, and so many give a good standard error


class Folds(NamedTuple):
    """The functions give a fold's rows, as the `repeats` of each of the examples."""

    n_folds: int
    train: Callable[[int], Array]
    test: Callable[[int], Array]
    tests_once: bool = False  # whether each case is known to be tested exactly once


def make_folds(cv: Any, data: PruningData) -> Folds:
    """A single case has no folds. A period is tested by a tree that is grown on earlier ones."""
    if not isinstance(cv, int):
        pairs, n_rows = split_rows(cv, data.examples), len(data.examples.y)
        return Folds(
            len(pairs),
            lambda fold: np.bincount(pairs[fold][0], minlength=n_rows),
            lambda fold: np.bincount(pairs[fold][1], minlength=n_rows),
        )
    cases = data.cases
    if cases.groups and cases.groups.are_periods:
        blocks = assign_blocks(cv + 1, cases.groups.sizes)
        return Folds(
            int(blocks[-1]),
            lambda fold: cases.repeats(blocks <= fold),
            lambda fold: cases.repeats(blocks == fold + 1),
        )
    n_folds = min(cv, len(cases))
    folds = assign_folds(n_folds, *data.shuffled())
    return Folds(
        n_folds if n_folds > 1 else 0,
        lambda fold: cases.repeats(folds != fold),
        lambda fold: cases.repeats(folds == fold),
        tests_once=True,
    )


class FoldTrees:
    """A tree for each fold, grown on its training rows."""

    def __init__(self, data: PruningData, grower: Grower, folds: Folds) -> None:
        self._data, self._folds, self._threads = data, folds, grower.threads

        def grow(fold: int, threads: Threads) -> Tree:
            return grower.grow(folds.train(fold), threads=threads)

        numbers = np.arange(folds.n_folds)
        self._trees = grow_each(grow, numbers, self._threads, data.settings.verbose)

    def choose(self, path: Path, rule: str) -> Pruned:
        """The tree of the path that the rule picks, and a table of every tree's losses."""
        table = np.zeros(len(path.values), TABLE)
        table["alpha"], table["n_leaves"], table["loss"] = path.values, path.n_leaves, path.loss
        table["train_loss"], table["cv_loss"], table["cv_se"] = path.losses, np.nan, np.nan
        step = 0
        if self._trees:
            losses, errors = table["cv_loss"], table["cv_se"] = self._score(path)
            slack = TIED * losses.max()
            step = np.flatnonzero(losses <= losses.min() + slack)[-1]
            if rule == "1se":
                step = np.flatnonzero(losses <= losses[step] + errors[step] + slack)[-1]
        table["chosen"][step] = True
        return Pruned(path.cut(step), table.view(np.recarray))

    def _score(self, path: Path) -> tuple[Array, Array]:
        """The mean held-out loss of each tree of the path, and its standard error."""
        # Each tree is best over a range of alphas; the geometric middle of the range stands for it.
        roots = np.sqrt(path.values)
        alphas = np.r_[roots[:-1] * roots[1:], inf]
        scorer = Scorer(path.tree, self._data, counts_errors=path.loss == "errors")
        examples, folds = self._data.examples, self._folds
        n_tests = 1 if folds.tests_once else sum(map(folds.test, range(folds.n_folds)))
        weights, counts = scorer.weights(examples) * n_tests, self._data.cases.counts
        # However often a case is tested, it is one observation.
        case_weights = weights if counts is None else weights / counts
        clusters = self._clusters()

        def score(fold: int) -> Array:
            """The moments of the loss of each tree of the path; or its loss in each cluster."""
            own, repeats = Path(self._trees[fold], path.loss), folds.test(fold)
            tested, steps = examples.part(repeats), own.step_at(alphas)
            if clusters is None:
                moments = scorer.moments(own.tree, tested, case_weights[repeats > 0])
                return np.array(list(map(own.totals, *moments)))[:, steps]
            losses, own_clusters = np.zeros((_MOST_CLUSTERS, len(steps))), clusters[repeats > 0]
            for cluster in np.unique(own_clusters):
                part = tested.take(np.flatnonzero(own_clusters == cluster))
                losses[cluster] = own.totals(*scorer.losses(own.tree, part))[steps]
            return losses

        sums, total = np.sum(self._threads.map(score, range(folds.n_folds)), axis=0), weights.sum()
        if clusters is None:
            mean = np.maximum(0, sums[0] / total)
            squares = sums[2] - 2 * mean * sums[1] + mean**2 * (weights * case_weights).sum()
        else:
            mean = np.maximum(0, sums.sum(axis=0) / total)
            expected = np.outer(np.bincount(clusters, weights, _MOST_CLUSTERS), mean)
            squares = np.square(sums - expected).sum(axis=0)
        return scorer.unit * mean, scorer.unit * np.sqrt(np.maximum(0, squares)) / total

    def _clusters(self) -> Array | None:
        """Each row's cluster: a random few whole groups, mostly of one fold. None without groups.

        The rows of a group are alike, so a standard error over rows would be too small.
        """
        groups = self._data.cases.groups
        if groups is None or groups.are_periods:
            return None
        # The order that made the folds would alternate the classes, and so hide their variance.
        order = np.random.RandomState([self._data.seed, 1]).permutation(len(groups.sizes))
        tested_in = np.full(len(order), -1)
        for fold in range(self._folds.n_folds):
            tested_in[groups.codes[self._folds.test(fold) > 0]] = fold
        order = order[tested_in[order] >= 0]
        order = order[np.argsort(tested_in[order], kind="stable")]
        clusters = np.zeros(len(tested_in), np.intp)
        clusters[order] = np.arange(len(order)) * _MOST_CLUSTERS // len(order)
        return np.asarray(clusters[groups.codes])
