"""One column of any library, in NumPy arrays but not yet interpreted."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fasttree.inputs.arrays import mask_of, object_array
from fasttree.kernels.records import Array


class Vector(NamedTuple):
    """Values of any dtype: one for each row, or one for each code where there are `codes`."""

    values: Array
    is_null: Array | None = None  # marks the `values` that are only placeholders
    time_zone: str | None = None  # where there is one, `values` are in UTC
    codes: Array | None = None  # int32, or -1 for null; every position in `values` occurs
    # The levels of an ordered category, from the lowest, as a column that has not been read yet.
    ordered_levels: Any = None


def read_vector(column: Any) -> Vector:
    """Read a 1-D array, a list, or a series of any library."""
    if isinstance(column, np.ndarray):
        values = np.asarray(column)
        if values.dtype.kind == "T":  # strings of any length have no fixed-width bits to hash
            values = values.astype(object)
        return Vector(values, mask_of(column))
    if isinstance(column, list):
        return Vector(object_array(column))
    from fasttree.inputs.columns.series import read_series  # narwhals is slow to import

    return read_series(column)
