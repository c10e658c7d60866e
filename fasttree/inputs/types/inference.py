"""A vector as a `Column`, with the `ColumnType` that its values imply."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fasttree.inputs.columns.vector import Vector, list_vector, native_numbers
from fasttree.inputs.distinct import close_gaps, factorize, recode
from fasttree.inputs.schema import ColumnType
from fasttree.inputs.table import Column
from fasttree.inputs.times import NAT, in_usual_unit, unit_of
from fasttree.inputs.types.objects import is_text, settle, sort_key
from fasttree.kernels.records import Array


class Typed(NamedTuple):
    type: ColumnType
    column: Column


def read_column(vector: Vector, subject: str, declared: bool = False) -> Typed:
    """`subject` is what errors call the column; `declared` says that it is meant as categories."""
    if vector.codes is None:
        return _read(vector, subject, declared)
    if vector.values.dtype == object and is_text(vector.values.tolist()):
        return _objects(vector, subject)
    levels = as_categories(_read(vector, subject, declared=True))
    return Typed(levels.type, Column(recode(vector.codes, levels.column.values), -1))


@cache
def number_type(dtype: np.dtype[Any]) -> ColumnType:
    if dtype.kind in "fb":
        return ColumnType("float" if dtype.kind == "f" else "bool")
    return ColumnType("uint" if dtype == np.uint64 else "int")


def as_categories(typed: Typed) -> Typed:
    """A category for each distinct value."""
    kind, (values, _) = typed.type.kind, typed.column
    if kind == "category":
        return typed
    is_present = ~typed.column.is_missing()
    if is_present.all():
        categories, codes = factorize(values)
    else:
        codes = np.full(len(values), -1, np.int32)
        categories, codes[is_present] = factorize(values[is_present])
    if kind == "bool":
        categories = categories.astype(np.bool_)
    elif kind in ("date", "datetime", "duration"):
        letter = "m" if kind == "duration" else "M"
        categories = categories.view(f"{letter}8[{typed.type.unit or 'D'}]")
    return _categorical(categories, codes, typed.type.time_zone)


def as_values(typed: Typed, subject: str) -> Typed:
    """Undo `as_categories`. Text stays as it is."""
    categories = typed.type.categories
    if categories is None or categories.dtype == object or not len(categories):
        return typed
    codes = typed.column.values
    return read_column(Vector(categories[codes], codes < 0, typed.type.time_zone), subject)


def without_unused(typed: Typed) -> Typed:
    """A nominal column with only the categories that its rows have."""
    assert typed.type.categories is not None
    used, codes = close_gaps(typed.column.values)
    return _categorical(typed.type.categories[used], codes, typed.type.time_zone)


def _read(vector: Vector, subject: str, declared: bool) -> Typed:
    values, is_null = vector.values, vector.is_null
    if values.dtype.kind in "biufc":
        values = native_numbers(values, subject)
        return Typed(number_type(values.dtype), _with_missing(values, is_null))
    if values.dtype.kind in "mM":
        return _times(in_usual_unit(values, subject), is_null, vector.time_zone)
    if values.dtype.kind in "US":
        distinct, codes = factorize(values)
        if is_null is not None:
            used, codes = close_gaps(np.where(is_null, -1, codes))
            distinct = distinct[used]
        return read_column(Vector(distinct.astype(object), codes=codes), subject)
    if values.dtype != object:
        raise TypeError(
            f"{subject} has type {values.dtype}. Convert it to numbers or text, or leave it out."
        )
    objects = values if is_null is None else np.where(is_null, np.array(None), values)
    return _objects(settle(objects, subject, declared), subject)


def _objects(settled: Vector, subject: str) -> Typed:
    values, zone, codes = settled.values, settled.time_zone, settled.codes
    if codes is None:
        return read_column(settled, subject)
    if values.dtype != object:
        return read_column(Vector(values[codes], codes < 0, zone), subject)
    found = values.tolist()
    categories = sorted(dict.fromkeys(found), key=None if is_text(found) else sort_key)
    column_type = ColumnType("category", list_vector(categories).values)
    positions = dict(zip(categories, range(len(categories)), strict=True))
    return Typed(column_type, Column(recode(codes, list(map(positions.get, found))), -1))


def _categorical(categories: Array, codes: Array, time_zone: str | None) -> Typed:
    return Typed(ColumnType("category", categories, time_zone=time_zone), Column(codes, -1))


def _times(times: Array, is_null: Array | None, time_zone: str | None) -> Typed:
    unit, counts = unit_of(times), times.view(np.int64)
    if is_null is not None:
        counts = np.where(is_null, NAT, counts)
    column = Column(counts, NAT if counts.min(initial=0) == NAT else None)
    if times.dtype.kind == "m":
        return Typed(ColumnType("duration", unit=unit), column)
    if unit == "D":
        return Typed(ColumnType("date"), column)
    return Typed(ColumnType("datetime", unit=unit, time_zone=time_zone), column)


def _with_missing(values: Array, is_null: Array | None) -> Column:
    if is_null is None or not is_null.any():
        return Column(values)
    if values.dtype.kind == "f":
        return Column(np.where(is_null, np.nan, values))
    if values.dtype.kind == "b":
        return Column(np.where(is_null, np.int8(-1), values), -1)
    # A mark next to the values keeps their range small, which lets them be counted, not sorted.
    low, high, limits = int(values.min()), int(values.max()), np.iinfo(values.dtype)
    if low > limits.min or high < limits.max:
        mark = low - 1 if low > limits.min else high + 1
    elif values.itemsize < 8:
        values, mark = values.astype(np.int64), low - 1
    else:
        held = np.unique(values)
        mark = int(held[np.argmax(held[:-1] + 1 != held[1:])]) + 1
    return Column(np.where(is_null, values.dtype.type(mark), values), mark)
