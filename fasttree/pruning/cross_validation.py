"""Choose a tree from a cost-complexity path by cross-validation."""

from __future__ import annotations

from math import inf

import numpy as np

from fasttree.growth.bagging import grow_each
from fasttree.growth.grower import Grower
from fasttree.kernels.records import Array
from fasttree.pruning.data import PruningData
from fasttree.pruning.folds import assign_folds
from fasttree.pruning.held_out import Scorer
from fasttree.pruning.method import TIED, Pruned
from fasttree.pruning.path import Path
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


class FoldTrees:
    """A tree for each fold, grown on the cases of the others. A single case has no folds."""

    def __init__(self, data: PruningData, grower: Grower, n_folds: int) -> None:
        n_folds = min(n_folds, len(data.cases))
        self._data, self._fold = data, assign_folds(n_folds, *data.shuffled())
        self._threads = grower.threads

        def grow(fold: int, threads: Threads) -> Tree:
            return grower.grow(data.cases.repeats(self._fold != fold), threads=threads)

        folds = np.arange(n_folds if n_folds > 1 else 0)
        self._trees = grow_each(grow, folds, self._threads, data.settings.verbose)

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
        examples, cases = self._data.examples, self._data.cases
        weights = scorer.weights(examples)
        case_weights = weights if cases.counts is None else weights / cases.counts

        def score(fold: int) -> Array:
            tree, repeats = self._trees[fold], cases.repeats(self._fold == fold)
            own = Path(tree, path.loss)
            moments = scorer.moments(tree, examples.part(repeats), case_weights[repeats > 0])
            totals = map(own.totals, *moments)
            return np.array(list(totals))[:, own.step_at(alphas)]

        moments = np.sum(self._threads.map(score, range(len(self._trees))), axis=0)
        total = weights.sum()
        mean = np.maximum(0, moments[0] / total)
        squares = moments[2] - 2 * mean * moments[1] + mean**2 * (weights * case_weights).sum()
        return scorer.unit * mean, scorer.unit * np.sqrt(np.maximum(0, squares)) / total
