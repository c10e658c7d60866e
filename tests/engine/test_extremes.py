"""Tables, weights and parameters at the far ends of what the engine takes."""

import tracemalloc

import numpy as np
import pytest

from fasttree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    RandomForestRegressor,
)
from fasttree.kernels.grow import loop
from tests.engine.audit import assert_same_tree
from tests.engine.tables import awkward


@pytest.fixture
def kernel_calls(monkeypatch):
    """The calls of the grower's loop."""
    calls, grow = [], loop.grow
    monkeypatch.setattr(loop, "grow", lambda work: calls.append(None) or grow(work))
    return calls


def test_a_branch_for_each_row_takes_few_jobs_and_little_memory(force_threads, kernel_calls):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(3000, size=6000), rng.normal(size=6000)])
    X[:2000, 0] = 1500  # one large branch among the small ones
    y = rng.integers(2, size=6000)
    expected = ID3Classifier(categorical_features=[0], n_jobs=1).fit(X, y)
    force_threads()
    kernel_calls.clear()
    tracemalloc.start()
    try:
        model = ID3Classifier(categorical_features=[0], n_jobs=2).fit(X, y)
        _, most_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_same_tree(model, expected, exactly=True)
    assert len(kernel_calls) < model.tree_.nodes["n_children"][0] / 5
    assert most_bytes < 100e6


def test_a_long_search_of_few_cells_returns_for_ctrl_c(kernel_calls):
    rng = np.random.default_rng(0)
    X, y = rng.integers(1000, size=(3000, 3)), rng.integers(30, size=3000)
    model = DecisionTreeClassifier(min_samples_split=8, correct_for_chance=False, n_jobs=1)
    model.set_params(categorical_features=[0, 1, 2]).fit(X, y)
    assert X.size * 100 < loop.CELLS_PER_CALL
    assert len(kernel_calls) > 3


def test_thousands_of_classes_keep_their_labels():
    y = np.random.default_rng(0).permutation(4096)
    X = np.arange(4096)[:, np.newaxis]
    model = DecisionTreeClassifier(criterion="entropy").fit(X, y)
    assert model.predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("infinities", [[np.inf], [-np.inf], [-np.inf, np.inf]])
def test_random_cuts_set_infinities_aside_at_once(infinities):
    X = np.append(np.arange(300.0), infinities)[:, np.newaxis]
    model = DecisionTreeRegressor(splitter="random", random_state=0).fit(X, np.arange(len(X)))
    assert model.get_n_leaves() == len(X)
    assert model.get_depth() < 40


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_light_rows_are_split_at_their_best(estimator):
    X = np.column_stack([np.arange(9) > 0, np.arange(9)])
    y, weights = [2, 0, 0, 0, 0, 0, 1, 1, 1], [1] + [1e-140] * 8
    assert estimator().fit(X, y, weights).get_n_leaves() == 3


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_a_light_row_does_not_round_the_mean_away(criterion):
    model = DecisionTreeRegressor(criterion=criterion).fit([[0]] * 3, [1, 0, 0], [1e-20, 1, 1])
    assert model.predict([[0]])[0] * 1e20 == pytest.approx(0.5)
    assert np.isfinite(model.tree_.impurity).all()


def test_poisson_pairs_a_category_of_zeros_with_the_best_other():
    X = np.repeat([0, 1, 2], [20, 20, 1])[:, np.newaxis]
    model = DecisionTreeRegressor(criterion="poisson", categorical_features=[0], max_depth=1)
    assert model.fit(X, X[:, 0]).predict([[0], [1], [2]]) == pytest.approx([2 / 21, 1, 2 / 21])


def test_best_first_leaves_are_not_summed_from_clipped_ones():
    theirs = pytest.importorskip("sklearn.tree").DecisionTreeClassifier
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2)).astype(np.float32)
    y = X.sum(axis=1) + rng.normal(size=150) > 0
    ours, expected = (
        estimator(max_leaf_nodes=4, monotonic_cst=[1, 0]).fit(X, y).predict_proba(X)
        for estimator in (DecisionTreeClassifier, theirs)
    )
    np.testing.assert_allclose(ours, expected)


def test_best_first_leaves_do_not_depend_on_the_growth_below_them(force_threads):
    problem = awkward(0, "gini", 2000, weights="fractional")
    expected = problem.fit(max_leaf_nodes=12, n_jobs=1).tree_
    force_threads()
    tree = problem.fit(max_leaf_nodes=12, n_jobs=3).tree_
    assert tree.counts.tolist() == expected.counts.tolist()


@pytest.mark.parametrize("power", [-1000, -600, -530, 520, 600, 1020])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(max_depth=4),
        DecisionTreeRegressor(max_depth=4, criterion="absolute_error"),
        RandomForestRegressor(3, max_depth=4, random_state=0),
    ],
)
def test_importances_do_not_depend_on_the_unit_of_the_targets(model, power):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 3)), rng.random(200)
    y = X @ [[2, 0], [1, 0.5], [0, 1]] + rng.normal(size=(200, 2))
    y = y[:, 0] if model.criterion == "absolute_error" else y
    expected = model.fit(X, y, weights).feature_importances_
    found = model.fit(X, y * 2.0**power, weights).feature_importances_
    assert np.count_nonzero(expected) > 1
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("value", [0.1, 0.3, 1 / 3, 0.7])
def test_rounding_gives_poisson_no_leaf_of_zeros(value, sign):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(200_000) < 0.6, 0, rng.integers(1, 9, 200_000))
    y = np.where(x > 0, value * rng.integers(1, 3, len(x)), 0)
    model = DecisionTreeRegressor(criterion="poisson", max_depth=1).fit(sign * x[:, np.newaxis], y)
    assert model.tree_.value.min() > 0


def test_a_comb_reserves_room_for_its_nodes_and_not_its_rows(force_threads):
    force_threads()
    tooth = np.arange(100_000) // 1000
    X = np.column_stack([tooth, tooth % 2])
    DecisionTreeRegressor().fit(X[:50], tooth[:50] / 2)  # compiling is not to be traced
    tracemalloc.start()
    try:
        model = DecisionTreeRegressor(n_jobs=4).fit(X, 4.0**-tooth)
        _, most_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert model.get_depth() == 99
    assert most_bytes < 80e6
