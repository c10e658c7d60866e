"""Encode a table once: byte codes for columns with few values, sorted lists for the others."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.encode import bins, lists
from fasttree.kernels.encode.keys import Cells, Format
from fasttree.kernels.encoded import (
    CODE_PADDING,
    CODE_SHIFT,
    FEATURE,
    LISTED_MISSING,
    MAX_BINS,
)
from fasttree.kernels.records import Array
from fasttree.threads import Threads, shares

CELLS_PER_TASK = 4_000_000  # short enough for Ctrl-C, and to keep each thread's buffers small
COLUMNS_PER_PASS = 32  # hashed together: more would not fit the cache, fewer would reread X
NO_WEIGHTS = np.empty(0)


def most_bins(n_rows: int) -> int:
    """The most values that a column may have and be binned. Either way the tree is the same."""
    return min(MAX_BINS, n_rows // 16) if n_rows >= MAX_BINS else 0


@dataclass(frozen=True, eq=False)
class Encoding:
    """The arrays that `fasttree.kernels.encoded` describes, with each row at its own position."""

    features: Array
    lists: Array
    codes: Array
    ranks: Array
    examples: Array
    sparse: tuple[Array, Array] | None = None  # entries and starts, in place of `lists`


def encode(table: Table, weights: Array, threads: Threads, may_bin: bool = True) -> Encoding:
    """`weights`, which may be empty, decide only the ranks."""
    n_rows, n_features = table.n_rows, len(table.schema.types)
    features = np.zeros(n_features, FEATURE)
    codes = np.empty((n_features, n_rows + CODE_PADDING), np.uint8)
    examples = np.empty((n_features, MAX_BINS), np.int32)
    sources = _sources(table, threads)
    most = most_bins(n_rows) if may_bin else 0
    threads.map(partial(_try_bins, table, most, features, codes, examples), sources)

    listed, binned = place_features(features, n_rows)
    if len(listed):
        codes, examples = codes[binned], examples[binned]
    entries = np.empty((len(listed), n_rows), np.int64)
    _fill_lists(table, features, entries, threads)
    ranks = _rank(features, entries, codes, weights, threads)
    return Encoding(features, entries, codes, ranks, examples.ravel())


def place_features(features: Array, n_rows: int) -> tuple[Array, Array]:
    """Say where each one's codes and levels lie. Return the listed features, and the binned."""
    is_listed = features["is_listed"] != 0
    listed, binned = is_listed.nonzero()[0], (~is_listed).nonzero()[0]
    features["index"][listed] = np.arange(len(listed))
    features["index"][binned] = np.arange(len(binned))
    features["first_level"][binned] = np.arange(len(binned)) * MAX_BINS
    features["first_level"][listed] = len(binned) * MAX_BINS + np.arange(len(listed)) * n_rows
    return listed, binned


def _sources(table: Table, threads: Threads) -> list[tuple[int, int]]:
    """Runs of features to read together: several of one array, else one at a time."""
    n_features = len(table.schema.types)
    if not isinstance(table.cells, np.ndarray):
        return shares(n_features, n_features)
    width = max(1, min(COLUMNS_PER_PASS, 50 * CELLS_PER_TASK // table.n_rows))
    return shares(n_features, -(-n_features // (width * threads.count)) * threads.count)


def _read(table: Table, start: int, end: int) -> tuple[Cells, Format]:
    """Features start to end, which must share an array, as bits. Nothing is copied."""
    if isinstance(table.cells, np.ndarray):
        matrix, missing = table.cells, None
    else:
        values, missing = table.column(start)
        matrix, start, end = values[:, np.newaxis], 0, 1
    size = matrix.itemsize
    if not matrix.flags.aligned or matrix.strides[0] % size or matrix.strides[1] % size:
        matrix, start, end = matrix[:, start:end].copy(), 0, end - start
    steps = [stride // size for stride in matrix.strides]
    reaches = [step * (length - 1) for step, length in zip(steps, matrix.shape, strict=True)]
    if matrix.flags.forc:
        bits = matrix.ravel("K").view(f"u{size}")
    else:
        lowest = matrix[:: -1 if steps[0] < 0 else 1, :: -1 if steps[1] < 0 else 1]
        length = 1 + sum(map(abs, reaches))
        bits = np.lib.stride_tricks.as_strided(lowest, (length,), (size,)).view(f"u{size}")
    bits.flags.writeable = False
    origins = np.arange(start, end) * steps[1] - min(reaches[0], 0) - min(reaches[1], 0)
    return Cells(bits, origins, steps[0]), _format(matrix.dtype, missing)


@cache
def _format(dtype: np.dtype[Any], missing: int | None) -> Format:
    def bits(value: float) -> np.uint64:
        return np.uint64(np.array(value, dtype).view(f"u{dtype.itemsize}"))

    sign = np.uint64(1 << (8 * dtype.itemsize - 1) if dtype.kind in "fi" else 0)
    infinity = bits(np.inf if dtype.kind == "f" else 0)
    return Format(sign, infinity, bits(missing or 0), missing is not None)


def _try_bins(
    table: Table, most: int, features: Array, codes: Array, examples: Array, source: tuple[int, int]
) -> None:
    """Write the codes of a source's features, or mark them as listed."""
    (start, end), n_rows = source, table.n_rows
    features, codes, examples = features[start:end], codes[start:end], examples[start:end]
    if table.schema.types[start].kind == "category":
        feature, values = features[0], table.column(start).values
        feature.is_categorical, feature.has_missing = True, values.min() < 0
        feature.n_levels = feature.missing_code = table.schema.types[start].n_categories
        feature.is_listed = feature.n_levels + feature.has_missing > most
        if not feature.is_listed:
            codes[0, :n_rows] = values  # -1 wraps to the highest byte
            if feature.has_missing:
                np.minimum(codes[0], np.uint8(feature.n_levels), out=codes[0])
    elif most < 2:
        features["is_listed"] = True
    else:
        cells, form = _read(table, start, end)
        buckets = np.zeros((end - start, 1 << bins.HASH_BITS), bins.BUCKET)
        values, sizes = np.empty((end - start, MAX_BINS), bins.VALUE), np.zeros(end - start, int)
        bins.number_values(cells, n_rows, most, buckets, values, sizes, codes)
        order, code_of = np.empty((2, MAX_BINS), np.uint8)
        bins.order_codes(
            form, values, sizes, most, n_rows, codes, features, examples, order, code_of
        )


def _fill_lists(table: Table, features: Array, entries: Array, threads: Threads) -> None:
    listed, n_rows = features["is_listed"].nonzero()[0], table.n_rows
    if len(listed) and isinstance(table.cells, np.ndarray):
        # By rows, so that a table in row order is read once, front to back.
        cells, form = _read(table, 0, len(features))
        cells = cells._replace(origins=cells.origins[listed])
        n_tasks = max(threads.count, entries.size // CELLS_PER_TASK)
        threads.map(lambda rows: lists.copy_bits(cells, *rows, entries), shares(n_rows, n_tasks))
        n_tasks = max(threads.count, 8 * entries.size // CELLS_PER_TASK)
        threads.map(lambda part: _sort(entries[slice(*part)], form), shares(len(listed), n_tasks))
    else:
        threads.map(partial(_fill_list, table, features, entries), listed.tolist())
    features["missing_code"][listed] = LISTED_MISSING
    features["has_missing"][listed] = entries[:, -1] >> CODE_SHIFT == LISTED_MISSING


def _fill_list(table: Table, features: Array, entries: Array, index: int) -> None:
    feature = features[index]
    own = entries[feature.index : feature.index + 1]
    if feature.is_categorical:
        codes = table.column(index).values.astype(np.int64) & LISTED_MISSING
        own[0] = codes << CODE_SHIFT | np.arange(table.n_rows)
        own.sort()
    else:
        cells, form = _read(table, index, index + 1)
        lists.copy_bits(cells, 0, table.n_rows, own)
        _sort(own, form)


def _sort(entries: Array, form: Format) -> None:
    """Turn columns of bits into sorted lists."""
    row_bits = entries.shape[1].bit_length()
    keys, is_rough = np.empty(entries.shape, np.uint64), np.empty(len(entries), np.bool_)
    lists.pack(entries, form, row_bits, keys, is_rough)
    entries.sort()
    done, ends = 0, np.empty(entries.shape[1] + 1, np.int32)
    while (done := lists.recode(entries, done, row_bits, keys, is_rough, ends)) < len(entries):
        # Many values crowd into a sliver of this column's range: sort it by its whole keys.
        own = entries[done]
        rows = own & ((1 << row_bits) - 1)
        own[:] = own[np.lexsort((keys[done, rows], own >> row_bits))]


def _rank(features: Array, entries: Array, codes: Array, weights: Array, threads: Threads) -> Array:
    n_rows = entries.shape[1]
    ranks = np.empty(len(codes) * MAX_BINS + (entries.size if len(weights) else 0))

    def rank(part: tuple[int, int]) -> None:
        own = features[slice(*part)]
        if len(codes):
            bins.rank_bins(own, codes, n_rows, weights, ranks, np.empty(MAX_BINS * bins.STREAMS))
        for feature in own if len(weights) else ():
            if feature.is_listed and not feature.is_categorical:
                lists.rank_list(entries[feature.index], weights, ranks[feature.first_level :])

    if len(ranks):
        n_tasks = max(threads.count, n_rows * len(features) // CELLS_PER_TASK)
        threads.map(rank, shares(len(features), n_tasks))
    return ranks
