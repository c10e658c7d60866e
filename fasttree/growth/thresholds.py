"""Give a draft's numeric tests their values, read from the two rows that the kernels name."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from fasttree.growth.levels import least_distance
from fasttree.inputs.table import SparseColumns, Table
from fasttree.kernels.records import Array


def set_thresholds(tests: Array, table: Table, snaps: Callable[[int], Array] | None) -> None:
    """Cut at midpoints or, if `snaps` gives `distinct_values`, at the highest at or below them."""
    cuts = np.isfinite(tests["threshold"]).nonzero()[0]
    features = tests["feature"][cuts]
    matrix = table.cells.csc if isinstance(table.cells, SparseColumns) else table.cells
    if len(cuts) and not (snaps or isinstance(matrix, Sequence)):
        rows = (tests["lower"][cuts], tests["upper"][cuts])
        lower, upper = (np.asarray(matrix[side, features]).ravel() for side in rows)
        storage = table.schema.types[features[0]].storage
        _set(tests, cuts, lower.astype(storage), upper.astype(storage))
        return
    for feature in np.unique(features).tolist():
        own, storage = cuts[features == feature], table.schema.types[feature].storage
        values = table.column(feature).values
        lower, upper = (values[tests[side][own]].astype(storage) for side in ("lower", "upper"))
        if snaps:
            ordered = snaps(feature)
            middle = _midpoints(lower, upper)
            if storage == "float64":  # a value at the midpoint must not be lost to rounding
                middle = np.minimum(
                    middle + least_distance(ordered) / 10, np.nextafter(upper, lower)
                )
            above = ordered.searchsorted(middle, side="right")
            _set(tests, own, ordered[above - 1], ordered[above], at_lower=True)
        else:
            _set(tests, own, lower, upper)


def _set(tests: Array, which: Array, lower: Array, upper: Array, at_lower: bool = False) -> None:
    cut = threshold = lower if at_lower else _midpoints(lower, upper)
    if lower.dtype.kind != "f" and not at_lower:
        threshold = cut + ((lower ^ upper) & 1) / 2
    tests["threshold"][which] = threshold
    for field, values in (("cut", cut), ("lower", lower), ("upper", upper)):
        tests[field][which] = values.view(np.int64)


def _midpoints(lower: Array, upper: Array) -> Array:
    """Never `upper` itself: the floor for integers, `lower` where no float lies between."""
    if lower.dtype.kind != "f":
        floor: Array = (lower >> 1) + (upper >> 1) + (lower & upper & 1)
        return floor
    with np.errstate(invalid="ignore"):
        middle = lower / 2 + upper / 2
    return np.where((lower <= middle) & (middle < upper), middle, lower)
