"""`fasttree.dask.predict` gives what the model's own methods do."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fasttree
from tests.on_dask.tables import awkward, partitioned


@pytest.fixture
def table():
    X, y = awkward(np.random.default_rng(0))
    return X.set_axis(X.index[::-1] * 2), y


def test_frames_keep_their_index(client, table):
    X, y = table
    model = fasttree.DecisionTreeClassifier(max_depth=4).fit(X, np.where(y > 1, "late", "early"))
    lazy = partitioned(X.iloc[:, ::-1].assign(extra=1), np.random.default_rng(0))
    labels, shares = dask.compute(
        fasttree.dask.predict(model, lazy), fasttree.dask.predict(model, lazy, proba=True)
    )
    assert (labels.name, labels.to_dict()) == (
        "prediction",
        dict(zip(X.index, model.predict(X), strict=True)),
    )
    expected = pd.DataFrame(model.predict_proba(X), X.index, ["early", "late"])
    pd.testing.assert_frame_equal(shares, expected)
    assert model.n_jobs is None


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("chunks", [((30, 0, 70), 3), (40, 2)])
def test_arrays_need_no_cluster(n_outputs, chunks):
    X = np.random.default_rng(0).normal(size=(100, 3))
    model = fasttree.RandomForestClassifier(3).fit(X, (X[:, :n_outputs] > 0).squeeze())
    lazy, expected = fasttree.dask.predict(model, da.from_array(X, chunks)), model.predict(X)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(lazy.compute(scheduler="sync"), expected)


def test_nothing_is_read_until_computed_but_columns_are_checked(table):
    X, y = table
    model = fasttree.DecisionTreeRegressor(max_depth=2).fit(X, y)
    unreadable = partitioned(X, np.random.default_rng(0)).map_partitions(lambda _: 1 / 0, meta=X)
    lazy = fasttree.dask.predict(model, unreadable)
    with pytest.raises(ZeroDivisionError):
        lazy.compute(scheduler="sync")
    with pytest.raises(ValueError, match="lacks the column 'town'"):
        fasttree.dask.predict(model, unreadable.drop(columns="town"))
    with pytest.raises(ValueError, match="proba=True needs a classifier"):
        fasttree.dask.predict(model, unreadable, proba=True)
    with pytest.raises(ValueError, match="not fitted"):
        fasttree.dask.predict(fasttree.DecisionTreeRegressor(), unreadable)
