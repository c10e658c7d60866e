"""Store a sequence of numbers in few bytes, without loss. It takes one of three forms:

    (value,)         one value, which they all have
    (values,)        in the narrowest type that holds them all
    (bytes, others)  a byte each, where ESCAPE stands for the next of `others`

The last suits a tree's counts: most nodes are small, and a few are huge.
"""

import numpy as np

from fasttree.kernels.pack.narrow import ESCAPE, TYPES, split_off_bytes
from fasttree.kernels.records import Array
from fasttree.storage.errors import require

Narrowed = tuple[Array, ...]


def narrow(values: Array, *, in_full: bool = False) -> Narrowed:
    """The shortest form of `values`. With `in_full`, one value may not stand for them all."""
    is_float, size = values.dtype.kind == "f", len(values)
    values = values.astype(np.float64 if is_float else np.int64)
    small, words = np.empty(size, np.uint8), np.empty(size, np.int64)
    n_others, others_type, common_type = split_off_bytes(
        values.view(np.int64), is_float, not in_full, small, words
    )
    if n_others < 0:
        return (values[:1].astype(TYPES[common_type] or values.dtype),)
    if n_others == 0:
        return (small,)
    dtype = np.dtype(TYPES[others_type] or values.dtype)
    if size + n_others * dtype.itemsize < size * dtype.itemsize:
        return small, words[:n_others].view(values.dtype).astype(dtype)
    return (values.astype(TYPES[common_type] or values.dtype, copy=False),)


def widen(form: Narrowed, dtype: type, size: int | None = None) -> Array:
    """The `size` values of a form, as int64 or float64. The size is needed unless `in_full`."""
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
