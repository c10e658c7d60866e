"""Against what the original program made of twenty tables."""

import numpy as np
import pytest

from fasttree import C50Classifier
from tests import datasets


def compare(program, **parameters):
    """For each table: the model, its test error, the program's, their agreement and its size."""
    for name in datasets.REFERENCE_TABLES:
        X, y, X_test, y_test = datasets.split(name)
        model, theirs = C50Classifier(**parameters).fit(X, y), datasets.reference(name, program)
        predicted = model.predict(X_test).astype(str)
        error, their_error = np.mean(predicted != y_test), theirs["test_errors"] / len(y_test)
        yield model, error, their_error, np.mean(predicted == theirs["predicted"]), theirs["size"]


def test_trees_agree_with_the_original():
    models, _, _, agreements, sizes = zip(*compare("c50"), strict=True)
    assert np.mean(agreements) >= 0.995
    assert (
        sum(model.get_n_leaves() == size for model, size in zip(models, sizes, strict=True)) >= 15
    )


def test_rule_sets_are_as_short_and_as_accurate():
    models, errors, theirs, agreements, sizes = zip(*compare("c50_rules", rules=True), strict=True)
    assert np.mean(errors) <= np.mean(theirs) + 0.005
    assert sum(len(model.to_rules()) for model in models) <= 1.1 * sum(sizes)
    assert np.mean(agreements) >= 0.99


def test_boosting_is_as_accurate():
    _, errors, theirs, agreements, _ = zip(*compare("c50_boosted", trials=10), strict=True)
    assert np.mean(errors) <= np.mean(theirs) + 0.005
    assert np.mean(agreements) >= 0.95


@pytest.mark.parametrize(
    ("name", "leaves"),
    [
        ("anneal", [28, 21, 23, 24, 14, 27, 22, 31, 29, 30]),
        ("diabetes", [27, 14, 18, 15, 15, 9, 13]),
        ("hypothyroid", [12, 6, 11, 14, 14, 11, 8, 12, 10, 16]),
        ("iris", [4, 5, 4, 5, 4, 5, 5, 3, 6]),
        ("mushroom", [8]),
    ],
)
def test_each_trial_has_the_leaves_that_the_original_prints(name, leaves):
    model = C50Classifier(trials=10).fit(*datasets.split(name)[:2])
    assert [trial.get_n_leaves() for trial in model.estimators_] == leaves


@pytest.mark.parametrize(
    ("name", "leaves"), [("anneal", 18), ("credit_g", 47), ("heart_c", 11), ("soybean", 37)]
)
def test_without_subsets_the_leaves_are_the_originals(name, leaves):
    assert C50Classifier(subsets=False).fit(*datasets.split(name)[:2]).get_n_leaves() == leaves


@pytest.mark.parametrize(
    ("name", "kept"),
    [("breast_w", [0, 2, 5, 6, 7]), ("iris", [2, 3]), ("sick", [0, 2, 16, 18, 19, 21, 25, 28])],
)
def test_winnowing_keeps_the_originals_columns(name, kept):
    model = C50Classifier(winnow=True).fit(*datasets.split(name)[:2])
    assert np.flatnonzero(~model.winnowed_).tolist() == kept


def test_with_costs_the_tree_is_the_originals():
    X, y, X_test, y_test = datasets.split("credit_g")
    model = C50Classifier(costs={"bad": {"good": 5}}).fit(X, y)
    cost = (model.predict(X_test) != y_test) @ np.where(y_test == "bad", 5, 1)
    assert (model.get_n_leaves(), cost) == (30, 139)
