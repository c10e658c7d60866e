"""Python objects as a vector of one dtype. Only distinct values are looked at one by one."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from fasttree.inputs.arrays import EXACT_INTEGERS, native_numbers, object_array
from fasttree.inputs.columns.vector import Vector
from fasttree.inputs.distinct import factorize_objects, recode
from fasttree.inputs.times import from_python_times
from fasttree.kernels.records import Array

_FLOATS = {float, np.float64, np.float32, type(None)}
_FAMILIES: dict[str, Any] = {  # in this order, since NumPy's durations are also integers
    "text": str | bytes,
    "dates": date | np.datetime64,
    "durations": timedelta | np.timedelta64,
    "numbers": Real | Decimal | np.bool_,
}


def infer_objects(objects: Array, subject: str, is_categorical: bool) -> Vector:
    """Numbers or times in their NumPy dtype, or else distinct plain objects with codes.

    Objects of other types are an error, unless the column `is_categorical`: then they become text.
    """
    if len(objects) and not isinstance(objects[0], str):
        types = set(map(type, objects))
        if types <= _FLOATS and types != {type(None)}:
            return Vector(objects.astype(np.float64))
        if types == {int}:
            with suppress(OverflowError):
                return Vector(objects.astype(np.int64))
    values, codes = distinct_objects(objects, subject)
    if is_text(values):
        return Vector(object_array(values), codes=codes)
    families = set(map(_family, set(map(type, values))))
    if families == {"numbers"}:
        return Vector(numbers_of(values, subject)[codes], codes < 0)
    if families == {"dates"} and getattr(values[0], "tzinfo", None):
        # When clocks go back, 02:30 occurs twice and Python calls the two equal. So every row
        # is converted, and not only the distinct ones.
        values = objects[codes >= 0].tolist()
        codes = np.where(codes < 0, -1, np.cumsum(codes >= 0) - 1)
    if families in ({"dates"}, {"durations"}):
        times, zone = from_python_times(values, subject)
        return Vector(times[codes], codes < 0, zone)
    if not (is_categorical or families <= {"text", "numbers"}):
        raise _unusable(subject, values)
    return Vector(object_array([_plain(value, subject) for value in values]), codes=codes)


def is_text(values: list[Any]) -> bool:
    """Whether there are values, and all are plain strings."""
    return set(map(type, values)) == {str}


def distinct_objects(objects: Array, subject: str) -> tuple[list[Any], Array]:
    """The distinct objects that are not missing, and each row's position among them, or -1."""
    try:
        values, codes = factorize_objects(objects)
    except TypeError:  # lists, dicts and the like have no hash
        raise _unusable(subject, objects) from None
    is_present = [type(value) is str or not _is_missing(value) for value in values]
    if all(is_present):
        return values, codes
    values = [value for value, keep in zip(values, is_present, strict=True) if keep]
    return values, recode(codes, np.where(is_present, np.cumsum(is_present) - 1, -1))


def sort_key(value: Any) -> tuple[bool, Any]:
    """Puts numbers before text."""
    return isinstance(value, str), value


def numbers_of(values: list[Any], subject: str) -> Array:
    """Numbers in the one dtype that keeps them apart, and keeps every integer exact."""
    types = set(map(type, values))
    if types <= {bool, np.bool_}:
        return np.array(values, np.bool_)
    values = [_python_number(value, subject) for value in values]
    large = [value for value in values if EXACT_INTEGERS < abs(value) < inf]
    are_integers = all(isinstance(value, int) for value in values)
    if are_integers or (large and all(abs(one) < inf and one == int(one) for one in values)):
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.array(list(map(int, values)), dtype)
    with suppress(OverflowError):
        floats = list(map(float, values))
        is_exact = all(float(value) == value for value in large if isinstance(value, int))
        is_in_range = all(abs(float(value)) < inf for value in large)
        if is_exact and is_in_range and len(set(floats)) == len(set(values)):
            return np.array(floats)
    raise ValueError(
        f"{subject} has numbers that neither 64-bit integers nor 64-bit floats can hold without "
        f"loss, such as {max(large or values, key=lambda value: len(str(value)))!s:.60}. "
        "Round them, or convert them to text to use them as categories."
    )


def _python_number(value: Any, subject: str) -> Any:
    if isinstance(value, np.generic):
        return native_numbers(np.array(value), subject).item()
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _plain(value: Any, subject: str) -> Any:
    """A category as a `str`, `bool`, `int` or `float`."""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise ValueError(
                f"{subject} has bytes that are not UTF-8, such as {value[:40]!r}. "
                "Decode them to text."
            ) from None
    if _family(type(value)) == "numbers":
        number = _python_number(value, subject)
        return number if isinstance(number, int) else float(number)
    return str.__str__(value) if isinstance(value, str) else str(value)


def _family(cls: type) -> str | None:
    return next((name for name, types in _FAMILIES.items() if issubclass(cls, types)), None)


def _is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves; comparing pandas' NA gives no boolean.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _unusable(subject: str, values: Iterable[Any]) -> TypeError:
    odd = (one for one in values if _family(type(one)) not in ("text", "numbers"))
    value = next(one for one in odd if one.__hash__ is None or not _is_missing(one))
    return TypeError(
        f"{subject} holds the {type(value).__name__} {value!r:.60}, but each cell of this argument "
        "must be a string or a number, or else all must be dates or all durations. "
        "Convert the column, list it in categorical_features, or leave it out."
    )
