"""Rule sets, against reading their conditions off the raw table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fasttree import C50Classifier
from fasttree.c50 import rules as making
from fasttree.tree.conditions import Subset, categories_of
from tests.c50.tables import mixed


def meets(model, frame, term):
    column = frame[:, term.feature]
    if isinstance(term, Subset):
        found = column.is_in(categories_of(model._schema.types[term.feature], term.codes))
    else:
        found, column = column.is_not_null(), column.to_physical()
        found &= column > term.above.number if term.above else True
        found &= column <= term.at_most.number if term.at_most else True
    return found.fill_null(False).to_numpy()


def cover(model, frame, terms):
    return np.all([meets(model, frame, term) for term in terms], axis=0)


@pytest.fixture(params=range(4))
def case(request):
    frame, y = mixed(request.param, n_rows=5000 if request.param == 3 else 500)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) ** (request.param % 2)
    return C50Classifier(rules=True).fit(frame, y, weights), frame, y, weights


def test_each_rules_figures_are_those_of_its_rows(case):
    model, frame, y, weights = case
    assert len(model.to_rules()) == model.get_n_leaves() > 5
    for rule in model.to_rules():
        covered, is_own = cover(model, frame, rule.terms), y == rule.prediction
        assert rule.support == pytest.approx(weights[covered].sum())
        right = weights[covered & is_own].sum()
        assert rule.confidence == pytest.approx((right + 1) / (rule.support + 2))
        assert rule.lift == pytest.approx(rule.confidence / np.average(is_own, weights=weights))


def test_every_condition_is_needed(case):
    model, frame, y, weights = case
    for rule in (rule for rule in model.to_rules() if len(rule.terms) > 1):
        for term in rule.terms:
            if not isinstance(term, Subset) and term.above and term.at_most:
                continue  # two conditions
            covered = cover(model, frame, set(rule.terms) - {term})
            right = weights[covered & (y == rule.prediction)].sum()
            assert (right + 1) / (weights[covered].sum() + 2) < rule.confidence


def test_rules_vote_and_the_default_takes_the_rest(case):
    model, (frame, _) = case[0], mixed(9, 1500, missing=0.3)
    rules = model.to_rules()
    fired = np.array([cover(model, frame, rule.terms) for rule in rules])
    votes = fired.T @ np.array(
        [rule.confidence * (model.classes_ == rule.prediction) for rule in rules]
    )
    is_left = ~fired.any(axis=0)
    assert is_left.any()
    expected = np.where(is_left, rules.default, model.classes_[votes.argmax(axis=1)])
    assert_array_equal(model.predict(frame), expected)
    assert_allclose(model.predict_proba(frame).sum(axis=1), 1)
    for row in (*np.flatnonzero(is_left)[:1], *range(5)):
        steps = model.explain(frame[int(row)]).steps
        numbers = [f"rule {number + 1}" for number in np.flatnonzero(fired[:, row])]
        told = [step.partition(":")[0] for step in steps]
        assert told == (numbers or [f"no rule applies -> {rules.default}"])


def test_batches_and_threads_change_no_rule(monkeypatch):
    frame, y = mixed(0, 25_000, missing=0)
    expected = C50Classifier(rules=True, n_jobs=1).fit(frame, y).to_text()
    monkeypatch.setattr(making, "_WORDS_PER_CALL", 2**14)
    assert C50Classifier(rules=True, n_jobs=3).fit(frame, y).to_text() == expected


def test_the_table_of_rules():
    frame = pd.DataFrame({"a": list("xxyy") * 10, "b": [1, 2, 1, 2] * 10})
    model = C50Classifier(rules=True).fit(frame, (frame.a == "x") & (frame.b == 2))
    assert model.to_text().splitlines()[:5] == [
        "prediction  support  confidence  lift  conditions",
        "False            20       95.5%  1.27  b <= 1",
        "False            20       95.5%  1.27  a = y",
        "True             10       91.7%  3.67  a = x and b > 1",
        "Where no rule applies: False.",
    ]
    assert [rule.support for rule in model.to_rules(max_leaves=2)] == [20, 20]


@pytest.mark.parametrize("trials", [1, 3])
def test_integers_beyond_floats_and_sparse_rows_give_the_same_rules(trials):
    random = np.random.default_rng(0)
    X = random.integers(0, 40, (800, 12)) * (random.random((800, 12)) < 0.6)
    y = X[:, :3].sum(axis=1) + random.normal(0, 9, 800) > 35

    def shares(table):
        return C50Classifier(rules=True, trials=trials).fit(table, y).predict_proba(table)

    expected = shares(X)
    for table in X + 2**60, pl.DataFrame(X + 2**60), sparse.csr_array(X):
        assert_array_equal(shares(table), expected)
