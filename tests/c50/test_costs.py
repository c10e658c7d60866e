import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import C50Classifier
from tests import datasets
from tests.c50.tables import FORMS, mixed


def total_cost(model, X, y, matrix):
    true, predicted = (model.classes_.searchsorted(one) for one in (y, model.predict(X)))
    return matrix[true, predicted].sum()


@pytest.mark.parametrize("form", FORMS)
def test_costs_lower_the_total_cost_of_german_credit(form):
    X, y, *test = datasets.split("credit_g")
    plain = C50Classifier(**FORMS[form]).fit(X, y)
    thrifty = C50Classifier(costs={"bad": {"good": 5}}, **FORMS[form]).fit(X, y)
    assert thrifty.costs_.tolist() == [[0, 5], [1, 0]]
    assert total_cost(thrifty, *test, thrifty.costs_) < 0.9 * total_cost(
        plain, *test, thrifty.costs_
    )


@pytest.mark.parametrize("form", FORMS)
def test_costs_lower_the_total_cost_of_three_classes(form):
    train, test = mixed(0, 1500), mixed(1, 3000)
    costs = {("class 1", "class 0"): 6, ("class 1", "class 2"): 6}
    plain = C50Classifier(**FORMS[form]).fit(*train)
    thrifty = C50Classifier(costs=costs, **FORMS[form]).fit(*train)
    assert total_cost(thrifty, *test, thrifty.costs_) < 0.9 * total_cost(
        plain, *test, thrifty.costs_
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_tree_predicts_the_least_expected_cost_from_plain_counts(n_classes):
    (X, y), (rows, _) = mixed(0, n_classes=n_classes), mixed(1, missing=0.3)
    model = C50Classifier(costs={"class 1": {"class 0": np.pi}}).fit(X, y)
    for one in model, model.prune("minimum_error"), model.prune(None):
        cheapest = (one.predict_proba(rows) @ model.costs_).argmin(axis=1)
        assert_array_equal(one.predict(rows), model.classes_[cheapest])
        weights = one.tree_.class_weights()
        assert_array_equal(one.tree_.nodes["label"], (weights @ model.costs_).argmin(axis=1))
        assert_allclose(weights[0], np.unique(y, return_counts=True)[1])


def test_equal_costs_are_no_costs():
    X, y = mixed(0, n_classes=2)
    costs = {"class 0": {"class 0": 0, "class 1": 3}, "class 1": {"class 0": 3}}
    assert C50Classifier(costs=costs).fit(X, y).to_text() == C50Classifier().fit(X, y).to_text()


@pytest.mark.parametrize(
    ("costs", "error", "message"),
    [
        ([[0, 1], [2, 0]], TypeError, "a dict such as"),
        ({"a": 2}, TypeError, "true class and then the predicted"),
        ({"a": {"c": 2}}, ValueError, "'c', which is not in y"),
        ({"a": {"a": 2}}, ValueError, "right answer must cost 0"),
        ({"a": {"b": 1e9}}, ValueError, "within 1,000,000 times"),
        *(({"a": {"b": cost}}, ValueError, "above 0") for cost in (0, -1, np.nan, np.inf, "2")),
    ],
)
def test_wrong_costs_are_refused(costs, error, message):
    with pytest.raises(error, match=message):
        C50Classifier(costs=costs).fit([[0], [1]], ["a", "b"])
