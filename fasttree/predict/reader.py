"""Read a table a few rows at a time, as arrays that the kernels can compare with thresholds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fasttree.inputs.table import Column, SparseColumns, Table
from fasttree.kernels.predict.columns import COLUMN, copy_columns
from fasttree.kernels.predict.sparse import scatter
from fasttree.kernels.records import Array
from fasttree.predict.scale import Scale

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
CELLS_IN_CACHE = 2**18

_MOST_CELLS = 2**23  # in a chunk that has to be longer than the cache, to be worth its calls
_CELLS_WORTH_COMPILING = 2**22  # so many are read by a kernel for their type
_CELLS_PER_LINE = 8  # of the cache, which is cleared as soon as one cell of it

Reader = Callable[[slice], Array]  # what it returns lasts until it is called again


class Chunks(NamedTuple):
    new_reader: Callable[[int], Reader]  # for one thread, and chunks of at most so many rows
    most_rows: int


def chunks_of(table: Table, scale: Scale, features: Array) -> Chunks:
    """How to read a table's `features`. A chunk has either all its columns, or only those."""
    cells = table.cells
    if isinstance(cells, np.ndarray) and scale.keeps(cells.dtype):
        is_large = cells.dtype.kind != "f" and cells.size >= _CELLS_WORTH_COMPILING
        if is_large or cells.dtype in FLOATS:
            return Chunks(lambda _: cells.__getitem__, 1 + table.n_rows)
        most_rows = 1 + CELLS_IN_CACHE // cells.shape[1]
        return Chunks(lambda _: lambda rows: cells[rows].astype(np.float64), most_rows)
    # Leaving columns out takes a copy of the model, which is worth it only if most go.
    is_compact = 0 < 2 * len(features) < len(table.schema.types)
    width = len(features) if is_compact else len(table.schema.types)
    converter = _Converter(scale, features, np.arange(width) if is_compact else features, width)
    most_rows = max(CELLS_IN_CACHE // width, min(2**13, 1 + _MOST_CELLS // width))
    if not isinstance(cells, SparseColumns):
        is_large = table.n_rows * len(features) >= _CELLS_WORTH_COMPILING
        if is_large and isinstance(cells, list) and converter.can_copy(cells):
            return Chunks(partial(converter.of_plain_columns, cells), 2 * most_rows)
        return Chunks(partial(converter.of_columns, table), most_rows)
    matrix = cells.matrix  # SciPy cannot convert a matrix of float16
    matrix = matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix
    by_row = SparseColumns(matrix.tocsr(), cells.categorical)
    if cells.categorical or not scale.keeps(cells.matrix.dtype):
        table = Table(table.schema, table.n_rows, by_row)
        return Chunks(partial(converter.of_sparse_columns, table), most_rows)
    most_rows = min(most_rows, max(2**9, CELLS_IN_CACHE // width))
    return Chunks(partial(converter.of_sparse_rows, by_row), most_rows)


class _Converter(NamedTuple):
    """Makes readers that write each of `features` to its place in a buffer of their own."""

    scale: Scale
    features: Array
    places: Array
    width: int

    def of_columns(self, table: Table, size: int) -> Reader:
        columns = list(map(table.column, self.features.tolist()))
        plan = list(zip(self.features.tolist(), self.places.tolist(), columns, strict=True))
        buffer = self._buffer(size)

        def read(rows: slice) -> Array:
            chunk = buffer[:, : rows.stop - rows.start]
            for feature, place, (values, missing) in plan:
                self.scale.convert(feature, Column(values[rows], missing), chunk[place])
            return chunk.T

        return read

    def can_copy(self, columns: list[Column]) -> bool:
        """Whether `copy_columns` can read all the features."""
        used = [columns[feature].values for feature in self.features.tolist()]
        return all(one.flags.contiguous and one.flags.aligned for one in used) and all(
            dtype != np.float16 and self.scale.keeps(dtype) for dtype in {one.dtype for one in used}
        )

    def of_plain_columns(self, columns: list[Column], size: int) -> Reader:
        records, marks = defaultdict(list), defaultdict(list)
        for feature, place in zip(self.features.tolist(), self.places.tolist(), strict=True):
            values, missing = columns[feature]
            records[values.dtype].append((values.ctypes.data, place, missing is not None))
            marks[values.dtype].append(missing or 0)
        groups = [
            (np.array(records[dtype], COLUMN), np.array(marks[dtype], dtype)) for dtype in marks
        ]
        buffer = self._buffer(size)

        def read(rows: slice, _kept_alive: object = columns) -> Array:
            for group in groups:
                copy_columns(*group, rows.start, rows.stop - rows.start, buffer)
            return buffer[:, : rows.stop - rows.start].T

        return read

    def _buffer(self, size: int) -> Array:
        return np.empty((self.width, size | 1))  # odd, so that columns share no cache sets

    def of_sparse_columns(self, table: Table, size: int) -> Reader:
        def read(rows: slice) -> Array:
            part = table.take(np.arange(rows.start, rows.stop))
            return self.of_columns(part, size)(slice(0, part.n_rows))

        return read

    def of_sparse_rows(self, cells: SparseColumns, size: int) -> Reader:
        matrix = cells.matrix
        buffer = np.zeros((size, self.width + 1))  # the last column takes the unused entries
        places = np.full(len(cells), self.width, np.uint32)
        places[self.features] = self.places
        dtype = matrix.dtype if matrix.dtype in FLOATS else np.float64
        starts, features, no_data = np.zeros(1, np.int64), matrix.indices[:0], np.empty(0, dtype)

        def read(rows: slice) -> Array:
            nonlocal starts, features
            if len(features) < buffer.size // _CELLS_PER_LINE:
                scatter(starts, features, no_data, places, buffer)
            else:
                buffer.fill(0)
            starts = matrix.indptr[rows.start : rows.stop + 1].astype(np.int64)
            entries = slice(starts[0], starts[-1])
            starts -= starts[0]
            features = np.ascontiguousarray(matrix.indices[entries])
            data = np.ascontiguousarray(matrix.data[entries], dtype)
            scatter(starts, features, data, places, buffer)
            return buffer[: rows.stop - rows.start, :-1]

        return read
