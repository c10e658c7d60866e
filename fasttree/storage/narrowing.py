"""A sequence of numbers in few bytes, with every bit kept. It takes one of three forms:

    (value,)         one value, which they all have
    (values,)        in the narrowest type that holds them all
    (bytes, others)  a byte each, where ESCAPE stands for the next of `others`

The last suits a tree's counts: most nodes are small, and a few are huge.
"""

import numpy as np

from fasttree.kernels.pack.narrow import ESCAPE, TYPES, set_bytes_apart
from fasttree.kernels.records import Array
from fasttree.storage.errors import require

Narrowed = tuple[Array, ...]


def narrow(values: Array, *, listed: bool = False) -> Narrowed:
    """The shortest form of `values`; if `listed`, never one value that stands for them all."""
    is_float, size = values.dtype.kind == "f", len(values)
    values = values.astype(np.float64 if is_float else np.int64)
    small, words = np.empty(size, np.uint8), np.empty(size, np.int64)
    n_others, of_others, of_all = set_bytes_apart(
        values.view(np.int64), is_float, not listed, small, words
    )
    if n_others < 0:
        return (values[:1].astype(TYPES[of_all] or values.dtype),)
    if n_others == 0:
        return (small,)
    dtype = np.dtype(TYPES[of_others] or values.dtype)
    if size + n_others * dtype.itemsize < size * dtype.itemsize:
        return small, words[:n_others].view(values.dtype).astype(dtype)
    return (values.astype(TYPES[of_all] or values.dtype, copy=False),)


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
