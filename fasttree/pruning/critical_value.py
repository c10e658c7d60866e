"""Pruning by the gain of the splits."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from fasttree.kernels.prune.subtrees import strongest_gains
from fasttree.kernels.records import Array
from fasttree.pruning.data import PruningData
from fasttree.pruning.held_out import Scorer
from fasttree.pruning.method import TIED, Method, Pruned, RowsNeeded
from fasttree.pruning.subtrees import NestedTrees
from fasttree.tree.tree import Tree

HELD_OUT = 0.25  # the fraction of the cases on which `fit` chooses a value


@dataclass(frozen=True)
class CriticalValue(Method):
    """Critical-value pruning (Mingers 1987), for classification and regression.

    Drops each subtree in which every split gains less than `value`. Unlike the estimators'
    `min_gain`, it keeps a weak split above a strong one.

    Parameters
    ----------
    value : float, optional
        A fall in the tree's impurity, per unit of the node's weight. By default, the value that
        gives the least error on held-out rows: `prune` takes the rows that it is given, and `fit`
        chooses on a quarter of its rows and then grows the tree again on all of them.

    Examples
    --------
    One row in twenty has the wrong class, and the full tree has a leaf for each of them.

    >>> from fasttree import DecisionTreeClassifier
    >>> from fasttree.pruning import CriticalValue
    >>> X = [[x] for x in range(200)]
    >>> y = [(x >= 100) != (x % 20 == 10) for x in range(200)]
    >>> full = DecisionTreeClassifier().fit(X, y)
    >>> full.get_n_leaves(), full.prune(CriticalValue(0.3)).get_n_leaves()
    (22, 2)
    """

    value: float | None = None

    def _validate(self) -> None:
        self._expect_non_negative("value")

    @property
    def _rows_needed(self) -> RowsNeeded:
        return "held-out" if self.value is None else None

    def _check(self, class_sizes: tuple[int, ...]) -> None:
        if self.value is None:
            self._check_one_label(class_sizes)

    def _grow(self, data: PruningData) -> Pruned:
        if not self._rows_needed:
            return super()._grow(data)
        grower, held_out = data.grower(reused=True), data.hold_out(HELD_OUT)
        value = 0.0
        if held_out.any():
            value = _choose(grower.grow(data.cases.repeats(~held_out)), data.where(held_out))
        return Pruned(_cut_below(grower.grow(), value))

    def _prune(self, tree: Tree, data: PruningData | None) -> Pruned:
        value = self.value
        if value is None:
            value = _choose(tree, self._need(data, "a value, or held-out rows"))
        return Pruned(_cut_below(tree, value))

    def _may_keep_more(self, earlier: Self, fitted: Pruned) -> bool:
        return self.value is not None and (earlier.value is None or self.value < earlier.value)


def _strongest_gains(tree: Tree) -> Array:
    gains = np.zeros(tree.node_count)
    strongest_gains(tree.nodes, gains)
    return gains


def _cut_below(tree: Tree, value: float) -> Tree:
    return tree.cut(_strongest_gains(tree) < value * (1 - TIED))


def _choose(tree: Tree, data: PruningData) -> float:
    """A value midway in the range that leaves the smallest tree with the least error."""
    trees = NestedTrees(tree, _strongest_gains(tree), lowest=-inf)
    losses = trees.totals(*Scorer(tree, data).losses(tree, data.examples))
    step = np.flatnonzero(losses <= losses.min() + TIED * losses.max())[-1]
    bounds = np.r_[trees.values, inf]
    return float(bounds[step] / 2 + bounds[step + 1] / 2) if step else 0.0
