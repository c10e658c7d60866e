"""Read ranges of a table's columns as raw bits, so that one kernel serves every type and layout."""

from __future__ import annotations

from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from fasttree.inputs.table import SparseColumns, Table
from fasttree.kernels.encode.keys import Cells, Format
from fasttree.threads import split_range

CELLS_PER_TASK = 4_000_000  # keeps each task short, since Ctrl-C is noticed only between tasks
CACHED_CELLS = 100_000  # short columns are handled together, up to so many
COLUMNS_PER_PASS = 32  # hashed together: more would not fit the cache, fewer would reread X


def feature_ranges(table: Table, n_threads: int) -> list[tuple[int, int]]:
    """The (start, end) of features to read together. They share a dtype; a nominal one is alone."""
    types = table.schema.types
    if isinstance(table.cells, np.ndarray):
        width = max(1, min(COLUMNS_PER_PASS, 50 * CELLS_PER_TASK // table.n_rows))
        return split_range(len(types), -(-len(types) // (width * n_threads)) * n_threads)
    width = min(COLUMNS_PER_PASS, CACHED_CELLS // table.n_rows)
    if width < 2 or isinstance(table.cells, SparseColumns):
        return split_range(len(types), len(types))

    def kind(index: int) -> object:
        values, missing = table.column(index)
        return index if types[index].is_nominal else (index // width, values.dtype, missing)

    runs = (list(run) for _, run in groupby(range(len(types)), kind))
    return [(run[0], run[-1] + 1) for run in runs]


def read_bits(table: Table, start: int, end: int) -> tuple[Cells, Format]:
    """View the features as bits. Only a frame's short columns and unaligned arrays are copied."""
    if isinstance(table.cells, np.ndarray):
        matrix, missing = table.cells, None
    else:
        columns = [table.column(index) for index in range(start, end)]
        (values, missing), start, end = columns[0], 0, len(columns)
        matrix = values[:, np.newaxis] if end == 1 else np.array([own.values for own in columns]).T
    size, (row_stride, column_stride) = matrix.itemsize, matrix.strides
    if not matrix.flags.aligned or row_stride % size or column_stride % size:
        matrix, start, end = matrix[:, start:end].copy(), 0, end - start
    row_step, column_step = matrix.strides[0] // size, matrix.strides[1] // size
    origins = np.arange(start, end) * column_step
    if matrix.flags.forc:
        cells = matrix.ravel("K")
    else:
        # View all the memory from the matrix's lowest address to its highest.
        reaches = row_step * (len(matrix) - 1), column_step * (matrix.shape[1] - 1)
        lowest = matrix[:: -1 if row_step < 0 else 1, :: -1 if column_step < 0 else 1]
        cells = np.lib.stride_tricks.as_strided(lowest, (1 + sum(map(abs, reaches)),), (size,))
        origins -= min(reaches[0], 0) + min(reaches[1], 0)
    return Cells(cells.view(f"u{size}"), origins, row_step), _format(matrix.dtype, missing)


@cache
def _format(dtype: np.dtype[Any], missing: int | None) -> Format:
    def bits(value: float) -> np.uint64:
        return np.uint64(np.array(value, dtype).view(f"u{dtype.itemsize}"))

    sign = np.uint64(1 << (8 * dtype.itemsize - 1) if dtype.kind in "fi" else 0)
    infinity = bits(np.inf if dtype.kind == "f" else 0)
    return Format(sign, infinity, bits(missing or 0), missing is not None)
