"""Awkward tables, cut up in awkward ways, and what it means for two trees to be equal."""

from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal


def awkward(random, n_rows=600):
    """X, and a signal that depends on it. Twin columns make ties, which only ranks can break."""
    level = random.integers(0, 150, n_rows)
    X = pd.DataFrame(
        {
            "smooth": random.normal(size=n_rows),
            "level": level,
            "twin": level // 2 + (level > 70) * random.integers(0, 40, n_rows),
            "few": random.integers(0, 5, n_rows).astype(np.float32),
            "constant": 1.0,
            "flag": random.random(n_rows) < 0.1,
            "huge": 2**60 + random.integers(0, 300, n_rows),
            "when": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(level % 90, "h"),
            "count": pd.array(random.integers(0, 99, n_rows), "Int16"),
            "colour": random.choice(["red", "green", "blue", "grey"], n_rows),
            "town": [f"town {at * 60 // n_rows}" for at in range(n_rows)],
        }
    )
    signal = X["smooth"] + (X["colour"] == "red") + level / 75 + random.normal(size=n_rows)
    for name in ("smooth", "few", "when", "count", "colour"):
        X[name] = X[name].mask(random.random(n_rows) < 0.15)
    return X.iloc[:, random.permutation(X.shape[1])], signal.to_numpy()


def partitioned(table, random):
    """A Dask collection with uneven partitions, at least one of them empty."""
    cuts = random.integers(0, len(table), random.integers(1, 4))
    bounds = sorted([0, *cuts, random.choice([0, *cuts]), len(table)])
    if isinstance(table, np.ndarray):
        return da.from_array(table, (tuple(np.diff(bounds).tolist()), *table.shape[1:]))
    return from_parts([table.iloc[start:end] for start, end in pairwise(bounds)])


def from_parts(parts):
    delayed = [dask.delayed(part, pure=False) for part in parts]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(delayed, meta=parts[0].iloc[:0], verify_meta=False)


def assert_same_tree(tree, expected):
    """Everything is identical, but for the rounding of sums."""
    assert tree.node_count == expected.node_count
    assert tree.schema.names == expected.schema.names
    for own, other in zip(tree.schema.types, expected.schema.types, strict=True):
        for field in ("kind", "unit", "time_zone", "has_missing", "is_ordered", "codes"):
            assert getattr(own, field) == getattr(other, field)
    for part in ("nodes", "tests", "levels", "counts"):
        own, other = getattr(tree, part), getattr(expected, part)
        for field in own.dtype.names:
            if own[field].dtype.kind == "f" and field != "threshold":
                assert_allclose(own[field], other[field], 1e-9, 1e-9, err_msg=field)
            else:
                assert_array_equal(own[field], other[field], err_msg=field)
    assert_allclose(tree.means, expected.means, 1e-9, 1e-12)
    for own, other in zip(tree.adjustments, expected.adjustments, strict=True):
        assert (own is None) == (other is None)
        if own is not None:
            assert_allclose(own, other, 1e-9, 1e-12)
