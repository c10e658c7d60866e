"""X, y and weights together, as `Examples`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.inputs.reading import read_like, read_table
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Table
from fasttree.inputs.targets import read_labels, read_numbers
from fasttree.inputs.weights import read_weights, weigh_classes
from fasttree.kernels.records import Array


def read_examples(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    regression: bool,
    class_weight: Any = None,
    categorical_features: Any = "from_dtype",
    feature_names: Any = None,
) -> tuple[Examples, tuple[Array, ...]]:
    """Rows to fit on, and the classes of each output. Rows of weight 0 are left out."""
    table = read_table(X, categorical_features, feature_names)
    if regression:
        targets = read_numbers(y, table.n_rows)
        classes: tuple[Array, ...] = ()
    else:
        targets, classes = read_labels(y, table.n_rows)
    return _weighted(table, targets, classes, sample_weight, class_weight), classes


def read_examples_like(
    schema: Schema,
    classes: Sequence[Array],
    X: Any,
    y: Any,
    sample_weight: Any = None,
    class_weight: Any = None,
) -> Examples:
    """Held-out rows for a fitted model. A label that is not in `classes` becomes -1."""
    table = read_like(schema, X)
    if not classes:
        return _weighted(table, read_numbers(y, table.n_rows), (), sample_weight, None)
    targets, found = read_labels(y, table.n_rows)
    for labels, own, known in zip(targets.T, found, classes, strict=True):
        positions = {label: position for position, label in enumerate(known.tolist())}
        labels[:] = np.array([positions.get(label, -1) for label in own.tolist()])[labels]
    return _weighted(table, targets, classes, sample_weight, class_weight)


def _weighted(
    table: Table, y: Array, classes: Sequence[Array], sample_weight: Any, class_weight: Any
) -> Examples:
    weights = read_weights(sample_weight, table.n_rows)
    if classes:
        weights = weigh_classes(class_weight, y, classes, weights)
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        table, y, weights = table.take(kept), y[kept], weights[kept]
    if weights is not None and (weights == 1).all():
        weights = None
    return Examples(table, y, tuple(map(len, classes)), weights)
