"""An ONNX model's inputs, and the matrix of doubles that its trees read.

In the matrix a missing number is NaN, and a category is its code. A missing or unseen category is
the code after the last, or NaN if the categories are ordered. Integers whose cuts a double cannot
hold are replaced by their ranks among those cuts (see `predict.float_mapping`).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.export.onnx.graph import Graph, tensor_of
from fasttree.inputs.schema import NUMBERS, ColumnType, Schema
from fasttree.inputs.times import NAT
from fasttree.kernels.records import Array
from fasttree.predict.float_mapping import EXACT_HALVES, FloatMapping


def read_inputs(
    graph: Graph, schema: Schema, mapping: FloatMapping, features: Sequence[int]
) -> tuple[str, Array]:
    """Declare the inputs. Returns a matrix with at least `features`, and the column of each."""
    dtypes = [_input_type(column, at in mapping.ranked) for at, column in enumerate(schema.types)]
    if schema.names is None and {column.kind for column in schema.types} in ({"int"}, {"uint"}):
        dtypes = [dtypes[next(iter(mapping.ranked), 0)]] * len(dtypes)
    features = features or [0]  # a lone leaf needs a column too, for the number of rows
    if schema.names is None and len(set(dtypes)) == 1:
        whole = graph.input("X", dtypes[0], len(dtypes))
        if dtypes[0] is np.float64 and all(schema.types[at].kind in NUMBERS for at in features):
            return whole, np.arange(len(dtypes))
        inputs = {at: graph.apply("Gather", whole, np.array([at]), axis=1) for at in features}
    else:
        if "" in (schema.names or ()):
            raise ValueError("An ONNX input cannot be named ''. Name the column and fit again.")
        inputs = {at: graph.input(schema.name(at), dtype, 1) for at, dtype in enumerate(dtypes)}
    columns = [_as_doubles(graph, inputs[at], dtypes[at], schema, at, mapping) for at in features]
    positions = np.zeros(len(dtypes), np.intp)
    positions[list(features)] = range(len(features))
    return graph.apply("Concat", *columns, axis=1), positions


def _input_type(column: ColumnType, is_ranked: bool) -> Any:
    categories = column.categories
    if categories is None:
        is_double = column.kind in NUMBERS and not is_ranked
        return np.float64 if is_double else np.dtype(column.storage).type
    if categories.dtype.kind in "mM":
        return np.int64
    if categories.dtype.kind in "iu" and (np.abs(categories.astype(float)) >= EXACT_HALVES).any():
        return categories.dtype.type
    return np.float64 if categories.dtype.kind in "biuf" else object


def _as_doubles(
    graph: Graph, values: str, dtype: Any, schema: Schema, feature: int, mapping: FloatMapping
) -> str:
    column = schema.types[feature]
    if column.categories is not None:
        subject = f"column {schema.name(feature)!r}"
        codes = graph.cast(_codes(graph, values, dtype, column, subject), np.float64)
        if column.is_nominal:
            return codes
        is_unknown = graph.apply("Equal", codes, float(column.n_categories))
        return graph.apply("Where", is_unknown, np.nan, codes)
    if dtype is np.float64:
        return values
    is_ranked = feature in mapping.ranked
    counts = _ranks(graph, values, mapping.ranked[feature].integers) if is_ranked else values
    doubles = graph.cast(counts, np.float64)
    if column.kind in NUMBERS:
        return doubles
    return graph.apply("Where", graph.apply("Equal", values, NAT), np.nan, doubles)


def _codes(graph: Graph, values: str, dtype: Any, column: ColumnType, subject: str) -> str:
    categories, aliases = column.categories, column.aliases
    assert categories is not None
    if not len(categories):
        categories = np.array([""], object) if dtype is object else np.zeros(1, dtype)
    if dtype is np.uint64:  # the operator takes only signed keys; both sides wrap around alike
        values, dtype = graph.cast(values, np.int64), np.int64
    keys = tensor_of(categories, subject) if dtype is object else categories.astype(dtype)
    return graph.apply(
        "LabelEncoder",
        values,
        keys_tensor=np.append(keys, np.array(list(aliases.values()), keys.dtype)),
        values_tensor=np.array([*range(len(keys)), *aliases], np.int64),
        default_tensor=np.array([len(keys)]),
    )


def _ranks(graph: Graph, values: str, cuts: Array) -> str:
    """The number of cuts below each value, by binary search."""
    if cuts.dtype == np.uint64:  # flipping the top bit keeps the order
        values = graph.apply("BitwiseXor", graph.cast(values, np.int64), NAT)
        cuts = cuts.view(np.int64) ^ NAT
    n_steps = len(cuts).bit_length()
    padded = np.pad(cuts, (0, 2**n_steps - len(cuts)), constant_values=2**63 - 1)
    prefix: str | int = 0  # the leading bits of the rank
    for step in reversed(range(n_steps)):
        pivot = graph.apply("Gather", padded[2**step - 1 :: 2 ** (step + 1)], prefix)
        is_above = graph.cast(graph.apply("Greater", values, pivot), np.int64)
        prefix = graph.apply("Add", graph.apply("Add", prefix, prefix), is_above)
    return str(prefix)
