"""Tables as plain Python values, so that tests can state what they expect."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa


def numbers(table, feature=0):
    """A column's numbers or codes, with None for missing."""
    values, missing = table.column(feature)
    assert values.dtype.isnative
    assert values.dtype.kind in "biuf"
    assert len(values) == table.n_rows
    return [None if one != one or one == missing else one for one in values.tolist()]


def cells(table, feature=0):
    """`numbers`, with each code replaced by its category."""
    categories = table.schema.types[feature].categories
    if categories is None:
        return numbers(table, feature)
    assert table.column(feature).missing == -1
    return [None if code is None else categories.tolist()[code] for code in numbers(table, feature)]


def summary(table):
    """All that a table says, in a form that `==` compares."""
    return [
        (table.schema.name(at), one.kind, one.unit, one.time_zone, one.codes, numbers(table, at))
        for at, one in enumerate(table.schema.types)
    ]


# Every way to hold a column "a" of Python values, with None for missing.
CONTAINERS = {
    "pandas objects": lambda values: pd.DataFrame({"a": pd.Series(values, dtype=object)}),
    "pandas nullable": lambda values: pd.DataFrame({"a": pd.array(values)}),
    "pandas on Arrow": lambda values: pa.table({"a": values}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda values: pl.DataFrame({"a": values}),
    "Arrow": lambda values: pa.table({"a": values}),
    "Arrow in chunks": lambda values: pa.Table.from_batches(pa.table({"a": values}).to_batches(2)),
    "Arrow batch": lambda values: pa.record_batch({"a": values}),
    "dict of lists": lambda values: {"a": values},
    "list of dicts": lambda values: [{"a": one} for one in values],
    "structured": lambda values: np.array([(one,) for one in values], [("a", object)]),
}
