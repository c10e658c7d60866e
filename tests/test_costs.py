"""Costs in CART. Those of C5.0 are tested in c50/."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree
from fasttree import DecisionTreeClassifier
from fasttree.pruning import CostComplexity, ReducedError
from tests import datasets
from tests.c50.tables import mixed

COSTS = {"class 1": {"class 0": np.pi}}
METHODS = ("cost_complexity", "reduced_error", "critical_value", "error_based", "pessimistic")


def cost_of(model, X, y):
    true, predicted = (model.classes_.searchsorted(one) for one in (y, model.predict(X)))
    return model.costs_[true, predicted].sum()


@pytest.mark.parametrize("pruning", [None, *METHODS, "minimum_error"])
def test_with_two_classes_costs_decide_as_class_weights_do(pruning):
    (X, y), (rows, _) = mixed(0, n_classes=2), mixed(1)
    share = np.mean(y == "class 1")
    weights = {"class 0": 1.0, "class 1": np.pi}
    weights = {label: one / (1 - share + np.pi * share) for label, one in weights.items()}
    weighted = DecisionTreeClassifier(class_weight=weights, pruning=pruning, max_depth=5).fit(X, y)
    model = DecisionTreeClassifier(costs=COSTS, pruning=pruning, max_depth=5).fit(X, y)
    assert_array_equal(model.apply(rows), weighted.apply(rows))
    assert_array_equal(model.predict(rows), weighted.predict(rows))
    assert_allclose(model.feature_importances_, weighted.feature_importances_)


@pytest.mark.parametrize("pruning", [None, "cost_complexity", "error_based"])
def test_counts_are_the_rows_own_and_labels_the_cheapest(pruning):
    X, y = mixed(0)
    model = DecisionTreeClassifier(costs=COSTS, max_depth=4, pruning=pruning).fit(X, y)
    counts = model.decision_path(X).T @ (np.asarray(y)[:, np.newaxis] == model.classes_).astype(int)
    assert_array_equal(model.tree_.class_weights(), counts)
    assert_array_equal(model.tree_.nodes["label"], (counts @ model.costs_).argmin(axis=1))
    cheapest = (model.predict_proba(X) @ model.costs_).argmin(axis=1)
    assert_array_equal(model.predict(X), model.classes_[cheapest])


def test_pruning_goes_by_the_whole_matrix():
    (X, y), held_out = mixed(0), mixed(1)
    model = DecisionTreeClassifier(costs=COSTS, max_depth=5).fit(X, y)
    table = model.prune(CostComplexity(loss="errors"), X, y).pruning_table_
    on_path = [model.prune(CostComplexity(alpha, loss="errors")) for alpha in table["alpha"]]
    costs = np.array([cost_of(one, X, y) for one in on_path])
    assert_allclose(table["train_loss"] / table["train_loss"][-1], costs / costs[-1])
    least = cost_of(model.prune(ReducedError(), *held_out), *held_out)
    assert least <= min(cost_of(one, *held_out) for one in on_path)
    at_once = DecisionTreeClassifier(costs=COSTS, max_depth=5, pruning="cost_complexity").fit(X, y)
    assert_allclose(at_once.pruning_table_["cv_loss"], table["cv_loss"])


@pytest.mark.parametrize(("cp", "n_leaves", "mistakes"), [(0.01, 6, (14, 63)), (0.03, 3, (8, 85))])
def test_german_credit_is_as_with_rparts_loss_matrix(cp, n_leaves, mistakes):
    X, y, X_test, y_test = datasets.split("credit_g")
    root_loss = 534 / (5 * 216 + 534)  # of calling all bad, per unit of altered weight
    pruning = CostComplexity(alpha=cp * root_loss, loss="errors")
    limits = {"max_depth": 3, "min_samples_split": 20, "min_samples_leaf": 7}
    model = DecisionTreeClassifier(costs={"bad": {"good": 5}}, pruning=pruning, **limits).fit(X, y)
    missed = y_test[model.predict(X_test) != y_test].tolist()
    assert model.get_n_leaves() == n_leaves
    assert (missed.count("bad"), missed.count("good")) == mistakes


def test_a_constraint_holds_with_costs():
    random = np.random.default_rng(0)
    X = random.random((300, 2))
    y = X[:, 0] + random.normal(size=300) > 0.5
    model = DecisionTreeClassifier(costs={(True, False): 3}, monotonic_cst=[1, 0]).fit(X, y)
    lower, higher = (model.predict_proba(rows)[:, 1] for rows in (X, X + np.array([0.2, 0])))
    assert (lower <= higher + 1e-12).all()
    assert_array_equal(model.tree_.nodes["weight"], model.tree_.nodes["n_rows"])


def test_costs_are_saved_exported_and_explained(tmp_path):
    X, y = np.repeat([[0.0], [1.0]], 4, axis=0), list("aaabaaaa")
    model = DecisionTreeClassifier(costs={"b": {"a": 5}}).fit(X, y, feature_names=["x"])
    model.save(tmp_path / "model.ftree")
    for one in model, fasttree.load(tmp_path / "model.ftree"), pickle.loads(pickle.dumps(model)):
        assert one.predict({"x": 0}).tolist() == ["b"]
        assert one.predict_proba({"x": 0}).tolist() == [[0.75, 0.25]]
        assert one.explain({"x": 0}).prediction == "b"
        assert "-> b (4 rows, 25%)" in one.to_text()
        exec(one.to_python(), module := {})
        assert module["predict"]({"x": 0}) == "b"


def test_costs_need_one_output():
    with pytest.raises(ValueError, match="costs needs one output"):
        DecisionTreeClassifier(costs={0: {1: 2}}).fit([[0], [1]], [[0, 1], [1, 0]])
