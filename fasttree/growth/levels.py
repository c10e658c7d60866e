"""The values behind the codes, for the algorithms whose cuts depend on more than order."""

from __future__ import annotations

import numpy as np

from fasttree.growth.encoding import Encoding
from fasttree.inputs.table import Table
from fasttree.kernels.encoded import RANKED_MISSING
from fasttree.kernels.records import Array
from fasttree.threads import Threads

LEAST_DISTANCE = 1e-5


def least_distance(ordered: Array) -> float:
    """C4.5 cuts only between values further apart. A column of tiny values must still split."""
    finite = ordered[np.isfinite(ordered)]
    if ordered.dtype.kind != "f" or not len(finite):
        return 0.0
    return min(LEAST_DISTANCE, float(finite[-1]) / 1000 - float(finite[0]) / 1000)


def distinct_values(table: Table, feature: int) -> Array:
    """A column's values, rising, in the type that its cuts are stored as."""
    column = table.column(feature)
    ordered = np.sort(column.values[~column.is_missing()])
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    distinct: Array = ordered[is_new[: len(ordered)]].astype(table.schema.types[feature].storage)
    return distinct


def least_distances(table: Table, threads: Threads) -> Array:
    """Each feature's `least_distance`, or -1 where that parts all its values."""

    def measure(feature: int) -> float:
        if table.schema.types[feature].storage != "float64":
            return -1.0
        ordered = distinct_values(table, feature)
        distance = least_distance(ordered)
        return distance if (ordered[:-1] + distance >= ordered[1:]).any() else -1.0

    return np.array(threads.map(measure, range(len(table.schema.types))))


def level_values(encoding: Encoding, table: Table, threads: Threads) -> Array:
    """Numeric features' values by level.

    Integers are measured from their column's least, so that large ones stay apart.
    """
    values = np.empty(len(encoding.examples) + len(encoding.ranked) * encoding.n_rows)

    def fill(index: int) -> None:
        feature, own = encoding.features[index], table.column(index).values
        if feature.is_ranked:
            codes = encoding.ranked[feature.index, : encoding.n_rows]
            if feature.has_missing:
                own, codes = own[codes != RANKED_MISSING], codes[codes != RANKED_MISSING]
            levels = codes >> 1
        else:
            levels = np.arange(feature.n_levels)
            own = own[encoding.examples[feature.first_level :][levels]]
        if own.dtype.kind != "f" and len(own):
            own = own.astype(np.uint64) - own.min(keepdims=True).astype(np.uint64)
        values[feature.first_level :][levels] = own

    threads.map(fill, np.flatnonzero(encoding.features["is_categorical"] == 0).tolist())
    return values
