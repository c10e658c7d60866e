"""Whatever users pass as X, as a `Table`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from fasttree.inputs.columns.vector import Vector
from fasttree.inputs.containers.sources import (
    Source,
    check_unique,
    is_named_row,
    is_plain_matrix,
    open_table,
)
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Column, SparseColumns, Table
from fasttree.inputs.types.inference import Typed, as_categories, number_type, read_column
from fasttree.inputs.types.matching import match_columns, match_rows, match_values
from fasttree.kernels.records import Array
from fasttree.threads import Threads, count_threads

Converted = TypeVar("Converted")

MIN_ROWS_TO_SHARE = 50_000  # on shorter columns, threads mostly wait for each other's Python
MAX_ROWS_BY_CELL = 64  # Python reads so many cells of a column sooner than NumPy sets it up


def read_table(
    X: Any,
    categorical_features: Any = "from_dtype",
    feature_names: Any = None,
    n_jobs: int | None = 1,
    keeps_order: bool = False,
) -> Table:
    """Rows to learn from, with the schema that they imply.

    Unless it `keeps_order`, ordered categories are read like any others.
    """
    if is_plain_matrix(X) and feature_names is None and _is_default(categorical_features):
        return Table(Schema((number_type(X.dtype),) * X.shape[1]), len(X), X)
    source = open_table(X, "X")
    n_rows, n_features = source.shape
    names = _names(source, feature_names)
    chosen = _chosen_features(categorical_features, source, names)
    numbers = source.numbers
    naming = Schema((), names)

    def convert(feature: int) -> Typed:
        vector, subject = source.vector(feature), _subject(naming, feature)
        is_chosen = feature in chosen
        typed = read_column(vector, subject, is_chosen)
        if keeps_order and vector.ordered_levels:
            return _in_order(typed, vector.ordered_levels(), subject)
        return as_categories(typed) if is_chosen else typed

    features = range(n_features) if numbers is None else sorted(chosen)
    converted = _each_column(convert, features, n_rows, n_jobs)
    if numbers is None:
        types = [typed.type for typed in converted.values()]
    else:
        matrix = numbers.matrix if isinstance(numbers, SparseColumns) else numbers
        types = [number_type(matrix.dtype)] * n_features
        for feature in chosen:
            types[feature] = converted[feature].type
    columns = {feature: typed.column for feature, typed in converted.items()}
    return Table(Schema(tuple(types), names), n_rows, _cells(numbers, columns))


def _in_order(typed: Typed, levels: Vector, subject: str) -> Typed:
    """A column as codes of all its declared `levels`, which in Arrow may repeat or be null."""
    declared, (codes, _) = as_categories(read_column(levels, subject, declared=True))
    if declared.categories is None or not len(declared.categories):
        return as_categories(typed)
    order = list(dict.fromkeys(codes[codes >= 0].tolist()))
    ordered = replace(declared, categories=declared.categories[order], is_ordered=True)
    return Typed(ordered, match_values(ordered, typed, subject))


def read_like(schema: Schema, X: Any, n_jobs: int | None = 1) -> Table:
    """Rows to predict, in the columns and categories of `schema`."""
    if is_plain_matrix(X) and X.shape[1] == len(schema.types) and schema.is_numeric:
        return Table(schema, len(X), X)
    if (cells := match_rows(schema, _few_plain_rows(schema, X))) is not None:
        return Table(schema, len(cells), cells)
    source = open_table([X] if schema.names and is_named_row(X, schema.names) else X, "X")
    positions = match_columns(schema, source)
    if source.rows and source.numbers is None and source.shape[0] <= MAX_ROWS_BY_CELL:
        rows = [[row[at] for at in positions] for row in source.rows()]
        if (cells := match_rows(schema, rows)) is not None:
            return Table(schema, len(cells), cells)
    return _match_table(schema, source, positions, n_jobs)


def _match_table(
    schema: Schema, source: Source, positions: Sequence[int], n_jobs: int | None
) -> Table:
    numbers = source.numbers
    if isinstance(positions, list) and positions != list(range(source.shape[1])):
        numbers = None
    if numbers is not None and schema.is_numeric:
        return Table(schema, source.shape[0], numbers)

    def convert(feature: int) -> Column:
        learnt, subject = schema.types[feature], _subject(schema, feature)
        given = read_column(source.vector(positions[feature]), subject, learnt.kind == "category")
        return match_values(learnt, given, subject)

    # Numbers are read as they are, which is over before threads could share it.
    n_rows, features = source.shape[0], range(len(schema.types))
    others = [at for at in features if not schema.is_number[at]]
    columns = _each_column(convert, others, n_rows, n_jobs)
    if numbers is None:
        columns = {at: columns.get(at) or convert(at) for at in features}
    return Table(schema, n_rows, _cells(numbers, columns))


def _each_column(
    convert: Callable[[int], Converted], features: Sequence[int], n_rows: int, n_jobs: int | None
) -> dict[int, Converted]:
    with Threads(count_threads(n_jobs) if n_rows >= MIN_ROWS_TO_SHARE else 1) as threads:
        return dict(zip(features, threads.map(convert, features), strict=True))


def _few_plain_rows(schema: Schema, X: Any) -> list[list[Any]]:
    """The cells of a dict, or of a short list of dicts or of lists, if it has every column."""
    names = schema.names
    try:
        if type(X) is dict:
            return [[X[name] for name in names]] if names else []
        if type(X) is not list or len(X) > MAX_ROWS_BY_CELL:
            return []
        types = set(map(type, X))
        if types == {dict} and names:
            return [[row[name] for name in names] for row in X]
    except KeyError:
        return []
    is_plain = types <= {list, tuple} and set(map(len, X)) == {len(schema.types)}
    return list(map(list, X)) if is_plain else []


def _subject(schema: Schema, feature: int) -> str:
    return f"Column {schema.name(feature)!r}"


def _cells(
    numbers: Array | SparseColumns | None, converted: Mapping[int, Column]
) -> Array | Sequence[Column]:
    """The source's own numbers, except in the columns that had to be converted."""
    if numbers is None:
        return list(converted.values())
    if not converted:
        return numbers
    if isinstance(numbers, SparseColumns):
        return SparseColumns(numbers.csc, converted)
    return [converted.get(at) or Column(values) for at, values in enumerate(numbers.T)]


def _names(source: Source, feature_names: Any) -> tuple[str, ...] | None:
    own = None if source.is_unnamed else source.names
    if feature_names is None:
        return own
    names = tuple(map(str, _as_list(feature_names, "feature_names must be a list of names")))
    if len(names) != source.shape[1]:
        raise ValueError(
            f"feature_names has {len(names)} names, but X has {source.shape[1]} columns. "
            "Pass one name for each column."
        )
    if own not in (None, names):
        raise ValueError(
            "feature_names differs from the names that the columns of X already have. "
            "Leave it out, or rename the columns."
        )
    check_unique(names, "feature_names")
    return names


def _is_default(categorical_features: Any) -> bool:
    if isinstance(categorical_features, str):
        return categorical_features == "from_dtype"
    return categorical_features is None


def _chosen_features(setting: Any, source: Source, names: tuple[str, ...] | None) -> set[int]:
    """The positions of the columns that `categorical_features` makes categorical."""
    if _is_default(setting):
        return set()
    rule = "categorical_features must be 'from_dtype' or a list of names, positions or booleans"
    items, n_features = _as_list(setting, rule), source.shape[1]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_features:
            raise ValueError(
                f"categorical_features is a mask of {len(items)} booleans, but X has "
                f"{n_features} columns. Pass one for each column."
            )
        return {feature for feature, is_chosen in enumerate(items) if is_chosen}
    positions = {name: feature for feature, name in enumerate(names or ())}
    for item in items:
        if isinstance(item, bool) or not isinstance(item, str | Integral):
            raise TypeError(f"{rule}; got {item!r} in it.")
        if item not in (positions if isinstance(item, str) else range(n_features)):
            choices = "a column's name" if names else "feature_names to name the columns"
            raise ValueError(
                f"categorical_features has {item!r}, which is not a column of X. "
                f"Use a position from 0 to {n_features - 1}, or {choices}."
            )
    return {positions[item] if isinstance(item, str) else int(item) for item in items}


def _as_list(items: Any, rule: str) -> list[Any]:
    if isinstance(items, str | bytes):
        raise ValueError(f"{rule}; got {items!r}.")
    if not isinstance(items, Iterable):
        raise TypeError(f"{rule}; got {items!r}.")
    return list(items)
