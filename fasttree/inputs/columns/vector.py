"""One column of any library, in NumPy arrays but not yet interpreted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fasttree.kernels.records import Array


class Vector(NamedTuple):
    """Values of any dtype: one for each row, or one for each code where there are `codes`."""

    values: Array
    is_null: Array | None = None  # marks the `values` that are only placeholders
    time_zone: str | None = None  # where there is one, `values` are in UTC
    codes: Array | None = None  # int32, or -1 for null; every position in `values` occurs
    # All the levels of an ordered category, from the lowest. Only fitting asks for them.
    ordered_levels: Callable[[], Vector] | None = None

    @property
    def n_rows(self) -> int:
        return len(self.values if self.codes is None else self.codes)


def array_vector(values: Array) -> Vector:
    """A 1-D array, whose mask, if it has one, marks nulls."""
    plain = np.asarray(values)
    if plain.dtype.kind == "T":  # strings of any length, which have no fixed-width bits to hash
        plain = plain.astype(object)
    return Vector(plain, mask_of(values))


def list_vector(values: Sequence[Any]) -> Vector:
    """Python values, just as they are: NumPy would turn a mixture into floats or into text."""
    return Vector(np.fromiter(values, object, len(values)))


def mask_of(values: Any) -> Array | None:
    """The mask of a masked array that hides something."""
    mask = getattr(values, "mask", None) if isinstance(values, np.ndarray) else None
    return mask if mask is not None and mask.any() else None


def native_numbers(values: Array, subject: str) -> Array:
    """An array of numbers in a dtype that `Column` allows; itself, if it has one."""
    if values.dtype.kind == "c":
        raise ValueError(
            f"Complex data not supported: {subject} has type {values.dtype}. "
            "Pass the real and imaginary parts as separate columns."
        )
    if values.itemsize <= 8:
        return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))
    with np.errstate(over="ignore", under="ignore"):
        narrowed = values.astype(np.float64)
    if not np.array_equal(narrowed, values, equal_nan=True):
        raise ValueError(
            f"{subject} has {values.dtype} values that float64 cannot hold exactly. "
            "If rounding is acceptable, convert them with astype(float)."
        )
    return narrowed
