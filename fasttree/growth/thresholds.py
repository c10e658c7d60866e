"""Give a draft's numeric tests their values, read from the two rows that the kernels name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fasttree.growth.levels import least_distance
from fasttree.inputs.table import SparseColumns, Table
from fasttree.kernels.records import Array
from fasttree.threads import Threads, shares
from fasttree.tree.tree import NODES_PER_TASK


def set_thresholds(
    tests: Array, table: Table, snaps: Callable[[int], Array] | None, threads: Threads
) -> None:
    """Cut at midpoints or, if `snaps` gives `distinct_values`, at the highest at or below them."""
    matrix = table.cells.csc if isinstance(table.cells, SparseColumns) else table.cells
    if not (snaps or isinstance(matrix, Sequence)):
        parts = shares(len(tests), len(tests) // NODES_PER_TASK)
        threads.map(lambda part: _from_matrix(tests[slice(*part)], matrix, table), parts)
        return
    cuts = np.isfinite(tests["threshold"]).nonzero()[0]
    features = tests["feature"][cuts].astype(np.min_scalar_type(len(table.schema.types)))
    order = features.argsort(kind="stable")
    groups = np.split(cuts[order], np.diff(features[order]).nonzero()[0] + 1) if len(cuts) else []
    if not snaps and len(cuts) < NODES_PER_TASK:
        threads = Threads(1)
    threads.map(lambda own: _from_column(tests, own, table, snaps), groups)


def _from_matrix(tests: Array, matrix: Any, table: Table) -> None:
    """All its numeric columns have one type."""
    cuts = np.isfinite(tests["threshold"]).nonzero()[0]
    if len(cuts):
        features = tests["feature"][cuts]
        storage = table.schema.types[features[0]].storage
        lower = np.asarray(matrix[tests["lower"][cuts], features], storage).ravel()
        upper = np.asarray(matrix[tests["upper"][cuts], features], storage).ravel()
        _set(tests, cuts, lower, upper)


def _from_column(
    tests: Array, own: Array, table: Table, snaps: Callable[[int], Array] | None
) -> None:
    feature = int(tests["feature"][own[0]])
    values, storage = table.column(feature).values, table.schema.types[feature].storage
    lower, upper = (values[tests[side][own]].astype(storage) for side in ("lower", "upper"))
    if not snaps:
        _set(tests, own, lower, upper)
        return
    ordered, middle = snaps(feature), _midpoints(lower, upper)
    if storage == "float64":  # a value at the midpoint must not be lost to rounding
        middle = np.minimum(middle + least_distance(ordered) / 10, np.nextafter(upper, lower))
    above = ordered.searchsorted(middle, side="right")
    _set(tests, own, ordered[above - 1], ordered[above], at_lower=True)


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
