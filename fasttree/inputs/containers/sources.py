"""Every container of rows behind one interface, which converts a column only when asked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np

from fasttree.inputs.columns.vector import (
    Vector,
    array_vector,
    list_vector,
    mask_of,
    native_numbers,
)
from fasttree.inputs.containers.alignment import check_aligned
from fasttree.inputs.table import SparseColumns
from fasttree.inputs.types.objects import EXACT_INTEGERS
from fasttree.kernels.records import Array


class Source(NamedTuple):
    shape: tuple[int, ...]
    vector: Callable[[int], Vector]  # the column at a position
    labels: tuple[Any, ...] | None = None  # of the columns; they need not be strings
    numbers: Array | SparseColumns | None = None  # all the cells, if they can be used as they are
    is_ordered: bool = True  # the keys of a dict have no order to rely on
    rows: Callable[[], Sequence[Sequence[Any]]] | None = None  # a frame's, as Python values

    @property
    def names(self) -> tuple[str, ...] | None:
        return None if self.labels is None else tuple(map(str, self.labels))

    @property
    def is_unnamed(self) -> bool:
        """Whether the columns have no labels, or only their positions, as pandas gives them."""
        return self.labels is None or self.labels == tuple(range(self.shape[1]))


def is_plain_matrix(X: Any) -> bool:
    """Whether X can be a table's cells as it is. Nothing that takes a microsecond belongs here."""
    if type(X) is not np.ndarray or X.ndim != 2 or not X.size:
        return False
    return X.dtype.char in "dflq?bBhHiILQe" and X.dtype.isnative


def open_table(X: Any, parameter: str) -> Source:
    """A source with at least one row and one column, and no name twice."""
    source = _open(X, parameter)
    if not source.shape[0]:
        raise ValueError(
            f"{parameter} has no rows: 0 sample(s) (shape={source.shape}) while a minimum of 1 "
            "is required."
        )
    if not source.shape[1]:
        raise ValueError(
            f"{parameter} has no columns: 0 feature(s) (shape={source.shape}) while a minimum of 1 "
            "is required."
        )
    check_unique(source.names or (), parameter)
    return source


def is_named_row(X: Any, names: Iterable[str]) -> bool:
    """Whether X is one named tuple or pandas series, with a cell for each of `names`."""
    labels = _labels_of(X)
    return labels is not None and set(map(str, labels)).issuperset(names)


def open_vector(values: Any) -> Vector | None:
    """A 1-D array, a flat list or a series; None for anything else."""
    if isinstance(values, np.ndarray):
        return array_vector(values) if values.ndim == 1 and not values.dtype.names else None
    if _is_list(values):
        return None if len(values) and _is_row(values[0]) else list_vector(values)
    if not hasattr(values, "__array__") or hasattr(type(values), "columns"):
        return None
    from fasttree.inputs.columns.series import series_vector

    return series_vector(values) or open_vector(np.asarray(values))


def check_unique(names: Sequence[str], parameter: str) -> None:
    if len(set(names)) < len(names):
        name, times = Counter(names).most_common(1)[0]
        raise ValueError(
            f"{parameter} has {times} columns named {name!r}. Give each column its own name."
        )


def _open(X: Any, parameter: str) -> Source:
    if isinstance(X, np.ndarray):
        return _from_array(X, parameter)
    if hasattr(type(X), "tocsc"):  # before Mapping, which one sparse format is
        return _from_sparse(X, parameter)
    if isinstance(X, Mapping):
        return _from_dict(X, parameter)
    if _is_list(X):
        return _from_rows(X, parameter)
    from fasttree.inputs.columns.series import as_frame

    if (frame := as_frame(X)) is not None:
        return _from_frame(frame, parameter)
    array = np.asarray(X)
    if array.ndim == 0:
        raise TypeError(
            f"{parameter} must be an array, a data frame, a list of rows or a dict; "
            f"got {type(X).__name__} {X!r:.60}."
        )
    return _from_array(array, parameter)


def _from_frame(frame: Any, parameter: str) -> Source:
    from fasttree.inputs.columns import series as frames

    columns = frame.columns  # pandas would hand them over one by one
    labels = tuple(columns if isinstance(columns, list) else columns.tolist())

    def vector(at: int) -> Vector:
        return cast(Vector, frames.series_vector(frame[labels[at]]))

    numbers = None if len(frame) == 1 else _checked_numbers(frames.as_matrix(frame), parameter)
    return Source(frame.shape, vector, labels, numbers, rows=partial(frames.python_rows, frame))


def _from_array(X: Array, parameter: str) -> Source:
    if (fields := X.dtype.names) and X.ndim == 1:
        return Source((len(X), len(fields)), lambda at: _field(X, fields[at]), fields)
    _check_2d(X.shape, parameter)
    cells, mask = np.asarray(X), mask_of(X)

    def vector(at: int) -> Vector:
        return array_vector(cells[:, at])._replace(is_null=None if mask is None else mask[:, at])

    numbers = _checked_numbers(cells, parameter) if mask is None else None
    return Source(cells.shape, vector, numbers=numbers)


def _field(records: Array, name: str) -> Vector:
    values = records[name]
    return array_vector(values) if values.ndim == 1 else list_vector(values.tolist())


def _checked_numbers(cells: Array | None, parameter: str) -> Array | None:
    if cells is None or cells.dtype.kind not in "biufc":
        return None
    return native_numbers(cells, parameter)


def _from_sparse(X: Any, parameter: str) -> Source:
    _check_2d(X.shape, parameter)
    X = X if X.format in ("csr", "csc") else X.tocsr()
    # A second matrix over the same arrays, since SciPy's checks replace a matrix's attributes.
    matrix = type(X)((native_numbers(X.data, parameter), X.indices, X.indptr), X.shape)
    matrix.check_format()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    columns = SparseColumns(matrix, {})
    return Source(X.shape, lambda at: Vector(columns[at].values), numbers=columns)


def _from_dict(X: Mapping[Any, Any], parameter: str) -> Source:
    """One row, or else a column for each key."""
    labels, cells = tuple(X), list(X.values())
    if not cells or not all(map(_is_row, cells)):
        return _from_records([X])
    check_aligned(X)
    vectors = []
    for label, values in X.items():
        vector = open_vector(values)
        if vector is None or vector.n_rows != len(cells[0]):
            raise ValueError(
                f"Column {label!r} of {parameter} must be a flat list of {len(cells[0])} values, "
                f"like the first; got {values!r:.60}."
            )
        vectors.append(vector)
    return Source((len(cells[0]), len(cells)), vectors.__getitem__, labels, is_ordered=False)


def _from_records(rows: Sequence[Mapping[Any, Any]]) -> Source:
    """A key that only some rows have is missing in the others."""
    labels = tuple(dict.fromkeys(chain.from_iterable(rows)))

    def vector(at: int) -> Vector:
        return list_vector([row.get(labels[at]) for row in rows])

    return Source((len(rows), len(labels)), vector, labels, is_ordered=False)


def _from_rows(rows: Sequence[Any], parameter: str) -> Source:
    types = set(map(type, rows))
    if all(issubclass(cls, Mapping) for cls in types):
        return _from_records(rows)
    if not _is_row(rows[0]):
        _check_2d((len(rows),), parameter)
    if not types <= {list, tuple}:
        if _labels_of(rows[0]) is not None and (source := _from_labelled(rows)) is not None:
            return source
        rows = [_cells(row) for row in rows]
    width = len(rows[0])
    if set(map(len, rows)) != {width}:
        odd = next(at for at, row in enumerate(rows) if len(row) != width)
        raise ValueError(
            f"Row {odd} of {parameter} has {len(rows[odd])} values, but row 0 has {width}. "
            "Give every row a value, or None, for each column."
        )
    if (cells := _exact_matrix(rows)) is not None:
        return _from_array(cells, parameter)
    return Source((len(rows), width), lambda at: list_vector(list(map(itemgetter(at), rows))))


def _from_labelled(rows: Sequence[Any]) -> Source | None:
    """Named tuples or pandas series, if all the rows are such."""
    labels = list(map(_labels_of, rows))
    if None in labels:
        return None
    for own in set(labels):
        check_unique(list(map(str, own or ())), "A row")
    records = [
        dict(zip(own or (), row, strict=True)) for own, row in zip(labels, rows, strict=True)
    ]
    return _from_records(records)._replace(is_ordered=True)


def _labels_of(row: Any) -> tuple[Any, ...] | None:
    if hasattr(type(row), "iloc") and row.ndim == 1:
        return tuple(row.index)
    fields = getattr(type(row), "_fields", ())
    # An underscore marks a field that has lost its name, which was no identifier.
    return fields if fields and not any(name.startswith("_") for name in fields) else None


def _cells(row: Any) -> Any:
    if isinstance(row, np.ndarray) and row.ndim == 1 and mask_of(row) is None:
        return row
    if not _is_row(row) or isinstance(row, Mapping):
        return [row]
    return row.tolist() if isinstance(row, np.ndarray) else list(row)


def _exact_matrix(rows: Iterable[Any]) -> Array | None:
    """Rows of numbers as one array, unless that might round an integer."""
    types = set(chain.from_iterable(map(_cell_types, rows)))
    if not all(issubclass(cls, int | float | np.integer | np.floating) for cls in types):
        return None
    cells = np.array(rows)
    if cells.dtype.kind == "f" and any(issubclass(cls, int | np.integer) for cls in types):
        return None if (abs(cells) >= EXACT_INTEGERS).any() else cells
    return cells


def _cell_types(row: Any) -> Iterable[type]:
    return (row.dtype.type,) if isinstance(row, np.ndarray) else map(type, row)


def _check_2d(shape: tuple[int, ...], parameter: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{parameter} must be 2-D, rows by columns, but has shape {shape}. Reshape your data: "
            f"{parameter}.reshape(-1, 1) makes one column and {parameter}.reshape(1, -1) one row."
        )


def _is_list(values: Any) -> bool:
    return isinstance(values, Sequence) and not isinstance(values, str | bytes | memoryview)


def _is_row(value: Any) -> bool:
    """Whether a value holds several cells."""
    if isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0:
        return False
    return isinstance(value, Sequence | Mapping) or hasattr(value, "__array__")
