"""Whatever users pass as X, as a `Table`."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.inputs.schema import ColumnType, Kind, Schema
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array


def read_table(
    X: Any, categorical_features: Any = "from_dtype", feature_names: Any = None
) -> Table:
    """Rows to learn from, with the schema that they imply."""
    cells = _numbers(X)
    if not cells.size:
        raise ValueError(f"X is empty (shape={cells.shape}).")
    kinds: dict[str, Kind] = {"f": "float", "b": "bool"}
    kind = "uint" if cells.dtype == np.uint64 else kinds.get(cells.dtype.kind, "int")
    names = None if feature_names is None else tuple(feature_names)
    return Table(Schema((ColumnType(kind),) * cells.shape[1], names), len(cells), cells)


def read_like(schema: Schema, X: Any) -> Table:
    """Rows to predict, in the columns and categories of `schema`."""
    cells = _numbers(X)
    if cells.shape[1] != len(schema.types):
        raise ValueError(
            f"X has {cells.shape[1]} features, but fasttree is expecting {len(schema.types)} "
            "features as input."
        )
    return Table(schema, len(cells), cells)


def _numbers(X: Any) -> Array:
    cells = np.asarray(X)
    if cells.ndim != 2 or cells.dtype.kind not in "biuf" or cells.itemsize > 8:
        raise ValueError("X must be a 2-D array of numbers.")
    return cells if cells.dtype.isnative else cells.astype(cells.dtype.newbyteorder("="))
