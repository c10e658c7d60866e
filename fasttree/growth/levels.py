"""The values behind the codes, for the algorithms whose cuts depend on more than order."""

from __future__ import annotations

import numpy as np

from fasttree.growth.encoding import Encoding
from fasttree.inputs.table import Table
from fasttree.kernels.encoded import CODE_SHIFT, LISTED_MISSING, POSITION
from fasttree.kernels.records import Array

LEAST_DISTANCE = 1e-5


def least_distance(ordered: Array) -> float:
    """C4.5 cuts only between values further apart. A column of tiny values must still split."""
    finite = ordered[np.isfinite(ordered)]
    if ordered.dtype.kind != "f" or not len(finite):
        return 0.0
    return min(LEAST_DISTANCE, float(finite[-1]) / 1000 - float(finite[0]) / 1000)


def level_values(encoding: Encoding, table: Table, measures: bool = True) -> tuple[Array, Array]:
    """Numeric features' values by level, and `least_distance` (-1 where it parts them all).

    Integers are measured from their column's least, so that large ones stay apart.
    """
    values = np.empty(len(encoding.examples) + encoding.lists.size)
    distances = np.full(len(encoding.features), -1.0)
    for index, feature in enumerate(encoding.features):
        if feature.is_categorical:
            continue
        if feature.is_listed:
            entries = encoding.lists[feature.index]
            entries = entries[: entries.searchsorted(LISTED_MISSING << CODE_SHIFT)]
            levels, rows = feature.first_level + (entries >> CODE_SHIFT + 1), entries & POSITION
        else:
            levels = feature.first_level + np.arange(feature.n_levels)
            rows = encoding.examples[levels]
        ordered = table.column(index).values[rows]
        if ordered.dtype.kind != "f":
            ordered = ordered.astype(np.uint64)
            values[levels] = ordered - ordered[:1]
            continue
        values[levels] = ordered = ordered.astype(np.float64)
        if not measures:
            continue
        distance = least_distance(ordered)
        if ((ordered[:-1] < ordered[1:]) & (ordered[:-1] + distance >= ordered[1:])).any():
            distances[index] = distance
    return values, distances
