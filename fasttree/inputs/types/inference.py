"""A vector as a `Column`, with the `ColumnType` that its values imply."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fasttree.inputs.arrays import native_numbers, object_array
from fasttree.inputs.columns.vector import Vector
from fasttree.inputs.distinct import drop_unused_codes, factorize, recode
from fasttree.inputs.schema import ColumnType
from fasttree.inputs.table import Column
from fasttree.inputs.times import NAT, in_usual_unit, unit_of
from fasttree.inputs.types.objects import infer_objects, is_text, sort_key
from fasttree.kernels.records import Array


class TypedColumn(NamedTuple):
    """A column's numbers, and the type that says what they stand for."""

    type: ColumnType
    column: Column


def infer_column(vector: Vector, subject: str, is_categorical: bool = False) -> TypedColumn:
    """Type a vector by its values. `subject` is what errors call the column."""
    if vector.codes is None:
        return _infer(vector, subject, is_categorical)
    if vector.values.dtype == object and is_text(vector.values.tolist()):
        return _object_categories(vector.values.tolist(), vector.codes)
    levels = as_categories(_infer(vector, subject, is_categorical=True))
    return TypedColumn(levels.type, Column(recode(vector.codes, levels.column.values), -1))


@cache
def number_type(dtype: np.dtype[Any]) -> ColumnType:
    if dtype.kind in "fb":
        return ColumnType("float" if dtype.kind == "f" else "bool")
    return ColumnType("uint" if dtype == np.uint64 else "int")


def as_categories(typed: TypedColumn) -> TypedColumn:
    """A category for each distinct value."""
    kind, (values, _) = typed.type.kind, typed.column
    if kind == "category":
        return typed
    categories, codes = factorize(values, typed.column.is_missing())
    if kind == "bool":
        categories = categories.astype(np.bool_)
    elif kind in ("date", "datetime", "duration"):
        letter = "m" if kind == "duration" else "M"
        categories = categories.view(f"{letter}8[{typed.type.unit or 'D'}]")
    return _categorical(categories, codes, typed.type.time_zone)


def as_values(typed: TypedColumn, subject: str) -> TypedColumn:
    """Undo `as_categories`. Text stays as it is."""
    categories = typed.type.categories
    if categories is None or categories.dtype == object or not len(categories):
        return typed
    codes = typed.column.values
    return infer_column(Vector(categories[codes], codes < 0, typed.type.time_zone), subject)


def without_unused(typed: TypedColumn) -> TypedColumn:
    """A nominal column with only the categories that its rows have."""
    assert typed.type.categories is not None
    used, codes = drop_unused_codes(typed.column.values)
    return _categorical(typed.type.categories[used], codes, typed.type.time_zone)


def _infer(vector: Vector, subject: str, is_categorical: bool) -> TypedColumn:
    """Type the vector's `values`, leaving its codes aside."""
    values, is_null = vector.values, vector.is_null
    if values.dtype == object:
        objects = values if is_null is None else np.where(is_null, np.array(None), values)
        vector = infer_objects(objects, subject, is_categorical)
        values, is_null = vector.values, vector.is_null
        if vector.codes is not None:
            return _object_categories(values.tolist(), vector.codes)
    if values.dtype.kind in "biufc":
        values = native_numbers(values, subject)
        return TypedColumn(number_type(values.dtype), _with_missing(values, is_null))
    if values.dtype.kind in "mM":
        return _times(in_usual_unit(values, subject), is_null, vector.time_zone)
    if values.dtype.kind in "US":
        distinct, codes = factorize(values, is_null)
        return infer_column(Vector(distinct.astype(object), codes=codes), subject)
    raise TypeError(
        f"{subject} has type {values.dtype}. Convert it to numbers or text, or leave it out."
    )


def _object_categories(found: list[Any], codes: Array) -> TypedColumn:
    """Sort the objects that `codes` point to, and merge those that are equal."""
    categories = sorted(dict.fromkeys(found), key=None if is_text(found) else sort_key)
    positions = dict(zip(categories, range(len(categories)), strict=True))
    return _categorical(object_array(categories), recode(codes, list(map(positions.get, found))))


def _categorical(categories: Array, codes: Array, time_zone: str | None = None) -> TypedColumn:
    return TypedColumn(ColumnType("category", categories, time_zone=time_zone), Column(codes, -1))


def _times(times: Array, is_null: Array | None, time_zone: str | None) -> TypedColumn:
    unit, counts = unit_of(times), times.view(np.int64)
    if is_null is not None:
        counts = np.where(is_null, NAT, counts)
    column = Column(counts, NAT if counts.min(initial=0) == NAT else None)
    if times.dtype.kind == "m":
        return TypedColumn(ColumnType("duration", unit=unit), column)
    if unit == "D":
        return TypedColumn(ColumnType("date"), column)
    return TypedColumn(ColumnType("datetime", unit=unit, time_zone=time_zone), column)


def _with_missing(values: Array, is_null: Array | None) -> Column:
    if is_null is None or not is_null.any():
        return Column(values)
    if values.dtype.kind == "f":
        return Column(np.where(is_null, np.nan, values))
    if values.dtype.kind == "b":
        return Column(np.where(is_null, np.int8(-1), values), -1)
    # Integers mark nulls with a value that they lack. One just outside their range keeps that
    # range narrow, so that they can still be counted and need no sorting.
    low, high, limits = int(values.min()), int(values.max()), np.iinfo(values.dtype)
    if low > limits.min or high < limits.max:
        mark = low - 1 if low > limits.min else high + 1
    elif values.itemsize < 8:
        values, mark = values.astype(np.int64), low - 1
    else:
        held = np.unique(values)
        mark = int(held[np.argmax(held[:-1] + 1 != held[1:])]) + 1
    return Column(np.where(is_null, values.dtype.type(mark), values), mark)
