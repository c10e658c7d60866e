"""Segments agree with counting by hand, and a program can apply a rule from its predicates."""

import operator
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import fasttree
from fasttree import (
    C45Classifier,
    C50Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)


def loans(seed, n_rows=300, missing=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 10, n_rows),
            "debts": rng.integers(0, 6, n_rows),
            "town": rng.choice(list("abcde"), n_rows),
        }
    )
    risk = (X.age < 35) * 1.0 + X.town.isin(["a", "d"]) + (X.debts > 3)
    y = np.where(risk + rng.normal(0, 0.5, n_rows) > 1.4, "bad", "good")
    for name in ("age", "town"):
        X.loc[rng.random(n_rows) < missing, name] = None
    return X, y


def meets(X, predicates):
    compare = {
        "<=": lambda column, values: operator.le(column, *values),
        ">": lambda column, values: operator.gt(column, *values),
        "in": lambda column, values: column.isin(values),
        "not in": lambda column, values: ~column.isin(values),
    }
    is_met = np.ones(len(X), bool)
    for name, how, values, missing in predicates:
        is_met &= np.where(X[name].isna(), missing == "yes", compare[how](X[name], values))
    return is_met


def assert_counted(segments, covers, is_event, weights):
    seen = np.zeros(len(is_event), bool)
    for segment, cover in zip(segments, covers, strict=True):
        own = weights[cover]
        seen |= cover
        assert segment.rows == np.count_nonzero(own)
        assert segment.share == pytest.approx(own.sum() / weights.sum())
        caught = weights[seen & is_event].sum() / weights[is_event].sum()
        assert segment.cumulative_share == pytest.approx(caught)
        if not own.any():
            assert segment.observed is segment.low is segment.high is segment.lift is None
            continue
        rate, size = np.average(is_event[cover], weights=own), own.sum() ** 2 / (own @ own)
        assert segment.observed == pytest.approx(rate)
        assert segment.lift == pytest.approx(rate / np.average(is_event, weights=weights))
        for bound in (segment.low, segment.high):  # where the score test is just significant
            assert size * (rate - bound) ** 2 == pytest.approx(3.8414588 * bound * (1 - bound))
        assert segment.low <= segment.observed <= segment.high
    assert seen.all()


TREES = [
    DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
    ID3Classifier(max_depth=3),
    C45Classifier(),
    C50Classifier(costs={"bad": {"good": 4}}),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", TREES, ids=lambda model: type(model).__name__)
def test_leaves_agree_with_apply(model, weighted):
    (X, y), (later, truth) = loans(0), loans(1, missing=0.1)
    weights = np.arange(300) % 4 / 3 if weighted else None
    segments = model.fit(X, y).segments(later, truth, weights)
    assert segments.label == "bad"
    covers = [model.apply(later) == segment.node for segment in segments]
    if weighted:
        later, covers = later[weights > 0], [cover[weights > 0] for cover in covers]
        truth, weights = truth[weights > 0], weights[weights > 0]
    assert_counted(segments, covers, truth == "bad", weights if weighted else np.ones(300))
    rates = [segment.training for segment in segments]
    assert rates == sorted(rates, reverse=True)
    for segment in model.segments(X, y):
        assert segment.training == pytest.approx(segment.observed)


@pytest.mark.parametrize("costs", [None, {"bad": {"good": 3}}])
def test_rules_overlap_and_the_default_takes_the_rest(costs):
    (X, y), (later, truth) = loans(0), loans(1, 1100, missing=0.2)
    model, weights = C50Classifier(rules=True, costs=costs).fit(X, y), 1 + np.arange(1100) % 3 / 2
    segments, rules = model.segments(later, truth, weights), model.to_rules()
    covers = [meets(later, segment.predicates) for segment in segments[:-1]]
    assert np.sum(covers, axis=0).max() > 1
    assert_counted(segments, [*covers, ~np.any(covers, axis=0)], truth == "bad", weights)
    assert all(own.premise == rules[own.rule - 1].premise for own in segments[:-1])
    assert segments[-1].premise == "(no rule applies)"
    for segment in model.segments(X, y):
        assert segment.training == pytest.approx(segment.observed)


def test_rows_that_end_at_an_inner_node_are_a_segment():
    X = pd.DataFrame({"sky": ["sun", "rain", "rain", "fog"]})
    model = ID3Classifier().fit(X, ["go", "stay", "stay", "stay"])
    segments = model.segments(pd.DataFrame({"sky": ["hail", "sun"]}), ["go", "swim"])
    assert [(own.premise, own.rows, own.observed, own.training) for own in segments] == [
        ("sky = sun", 1, 0, 1),
        ("sky is missing", 1, 1, 0.25),
        ("sky = fog", 0, None, 0),
        ("sky = rain", 0, None, 0),
    ]
    assert "1 row has a label that the model does not know" in str(segments)


@pytest.mark.parametrize("offset", [100, -1e9])
def test_a_mean_has_students_interval(offset):
    X, _ = loans(0, 60)
    y = X.age.to_numpy() + offset
    model = DecisionTreeRegressor(max_depth=3).fit(X, y)
    segments = model.segments(X, y)
    for segment in segments:
        own = y[model.apply(X) == segment.node]
        assert segment.observed == pytest.approx(own.mean(), rel=1e-12)
        if len(own) == 1:
            assert segment.low is None
            continue
        margin = stats.t.ppf(0.975, len(own) - 1) * stats.sem(own)
        assert segment.high - segment.observed == pytest.approx(margin, rel=1e-3)
        assert segment.lift == (pytest.approx(own.mean() / y.mean()) if offset > 0 else None)
    assert segments[-1].cumulative_share == (1 if offset > 0 else None)


def test_huge_targets_and_weights_do_not_overflow():
    X, _ = loans(0, 60)
    plain, huge = (
        DecisionTreeRegressor(max_depth=1).fit(X, X.age * unit).segments(X, X.age * unit, unit)[0]
        for unit in (1, 1e200)
    )
    assert (huge.low / 1e200, huge.lift) == pytest.approx((plain.low, plain.lift))


def test_a_table_of_counts_has_the_intervals_of_its_cases():
    X, y, counts = np.array([[0], [0], [1], [1]]), np.array([0, 1, 0, 1]), [90, 10, 30, 70]
    model = DecisionTreeClassifier().fit(X, y, counts)
    cases = model.segments(X.repeat(counts, axis=0), y.repeat(counts))
    for segment, expected in zip(model.segments(X, y, counts), cases, strict=True):
        assert (segment.weight, segment.low) == pytest.approx((expected.rows, expected.low))


def test_labels_outputs_and_records():
    X, y = loans(0)
    both = np.column_stack([X.town, y])
    model = DecisionTreeClassifier(max_depth=3).fit(X, both)
    segments = model.segments(X, both, label="good", output=1)
    assert segments.overall == pytest.approx(np.mean(y == "good"))
    assert all(own.training == pytest.approx(own.observed) for own in segments)
    records = pickle.loads(pickle.dumps(segments)).to_records()
    expected = "node conditions rows share observed low high training lift cumulative_share"
    assert pl.DataFrame(records).columns == expected.split()
    assert "age &lt;= " in segments._repr_html_()
    with pytest.raises(ValueError, match="label='fine' is not one of the classes"):
        model.segments(X, both, label="fine", output=1)
    with pytest.raises(ValueError, match="this is a regression"):
        DecisionTreeRegressor(max_depth=1).fit(X, X.debts).segments(X, X.debts, label=1)


@pytest.mark.parametrize("model", [fasttree.RandomForestClassifier(2), C50Classifier(trials=5)])
def test_an_ensemble_points_to_its_members(model):
    X, y = loans(0)
    with pytest.raises(ValueError, match="one of estimators_"):
        model.fit(X, y).segments(X, y)
    assert sum(segment.rows for segment in model.estimators_[1].segments(X, y)) == len(y)


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), ID3Classifier()], ids=["CART", "ID3"])
def test_predicates_select_the_rows_of_a_rule(model):
    def table(seed):
        X, _ = loans(seed, 200, missing=0.1)
        rng = np.random.default_rng(seed + 10)
        X["owns"] = rng.random(200) < 0.5
        X["since"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, 200), "h")
        X["wait"] = pd.to_timedelta(rng.integers(0, 999, 200), "s")
        X["id"] = 2**60 + rng.integers(0, 99, 200)
        X["size"] = pd.Categorical(rng.choice(list("SML"), 200), list("SML"), ordered=True)
        return X, rng.integers(0, 2, 200)

    (X, y), (later, _) = table(0), table(1)
    rules, ends = model.fit(X, y).to_rules(), model.apply(later)
    for rule in rules:
        assert meets(later, rule.predicates).tolist() == (ends == rule.node).tolist()
    tested = {
        own["column"] for rule in rules.to_records(predicates=True) for own in rule["predicates"]
    }
    assert len(tested) >= 7
