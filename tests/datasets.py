"""The tables that tests and benchmarks share. The label is always the last column.

Real tables are Parquet files in the folder `FASTTREE_DATA`; whatever asks for one that is not there
is skipped.
"""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

TESTS = Path(__file__).resolve().parent
DATA = Path(os.environ.get("FASTTREE_DATA", TESTS.parents[1] / "shared" / "data")).resolve()

# The tables on which reference.json records what J48, C5.0 and rpart did.
REFERENCE_TABLES = (
    *("adult", "anneal", "autos", "breast_cancer", "breast_w", "contact_lenses", "credit_g"),
    *("diabetes", "glass", "heart_c", "heart_h", "hepatitis", "hypothyroid", "iris", "labor"),
    *("mushroom", "page_blocks", "sick", "soybean", "vote"),
)


def path(file):
    """Where a file such as "iris.parquet" or "raw/titanic.csv" is."""
    if not (DATA / file).exists():
        pytest.skip(f"no {file} in {DATA}; set FASTTREE_DATA")
    return DATA / file


def load(name, library="pandas"):
    """X and y of a real table, as read by "pandas" or "polars"."""
    read = {"pandas": pd.read_parquet, "polars": pl.read_parquet}[library]
    return _split_off_label(read(path(f"{name}.parquet")))


def example(name):
    """X and y of a textbook table in tests/examples."""
    return _split_off_label(pd.read_csv(TESTS / "examples" / f"{name}.csv"))


def split(name, library="pandas"):
    """X_train, y_train, X_test, y_test, as the reference programs had them: every fourth row tests.

    Category columns keep the whole table's levels; the programs knew only the training rows'.
    """
    X, y = load(name, library)
    is_test = np.arange(len(y)) % 4 == 3
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    return take(X, train), take(y, train), take(X, test), take(y, test)


def reference(name, program):
    """`size`, `test_errors` and the labels `predicted` by a program such as "j48" on `split`."""
    table = _references()[name]
    entry = table[program]
    return entry | {"predicted": np.array(table["classes"])[entry["predicted"]]}


def take(table, rows):
    """The rows at these positions of an array, a frame or a series."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[rows].reset_index(drop=True)
    return table[rows]


def as_numbers(table):
    """A pandas frame or series as an array: categories by sorted position, NaN for missing."""
    if isinstance(table, pd.DataFrame):
        return np.column_stack([as_numbers(table[name]) for name in table]).astype(float)
    if pd.api.types.is_numeric_dtype(table):
        return table.to_numpy()
    codes = pd.factorize(table.astype(object), sort=True)[0]
    return np.where(codes < 0, np.nan, codes) if (codes < 0).any() else codes


@cache
def _references():
    return json.loads(path("reference.json").read_text())


def _split_off_label(frame):
    *features, label = frame.columns
    return frame[features], frame[label]
