"""Groups, splitters and index pairs decide which rows are held out."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn import model_selection as selection
from sklearn.base import clone

import fasttree
from fasttree import C50Classifier, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.growth.grower import Grower
from fasttree.inputs.groups import Periods
from fasttree.pruning import CostComplexity

N = 400
RNG = np.random.default_rng(0)
X = RNG.random((N, 4))
TARGET = X[:, 0] + X[:, 1] + RNG.normal(0, 0.3, N)
Y = TARGET > 1
GROUPS = RNG.integers(0, 30, N)
WEIGHTS = RNG.integers(0, 4, N) / 2

HOLDING_OUT = {
    name: DecisionTreeClassifier(pruning=name)
    for name in ("cost_complexity", "reduced_error", "critical_value")
} | {"winnow": C50Classifier(winnow=True)}


def self_pruned(cv=10, kind=DecisionTreeClassifier):
    return kind(pruning=CostComplexity(cv=cv))


@pytest.fixture
def trained_on(monkeypatch):
    """A mask for each tree that is grown on only some of the rows."""
    masks, grow = [], Grower.grow

    def noting(self, repeats=None, *arguments, **settings):
        if repeats is not None:
            masks.append(repeats > 0)
        return grow(self, repeats, *arguments, **settings)

    monkeypatch.setattr(Grower, "grow", noting)
    return masks


@pytest.mark.parametrize("name", ["cost_complexity", "reduced_error", "critical_value"])
@pytest.mark.parametrize(
    ("kind", "y"), [(DecisionTreeClassifier, Y), (DecisionTreeRegressor, TARGET)]
)
def test_repeats_within_a_group_leave_the_size_alone(kind, y, name):
    plain, repeated = kind(pruning=name).fit(X, y), (X.repeat(5, axis=0), y.repeat(5))
    grouped = kind(pruning=name).fit(*repeated, groups=np.arange(N).repeat(5))
    assert grouped.get_n_leaves() == pytest.approx(plain.get_n_leaves(), rel=0.25)
    assert kind(pruning=name).fit(*repeated).get_n_leaves() > 2 * plain.get_n_leaves()
    if name == "cost_complexity":
        assert grouped.pruning_table_.cv_loss == pytest.approx(plain.pruning_table_.cv_loss)
        assert grouped.pruning_table_.cv_se == pytest.approx(plain.pruning_table_.cv_se, rel=0.25)


@pytest.mark.parametrize("groups", [GROUPS, GROUPS % 3], ids=["many", "three"])
@pytest.mark.parametrize("name", HOLDING_OUT)
def test_no_group_is_divided(name, groups, trained_on):
    clone(HOLDING_OUT[name]).fit(X, Y, WEIGHTS, groups=groups)
    kept = groups[WEIGHTS > 0]
    assert trained_on
    for mask in trained_on:
        assert 0 < mask.mean() < 1
        assert not set(kept[mask]) & set(kept[~mask])


@pytest.mark.parametrize("name", HOLDING_OUT)
def test_periods_are_learnt_from_before_they_are_tested(name, trained_on):
    clone(HOLDING_OUT[name]).fit(X, Y, groups=Periods(GROUPS))
    assert trained_on
    assert all(GROUPS[mask].max() < GROUPS[~mask].min() for mask in trained_on)


def test_groups_with_a_rare_class_are_spread_over_the_folds(trained_on):
    y = np.isin(np.arange(N), [np.argmax(group == GROUPS) for group in range(5)])
    self_pruned(5).fit(X, y, groups=GROUPS)
    assert [y[~mask].sum() for mask in trained_on] == [1] * 5


def test_groups_may_be_of_any_type_and_prune_takes_them():
    expected = self_pruned().fit(X, Y, groups=GROUPS).pruning_table_.tolist()
    names = [f"g{group:02}" for group in GROUPS]
    for groups in (names, pd.Series(names, dtype="category"), pl.Series(names), GROUPS / 7):
        pruned = DecisionTreeClassifier().fit(X, Y).prune("cost_complexity", X, Y, groups=groups)
        assert pruned.pruning_table_.tolist() == expected


@pytest.mark.parametrize(
    ("splitter", "groups"),
    [
        (selection.TimeSeriesSplit(3, gap=20, max_train_size=150), None),
        (selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), None),
        (selection.GroupShuffleSplit(4, random_state=0), GROUPS),
        (selection.PredefinedSplit(GROUPS % 3 - 1), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_splitters_loss_is_that_of_its_own_folds(splitter, groups, tmp_path):
    plain = DecisionTreeClassifier(min_samples_leaf=12)  # tiny nodes have tied splits
    model = clone(plain).set_params(pruning=CostComplexity(cv=splitter))
    model.fit(X, Y, WEIGHTS, groups=groups)
    table, pairs = model.pruning_table_, list(splitter.split(X, Y, groups))
    trees = [clone(plain).fit(X[train], Y[train], WEIGHTS[train]) for train, _ in pairs]
    tested = np.concatenate([test for _, test in pairs])
    for step in (1, len(table) - 2):
        method = CostComplexity(np.sqrt(table.alpha[step] * table.alpha[step + 1]))
        own = zip(trees, pairs, strict=True)
        predicted = np.concatenate([tree.prune(method).predict(X[test]) for tree, (_, test) in own])
        loss = np.average(predicted != Y[tested], weights=WEIGHTS[tested])
        units = tested if groups is None else groups[tested]
        deviations = np.bincount(units, WEIGHTS[tested] * ((predicted != Y[tested]) - loss))
        error = np.linalg.norm(deviations) / WEIGHTS[tested].sum()
        assert table.cv_loss[step] == pytest.approx(loss)
        if "Repeated" in repr(splitter):  # a row's tests are taken to agree, which errs upwards
            assert error <= table.cv_se[step] < 1.5 * error
        else:
            assert table.cv_se[step] == pytest.approx(error)
    from_pairs = clone(model).set_params(pruning__cv=iter(pairs)).fit(X, Y, WEIGHTS, groups=groups)
    for own in (model, from_pairs):
        own.save(tmp_path / "model")
        for copy in (fasttree.load(tmp_path / "model"), pickle.loads(pickle.dumps(own))):
            copy.save(tmp_path / "copy")
            assert copy.to_text() == model.to_text()
            again = clone(copy).fit(X, Y, WEIGHTS, groups=groups)
            assert again.pruning_table_.tolist() == table.tolist()
    assert from_pairs.pruning == CostComplexity(cv=pairs) != CostComplexity(cv=pairs[1:])
    assert f"cv=<{len(pairs)} index pairs>" in repr(from_pairs)


class ByYear:
    def split(self, X, y, groups):
        yield X["year"] < 20, X["year"] >= 20


def test_a_users_splitter_sees_the_frame_and_its_model_is_saved(tmp_path):
    frame = pd.DataFrame({"a": X[:, 0], "year": GROUPS})
    model = self_pruned(ByYear()).fit(frame, Y)
    model.save(tmp_path / "model")
    loaded = fasttree.load(tmp_path / "model")
    assert loaded.to_text() == model.to_text()
    with pytest.raises(ValueError, match="splitter ByYear"):
        loaded.fit(frame, Y)
    assert isinstance(pickle.loads(pickle.dumps(model)).pruning.cv, ByYear)
    assert self_pruned(selection.KFold()).fit({"a": X[:, 0]}, Y).get_n_leaves() > 1


def test_a_table_of_counts_is_held_out_by_its_groups():
    cells = np.array([(x, label) for x in range(6) for label in (0, 1)])
    counts = np.where(cells[:, 1] == (cells[:, 0] % 3 > 0), 90, 10)
    grouped = self_pruned(3).fit(cells[:, :1], cells[:, 1], counts, groups=cells[:, 0])
    x, y = cells.repeat(counts, axis=0).T
    expected = self_pruned(3).fit(x[:, np.newaxis], y, groups=x).pruning_table_
    for field in ("cv_loss", "cv_se"):
        assert grouped.pruning_table_[field] == pytest.approx(expected[field])


@pytest.mark.parametrize("requested", [True, False])
def test_groups_are_routed_unless_they_are_declined(requested):
    with sklearn.config_context(enable_metadata_routing=True):
        model = self_pruned() if requested else self_pruned().set_fit_request(groups=False)
        outer, params = selection.GroupKFold(2), {"groups": GROUPS}
        found = selection.cross_validate(
            model, X, Y, cv=outer, params=params, return_estimator=True
        )
    train, _ = next(outer.split(X, Y, GROUPS))
    expected = self_pruned().fit(X[train], Y[train], groups=GROUPS[train] if requested else None)
    assert found["estimator"][0].pruning_table_.tolist() == expected.pruning_table_.tolist()


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        ([], None, "no folds"),
        ([([0], [1], [2])], None, "must be a pair"),
        ([([0.5], [1])], None, "must be a pair"),
        ([([-1], [1])], None, "must be a pair"),
        ([([0], [N])], None, f"has the row {N}, but X has {N} rows"),
        ([([0, 1], [1])], None, "also trains on"),
        ([([0, 1], [])], None, "No fold"),
        (selection.KFold, None, "a splitter or a list"),
        ("five", None, "a splitter or a list"),
        (selection.StratifiedKFold().split(X, Y), GROUPS, "rows of one group"),
        (5, GROUPS[1:], f"groups has {N - 1}"),
        (5, "customer", "must be one column"),
        (5, np.where(GROUPS, GROUPS, np.nan), "groups is missing"),
        (5, np.zeros(N), "one label"),
    ],
)
def test_bad_folds_are_refused(cv, groups, message):
    with pytest.raises((TypeError, ValueError), match=message):
        self_pruned(cv).fit(X, Y, groups=groups)


def test_misplaced_groups_are_refused():
    with pytest.raises(ValueError, match="takes no groups"):
        fasttree.RandomForestClassifier(2).fit(X, Y, groups=GROUPS)
    with pytest.raises(ValueError, match="X and groups have the same index"):
        self_pruned().fit(pd.DataFrame(X), Y, groups=pd.Series(GROUPS)[::-1])
    with pytest.raises(ValueError, match="prune got no X"):
        DecisionTreeClassifier().fit(X, Y).prune("pessimistic", groups=GROUPS)
