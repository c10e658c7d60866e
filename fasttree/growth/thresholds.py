"""Give a draft's numeric tests their values, read from the two rows that the kernels name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from fasttree.growth.encoding.values import least_distance
from fasttree.inputs.table import SparseColumns, Table
from fasttree.kernels.records import Array
from fasttree.threads import Threads
from fasttree.tree.tree import NODES_PER_TASK

Ordered = Callable[[int], Array]  # gives the sorted values of a feature


def set_thresholds(
    tests: Array, neighbours: Array, table: Table, ordered: Ordered | None, threads: Threads
) -> None:
    """Put each cut midway between its neighbours.

    Given a function for the `ordered` values of a feature, put it on the highest training value at
    or below that midpoint instead, as C4.5 does.
    """
    n_parts = min(len(tests) // NODES_PER_TASK, 4 * threads.count)
    threads.for_slices(
        lambda part: _set_some(tests[part], neighbours[part], table, ordered), len(tests), n_parts
    )


def _set_some(tests: Array, neighbours: Array, table: Table, ordered: Ordered | None) -> None:
    cuts = np.isfinite(tests["threshold"]).nonzero()[0]
    if not len(cuts):
        return
    features, types = tests["feature"][cuts], table.schema.types
    matrix = table.cells.csc if isinstance(table.cells, SparseColumns) else table.cells
    if not (ordered or isinstance(matrix, Sequence)):
        storage = types[features[0]].storage
        sides = matrix[neighbours.take(cuts, axis=0).T.ravel(), np.concatenate([features] * 2)]
        lower, upper = np.asarray(sides, storage).reshape(2, -1)
        _set(tests, cuts, lower, upper, False)
        return
    order = features.argsort()
    cuts, features = cuts[order], features[order]
    rows = neighbours[cuts].T
    by_storage: dict[str, list[tuple[Array, Array]]] = {}
    for start, end in pairwise([0, *(np.diff(features).nonzero()[0] + 1).tolist(), len(cuts)]):
        feature = int(features[start])
        sides = table.column(feature).values[rows[:, start:end]].astype(types[feature].storage)
        sides = _values_around_midpoints(sides, ordered(feature)) if ordered else sides
        by_storage.setdefault(types[feature].storage, []).append((cuts[start:end], sides))
    for found in by_storage.values():
        which, (lower, upper) = (np.concatenate(own, axis=-1) for own in zip(*found, strict=True))
        _set(tests, which, lower, upper, ordered is not None)
    if not table.schema.is_numeric:
        _between_categories(tests, cuts[table.schema.n_ordered_categories[features] > 0])


def _between_categories(tests: Array, which: Array) -> None:
    """A category that lies just midway goes right, so a cut between S and L reads `<= S`."""
    cut = (tests["lower"][which] + tests["upper"][which] - 1) >> 1
    tests["cut"][which], tests["threshold"][which] = cut, cut + 0.5


def _values_around_midpoints(sides: Array, ordered: Array) -> Array:
    """The column's values on either side of each midpoint."""
    (lower, upper), ordered = sides, ordered.astype(sides.dtype, copy=False)
    middle = _midpoints(lower, upper)
    if middle.dtype.kind == "f":  # a value at the midpoint must not be lost to rounding
        middle = np.minimum(middle + least_distance(ordered) / 10, np.nextafter(upper, lower))
    above = ordered.searchsorted(middle, side="right")
    return ordered[np.array([above - 1, above])]


def _set(tests: Array, which: Array, lower: Array, upper: Array, at_lower: bool) -> None:
    lower, upper = lower + 0, upper + 0  # -0.0 becomes 0.0, whichever row stood for zero
    cut = threshold = lower if at_lower else _midpoints(lower, upper)
    if lower.dtype.kind != "f" and not at_lower:
        threshold = cut + ((lower ^ upper) & 1) / 2
    tests["threshold"][which] = threshold
    for field, values in (("cut", cut), ("lower", lower), ("upper", upper)):
        tests[field][which] = values.view(np.int64)


def _midpoints(lower: Array, upper: Array) -> Array:
    """Midpoints below `upper`. Integers round down, and adjacent floats give `lower`."""
    if lower.dtype.kind != "f":
        floor: Array = (lower >> 1) + (upper >> 1) + (lower & upper & 1)
        return floor
    with np.errstate(invalid="ignore"):
        middle = lower / 2 + upper / 2
    return np.where((lower <= middle) & (middle < upper), middle, lower)
