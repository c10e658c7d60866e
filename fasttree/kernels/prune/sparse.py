"""A sparse table that kernels index as if dense: `values[row, feature]`, `values[:, feature]`."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import SliceType
from numba.extending import overload

from fasttree.kernels.jit import OPTIONS, inline
from fasttree.kernels.records import Array


class SparseColumn(NamedTuple):
    rows: Array  # int32, rising; every other row holds 0
    data: Array  # float64

    def __getitem__(self, at: Any) -> Any:
        return _value(self, at)


class SparseValues(NamedTuple):
    """Feature f has the entries `starts[f]:ends[f]` of `rows` and `data`."""

    starts: Array
    ends: Array
    rows: Array
    data: Array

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


def _getitem(table: Any, at: Any) -> Callable[[Any, Any], Any] | None:
    """The two `__getitem__`s, for numba, which gives the types of the arguments."""
    kind = getattr(table, "instance_class", None)
    if kind is SparseColumn:
        return lambda table, at: _value(table, at)
    if kind is not SparseValues:
        return None
    if isinstance(at[0], SliceType):
        return lambda table, at: _column(table, at[1])
    return lambda table, at: _value(_column(table, at[1]), at[0])


_register: Callable[..., Any] = overload
_register(operator.getitem, jit_options=OPTIONS, strict=False)(_getitem)
