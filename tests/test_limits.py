"""An absurd integer means no limit, or is refused by name. It never overflows."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fasttree
from fasttree import DecisionTreeClassifier, threads
from fasttree.pruning import CostComplexity

ABSURD = [2**31, 2**63, np.uint64(2**64 - 1), 10**30, 10**400]
CLASSIFIERS = [name for name in fasttree.__all__ if name.endswith("Classifier")]

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = (X[:, 0] + RANDOM.normal(size=60) > 0) * 1


def fit(name, **asked):
    """With those of the parameters that the estimator has."""
    model = getattr(fasttree, name)()
    asked = {"n_estimators": 3, "random_state": 0} | asked
    return model.set_params(**{key: asked[key] for key in asked.keys() & vars(model)}).fit(X, Y)


@pytest.mark.parametrize("name", [*CLASSIFIERS, "DecisionTreeRegressor", "RandomForestRegressor"])
def test_upper_limits_and_threads(name):
    expected = fit(name, max_depth=len(X), max_features=None).apply(X)
    for value in ABSURD:
        limits = dict.fromkeys(("max_depth", "max_leaf_nodes", "max_features", "n_jobs"), value)
        assert_array_equal(fit(name, **limits).apply(X), expected)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("limit", ["min_samples_split", "min_samples_leaf", "min_cases"])
def test_lower_limits_leave_a_root(name, limit):
    for value in ABSURD[:-1]:
        model = fit(name, **{limit: value})
        assert model.apply(X).any() == (limit not in vars(model))


@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        ("RandomForestClassifier", "n_estimators"),
        ("RandomForestRegressor", "n_estimators"),
        ("RandomForestClassifier", "max_samples"),
        ("C50Classifier", "trials"),
    ],
)
def test_amounts_of_work_are_refused(name, parameter):
    for value in ABSURD[1:]:
        with pytest.raises(ValueError, match=parameter):
            fit(name, **{parameter: value})


@pytest.mark.parametrize("value", ABSURD, ids=range(len(ABSURD)))
def test_seeds_pruning_and_methods(value, tmp_path):
    model = DecisionTreeClassifier(max_depth=value, max_features=2, random_state=value).fit(X, Y)
    for method in (model.to_text, model.to_rules, model.to_svg, model.to_dot, model.to_html):
        assert str(method(value, max_leaves=value)) == str(method(1000, max_leaves=1000))
    with pytest.raises(ValueError, match="output must be from 0 to 0"):
        model.explain(X[0], output=value)
    for setting in ("n_leaves", "cv"):
        found, due = (model.prune(CostComplexity(**{setting: n}), X, Y) for n in (value, len(Y)))
        assert found.to_text() == due.to_text()
    assert fasttree.score_splits(X, Y, n_jobs=value) == fasttree.score_splits(X, Y)
    model.save(tmp_path / "model.ftree")
    assert fasttree.load(tmp_path / "model.ftree").max_depth == value


def test_threads_are_limited_by_the_cores():
    most = max(threads.count_threads(-1), threads.FEW_THREADS)
    assert [threads.count_threads(value) for value in ABSURD] == [most] * len(ABSURD)
    assert [threads.count_threads(n) for n in (3, -(10**30))] == [3, 1]


def test_a_fit_starts_few_threads(monkeypatch):
    counts, start = [], threading.Thread.start

    def counting(thread):
        counts.append(threading.active_count() - n_before)
        start(thread)

    n_before = threading.active_count()
    monkeypatch.setattr(threading.Thread, "start", counting)
    table = np.random.default_rng(0).normal(size=(2000, 400))
    model = DecisionTreeClassifier(max_depth=2, n_jobs=10**5).fit(table, table[:, 0] > 0)
    assert model.score(table, table[:, 0] > 0) == 1
    assert 0 < max(counts) < threads.count_threads(10**5)


def test_score_splits_checks_n_jobs():
    with pytest.raises(ValueError, match="'n_jobs' parameter of score_splits"):
        fasttree.score_splits(X, Y, n_jobs=0)
