"""What cannot be done is refused clearly, and before any work if the data is not to blame."""

import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import DecisionTreeClassifier as Classifier

X, y = da.ones((10, 2), chunks=5), da.arange(10, chunks=4) % 2


class Untouchable:
    def __getattr__(self, name):
        raise AssertionError("the cluster was used")


@pytest.mark.parametrize(
    ("estimator", "data", "error", "message"),
    [
        (fasttree.C45Classifier(), (X, y), TypeError, "got C45Classifier"),
        (Classifier(splitter="random"), (X, y), ValueError, "splitter='random'"),
        (Classifier(costs={0: {1: 2}}), (X, y), ValueError, "support costs="),
        (Classifier(missing="surrogate"), (X, y), ValueError, "missing='surrogate'"),
        (Classifier(pruning="cost_complexity"), (X, y), ValueError, "goes back to the rows"),
        (Classifier(pruning="error_based"), (X, y), ValueError, "goes back to the rows"),
        (Classifier(pruning="reduced_error"), (X, y), ValueError, "goes back to the rows"),
        (Classifier(max_depth=0), (X, y), ValueError, "'max_depth' parameter"),
        (Classifier(categorical_features=[2]), (X, y), ValueError, "not a column of X"),
        (fasttree.DecisionTreeRegressor(pruning="pessimistic"), (X, y), ValueError, "regression"),
        (fasttree.RandomForestRegressor(warm_start=True), (X, y), ValueError, "warm_start=True"),
        (Classifier(), (np.ones((10, 2)), y), TypeError, "X must be a Dask"),
        (Classifier(), (X, None), TypeError, "y must be a Dask"),
        (Classifier(), (X, y, [1] * 10), TypeError, "sample_weight must be a Dask"),
        (Classifier(), (y, y), ValueError, "X must be 2-D"),
    ],
)
def test_before_any_work(estimator, data, error, message):
    with pytest.raises(error, match=message):
        fasttree.dask.fit(estimator, *data, client=Untouchable())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((X, y[:9]), "X has 10 rows, but y has 9"),
        ((X[:0], y[:0]), "X has no rows"),
        ((X, da.where(y, np.nan, 1)), "y is missing .* in 5 of 10 rows"),
        ((X, y, -y), "sample_weight must be finite and not negative"),
        ((X * 1j, y), "Complex data not supported"),
    ],
)
def test_bad_data_leaves_the_estimator_and_the_cluster_as_they_were(client, data, message):
    model = Classifier()
    with pytest.raises(ValueError, match=message) as caught:
        fasttree.dask.fit(model, *data)
    assert vars(model) == vars(Classifier())
    deadline = time.monotonic() + 20
    while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
        assert time.monotonic() < deadline, caught  # whose frames still refer to the futures
        time.sleep(0.02)


def test_partitions_with_the_same_labels_in_different_orders(client):
    frame = dd.from_pandas(pd.DataFrame({"a": range(8), "y": [0, 1] * 4}), 2)
    y = frame["y"].map_partitions(lambda part: part[::-1])
    with pytest.raises(ValueError, match="X and y have the same index labels in different orders"):
        fasttree.dask.fit(Classifier(), frame[["a"]], y)
