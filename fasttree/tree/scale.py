"""Every kind of column as floats that fall on the same side of each cut as the values do.

Floats, category codes and small integers stand for themselves. An integer column with a cut that
float64 cannot hold is replaced by ranks: each value by the number of cuts below it, and each
threshold by its place among the cuts.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Column
from fasttree.kernels.records import Array

EXACT_HALVES = 2.0**52  # below it, float64 holds the midpoint of any two integers


class Cuts(NamedTuple):
    """The rising cuts of one integer column, each rounded down to an integer and to a float."""

    integers: Array
    floats: Array

    def ranks(self, values: Array) -> Array:
        if values.dtype.kind == "f":
            return np.where(np.isnan(values), np.nan, self.floats.searchsorted(values))
        cuts = self.integers
        # NumPy would compare signed with unsigned integers as floats.
        kind = np.dtype(np.uint64 if values.dtype.kind == "u" else np.int64)
        n_below = np.count_nonzero(cuts < np.iinfo(kind).min)
        cuts = cuts[n_below:][cuts[n_below:] <= np.iinfo(kind).max]
        return n_below + cuts.astype(kind).searchsorted(values.astype(kind, copy=False))


class Scale:
    """The floats that stand for a model's columns, and its `thresholds` on that scale."""

    def __init__(self, schema: Schema, features: Array, thresholds: Array, cuts: Array) -> None:
        self.thresholds = thresholds
        self.ranked: dict[int, Cuts] = {}
        is_cut = np.isfinite(thresholds)
        for feature in set(features[is_cut & (np.abs(thresholds) >= EXACT_HALVES)].tolist()):
            storage = schema.types[feature].storage
            if storage != "float64":
                self._rank(
                    feature, np.flatnonzero(is_cut & (features == feature)), cuts.view(storage)
                )

    def _rank(self, feature: int, tests: Array, cuts: Array) -> None:
        tests = tests[np.lexsort((self.thresholds[tests], cuts[tests]))]
        cuts, thresholds = cuts[tests], self.thresholds[tests]
        floats = np.where(np.abs(thresholds) < EXACT_HALVES, thresholds, _rounded(cuts, -np.inf))
        self.ranked[feature] = Cuts(cuts, floats)
        self.thresholds = self.thresholds.copy()
        self.thresholds[tests] = np.arange(len(tests))

    def convert(self, feature: int, column: Column, out: Array) -> None:
        """Write a column's floats to `out`, with NaN for missing values."""
        values, missing = column
        if feature in self.ranked:
            out[...] = self.ranked[feature].ranks(values)
        else:
            out[...] = values
            if values.dtype.kind != "f" and values.itemsize == 8 and _is_large(out):
                out[...] = _rounded(values, np.inf)  # x <= threshold just if x rounded up is
        if missing is not None:
            out[values == missing] = np.nan


def _is_large(values: Array) -> bool:
    return bool(max(values.max(initial=0), -values.min(initial=0)) > EXACT_HALVES)


def _rounded(integers: Array, direction: float) -> Array:
    """64-bit integers as floats, rounded toward an infinity."""
    floats = np.minimum(integers.astype(np.float64), np.nextafter(np.iinfo(integers.dtype).max, 0))
    back = floats.astype(integers.dtype)
    is_short = back < integers if direction > 0 else back > integers
    return np.where(is_short, np.nextafter(floats, direction), floats)
