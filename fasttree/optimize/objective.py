"""What a search minimises: a tree's loss on its training rows, plus a penalty for each leaf."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fasttree.growth.given import Partition
from fasttree.growth.grower import Grower
from fasttree.kernels.grow.records import NO_FEATURE, TIE
from fasttree.kernels.records import Array

# The automatic penalty is about what a search gains at a leaf by fitting noise. The first factor
# was chosen on public tables. The second is twice that of the Bayesian information criterion, since
# a split picks a cut as well as a value.
ERRORS_PER_ROOT_ERROR = 0.4
IMPURITY_PER_LOG_ROW = 2.0


class Objective:
    """Its figures are in the units of the grower's weights and targets.

    With costs, each row is weighted by the mean cost of an error on it, so that greedy splits heed
    them too. `costs` is what then remains of the matrix, and None if that is all ones.
    """

    def __init__(self, grower: Grower, counts_errors: bool, costs: Array | None) -> None:
        self.counts_errors, self.n_classes = counts_errors, grower.plan.needs.n_labels
        self.y, self.weights, self.repeats, self.costs = grower.y[0], grower.weights, None, None
        self.penalty, self.penalty_unit = 0.0, grower.plan.table_weight / grower.plan.units.impurity
        if costs is not None:
            factors = costs.sum(axis=1) / (len(costs) - 1)
            self.repeats = factors[self.y]
            self.weights = self.repeats * (self.weights if len(self.weights) else 1.0)
            remains = costs / factors[:, np.newaxis]
            self.costs = remains if counts_errors and len(np.unique(remains)) > 2 else None
        self._centred = self.y if self.n_classes else self.y - self.y.mean()
        self.weight = float(self.weights.sum() if len(self.weights) else len(self.y))
        self.root_loss = self._loss(self._sums(slice(None)))
        self.tie = TIE * self.root_loss

    @property
    def max_change(self) -> float:
        """The most that one unit of weight can add to the least loss of any set of rows."""
        if not self.n_classes:
            return float(np.ptp(self.y)) ** 2
        if not self.counts_errors:
            return 2.0  # the Brier score of a wrong and certain prediction
        return 1.0 if self.costs is None else float(self.costs.max())

    def noise_penalty(self, greedy: Partition) -> float:
        """A penalty that a split of noise seldom pays for, judged by a greedy tree's leaves."""
        leaves = [self._loss(self._sums(part.rows)) for part in greedy.walk() if not part.sides]
        # Even where a greedy tree has no loss at all, a smaller tree must be better.
        n_rows, loss = len(self.y), sum(leaves) + self.root_loss / len(self.y)
        if not self.counts_errors:
            return IMPURITY_PER_LOG_ROW * math.log(n_rows) * loss / n_rows
        return ERRORS_PER_ROOT_ERROR * math.sqrt(loss / len(leaves) * self.weight / n_rows)

    def prune(self, root: Partition) -> float:
        """Remove every split that does not pay for its leaves, and return the cost that is left."""
        sums: dict[Partition, Any] = {}
        costs: dict[Partition, float] = {}
        for part in reversed(list(root.walk())):
            sums[part] = sum(map(sums.pop, part.sides)) if part.sides else self._sums(part.rows)
            costs[part] = self._loss(sums[part]) + self.penalty
            below = sum(map(costs.pop, part.sides)) if part.sides else math.inf
            if below < costs[part] - self.tie:
                costs[part] = below
            else:
                part.feature, part.sides = NO_FEATURE, ()
        return costs[root]

    def _sums(self, rows: Array | slice) -> Array:
        """The classes' weights; or the sums of the weights, the targets and their squares."""
        y, weights = self._centred[rows], self.weights[rows] if len(self.weights) else None
        if self.n_classes:
            return np.bincount(y, weights, self.n_classes)
        terms = y if weights is None else y * weights
        return np.array(
            [len(y) if weights is None else weights.sum(), terms.sum(), (terms * y).sum()]
        )

    def _loss(self, sums: Array) -> float:
        if not self.n_classes:
            return max(float(sums[2] - sums[1] * (sums[1] / sums[0])), 0.0)
        if not self.counts_errors:
            return float(sums @ (1 - sums / sums.sum()))
        return float(sums.sum() - sums.max() if self.costs is None else (sums @ self.costs).min())
