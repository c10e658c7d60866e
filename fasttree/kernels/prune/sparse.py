"""A sparse table that kernels index as if dense: `values[row, feature]`, `values[:, feature]`."""

from typing import Any, NamedTuple

from fasttree.kernels.arrays import Floats, Int32s, Int64s
from fasttree.kernels.compiler.indexing import indexable
from fasttree.kernels.compiler.jit import inline


class SparseColumn(NamedTuple):
    rows: Int32s  # rising; every other row holds 0
    data: Floats

    def __getitem__(self, at: Any) -> Any:
        return _value(self, at)


class SparseValues(NamedTuple):
    """Feature f has the entries `starts[f]:ends[f]` of `rows` and `data`."""

    starts: Int64s
    ends: Int64s
    rows: Int32s
    data: Floats

    def __getitem__(self, at: Any) -> Any:
        column = _column(self, at[1])
        return column if isinstance(at[0], slice) else column[at[0]]


@inline
def _column(values: SparseValues, feature: int) -> SparseColumn:
    start, end = values.starts[feature], values.ends[feature]
    return SparseColumn(values.rows[start:end], values.data[start:end])


@inline
def _value(column: SparseColumn, row: int) -> float:
    rows, low, size = column.rows, 0, len(column.rows)
    while size > 1:
        half = size >> 1
        low += half * (rows[low + half] <= row)
        size -= half
    return float(column.data[low]) if size and rows[low] == row else 0.0


@inline
def _cell(values: SparseValues, at: tuple[int, int]) -> float:
    return _value(_column(values, at[1]), at[0])


@inline
def _whole_column(values: SparseValues, at: tuple[slice, int]) -> SparseColumn:
    return _column(values, at[1])


indexable(SparseColumn, _value)
indexable(SparseValues, _cell, with_slice=_whole_column)
