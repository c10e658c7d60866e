"""The least cost of any tree, by trying every split at every node. It knows only raw values."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np


@dataclass(frozen=True, eq=False)
class BruteForce:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    categorical: tuple
    loss: str  # "errors", "gini" or "squared_error"
    penalty: float = 0.0
    min_rows: int = 1
    costs: np.ndarray | None = None

    def leaf(self, rows):
        """Its loss as a share of all the weight, plus the penalty."""
        y, weights = self.y[list(rows)], self.weights[list(rows)]
        if self.loss == "squared_error":
            loss = weights @ (y - np.average(y, weights=weights)) ** 2
        else:
            sums = np.bincount(y, weights, self.y.max() + 1)
            costs = 1 - np.eye(len(sums)) if self.costs is None else self.costs
            loss = (sums @ costs).min() if self.loss == "errors" else sums @ (1 - sums / sums.sum())
        return loss / self.weights.sum() + self.penalty

    def left_sides(self, rows):
        rows, found = np.array(rows), set()
        for feature, values in enumerate(self.X[rows].T):
            levels = np.unique(values[~np.isnan(values)])
            groups = [levels[:size] for size in range(1, len(levels) + 1)]
            if feature in self.categorical:
                groups = [own for group in groups for own in combinations(levels, len(group))]
            for group in groups:
                for missing in (False, True):
                    found.add(tuple(rows[np.isin(values, group) | (np.isnan(values) & missing)]))
        return [left for left in found if self.min_rows <= len(left) <= len(rows) - self.min_rows]

    def least_cost(self, max_depth, max_leaves):
        leaf = cache(self.leaf)

        @cache
        def by_leaves(rows, depth):
            """The least cost with at most 1, 2, ... leaves."""
            best = np.full(min(max_leaves, 2**depth), leaf(rows))
            for left in self.left_sides(rows) if depth else ():
                right = tuple(sorted({*rows} - {*left}))
                sums = np.add.outer(by_leaves(left, depth - 1), by_leaves(right, depth - 1))
                for (on_left, on_right), cost in np.ndenumerate(sums):
                    best[on_left + on_right + 1 :] = np.minimum(
                        best[on_left + on_right + 1 :], cost
                    )
            return best

        return by_leaves(tuple(np.flatnonzero(self.weights)), max_depth)[-1]

    def cost_of(self, model):
        rows = np.flatnonzero(self.weights)
        ends = model.apply(self.X[rows])
        return sum(self.leaf(rows[ends == end]) for end in np.unique(ends))
