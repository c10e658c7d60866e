"""The distinct values of a vector, and each row's position among them, without sorting the rows."""

from __future__ import annotations

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from fasttree.kernels.records import Array

# Fewer rows are sorted in less time than a kernel takes to load.
MIN_ROWS_TO_HASH = 20_000


def factorize(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values of a vector of fixed-width items, and int32 codes into them."""
    if values.dtype.kind in "biu" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < max(len(values), 256) and high < 2**63:
            return _count(values, low)
    if len(values) < MIN_ROWS_TO_HASH:
        distinct, codes = np.unique(values, return_inverse=True)
        return distinct, codes.astype(np.int32)
    firsts, codes = _hash(values)
    distinct, ranks = np.unique(values[firsts], return_inverse=True)  # also merges -0.0 with 0.0
    return distinct, ranks.astype(np.int32).take(codes)


def factorize_objects(values: Array) -> tuple[list[Any], Array]:
    """The distinct items of an object array as they appear, and int32 codes into them."""
    if len(values) >= MIN_ROWS_TO_HASH:
        # Parsers share one object among equal cells, and addresses hash ten times as fast.
        sample = values[:: len(values) // 1000]
        if len(set(map(id, sample))) < len(sample) // 2:
            firsts, codes = _hash(np.frombuffer(values.tobytes(), np.intp))
            distinct, merged = _look_up(values[firsts])
            return distinct, merged.take(codes)
    return _look_up(values)


def _look_up(values: Array) -> tuple[list[Any], Array]:
    numbers: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, values.tolist()), np.int32, len(values))
    return list(numbers), codes


def _count(values: Array, low: int) -> tuple[Array, Array]:
    offsets = np.subtract(values, low, dtype=np.int64) if low else values
    occurs = np.bincount(offsets.astype(np.intp, copy=False)).nonzero()[0]
    distinct = (occurs + low).astype(values.dtype)
    if len(occurs) == occurs[-1] + 1:
        return distinct, offsets.astype(np.int32)
    ranks = np.empty(occurs[-1] + 1, np.int32)
    ranks[occurs] = np.arange(len(occurs))
    return distinct, ranks.take(offsets)


def _hash(values: Array) -> tuple[Array, Array]:
    """The first row of each distinct bit pattern, and every row's position among those."""
    from fasttree.kernels.distinct.hashing import number_distinct

    n_rows = len(values)
    octets = np.ascontiguousarray(values).view(np.uint8).reshape(n_rows, -1)
    if padding := -octets.shape[1] % 8:
        octets, unpadded = np.zeros((n_rows, octets.shape[1] + padding), np.uint8), octets
        octets[:, :-padding] = unpadded
    words = octets.view(np.uint64)
    words.flags.writeable = False  # one signature to compile
    codes = np.empty(n_rows, np.int32)
    room = 1 << 12
    while True:
        firsts = np.empty(room, np.int32)
        n_distinct = number_distinct(words, np.full(2 * room, -1, np.int32), firsts, codes)
        if n_distinct >= 0:
            return firsts[:n_distinct], codes
        room = min(room * 32, 1 << n_rows.bit_length())
