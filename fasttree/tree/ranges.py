"""Arrays whose items lie in ranges, one range after another, as a tree's records do."""

from collections.abc import Sequence

import numpy as np

from fasttree.kernels.records import Array


def starts_of(sizes: Array) -> Array:
    """Where each range starts."""
    starts: Array = np.cumsum(sizes, dtype=np.int64) - sizes
    return starts


def positions_in(starts: Array, sizes: Array) -> Array:
    """The positions in several ranges, one range after another."""
    if (sizes == 1).all():
        return starts
    positions: Array = np.repeat(starts - starts_of(sizes), sizes) + np.arange(sizes.sum())
    return positions


def join_records(arrays: Sequence[Array]) -> Array:
    """Concatenate records as bytes, since NumPy would copy them field by field."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)


def enlarged(records: Array, size: int) -> Array:
    """A copy, followed by zeros up to `size` records. It too is made as bytes."""
    larger = np.zeros((size, *records.shape[1:]), records.dtype)
    larger[: len(records)].view(np.uint8)[:] = records.view(np.uint8)
    return larger
