"""The distinct values of a vector, and each row's position among them, without sorting the rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from fasttree.kernels.records import Array

# Fewer rows are sorted in less time than a kernel takes to load.
MIN_ROWS_TO_HASH = 20_000
# So few are looked through in less time than NumPy takes to start on a dozen operations.
MAX_ROWS_FOR_A_SET = 256

_SAMPLE = 4096  # rows that mostly show every value, which saves a pass over the rest


def factorize(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values of a vector of fixed-width items, and int32 codes into them."""
    if len(values) <= MAX_ROWS_FOR_A_SET and values.dtype.kind in "biufSU":
        found = set(values.tolist())
        if all(value == value for value in found):  # a set keeps NaNs apart
            distinct = np.array(sorted(found), values.dtype)
            return distinct, distinct.searchsorted(values).astype(np.int32)
    if values.dtype.kind in "biu" and len(values):
        low = values.min()
        span = int(values.max()) - int(low) + 1
        if span <= max(len(values), 256):
            return _count(values, low, span)
    if len(values) < MIN_ROWS_TO_HASH:
        distinct, codes = np.unique(values, return_inverse=True)
        return distinct, codes.astype(np.int32)
    firsts, codes = _hash(values)
    distinct, ranks = np.unique(values[firsts], return_inverse=True)  # also merges -0.0 with 0.0
    return distinct, ranks.astype(np.int32).take(codes)


def close_gaps(codes: Array) -> tuple[Array, Array]:
    """The codes that occur, and each row's position among them. -1 stays -1."""
    used, codes = factorize(codes)
    if len(used) and used[0] < 0:
        codes -= 1
        return used[1:], codes
    return used, codes


def recode(codes: Array, new_codes: Array | Sequence[Any]) -> Array:
    """`new_codes[codes]`, or `codes` itself if that changes nothing. -1 stays -1."""
    table = np.arange(len(new_codes) + 1, dtype=np.int32)
    unchanged = table.tobytes()
    table[:-1] = new_codes
    if table.tobytes() == unchanged:
        return codes
    table[-1] = -1
    return table.take(codes)


def rows_of(codes: Array, n_codes: int) -> Array:
    """Some row that has each code."""
    rows = np.full(n_codes + 1, -1)  # the last is for code -1
    for step in (1 + len(codes) // _SAMPLE, 1):
        rows[codes[::step]] = np.arange(0, len(codes), step)
        if (rows[:-1] >= 0).all():
            break
    return rows[:-1]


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


def _count(values: Array, low: Any, span: int) -> tuple[Array, Array]:
    offsets = values.astype(np.int32)
    if low:
        offsets -= low.astype(np.int32)  # both may wrap around; their difference does not
    counts = np.bincount(offsets[:: 1 + len(offsets) // _SAMPLE], minlength=span)
    if np.count_nonzero(counts) < span:
        counts = np.bincount(offsets)
    occurs = counts.nonzero()[0]
    distinct = occurs.astype(values.dtype) + low
    if len(occurs) == span:
        return distinct, offsets
    counts[occurs] = np.arange(len(occurs))
    return distinct, counts.astype(np.int32).take(offsets)


def _hash(values: Array) -> tuple[Array, Array]:
    """The first row of each distinct bit pattern, and every row's position among those."""
    from fasttree.kernels.distinct.hashing import number_distinct

    n_rows = len(values)
    if values.itemsize in (1, 2, 4):
        values = values.view(f"u{values.itemsize}").astype(np.uint64)
    octets = np.ascontiguousarray(values).view(np.uint8).reshape(n_rows, -1)
    if padding := -octets.shape[1] % 8:
        octets, unpadded = np.zeros((n_rows, octets.shape[1] + padding), np.uint8), octets
        octets[:, :-padding] = unpadded
    words = octets.view(np.uint64)
    codes = np.empty(n_rows, np.int32)
    room = 1 << 12
    while True:
        firsts = np.empty(room, np.int32)
        n_distinct = number_distinct(words, np.full(2 * room, -1, np.int32), firsts, codes)
        if n_distinct >= 0:
            return firsts[:n_distinct], codes
        room = min(room * 32, 1 << n_rows.bit_length())
