"""A forest from the cluster is the forest from one machine."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fasttree
from fasttree import RandomForestClassifier, RandomForestRegressor
from tests.on_dask.tables import assert_same_tree, awkward, partitioned


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (RandomForestClassifier, {"oob_score": True, "class_weight": "balanced_subsample"}),
        (RandomForestClassifier, {"bootstrap": False, "class_weight": "balanced_subsample"}),
        (RandomForestRegressor, {"oob_score": True, "max_samples": 0.2}),
        (RandomForestRegressor, {"n_estimators": 1}),
    ],
)
def test_equals_the_local_forest(client, tmp_path, kind, settings):
    random = np.random.default_rng(0)
    X, y = awkward(random)
    data = X, y if kind is RandomForestRegressor else y > 1, random.integers(0, 4, len(y))
    settings = {"n_estimators": 5, "random_state": 7} | settings
    expected = kind(**settings).fit(*data)
    model = fasttree.dask.fit(kind(**settings), *(partitioned(part, random) for part in data))
    assert vars(model).keys() == vars(expected).keys()
    for own, other in zip(model.estimators_, expected.estimators_, strict=True):
        assert_same_tree(own.tree_, other.tree_)
    assert_array_equal(model.estimators_samples_, expected.estimators_samples_)
    for name in {"oob_score_", "oob_prediction_", "oob_decision_function_"} & vars(model).keys():
        assert_array_equal(getattr(model, name), getattr(expected, name))
    model.save(tmp_path / "forest.ftree")
    assert_array_equal(fasttree.load(tmp_path / "forest.ftree").predict(X), expected.predict(X))


def test_ordered_categories(client):
    X = pd.DataFrame({"band": pd.cut(np.arange(40) % 7, [-1, 1, 3, 5, 7, 9])})
    y = pd.Series(np.arange(40) % 7 % 4)
    expected = RandomForestRegressor(2, random_state=0).fit(X, y)
    model = RandomForestRegressor(2, random_state=0)
    fasttree.dask.fit(model, dd.from_pandas(X, 3), dd.from_pandas(y, 3))
    for own, other in zip(model.estimators_, expected.estimators_, strict=True):
        assert_same_tree(own.tree_, other.tree_)


def test_table_larger_than_a_worker_is_refused(client, monkeypatch):
    workers = client.scheduler_info(n_workers=-1)["workers"]
    small = {at: own | {"memory_limit": 20_000} for at, own in workers.items()}
    monkeypatch.setattr(client, "scheduler_info", lambda n_workers: {"workers": small})
    random = np.random.default_rng(0)
    data = [partitioned(part, random) for part in awkward(random)]
    with pytest.raises(ValueError, match=r"needs all of X on each worker.* has 19\.53 kiB"):
        fasttree.dask.fit(RandomForestRegressor(), *data)


def test_rows_that_are_never_out_of_bag_warn_the_caller(client):
    random = np.random.default_rng(0)
    data = [partitioned(part, random) for part in awkward(random)]
    with pytest.warns(UserWarning, match="Some inputs do not have OOB scores") as caught:
        fasttree.dask.fit(RandomForestRegressor(1, oob_score=True), *data)
    assert __file__ in [warning.filename for warning in caught]
