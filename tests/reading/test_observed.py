"""Printed shares are those of the training rows, whatever the model makes of them."""

import json
import pickle
import re

import numpy as np
import pytest

import fasttree
from fasttree import C50Classifier, RandomForestClassifier
from fasttree import DecisionTreeClassifier as Classifier
from fasttree import DecisionTreeRegressor as Regressor
from fasttree.pruning import CostComplexity

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 12, (200, 2)).astype(float)
AMOUNT = np.sin(X[:, 0]) + X[:, 1] / 6 + RANDOM.normal(size=200) / 2
Y = np.where(AMOUNT > 1.4, "bad", "good")
WEIGHTS = RANDOM.integers(1, 4, 200).astype(float)
FIVEFOLD = {"bad": 5}

# Four cells of ten rows, with 0, 8, 10 and 8 good ones.
STEPS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]).repeat(10, axis=0)
STEP_LABELS = np.where(np.arange(10) < [[0], [8], [10], [8]], "good", "bad").ravel()


def check(model, y=Y, weights=None, X=X):
    """Compare every node, as a rule of the folded tree, with the rows that pass it."""
    weights = np.ones(len(y)) if weights is None else weights
    passes = model.decision_path(X).toarray() * weights[:, np.newaxis]
    for depth in range(model.get_depth() + 1):
        for rule in model.to_rules(depth):
            own, is_right = passes[:, rule.node], y == rule.prediction
            assert np.array(rule.confidence) == pytest.approx(own @ is_right / own.sum())
            assert (rule.weight or rule.support) == pytest.approx(own.sum())
            if y.ndim == 1:
                assert rule.lift == pytest.approx(
                    rule.confidence / np.average(is_right, 0, weights)
                )


def has_adjusted(model):
    return any(rule.adjusted is not None for rule in model.to_rules())


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": FIVEFOLD},
        {"class_weight": "balanced", "pruning": "error_based"},
        {"monotonic_cst": [0, -1]},
        {"monotonic_cst": [0, -1], "class_weight": FIVEFOLD, "max_leaf_nodes": 12},
    ],
    ids=str,
)
def test_confidence_is_the_rows_own_after_saving_and_pruning(settings, weights, tmp_path):
    model = Classifier(min_samples_leaf=6, **settings).fit(X, Y, weights)
    assert has_adjusted(model)
    rules = {rule.node: rule for rule in model.to_rules()}
    for node, shares in zip(model.apply(X), model.predict_proba(X), strict=True):
        assert (rules[node].adjusted or rules[node].confidence) == pytest.approx(shares.max())
    model.save(tmp_path / "model")
    for copy in (model, fasttree.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.to_text() == model.to_text()
        check(copy.prune(CostComplexity(n_leaves=5)), Y, weights)
    check(model, Y, weights)
    check(model.prune("error_based", X, Y, weights), Y, weights)


def test_class_weights_of_several_outputs():
    y = np.column_stack([Y, np.where(X[:, 0] + AMOUNT > 8, "high", "low")])
    model = Classifier(max_depth=3, class_weight=[FIVEFOLD, {"low": 3}]).fit(X, y, WEIGHTS)
    assert has_adjusted(model)
    check(pickle.loads(pickle.dumps(model)).prune(CostComplexity(n_leaves=5)), y, WEIGHTS)


@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": FIVEFOLD, "bootstrap": False},
        {"class_weight": FIVEFOLD},
        {"class_weight": "balanced_subsample"},
        {"monotonic_cst": [0, -1]},
    ],
    ids=str,
)
def test_a_forests_trees_show_the_rows_that_they_drew(settings):
    forest = RandomForestClassifier(2, min_samples_leaf=6, random_state=0, **settings).fit(X, Y)
    forest = pickle.loads(pickle.dumps(forest))
    for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        draws = np.bincount(rows, minlength=len(Y)).astype(float)
        if settings == {"class_weight": FIVEFOLD}:
            draws[Y == "bad"] /= 5
        assert has_adjusted(tree)
        check(tree, Y, draws)


@pytest.mark.parametrize(
    ("settings", "prediction", "evidence", "adjusted"),
    [
        ({"class_weight": FIVEFOLD}, "bad", "10 rows, 20%, 55.6% with class weights", 10 / 18),
        ({"monotonic_cst": [1, 0]}, "good", "10 rows, 80%, 65% with the constraint", 0.65),
    ],
)
def test_every_format_says_which_figure_is_adjusted(settings, prediction, evidence, adjusted):
    model = Classifier(**settings).fit(STEPS, STEP_LABELS)
    for text in (model.to_text(), model.to_svg(), model.to_dot()):
        assert evidence in text
    assert evidence.split(", ")[-1] in model.to_html(label=prediction)
    assert model.explain([0, 1]).steps[-1] == f"-> {prediction} ({evidence})"
    rules = model.to_rules()
    assert [record["adjusted"] for record in rules.to_records()][:2] == [
        None,
        pytest.approx(adjusted),
    ]
    assert "adjusted: the confidence with" in str(rules)


def test_the_bars_and_the_baseline_show_the_table_as_it_is():
    model = Classifier(class_weight=FIVEFOLD).fit(STEPS, STEP_LABELS)
    assert model.to_text().startswith("all rows (40 rows, 35% bad, 72.9% with class weights)")
    data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', model.to_html())[1])
    assert data["bar"][0] == [0, 350, 1, 650]
    forest = RandomForestClassifier(2, class_weight=FIVEFOLD, bootstrap=False)
    for fitted in (model, forest.fit(STEPS, STEP_LABELS)):
        explanation = fitted.explain([0, 1])
        assert (explanation.observed, explanation.baseline) == pytest.approx((0.35, 70 / 96))
        assert "all training rows, with class weights (observed: 0.350)" in str(explanation)


@pytest.mark.parametrize(
    ("criterion", "centre"),
    [("squared_error", np.mean), ("poisson", np.mean), ("absolute_error", np.median)],
)
def test_a_clipped_value_stands_beside_the_rows_own(criterion, centre):
    y = 1000 * (AMOUNT + 5)
    model = Regressor(criterion=criterion, monotonic_cst=[0, 1], min_samples_leaf=6).fit(X, y)
    model = pickle.loads(pickle.dumps(model)).prune(CostComplexity(n_leaves=15))
    rules, ends = model.to_rules(), model.apply(X)
    for rule in rules:
        assert (rule.observed or rule.prediction) == pytest.approx(centre(y[ends == rule.node]))
    n_clipped = sum(rule.observed is not None for rule in rules)
    assert 0 < n_clipped <= model.to_text().count(" before the constraint")
    assert not model.tree_.nodes["errors"].any()


@pytest.mark.parametrize("settings", [{"costs": {"bad": {"good": 5}}}, {"trials": 3}], ids=str)
def test_a_rules_confidence_is_free_of_costs_and_boosting(settings):
    fitted = C50Classifier(rules=True, **settings).fit(X, Y)
    model = pickle.loads(pickle.dumps(fitted)).estimators_[-1]
    assert has_adjusted(model)
    steps = [model.explain(row).steps for row in X]
    for number, rule in enumerate(model.to_rules(), 1):
        is_met = np.array([f"rule {number}:" in "".join(own) for own in steps])
        n_right = np.sum(Y[is_met] == rule.prediction)
        assert rule.support == is_met.sum()
        assert rule.confidence == pytest.approx((n_right + 1) / (rule.support + 2))
        assert rule.lift == pytest.approx(rule.confidence / np.mean(rule.prediction == Y))
    assert any("with costs or boosting)" in "".join(own) for own in steps)


def test_a_plain_fit_keeps_and_shows_nothing_more():
    model = Classifier(max_depth=3).fit(X, Y, WEIGHTS)
    assert model.tree_.adjustments == (None, None, None)
    assert "adjusted" not in model.to_rules().to_records()[0]
    assert model.explain(X[0]).observed is None
