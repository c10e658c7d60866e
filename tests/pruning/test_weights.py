"""Weights as counts of cases, as a survey's weights, and as shares that sum to 1."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier

import fasttree
from fasttree import C45Classifier, C50Classifier, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.inputs.cases import read_counts
from fasttree.inputs.training import read_examples
from fasttree.pruning import CostComplexity

HOLDING_OUT = ["cost_complexity", "reduced_error", "critical_value"]
COUNTING = ["error_based", "pessimistic", "minimum_error"]
COUNTERS = [C45Classifier(), C50Classifier(), C50Classifier(rules=True)]
COUNTERS += [DecisionTreeClassifier(pruning=name) for name in COUNTING]


def people(n_rows=600):
    """Three columns of few values, of which the last is noise."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (n_rows, 3)).astype(np.float32)
    return X, (X[:, 0] + X[:, 1] + rng.normal(0, 1.5, n_rows) > 3).astype(int)


def counted():
    rows, counts = np.unique(np.column_stack(people()), axis=0, return_counts=True)
    return rows[:, :-1].astype(np.float32), rows[:, -1].astype(int), counts


def is_table_of_counts(X, y, weights, **options):
    examples, _ = read_examples(X, y, weights, **{"regression": False} | options)
    return read_counts(examples) is not None


@pytest.mark.parametrize("name", HOLDING_OUT)
@pytest.mark.parametrize("scale", [1, 10**9])
def test_a_table_of_counts_keeps_its_split(name, scale):
    X, weights = np.float32([[0], [0], [1], [1]]), scale * np.array([900, 100, 100, 900])
    assert DecisionTreeClassifier(pruning=name).fit(X, [0, 1, 0, 1], weights).get_n_leaves() == 2


@pytest.mark.parametrize(
    "model",
    [
        *(DecisionTreeClassifier(pruning=name) for name in HOLDING_OUT),
        *(DecisionTreeRegressor(pruning=name) for name in HOLDING_OUT),
        DecisionTreeClassifier(pruning="cost_complexity", class_weight={1: 1.7}),
        C45Classifier(pruning="reduced_error"),
        C50Classifier(winnow=True),
    ],
    ids=str,
)
def test_a_table_of_counts_gives_what_its_repeated_rows_do(model):
    X, y, counts = counted()
    found = clone(model).fit(X, y, counts)
    expected = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert expected.get_n_leaves() > 1
    assert_array_equal(found.apply(X), expected.apply(X))
    assert_allclose(found.tree_.value, expected.tree_.value)
    assert_array_equal(*(getattr(one, "winnowed_", 0) for one in (found, expected)))
    if hasattr(found, "pruning_table_"):
        for field in "cv_loss", "cv_se":
            assert_allclose(found.pruning_table_[field], expected.pruning_table_[field])


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor"])
def test_a_forest_draws_cases_from_a_table_of_counts(name):
    X, weights = np.float32([[0], [0], [1], [1]]), [900, 100, 100, 900]
    forest = getattr(fasttree, name)(30, oob_score=True, random_state=0)
    forest.fit(X, [0, 1, 0, 1], weights)
    is_classifier = name.endswith("Classifier")
    shares = forest.predict_proba(X)[:, 1] if is_classifier else forest.predict(X)
    assert_allclose(shares, [0.1, 0.1, 0.9, 0.9], atol=0.01)
    assert forest.oob_score_ == pytest.approx(0.9 if is_classifier else 0.64, abs=0.01)


def test_prune_cross_validates_a_table_of_counts_as_fit_does():
    table = counted()
    pruned = DecisionTreeClassifier().fit(*table).prune("cost_complexity", *table)
    assert_allclose(pruned.pruning_table_.cv_loss, clone(pruned).fit(*table).pruning_table_.cv_loss)


def test_a_table_of_counts_shows_itself_in_any_form():
    X, y, counts = counted()
    assert is_table_of_counts(scipy.sparse.csc_array(X), y, counts)
    assert is_table_of_counts(np.where(X == 0, np.nan, X), y, counts, categorical_features=[1])
    assert is_table_of_counts(X, np.c_[y, y], counts)
    assert is_table_of_counts(X, y, counts - 1, class_weight="balanced")


def test_other_weights_are_not_taken_for_counts():
    X, y, counts = counted()
    assert not is_table_of_counts(X, y, counts + 0.5)
    assert not is_table_of_counts(X, y, None, class_weight={1: 5})
    X, y = people()
    rng = np.random.default_rng(0)
    weights = rng.integers(1000, 9000, len(y))
    assert not is_table_of_counts(X, y, weights)
    assert not is_table_of_counts(scipy.sparse.csr_array(X), y, weights)
    assert not is_table_of_counts(X, rng.random(len(y)), weights, regression=True)
    X = rng.random(X.shape)
    X[1], y[1] = X[0], 1 - y[0]  # a single coincidence
    assert not is_table_of_counts(X, y, weights)


def test_a_surveys_row_stays_in_one_fold():
    """The labels are noise, which only a tree that had seen the held-out rows could predict."""
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 3), np.float32), rng.integers(0, 2, 300)
    model = DecisionTreeClassifier(pruning=CostComplexity(loss="errors"))
    assert model.fit(X, y, rng.integers(1000, 9000, 300)).pruning_table_.cv_loss.min() > 0.4


@pytest.mark.parametrize("model", COUNTERS, ids=str)
def test_adaboost_learns(model):
    X, y = np.arange(20, dtype=np.float32)[:, None], [0] * 12 + [1] * 8
    assert AdaBoostClassifier(model).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("model", COUNTERS, ids=str)
@pytest.mark.parametrize("total", [1, 1e-200])
def test_small_weights_are_scaled_to_average_one(model, total):
    X, y = people()
    weights = np.random.default_rng(1).random(len(y))
    found = clone(model).fit(X, y, weights * (total / weights.sum()))
    expected = clone(model).fit(X, y, weights * ((1 + 1e-12) / weights.mean()))
    assert found.get_n_leaves() == expected.get_n_leaves() > 2
    assert_allclose(found.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("name", [*COUNTING, "cost_complexity"])
@pytest.mark.parametrize("estimator", [DecisionTreeClassifier, C45Classifier])
def test_prune_scales_small_weights_too(estimator, name):
    X, y = people()
    weights = np.full(len(y), 1 / len(y))
    found = estimator(pruning=None).fit(X, y, weights).prune(name, X, y, weights)
    expected = estimator(pruning=name).fit(X, y)
    assert expected.get_n_leaves() > 1
    assert_array_equal(found.apply(X), expected.apply(X))


@pytest.mark.parametrize("name", COUNTING)
def test_small_class_weights_still_show_the_rows_as_they_were(name):
    small, large = (
        DecisionTreeClassifier(pruning=name, class_weight={0: low, 1: 2 * low}).fit(*people())
        for low in (0.01, 0.02)
    )
    assert small.get_n_leaves() > 1
    assert small.to_text() == large.to_text()
    own = small.tree_.class_weights()[0] / small.tree_.adjustments.class_factors
    assert_allclose(own, np.bincount(people()[1]))
