"""Map every kind of column to floats that fall on the same side of each cut as the values do.

Floats, category codes and small integers stand for themselves. An integer column with a cut that
float64 cannot hold is replaced by ranks: each value by the number of cuts below it, and each
threshold by its own rank among them.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Column
from fasttree.kernels.records import Array

EXACT_HALVES = 2.0**52  # below it, float64 holds the midpoint of any two integers


class Cuts(NamedTuple):
    """Cuts of one integer column, each rounded down to an integer and to a float."""

    integers: Array
    floats: Array

    @classmethod
    def of(cls, tests: Array, storage: Any) -> Cuts:
        integers = tests["cut"].view(storage)
        floats = np.where(_is_rounded(tests), _rounded(integers, -np.inf), tests["threshold"])
        return cls(integers, floats)

    def count_below(self, values: Array) -> Array:
        """For each value, how many of the cuts, which must be sorted, are below it."""
        if values.dtype.kind == "f":
            return np.where(np.isnan(values), np.nan, self.floats.searchsorted(values))
        # NumPy would compare signed with unsigned integers as floats.
        kind = np.dtype(np.uint64 if values.dtype.kind == "u" else np.int64)
        n_lower = np.count_nonzero(self.integers < np.iinfo(kind).min)
        cuts = self.integers[n_lower:]
        cuts = cuts[cuts <= np.iinfo(kind).max].astype(kind)
        return n_lower + cuts.searchsorted(values.astype(kind, copy=False))


class FloatMapping:
    """The floats that stand for the columns of a model with these tests."""

    def __init__(self, schema: Schema, tests: Array) -> None:
        large = np.unique(tests["feature"][_is_rounded(tests)]).tolist()
        self.n_features = len(schema.types)
        self.has_large_cuts = bool(large)
        self.ranked: dict[int, Cuts] = {}
        for feature in large:
            storage = schema.types[feature].storage
            if storage != "float64":
                cuts = Cuts.of(tests[_cuts_of(tests, feature)], storage)
                self.ranked[feature] = Cuts(np.sort(cuts.integers), np.sort(cuts.floats))

    def exact(self, tests: Array) -> Array:
        """Some of the model's tests, with thresholds for the mapped values."""
        if self.ranked:
            tests = tests.copy()
        for feature, cuts in self.ranked.items():
            chosen = _cuts_of(tests, feature)
            own = Cuts.of(tests[chosen], cuts.integers.dtype)
            tests["threshold"][chosen] = np.maximum(*map(cuts.count_below, own))
        return tests

    def keeps(self, dtype: np.dtype[Any]) -> bool:
        """Whether a plain cast to float64 maps any column of this type correctly."""
        return not (self.has_large_cuts if _is_long_integer(dtype) else self.ranked)

    def convert(self, feature: int | None, column: Column, out: Array) -> None:
        """Write a column's floats to `out`, with NaN for missing. None is any unranked feature."""
        values, missing = column
        if feature is not None and feature in self.ranked:
            out[...] = self.ranked[feature].count_below(values)
        elif self.has_large_cuts and _is_long_integer(values.dtype):
            # Rounded up, an integer is <= a float only if it was so before.
            out[...] = _rounded(values, np.inf)
        else:
            out[...] = values
        if missing is not None:
            out[values == missing] = np.nan


def _is_rounded(tests: Array) -> Array:
    """Whether an integer, as a float, could fall on the wrong side of each threshold."""
    threshold, cut = tests["threshold"].copy(), tests["cut"]
    # Even a small threshold is off if it was worked out from large neighbours.
    is_off = (threshold.view(np.int64) != cut) & (np.floor(threshold) != cut)
    is_rounded: Array = np.isfinite(threshold) & (is_off | (np.abs(threshold) >= EXACT_HALVES))
    return is_rounded


def _cuts_of(tests: Array, feature: int) -> Array:
    return np.flatnonzero((tests["feature"] == feature) & np.isfinite(tests["threshold"]))


def _is_long_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize == 8 and dtype.kind != "f"


def _rounded(integers: Array, direction: float) -> Array:
    """64-bit integers as floats, rounded toward an infinity."""
    floats = np.minimum(integers.astype(np.float64), np.nextafter(np.iinfo(integers.dtype).max, 0))
    back = floats.astype(integers.dtype)
    is_short = back < integers if direction > 0 else back > integers
    return np.where(is_short, np.nextafter(floats, direction), floats)
