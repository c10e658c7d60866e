import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import C50Classifier
from fasttree.c50 import boosting, learner
from tests.c50.tables import FORMS, mixed


def test_winnowing_drops_noise_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 23))
    y = (X[:, :3].sum(axis=1) > 0) ^ (random.random(2000) < 0.05)
    plain, winnowed = (C50Classifier(winnow=flag).fit(X, y) for flag in (False, True))
    assert not winnowed.winnowed_[:3].any()
    assert winnowed.winnowed_[3:].sum() >= 12
    assert not winnowed.feature_importances_[winnowed.winnowed_].any()
    assert plain.feature_importances_[winnowed.winnowed_].any()


@pytest.mark.parametrize("form", FORMS)
def test_a_weight_is_a_number_of_copies(form):
    frame, y = mixed(2, 300)
    weights = np.random.default_rng(0).integers(0, 4, 300)
    rows = np.repeat(np.arange(300), weights)
    weighted = C50Classifier(**FORMS[form]).fit(frame, y, weights)
    repeated = C50Classifier(**FORMS[form]).fit(frame[rows], y[rows])
    assert_allclose(weighted.predict_proba(frame), repeated.predict_proba(frame))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("max_depth", [None, 5])
def test_a_regrown_tree_holds_the_counts_of_its_rows(seed, max_depth):
    frame, y = mixed(seed, 2000, missing=0)
    model = C50Classifier(max_depth=max_depth).fit(frame, y)
    tree, passes = model.tree_, model.decision_path(frame).T
    assert_array_equal(tree.class_weights(), passes @ (y[:, None] == model.classes_).astype(int))
    assert_array_equal(tree.n_node_samples, tree.weighted_n_node_samples)
    assert model.get_depth() <= (max_depth or np.inf)


def test_boosting_in_parts_of_the_rows_changes_nothing(monkeypatch):
    frame, y = mixed(0)
    whole = C50Classifier(trials=8).fit(frame, y).to_text()
    monkeypatch.setattr(boosting, "_SHARES_AT_ONCE", 500)
    assert C50Classifier(trials=8).fit(frame, y).to_text() == whole


def test_boosted_trees_vote_with_their_leaves():
    frame, y = mixed(0, missing=0)
    frame = frame.drop("kind")
    model, votes = C50Classifier(trials=5).fit(frame, y), np.zeros((len(y), 3))
    for trial in model.estimators_:
        leaves, priors = trial.tree_.nodes[trial.apply(frame)], trial.tree_.class_shares()[0]
        right = leaves["weight"] - leaves["errors"] + priors[leaves["label"]]
        votes[np.arange(len(y)), leaves["label"]] += right / (leaves["weight"] + 1) / 5
    assert_array_equal(model.predict(frame), model.classes_[votes.argmax(axis=1)])
    assert_allclose(model.predict_proba(frame), votes + (1 - votes.sum(axis=1)[:, None]) / 3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.0]], ["a"]),
        ([[1.0], [2.0]], ["a", "b"]),
        ([[np.nan]] * 6, list("aaaabb")),
        ([[value] for value in [-np.inf, 0, np.inf] for _ in range(9)], np.repeat(list("aba"), 9)),
    ],
)
def test_the_smallest_tables(form, X, y):
    model = C50Classifier(winnow=True, **FORMS[form]).fit(X, y)
    assert model.score(X, y) >= 0.5
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert "a" in model.to_text()


def test_a_new_fit_leaves_nothing_of_the_last():
    model, (frame, y) = C50Classifier(), mixed(0, 300)
    for parameters in (*FORMS.values(), {"winnow": True}, {}):
        fresh = C50Classifier(**parameters)
        model.set_params(**fresh.get_params()).fit(frame, y)
        assert_array_equal(model.predict_proba(frame), fresh.fit(frame, y).predict_proba(frame))
        assert hasattr(model, "winnowed_") == model.winnow


@pytest.mark.parametrize(
    "wrong", [{"trials": 0}, {"confidence": 1}, {"rules": "yes"}, {"min_cases": 0}, {"winnow": 2}]
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        C50Classifier(**wrong).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("seed", range(4))
def test_screening_raises_the_same_subtrees(seed, monkeypatch):
    frame, y = mixed(seed, 4000)
    screened = C50Classifier().fit(frame, y).to_text()
    monkeypatch.setattr(learner, "_MIN_SCREENED_ROWS", np.inf)
    assert C50Classifier().fit(frame, y).to_text() == screened
