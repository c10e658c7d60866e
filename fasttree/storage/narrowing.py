"""A sequence of numbers in few bytes, with every bit kept. It takes one of three forms:

    (value,)         one value, which they all have
    (values,)        in the narrowest type that holds them all
    (bytes, others)  a byte each, where ESCAPE stands for the next of `others`

The last suits a tree's counts: most nodes are small, and a few are huge.
"""

from typing import Any

import numpy as np

from fasttree.kernels.records import Array
from fasttree.storage.errors import require

Narrowed = tuple[Array, ...]

ESCAPE = 255

_INTEGERS: list[tuple[Any, int, int]] = [
    (name, np.iinfo(name).min, np.iinfo(name).max) for name in ("u1", "i1", "u2", "i2", "u4", "i4")
]


def narrow(values: Array, *, listed: bool = False) -> Narrowed:
    """The shortest form of `values`; if `listed`, one that shows how many they are."""
    values = np.ascontiguousarray(values)
    if not listed and _same_bits(values, values[:1]).all():
        return (_in_narrowest_type(values[:1]),)
    with np.errstate(invalid="ignore", over="ignore"):
        small = values.astype(np.uint8)
    escapes = ~_same_bits(values, small) | (small == ESCAPE)
    if not escapes.any():
        return (small,)
    others = _in_narrowest_type(values.compress(escapes))
    if small.nbytes + others.nbytes >= len(values) * others.itemsize:
        return (_in_narrowest_type(values),)
    small[escapes] = ESCAPE
    return small, others


def widen(form: Narrowed, dtype: type, size: int | None = None) -> Array:
    """The `size` values of a form, as int64 or float64. Without a size, it must be `listed`."""
    require(
        len(form) in (1, 2)
        and all(part.ndim == 1 and np.can_cast(part.dtype, dtype) for part in form),
        "a tree holds numbers of the wrong type",
    )
    values: Array = form[0].astype(dtype)
    if len(form) == 2:
        escapes = np.flatnonzero(values == ESCAPE)
        require(len(escapes) == len(form[1]), "a tree's large numbers are miscounted")
        values[escapes] = form[1]
    if size is None or len(values) == size:
        return values
    require(len(values) == 1, "a tree's arrays differ in length")
    return np.broadcast_to(values, size)


def _same_bits(values: Array, others: Array) -> Array:
    """Unlike `==`, this tells 0.0 from -0.0 and finds a NaN equal to itself."""
    bits = f"u{values.itemsize}"
    same: Array = values.view(bits) == others.astype(values.dtype).view(bits)
    return same


def _in_narrowest_type(values: Array) -> Array:
    if not len(values):
        return np.zeros(0, np.uint8)
    low, high = values.min().item(), values.max().item()
    types = [dtype for dtype, least, most in _INTEGERS if least <= low and high <= most]
    if values.dtype.kind != "f":
        return values.astype(types[0] if types else np.int64)
    for dtype in (*types[:1], np.float32):
        with np.errstate(invalid="ignore", over="ignore", under="ignore"):
            narrowed = values.astype(dtype)
        if _same_bits(values, narrowed).all():
            return narrowed
    return values.copy()
