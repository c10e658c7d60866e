"""What must hold whichever features are combined: faults hide where two of them meet."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fasttree
from fasttree import pruning
from tests.engine.tables import CLASSIFICATION, CRITERIA, awkward

LIMITS = {
    "max_depth": 4,
    "max_leaf_nodes": 9,
    "min_samples_leaf": 3,
    "min_weight_fraction_leaf": 0.03,
    "max_features": 3,
    "splitter": "random",
    "ccp_alpha": 0.004,
}
PRUNINGS = (None, None, "cost_complexity", pruning.CostComplexity(n_leaves=6))
COUNT_PRUNINGS = ("error_based", "error_based", "pessimistic", "minimum_error")


def draw_problem(seed, criterion, n_classes=None):
    rng = np.random.default_rng(seed)
    return awkward(
        seed,
        criterion,
        rng.choice([40, 120, 400]),
        weights=rng.choice([None, "whole", "fractional"]),
        missing=True,
        n_levels=rng.choice([0, 5, 40]),
        n_classes=n_classes,
    )


def draw_settings(seed, criterion):
    rng = np.random.default_rng([seed, 1])
    methods = PRUNINGS + COUNT_PRUNINGS * (criterion in CLASSIFICATION)
    settings = {name: value for name, value in LIMITS.items() if rng.random() < 0.25}
    return settings | {"pruning": methods[rng.integers(len(methods))], "random_state": seed}


def assert_leaves_hold_their_rows(model, problem):
    tree = model.tree_
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    ends, is_leaf = model.apply(problem.X), tree.nodes["n_children"] == 0
    n_rows = np.bincount(ends[weights > 0], minlength=tree.node_count)
    assert n_rows.tolist() == (tree.n_node_samples * is_leaf).tolist()
    found = np.bincount(ends, weights, tree.node_count) / weights.sum()
    assert_allclose(found, tree.nodes["weight"] * is_leaf / tree.nodes["weight"][0])


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_training_rows_reach_the_leaves_that_count_them(criterion, missing, seeds):
    for seed in seeds(25):
        problem = draw_problem(seed, criterion)
        model = problem.fit(missing=missing, **draw_settings(seed, criterion))
        assert_leaves_hold_their_rows(model, problem)


def test_so_they_do_with_a_branch_for_missing_values(seeds):
    for seed in seeds(25):
        problem = draw_problem(seed, "entropy")
        method = draw_settings(seed, "entropy")["pruning"]
        assert_leaves_hold_their_rows(problem.fit(fasttree.ID3Classifier, pruning=method), problem)


@pytest.mark.parametrize("method", [None, "error_based", "pessimistic"])
def test_rows_that_go_down_every_branch_add_up_to_their_classes(method, seeds):
    for seed in seeds(15):
        problem = draw_problem(seed, "entropy")
        weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        model = fasttree.C45Classifier(pruning=method, categorical_features=[*problem.categorical])
        shares = model.fit(problem.X, problem.y, weights).predict_proba(problem.X)
        assert_allclose(weights @ shares, np.bincount(problem.y, weights), atol=1e-6)


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_constraints_hold_on_rows_with_gaps(criterion, missing, seeds):
    for seed in seeds(15):
        problem, rng = draw_problem(seed, criterion, n_classes=2), np.random.default_rng(seed)
        directions = rng.choice([-1, 0, 1], problem.X.shape[1])
        directions[list(problem.categorical)] = 0
        settings = draw_settings(seed, criterion) | {"monotonic_cst": directions}
        model = problem.fit(missing=missing, **settings)
        assert_leaves_hold_their_rows(model, problem)
        rows = np.where(rng.random(problem.X[:40].shape) < 0.3, np.nan, problem.X[:40])
        values = np.linspace(-8, 8, 65)
        for feature in np.flatnonzero(directions):
            X = rows.repeat(len(values), axis=0)
            X[:, feature] = np.tile(values, len(rows))
            found = (
                model.predict_proba(X)[:, -1] if criterion in CLASSIFICATION else model.predict(X)
            )
            assert (np.diff(found.reshape(len(rows), -1)) * directions[feature]).min() > -1e-9


@pytest.mark.parametrize("method", [None, "error_based"])
def test_a_surrogate_cuts_below_the_rows_that_it_sent_right(method):
    X = np.array([[0, 0, 0, 1, 1, 1, np.nan, np.nan], [0, 1, 2, 10, 11, 12, 3, 4]]).T
    problem = replace(awkward(0), X=X, y=np.array([0, 0, 0, 1, 1, 1, 1, 0]))
    model = problem.fit(missing="surrogate", max_depth=1, pruning=method)
    assert model.tree_.n_node_samples.tolist() == [8, 3, 5]
    assert_leaves_hold_their_rows(model, problem)


def test_a_monotonic_column_is_no_surrogate():
    X = np.column_stack([np.arange(8.0) > 3, np.arange(8.0)])
    model = fasttree.DecisionTreeClassifier(missing="surrogate", monotonic_cst=[0, 1])
    low, high = model.fit(X, [1] * 4 + [0] * 4).predict_proba([[np.nan, 0], [np.nan, 7]])[:, 1]
    assert low == high


def test_a_constraint_is_held_against_the_medians_that_leaves_predict():
    model = fasttree.DecisionTreeRegressor(criterion="absolute_error", monotonic_cst=[1])
    assert model.fit([[0], [1], [2]], [17, 6, 7]).predict([[0], [1], [2]]).tolist() == [7, 7, 7]
