"""What a search minimises: a tree's loss on its training rows, plus a penalty for each leaf."""

from __future__ import annotations

import math

import numpy as np

from fasttree.growth.given import Partition
from fasttree.growth.grower import Grower
from fasttree.kernels.grow.criteria.convex import ROUNDING
from fasttree.kernels.grow.records import NO_FEATURE, TIE
from fasttree.kernels.records import Array

# The automatic penalty is about what a search gains at a leaf by fitting noise. The first factor
# was chosen on public tables. The second is twice that of the Bayesian information criterion, since
# a split picks a cut as well as a value.
ERRORS_PER_ROOT_ERROR = 0.4
IMPURITY_PER_LOG_ROW = 2.0

MAX_PROOF_TOLERANCE = 1e-4  # A proof needs the tie to be no more than this share of the cost.


class Objective:
    """Its figures are in the units of the grower's weights and targets.

    With costs, the rows are weighted as CART weights them, and `costs` is what remains of the
    matrix (see `CostWeights`). It is None if that is all ones.

    The kernels find a loss by subtraction, so they cannot tell costs within `tie` apart. The
    losses here are sums of positive terms, and stay precise however far below the root's they are.
    """

    def __init__(self, grower: Grower, counts_errors: bool, costs: Array | None) -> None:
        self.counts_errors, self.n_classes = counts_errors, grower.plan.needs.n_labels
        self.y, self.weights, self.penalty = grower.y[0], grower.weights, 0.0
        self.weight, self._unit = grower.plan.table_weight, grower.plan.units.impurity
        is_uneven = counts_errors and costs is not None and len(np.unique(costs)) > 2
        self.costs = costs if is_uneven else None
        self.root_loss = self._loss(self._sums(slice(None)))
        self.tie = max(TIE * self.root_loss, ROUNDING * self.weight if self.n_classes else 0.0)

    @property
    def alpha(self) -> float:
        """The penalty in the user's units."""
        return self.penalty / self.weight * self._unit

    def penalty_for(self, alpha: float) -> float:
        """No split pays for a penalty of the root's loss, so none need be higher."""
        return min(alpha / self._unit * self.weight, self.root_loss)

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
        leaves = self._leaf_losses(greedy)
        # Even where a greedy tree has no loss at all, a smaller tree must be better.
        n_rows, loss = len(self.y), sum(leaves) + self.root_loss / len(self.y)
        if not self.counts_errors:
            return IMPURITY_PER_LOG_ROW * math.log(n_rows) * loss / n_rows
        return ERRORS_PER_ROOT_ERROR * math.sqrt(loss / len(leaves) * self.weight / n_rows)

    def prune(self, root: Partition) -> float:
        """Remove every split that does not pay for its leaves, and return the cost that is left."""
        sums: dict[Partition, Array] = {}
        costs: dict[Partition, float] = {}
        for part in reversed(list(root.walk())):
            sides = part.sides
            sums[part] = self._joined(*map(sums.pop, sides)) if sides else self._sums(part.rows)
            costs[part] = self._loss(sums[part]) + self.penalty
            below = sum(map(costs.pop, sides)) if sides else math.inf
            if below < costs[part] * (1 - TIE):
                costs[part] = below
            else:
                part.feature, part.sides = NO_FEATURE, ()
        return costs[root]

    def is_precise_for(self, tree: Partition) -> bool:
        """Whether the kernels could have told a better tree from this one."""
        losses = self._leaf_losses(tree)
        cost = sum(losses) + self.penalty * len(losses)
        return not any(losses) or self.tie <= MAX_PROOF_TOLERANCE * cost

    def _leaf_losses(self, tree: Partition) -> list[float]:
        return [self._loss(self._sums(part.rows)) for part in tree.walk() if not part.sides]

    def _sums(self, rows: Array | slice) -> Array:
        """The classes' weights; or the weight, one target, the mean less that one, and the loss."""
        y, weights = self.y[rows], self.weights[rows] if len(self.weights) else None
        if self.n_classes:
            return np.bincount(y, weights, self.n_classes)
        weight, offsets = len(y) if weights is None else weights.sum(), y - y[0]
        mean = (offsets if weights is None else offsets * weights).sum() / weight
        squares = np.square(offsets - mean)
        loss = (squares if weights is None else squares * weights).sum()
        return np.array([weight, y[0], mean, loss])

    def _joined(self, left: Array, right: Array) -> Array:
        """The `_sums` of two sets of rows together (Chan, Golub and LeVeque 1983)."""
        if self.n_classes:
            return np.asarray(left + right)
        weight, gap = left[0] + right[0], (right[1] - left[1]) + (right[2] - left[2])
        shift = gap * (right[0] / weight)
        loss = left[3] + right[3] + left[0] * gap * shift
        return np.array([weight, left[1], left[2] + shift, loss])

    def _loss(self, sums: Array) -> float:
        if not self.n_classes:
            return float(sums[3])
        if not self.counts_errors:  # Gini impurity is the chance that two rows differ in class.
            below = sums.cumsum()
            return float(2 * sums[1:] @ (below[:-1] / below[-1]))
        return float(np.sort(sums)[:-1].sum() if self.costs is None else (sums @ self.costs).min())
