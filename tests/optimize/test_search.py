"""The exact search against brute force, and look-ahead against the greedy trees."""

import numpy as np
import pytest

import fasttree
from tests.engine.audit import assert_same_tree
from tests.engine.tables import awkward
from tests.engine.test_combinations import assert_leaves_hold_their_rows
from tests.optimize.oracle import BruteForce

LOSSES = ("errors", "gini", "squared_error")
LIMITS = [(1, None), (2, None), (2, 3), (3, None), (3, 5), (None, 4), (3, 6)]


def draw(seed, loss, n_rows, n_levels=4):
    """A table, the parameters of a search on it, and the oracle for both."""
    rng = np.random.default_rng([seed, 2])
    problem = awkward(
        seed,
        "gini" if loss == "errors" else loss,
        n_rows,
        weights=rng.choice([None, "whole", "fractional"]),
        missing=rng.random() < 0.6,
        n_levels=rng.choice([0, n_levels]),
    )
    weights = np.ones(n_rows) if problem.weights is None else problem.weights
    penalty, min_rows, costs = rng.choice([0, 0, 0.01, 0.04]), rng.choice([1, 1, 3]), None
    settings = {"leaf_penalty": penalty, "min_samples_leaf": min_rows}
    settings["categorical_features"] = list(problem.categorical)
    if loss != "squared_error":
        settings["loss"] = "errors" if loss == "errors" else "impurity"
        if rng.random() < 0.25:
            settings["class_weight"], weights = {1: 3.0}, weights * np.where(problem.y == 1, 3, 1)
    if loss == "errors" and rng.random() < 0.4:
        size = problem.y.max() + 1
        costs = rng.integers(1, 6, (size, size)) * (1 - np.eye(size))
        costs[0, 1] = 7
        settings["costs"] = {pair: cost for pair, cost in np.ndenumerate(costs) if cost}
        # As in CART's pruning, costs are scaled so that an error costs 1 on average.
        costs = costs * (size - 1) / np.average(costs.sum(axis=1)[problem.y], weights=weights)
    data = problem.X, problem.y, weights, problem.categorical
    return problem, settings, BruteForce(*data, loss, penalty, min_rows, costs)


def fit(problem, **settings):
    kind = "Regressor" if problem.criterion == "squared_error" else "Classifier"
    model = getattr(fasttree, f"OptimizedTree{kind}")(**settings)
    return model.fit(problem.X, problem.y, problem.weights)


def assert_within_limits(model):
    assert model.get_depth() <= (model.max_depth or np.inf)
    assert model.get_n_leaves() <= (model.max_leaf_nodes or np.inf)
    assert model.tree_.n_node_samples.min() >= model.min_samples_leaf


@pytest.fixture(params=["from look-ahead", "from nothing"])
def either_start(request, monkeypatch):
    """A good first tree would hide a bound that rules out too much."""
    if request.param == "from nothing":
        monkeypatch.setattr("fasttree.optimize.search.grow_greedily", lambda *_: None)
        monkeypatch.setattr("fasttree.optimize.search.LookAhead.run", lambda *_: None)


@pytest.mark.parametrize("loss", LOSSES)
def test_no_tree_costs_less_than_the_exact_one(loss, either_start, seeds):
    for seed in seeds(14):
        depth, leaves = LIMITS[seed % len(LIMITS)]
        problem, settings, oracle = draw(seed, loss, 40 if depth in (1, 2) else 14)
        model = fit(problem, search="exact", max_depth=depth, max_leaf_nodes=leaves, **settings)
        assert model.is_optimal_
        assert_within_limits(model)
        assert oracle.cost_of(model) == pytest.approx(oracle.least_cost(depth or 3, leaves or 8))


@pytest.mark.parametrize("loss", LOSSES)
def test_the_exact_search_of_large_nodes(loss, either_start, seeds):
    """Only these have binned columns, and are searched in buckets."""
    for seed in seeds(2):
        problem, settings, oracle = draw(seed, loss, 300, n_levels=3)
        problem.X[:] = np.round(problem.X * (1, 5)[seed % 2]) / (1, 5)[seed % 2]
        model = fit(problem, search="exact", max_depth=2, **settings)
        assert oracle.cost_of(model) == pytest.approx(oracle.least_cost(2, 4))


@pytest.mark.parametrize("loss", LOSSES)
def test_look_ahead_never_costs_more_than_a_greedy_tree(loss, seeds):
    for seed in seeds(24):
        depth, leaves = [*LIMITS, (5, None), (None, 12), (8, None)][seed % 10]
        problem, settings, oracle = draw(seed, loss, (60, 500, 9000)[seed % 3], n_levels=40)
        model = fit(problem, max_depth=depth, max_leaf_nodes=leaves, **settings)
        assert not model.is_optimal_
        assert_within_limits(model)
        if "class_weight" not in settings:
            assert_leaves_hold_their_rows(model, problem)
        shared = {name: settings[name] for name in settings.keys() - {"loss", "leaf_penalty"}}
        for criterion in [loss] if loss == "squared_error" else ["gini", "entropy"]:
            kind = "Regressor" if loss == "squared_error" else "Classifier"
            greedy = getattr(fasttree, f"DecisionTree{kind}")(criterion=criterion, **shared)
            greedy.set_params(max_depth=depth, max_leaf_nodes=leaves)
            greedy.fit(problem.X, problem.y, problem.weights)
            assert oracle.cost_of(model) <= oracle.cost_of(greedy) + 1e-9


@pytest.mark.parametrize(
    ("search", "depth", "n_rows"), [("lookahead", 4, 20_000), ("exact", 3, 150)]
)
@pytest.mark.parametrize("loss", LOSSES)
def test_threads_change_nothing(loss, search, depth, n_rows, seeds):
    for seed in seeds(3):
        problem, settings, _ = draw(seed, loss, n_rows)
        settings |= {"search": search, "max_depth": depth}
        assert_same_tree(
            fit(problem, n_jobs=4, **settings), fit(problem, n_jobs=1, **settings), True
        )
