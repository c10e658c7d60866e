"""A column with many levels is used where it matters, and not where it wins by chance."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fasttree
from tests import datasets

Cart = partial(fasttree.DecisionTreeClassifier, max_depth=10, min_samples_leaf=50)
MODELS = {
    "CART": Cart,
    "entropy": partial(Cart, criterion="entropy"),
    "forest": partial(fasttree.RandomForestClassifier, 30, min_samples_leaf=5, random_state=0),
    "C4.5": fasttree.C45Classifier,
    "C5.0": fasttree.C50Classifier,
}
NAMES = pd.DataFrame({"name": list("abcdefgh"), "x": range(1, 9)})
LABELS = [0, 0, 0, 1, 0, 1, 1, 1]


def auc(model, X, y):
    """On the last third of the rows."""
    n_rows, y = len(y) * 2 // 3, np.asarray(y)
    shares = model.fit(X[:n_rows], y[:n_rows]).predict_proba(X[n_rows:])
    return roc_auc_score(y[n_rows:] == model.classes_[1], shares[:, 1])


@pytest.fixture(scope="module")
def flights():
    X, y = datasets.load("flights")
    X = X.sample(150_000, random_state=0)
    return X, y[X.index]


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_names_do_not_beat_a_number(criterion):
    new = pd.DataFrame({"name": ["y", "z"], "x": [1, 8]})
    model = fasttree.DecisionTreeClassifier(criterion=criterion)
    assert model.fit(NAMES, LABELS).predict(new).tolist() == [0, 1]
    model.set_params(correct_for_chance=False)
    assert model.fit(NAMES, LABELS).predict(new).tolist() == [0, 0]


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_names_do_not_beat_a_number_in_regression(criterion):
    model = fasttree.DecisionTreeRegressor(criterion=criterion).fit(NAMES, np.add(LABELS, 1))
    assert model.predict(pd.DataFrame({"name": ["y", "z"], "x": [1, 8]})).tolist() == [1, 2]


@pytest.mark.parametrize("max_features", [None, 1])
def test_only_an_unlimited_tree_uses_names_where_nothing_else_can_split(max_features):
    X = NAMES.assign(x=NAMES["x"] > 4)
    model = fasttree.DecisionTreeClassifier(max_features=max_features, random_state=0)
    assert model.fit(X, LABELS).predict(X).tolist() == LABELS
    assert model.tree_.feature[0] == 1
    assert model.set_params(max_depth=5).fit(X, LABELS).get_n_leaves() == 2
    assert model.fit(X[["name"]], LABELS).predict(X).tolist() == LABELS


def test_names_are_no_surrogate():
    X = NAMES.assign(twin=[1, 2, 3, 5, 4, 6, 7, 8])
    model = fasttree.DecisionTreeClassifier(missing="surrogate").fit(X, [0] * 4 + [1] * 4)
    assert model.tree_.tests["feature"].tolist() == [1, 2]


def test_cart_on_flights(flights):
    assert auc(Cart(), *flights) >= 0.715
    assert auc(Cart(correct_for_chance=False), *flights) < 0.6


@pytest.mark.parametrize("name", MODELS)
def test_tail_numbers_cost_nothing(name, flights):
    X, y = flights
    assert auc(MODELS[name](), X, y) >= auc(MODELS[name](), X.drop(columns="tailnum"), y) - 0.01


@pytest.mark.parametrize("name", MODELS)
def test_a_column_of_noise_costs_nothing(name):
    X, y = datasets.load("adult")
    noise = np.random.default_rng(0).integers(2000, size=len(y)).astype(str)
    assert auc(MODELS[name](), X.assign(noise=noise), y) >= auc(MODELS[name](), X, y) - 0.01


@pytest.mark.parametrize("name", MODELS)
def test_many_levels_that_matter_are_used(name):
    rng = np.random.default_rng(0)
    x, levels = rng.normal(size=30_000), np.minimum(rng.zipf(1.3, 30_000), 5000)
    y = 1.5 * (x + rng.normal(size=5001)[levels]) > rng.logistic(size=len(x))
    X = pd.DataFrame({"x": x, "level": levels.astype(str)})
    assert auc(MODELS[name](), X, y) >= auc(MODELS[name](), X[["x"]], y) + 0.03


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 20])
def test_levels_that_tell_a_class_each_beat_noise(criterion, n_classes):
    """Also where one class is rare, or there are too many for one split to part."""
    rng = np.random.default_rng(0)
    levels = np.arange(2000) % 200
    y = levels % 20 if n_classes == 20 else levels < 3
    X = pd.DataFrame({"noise": rng.normal(size=len(y)), "level": levels.astype(str)})
    model = fasttree.DecisionTreeClassifier(criterion=criterion).fit(X, y)
    assert model.feature_importances_.tolist() == [0, 1]


def test_the_scale_of_the_weights_changes_nothing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=600), "level": rng.integers(60, size=600).astype(str)})
    y = X["x"] + X["level"].astype(int) % 2 + rng.normal(size=600) > 0
    weights = rng.uniform(0.5, 2, 600)
    light, heavy = (Cart(min_samples_leaf=5).fit(X, y, weights * by) for by in (1e-3, 1e3))
    assert light.feature_importances_.min() > 0
    assert light.apply(X).tolist() == heavy.apply(X).tolist()


def test_a_table_of_counts_is_judged_by_its_cases():
    """Its 160 rows alone would be no evidence that the state matters more than the flag."""
    X = pd.DataFrame({"state": np.arange(160) // 4, "flag": np.arange(160) // 2 % 2})
    y = np.arange(160) % 2
    counts = 500 + (2 * y - 1) * (100 * (X["state"] % 2) + 20 * X["flag"] - 60)
    model = fasttree.DecisionTreeClassifier(max_depth=1, categorical_features=["state"])
    assert model.fit(X, y, counts).tree_.feature[0] == 0
    assert model.fit(X, y, counts + 0.5).tree_.feature[0] == 1
