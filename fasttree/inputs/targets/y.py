"""Whatever users pass as y, as class positions or as numbers."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC
from typing import Any

import numpy as np

from fasttree.inputs.arrays import native_numbers, object_array
from fasttree.inputs.columns.vector import Vector, read_vector
from fasttree.inputs.containers.container import as_column, open_container
from fasttree.inputs.distinct import factorize, recode
from fasttree.inputs.schema import NUMBERS
from fasttree.inputs.times import exact_values, in_usual_unit
from fasttree.inputs.types.inference import as_values, infer_column
from fasttree.inputs.types.objects import distinct_objects, is_text, numbers_of, sort_key
from fasttree.kernels.records import Array

_PLAIN_NUMBERS = {bool, int, float}


class DataConversionWarning(UserWarning):
    """Stands in for scikit-learn's warning of this name where that is not imported."""


def read_labels(
    y: Any, n_rows: int, several_outputs: bool = True
) -> tuple[Array, tuple[Array, ...]]:
    """(rows, outputs) positions in the sorted classes of each output, and those classes."""
    classes, columns = zip(*map(_classes, _outputs(y, n_rows, several_outputs)), strict=True)
    codes = _side_by_side(columns)
    if codes.item(codes.argmin()) < 0:  # `min` takes three times as long to start
        raise _missing_labels(codes < 0)
    return codes, tuple(map(_as_numpy_would, classes)) if isinstance(y, Sequence) else classes


def read_labels_like(classes: Sequence[Array], y: Any, n_rows: int) -> Array:
    """(rows, outputs) positions in `classes`, or -1 for a label that is not among them."""
    codes, found = read_labels(y, n_rows)
    if len(found) != len(classes):
        raise ValueError(
            f"y has {len(found)} columns, but the model was fitted on {len(classes)}. "
            "Pass one for each output."
        )
    for labels, own, known in zip(codes.T, found, classes, strict=True):
        positions = {label: at for at, label in enumerate(_comparable(known, own))}
        new_codes = [positions.get(label, -1) for label in _comparable(own, known)]
        if max(new_codes) < 0 and isinstance(own[-1], str) != isinstance(known[-1], str):
            raise ValueError(
                f"y has labels such as {own[-1:].tolist()[0]!r}, but the model's are such as "
                f"{known[-1:].tolist()[0]!r}. Convert y to the type that the model was fitted on."
            )
        labels[:] = recode(labels, new_codes)
    return codes


def read_numbers(y: Any, n_rows: int, several_outputs: bool = True) -> Array:
    """(rows, outputs) finite float64 targets. They may be a view of the user's array."""
    targets = _side_by_side([_floats(vector) for vector in _outputs(y, n_rows, several_outputs)])
    if not np.isfinite(targets).all():
        if np.isnan(targets).any():
            raise _missing_labels(np.isnan(targets))
        raise ValueError(
            f"y is infinite in {_count_rows(np.isinf(targets))}, so it has no mean. "
            "Drop those rows, or give them a finite value."
        )
    return targets


def _outputs(y: Any, n_rows: int, several: bool) -> list[Vector]:
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None. "
            "Pass a label for each row of X."
        )
    if (column := as_column(y)) is not None:
        columns = [column]
    elif isinstance(y, str) or (not hasattr(y, "__len__") and not hasattr(y, "__array__")):
        raise TypeError(f"y must have a label for each row of X; got {y!r:.60}.")
    else:
        container = open_container(y, "y")
        if not several:
            _check_one_output(container.shape)
        columns = list(map(container.column, range(container.shape[1])))
    if len(columns[0]) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows, but y has {len(columns[0])}: inconsistent numbers of samples. "
            "Pass one label for each row."
        )
    return list(map(read_vector, columns))


def _check_one_output(shape: tuple[int, ...]) -> None:
    if shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array, but has shape {shape}. This estimator predicts one output; "
            "CART and the forests can predict several."
        )
    message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
    exceptions = sys.modules.get("sklearn.exceptions")
    category = getattr(exceptions, "DataConversionWarning", DataConversionWarning)
    warnings.warn(message, category, stacklevel=6)


def _side_by_side(columns: Sequence[Array]) -> Array:
    if len(columns) > 1:
        return np.stack(columns, axis=1)
    return np.ascontiguousarray(columns[0]).reshape(-1, 1)


def _floats(vector: Vector) -> Array:
    found, column = as_values(infer_column(vector, "y"), "y")
    if found.kind not in NUMBERS and not column.is_missing().all():
        text = found.categories
        held = f"{found.kind}s" if text is None else f"text, such as {text[-1]!r:.60}"
        raise ValueError(
            f"A regression needs numbers in y, but it holds {held}. "
            "Convert it to numbers, or use a classifier."
        )
    floats = column.values.astype(np.float64, copy=False)
    return floats if column.missing is None else np.where(column.is_missing(), np.nan, floats)


def _classes(vector: Vector) -> tuple[Array, Array]:
    classes, codes = sorted_labels(vector, "y")
    if classes.dtype.kind in "fO":
        _check_whole(label for label in classes if isinstance(label, float | np.floating))
    return classes if vector.time_zone is None else _in_zone(classes, vector.time_zone), codes


def sorted_labels(vector: Vector, name: str) -> tuple[Array, Array]:
    """The sorted distinct labels, in their own type, and codes into them; -1 where missing."""
    values, is_null = vector.values, vector.is_null
    if values.dtype.kind in "biufc":
        values = native_numbers(values, name)
    elif values.dtype.kind in "mM":
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype.kind in "fmM":
        is_null = np.isnan(values) if is_null is None else is_null | np.isnan(values)
    if values.dtype == object:
        objects = values if is_null is None else np.where(is_null, np.array(None), values)
        classes, codes = _object_classes(objects, name)
    else:
        classes, codes = factorize(values, is_null)
    return classes, codes if vector.codes is None else recode(vector.codes, codes)


def _object_classes(objects: Array, name: str) -> tuple[Array, Array]:
    labels, codes = distinct_objects(objects, name)
    labels = list(map(_unboxed, labels))
    order = list(range(len(labels)))
    try:
        order.sort(key=lambda at: sort_key(labels[at]))
    except TypeError:  # members of an Enum, say
        order.sort(key=lambda at: repr(labels[at]))
    labels = [labels[at] for at in order]
    classes = object_array(labels)
    if labels and set(map(type, labels)) <= _PLAIN_NUMBERS:
        with suppress(ValueError):  # integers beyond 64 bits stay Python's
            classes = numbers_of(labels, name)
    return classes, recode(codes, np.array(order).argsort())


def _unboxed(label: Any) -> Any:
    """Python's value for a NumPy number or string."""
    is_boxed = isinstance(label, np.generic) and label.dtype.kind not in "mM"
    return label.item() if is_boxed else label


def _check_whole(labels: Iterable[Any]) -> None:
    if (odd := next((label for label in labels if not label.is_integer()), None)) is not None:
        raise ValueError(
            f"Unknown label type: continuous. y holds {odd}, but a classifier's "
            "labels cannot be fractional or infinite. Use a regressor, or convert y to text."
        )


def _in_zone(instants: Array, time_zone: str) -> Array:
    """Python datetimes, since NumPy's have no zone."""
    from zoneinfo import ZoneInfo

    rounded = instants.astype("M8[us]")
    if (rounded != instants).any():
        raise ValueError(
            "y has zoned times finer than a microsecond. Round them, or drop the zone."
        )
    # `zone_name` gives UTC where there is no database of zones, so UTC must not need one.
    zone = UTC if time_zone == "UTC" else ZoneInfo(time_zone)
    return object_array([one.replace(tzinfo=UTC).astimezone(zone) for one in rounded.tolist()])


def _as_numpy_would(classes: Array) -> Array:
    """Text labels from a list go in a string array, as in scikit-learn, unless that alters one."""
    labels = classes.tolist()
    is_exact = classes.dtype == object and is_text(labels) and np.array(labels).tolist() == labels
    return np.array(labels) if is_exact else classes


def _comparable(labels: Array, others: Array) -> list[Any]:
    """The labels as Python values that can be compared with those of `others`.

    NumPy times become nanoseconds, or Python times if the others are Python objects.
    """
    if labels.dtype.kind in "mM" and others.dtype == object:
        labels = in_usual_unit(labels, "y")
        return list(labels.astype(labels.dtype.str.replace("ns", "us")).tolist())
    return exact_values(labels)


def _count_rows(is_marked: Array) -> str:
    rows = np.flatnonzero(is_marked.any(axis=1))
    return f"{len(rows)} of {len(is_marked)} rows (the first is row {rows[0]})"


def _missing_labels(is_missing: Array) -> ValueError:
    return ValueError(
        f"y is missing (NaN, None or null) in {_count_rows(is_missing)}. "
        "Drop those rows, or give them a label."
    )
