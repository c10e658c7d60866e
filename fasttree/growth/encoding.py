"""Encode a table once: byte codes for columns with few values, ranks for the others."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.encode import bins, ranks
from fasttree.kernels.encode.keys import Cells, Format
from fasttree.kernels.encoded import (
    CODE_PADDING,
    FEATURE,
    MAX_BINS,
    RANKED_MISSING,
)
from fasttree.kernels.records import Array
from fasttree.threads import Threads, shares

CELLS_PER_TASK = 4_000_000  # short enough for Ctrl-C
CELLS_PER_SORT = 100_000  # of several columns, which then stay in the cache
COLUMNS_PER_PASS = 32  # hashed together: more would not fit the cache, fewer would reread X
NO_WEIGHTS = np.empty(0)


def most_bins(n_rows: int) -> int:
    """The most values that a column may have and be binned. Either way the tree is the same."""
    return min(MAX_BINS, n_rows // 16) if n_rows >= MAX_BINS else 0


@dataclass(frozen=True, eq=False)
class Encoding:
    """The arrays that `fasttree.kernels.encoded` describes, with each row at its own position."""

    features: Array
    ranked: Array
    binned: Array
    ranks: Array
    examples: Array
    sparse: tuple[Array, Array] | None = None  # entries and starts, in place of any codes

    @property
    def n_rows(self) -> int:
        return int(self.ranked.shape[1]) - CODE_PADDING


def encode(table: Table, weights: Array, threads: Threads, may_bin: bool = True) -> Encoding:
    """`weights`, which may be empty, decide only the ranks."""
    n_rows, n_features = table.n_rows, len(table.schema.types)
    features = np.zeros(n_features, FEATURE)
    codes = np.empty((n_features, n_rows + CODE_PADDING), np.uint8)
    examples = np.empty((n_features, MAX_BINS), np.int32)
    sources = _sources(table, threads)
    most = most_bins(n_rows) if may_bin else 0
    threads.map(partial(_try_bins, table, most, features, codes, examples), sources)

    ranked, binned = place_features(features, n_rows)
    if len(ranked):
        codes, examples = codes[binned], examples[binned]
    encoding = Encoding(
        features,
        np.empty((len(ranked), n_rows + CODE_PADDING), np.int32),
        codes,
        np.empty(examples.size + (len(ranked) * n_rows if len(weights) else 0)),
        examples.ravel(),
    )
    _rank(table, encoding, weights, threads)
    _rank_bins(encoding, weights, threads)
    return encoding


def place_features(features: Array, n_rows: int) -> tuple[Array, Array]:
    """Say where each one's codes and levels lie. Return the ranked features, and the binned."""
    is_ranked = features["is_ranked"] != 0
    ranked, binned = is_ranked.nonzero()[0], (~is_ranked).nonzero()[0]
    features["index"][ranked] = np.arange(len(ranked))
    features["index"][binned] = np.arange(len(binned))
    features["first_level"][binned] = np.arange(len(binned)) * MAX_BINS
    features["first_level"][ranked] = len(binned) * MAX_BINS + np.arange(len(ranked)) * n_rows
    features["missing_code"][ranked] = RANKED_MISSING
    return ranked, binned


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
    """Write the codes of a source's features, or mark them as ranked."""
    (start, end), n_rows = source, table.n_rows
    features, codes, examples = features[start:end], codes[start:end], examples[start:end]
    if table.schema.types[start].kind == "category":
        feature, values = features[0], table.column(start).values
        feature.is_categorical, feature.has_missing = True, values.min() < 0
        feature.n_levels = feature.missing_code = table.schema.types[start].n_categories
        feature.is_ranked = feature.n_levels + feature.has_missing > most
        if not feature.is_ranked:
            codes[0, :n_rows] = values  # -1 wraps to the highest byte
            if feature.has_missing:
                np.minimum(codes[0], np.uint8(feature.n_levels), out=codes[0])
    elif most < 2:
        features["is_ranked"] = True
    else:
        cells, form = _read(table, start, end)
        buckets = np.zeros((end - start, 1 << bins.HASH_BITS), bins.BUCKET)
        values, sizes = np.empty((end - start, MAX_BINS), bins.VALUE), np.zeros(end - start, int)
        bins.number_values(cells, n_rows, most, buckets, values, sizes, codes)
        order, code_of = np.empty((2, MAX_BINS), np.uint8)
        bins.order_codes(
            form, values, sizes, most, n_rows, codes, features, examples, order, code_of
        )


def _rank(table: Table, encoding: Encoding, weights: Array, threads: Threads) -> None:
    """Write the ranked features' codes. A table in row order is read once, front to back."""
    features, codes, n_rows = encoding.features, encoding.ranked, table.n_rows
    ranked = features["is_ranked"].nonzero()[0]
    if not isinstance(table.cells, np.ndarray):
        threads.map(partial(_rank_column, table, encoding, weights), ranked.tolist())
    elif len(ranked):
        cells, form = _read(table, 0, len(features))
        cells, highs = cells._replace(origins=cells.origins[ranked]), _highs(cells, codes)
        n_tasks = max(threads.count, codes.size // CELLS_PER_TASK)
        threads.map(
            lambda rows: ranks.copy_bits(cells, *rows, codes, highs), shares(n_rows, n_tasks)
        )
        own = features.take(ranked)

        def sort(part: tuple[int, int]) -> None:
            at = slice(*part)
            _sort(codes[at], highs[at], form, weights, encoding.ranks, own[at])

        threads.map(sort, shares(len(ranked), max(threads.count, codes.size // CELLS_PER_SORT)))
        features.put(ranked, own)


def _rank_column(table: Table, encoding: Encoding, weights: Array, index: int) -> None:
    features = encoding.features[index : index + 1]
    codes = encoding.ranked[features[0].index, np.newaxis]
    if features[0].is_categorical:
        codes[0, : table.n_rows] = table.column(index).values
        codes &= RANKED_MISSING  # which -1 becomes
    else:
        cells, form = _read(table, index, index + 1)
        highs = _highs(cells, codes)
        ranks.copy_bits(cells, 0, table.n_rows, codes, highs)
        _sort(codes, highs, form, weights, encoding.ranks, features)


def _highs(cells: Cells, codes: Array) -> Array:
    is_wider = cells.bits.itemsize > codes.itemsize
    return np.empty((len(codes), codes.shape[1] * is_wider), np.uint32)


def _sort(
    codes: Array, highs: Array, form: Format, weights: Array, by_level: Array, features: Array
) -> None:
    """Turn columns of bits into codes."""
    n_rows = codes.shape[1] - CODE_PADDING
    row_bits = n_rows.bit_length()
    lists, is_rough = np.empty((len(codes), n_rows), np.int64), np.empty(len(codes), np.bool_)
    ranks.pack(codes, highs, form, row_bits, lists, is_rough)
    lists.sort()
    for column in is_rough.nonzero()[0]:
        own, keys = lists[column], np.empty(n_rows, np.uint64)
        while not ranks.mend(own, codes[column], highs[column], form, row_bits, keys):
            # Many values crowd into a sliver of this column's range.
            own[:] = own[np.lexsort((keys[own & ((1 << row_bits) - 1)], own >> row_bits))]
    ranks.write_codes(lists, row_bits, weights, codes, by_level, features)


def _rank_bins(encoding: Encoding, weights: Array, threads: Threads) -> None:
    def rank(part: tuple[int, int]) -> None:
        own, sums = encoding.features[slice(*part)], np.empty(MAX_BINS * bins.STREAMS)
        bins.rank_bins(own, encoding.binned, encoding.n_rows, weights, encoding.ranks, sums)

    if len(encoding.binned):
        n_tasks = max(2 * threads.count - 1, encoding.binned.size // CELLS_PER_TASK)
        threads.map(rank, shares(len(encoding.features), n_tasks))
