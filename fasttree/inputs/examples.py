"""Rows together with what is to be predicted from them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttree.inputs.groups import Groups
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array


@dataclass(frozen=True, eq=False)
class Examples:
    """Checked rows to fit or prune on."""

    table: Table
    y: Array  # (rows, outputs), C order: int32 positions in each output's classes, or float64
    class_sizes: tuple[int, ...]  # the number of classes of each output; empty in regression
    weights: Array | None  # float64, finite and above zero; None where every row counts once
    kept: Array | None = None  # the rows' positions in the user's X, where some had weight 0
    n_dropped: int = 0  # the number of rows that had weight 0
    class_factors: Array | None = None  # each class's `class_weight`, output after output
    sample_weight: Array | None = None  # `weights` as the user gave them, without `class_weight`
    groups: Groups | None = None
    given: tuple[Any, Any, Any] | None = None  # the user's own X, y and groups, for a splitter

    def take(self, rows: Array) -> Examples:
        """A copy of the rows at these positions."""
        weights = None if self.weights is None else self.weights[rows]
        taken = self.table.take(rows), self.y[rows], self.class_sizes, weights
        return Examples(*taken, class_factors=self.class_factors)

    def part(self, repeats: Array) -> Examples:
        """A copy of the rows that have any `repeats`, which multiply their weights."""
        rows = np.flatnonzero(repeats)
        part = self.take(rows)
        if repeats.dtype == np.bool_:
            return part
        return replace(part, weights=repeats[rows] * (1 if part.weights is None else part.weights))

    def as_counts(self) -> Examples:
        """Weights that average under 1 cannot be counts of cases, so scale them to average 1."""
        if self.weights is None or (mean := self.weights.mean()) >= 1:
            return self
        weights = self.weights / self.weights.max()  # equal weights become exactly 1
        factors = None if self.class_factors is None else self.class_factors / mean
        return replace(self, weights=weights / weights.mean(), class_factors=factors)
