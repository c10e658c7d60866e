"""X, y and weights together, as `Examples`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.inputs.containers.alignment import check_aligned
from fasttree.inputs.examples import Examples
from fasttree.inputs.groups import read_groups
from fasttree.inputs.reading import read_like, read_table
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Table, replace_columns
from fasttree.inputs.targets.weights import read_weights, weigh_classes
from fasttree.inputs.targets.y import read_labels, read_labels_like, read_numbers
from fasttree.inputs.types.inference import TypedColumn, without_unused
from fasttree.kernels.encoded import MAX_ROWS
from fasttree.kernels.records import Array


def read_examples(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    regression: bool,
    groups: Any = None,
    class_weight: Any = None,
    categorical_features: Any = "from_dtype",
    feature_names: Any = None,
    several_outputs: bool = True,
    keeps_order: bool = False,
    n_jobs: int | None = 1,
) -> tuple[Examples, tuple[Array, ...]]:
    """Rows to fit on, and the classes of each output.

    Rows of weight 0 are left out, with the nominal categories that only they have. Their classes
    stay.
    """
    check_aligned(X, y, sample_weight, groups)
    table = read_table(X, categorical_features, feature_names, n_jobs, keeps_order)
    if table.n_rows > MAX_ROWS:
        raise ValueError(
            f"X has {table.n_rows:,} rows; the limit is {MAX_ROWS:,}. Fit on a sample."
        )
    if regression:
        targets = read_numbers(y, table.n_rows, several_outputs)
        classes: tuple[Array, ...] = ()
    else:
        targets, classes = read_labels(y, table.n_rows, several_outputs)
    examples = _weighted(table, targets, classes, sample_weight, class_weight, (X, y, groups))
    if examples.kept is not None:
        examples = replace(examples, table=without_unused_categories(examples.table))
    return examples, classes


def read_examples_like(
    schema: Schema,
    classes: Sequence[Array],
    X: Any,
    y: Any,
    sample_weight: Any = None,
    class_weight: Any = None,
    groups: Any = None,
) -> Examples:
    """Held-out rows for a fitted model. A label that is not in `classes` becomes -1."""
    check_aligned(X, y, sample_weight, groups)
    table = read_like(schema, X)
    if isinstance(table.cells, np.ndarray) and not schema.is_numeric:
        # A few rows come as one array of floats, but growth takes categories as integer codes.
        table = Table(schema, table.n_rows, list(map(table.column, range(len(schema.types)))))
    n_rows = table.n_rows
    targets = read_labels_like(classes, y, n_rows) if classes else read_numbers(y, n_rows)
    return _weighted(table, targets, classes, sample_weight, class_weight, (X, y, groups))


def _weighted(
    table: Table,
    y: Array,
    classes: Sequence[Array],
    sample_weight: Any,
    class_weight: Any,
    arguments: tuple[Any, Any, Any],
) -> Examples:
    """`arguments` are the user's X, y and groups."""
    groups = None if arguments[2] is None else read_groups(arguments[2], table.n_rows)
    given = read_weights(sample_weight, table.n_rows)
    weights, factors = weigh_classes(class_weight if classes else None, y, classes, given)
    kept, n_given = None, table.n_rows
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        table, y, weights = table.take(kept), y[kept], weights[kept]
        given = None if given is None else given[kept]
        groups = groups and groups.take(kept)
    if weights is not None and (weights == 1).all():
        weights = None
    sizes = tuple(map(len, classes))
    n_dropped = n_given - table.n_rows
    return Examples(table, y, sizes, weights, kept, n_dropped, factors, given, groups, arguments)


def without_unused_categories(table: Table) -> Table:
    """The table with only the nominal categories that its rows have."""
    if table.schema.is_numeric:
        return table
    types, columns = list(table.schema.types), {}
    for feature, column_type in enumerate(table.schema.types):
        if column_type.is_nominal:
            typed = TypedColumn(column_type, table.column(feature))
            types[feature], columns[feature] = without_unused(typed)
    cells = replace_columns(table.cells, columns)
    return Table(Schema(tuple(types), table.schema.names), table.n_rows, cells)
