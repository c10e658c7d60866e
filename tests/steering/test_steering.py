import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import TimeSeriesSplit

import fasttree
from fasttree import C45Classifier, C50Classifier, ID3Classifier
from fasttree import DecisionTreeClassifier as Classifier
from fasttree import DecisionTreeRegressor as Regressor
from fasttree.pruning import CostComplexity


def table(seed=0, n_rows=401):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, n_rows))
    n, c = random.integers(0, 9, n_rows), random.choice(list("pqrst"), n_rows).astype(object)
    value = a + b * (n > 3) + 1.5 * np.isin(c, ["p", "s"]) + 0.5 * random.normal(size=n_rows)
    X = pd.DataFrame({"a": a, "b": b, "n": n, "c": c, "near_b": b + random.normal(size=n_rows)})
    for name in "bc":
        X.loc[random.random(n_rows) < 0.1, name] = None
    return X, value


def rows_for(model, seed=0, n_rows=401):
    X, value = table(seed, n_rows)
    return X, np.where(value > 1, "yes", "no") if is_classifier(model) else np.exp(value / 2)


COSTS = {"yes": {"no": 3}}
# These regrow a branch just as they first grew it.
REPEATABLE = [
    Classifier(),
    Classifier(criterion="entropy", max_leaf_nodes=9, class_weight={"yes": 2}),
    Classifier(missing="surrogate", max_depth=4, min_weight_fraction_leaf=0.03),
    Classifier(costs=COSTS, ccp_alpha=0.004),
    Classifier(costs=COSTS, monotonic_cst={"a": 1, "b": 1}, max_depth=5),
    Classifier(pruning=CostComplexity(alpha=0.004), min_samples_leaf=0.01),
    Classifier(pruning="pessimistic", min_impurity_decrease=0.002),
    Regressor(monotonic_cst={"a": 1, "n": -1}, max_depth=5),
    Regressor(criterion="absolute_error", max_depth=3),
    Regressor(criterion="poisson", pruning=CostComplexity(n_leaves=7)),
    ID3Classifier(max_depth=3),
    ID3Classifier(criterion="smoothed_gain_ratio", max_depth=3),
    C45Classifier(pruning=None),
    C45Classifier(),
]
MODELS = [
    *REPEATABLE,
    *(Classifier(pruning=name) for name in ("cost_complexity", "reduced_error", "critical_value")),
    fasttree.OptimizedTreeClassifier(max_depth=3, costs=COSTS),
    fasttree.OptimizedTreeRegressor(max_depth=3, max_leaf_nodes=7),
    C50Classifier(winnow=True),
    C50Classifier(costs=COSTS),
]


def fitted(model):
    X, y = rows_for(model)
    return clone(model).fit(X, y), X, y


def scores(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def check_like_any_other(model, X, path):
    model.save(path / "model.ftree")
    for copy in fasttree.load(path / "model.ftree"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(scores(copy, X), scores(model, X))
        assert copy.to_text() == model.to_text()
    exec(model.to_python(), module := {})
    exported = [module["predict"](row) for row in X[:40].to_dict("records")]
    assert exported == pytest.approx(model.predict(X[:40]).tolist())
    why = model.explain(X.iloc[0])
    assert why.baseline + sum(why.contributions.values()) == pytest.approx(why.value)
    for text in model.to_html(), str(model.to_rules()), model.to_sql(), model.to_text():
        assert "nan%" not in text
    assert "e-" not in model.to_text()  # as the weight of a leaf with no rows would be
    nodes = model.tree_.nodes
    below = np.bincount(nodes["parent"][1:], nodes["weight"][1:], len(nodes))
    assert_allclose(below[~model.tree_.is_leaf], nodes["weight"][~model.tree_.is_leaf])


@pytest.mark.parametrize("model", REPEATABLE, ids=repr)
def test_imposing_a_nodes_own_split_gives_the_same_tree(model):
    model, X, y = fitted(model)
    for node in np.flatnonzero(~model.tree_.is_leaf)[:3]:
        again = model.resplit(node, X, y, model.tree_.of_splits("feature")[node])
        assert again.to_text(exact=True) == model.to_text(exact=True)
        assert_allclose(again.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_an_imposed_split_stays_and_the_model_is_like_any_other(model, tmp_path):
    model, X, y = fitted(model)
    before = pickle.dumps(model)
    cut = model.resplit(0, X, y, "b", at=-0.25)
    assert "|-- b <= -0.25" in cut.to_text(max_depth=1)
    grouped = cut.resplit(2, X, y, "c", at=["q", "t"])
    assert "c in {q, t}" in grouped.to_text()
    best = grouped.resplit(1, X, y, "n")
    assert best.tree_.of_splits("feature")[:3].tolist() == [1, 2, 3]
    assert best.get_depth() <= (model.max_depth or np.inf)
    check_like_any_other(best, X, tmp_path)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_collapse_changes_only_the_rows_of_its_node(model, tmp_path):
    model, X, _ = fitted(model)
    X, node = X.dropna(), np.flatnonzero(~model.tree_.is_leaf)[1]
    smaller, is_below = model.collapse(node), model.decision_path(X).toarray()[:, node] > 0
    assert set(smaller.apply(X)[is_below]) == {node}
    assert_allclose(scores(smaller, X)[~is_below], scores(model, X)[~is_below])
    assert smaller.tree_.nodes["weight"][node] == model.tree_.nodes["weight"][node]
    check_like_any_other(smaller, X, tmp_path)


@pytest.mark.parametrize("model", [m for m in MODELS if "monotonic" not in repr(m)], ids=repr)
def test_refitted_leaves_have_the_values_of_the_new_rows(model, tmp_path):
    model, X, _ = fitted(model)
    new, y = rows_for(model, 1, 30)
    new, y = new.dropna(), y[new.notna().all(axis=1)]
    refitted, is_in_leaf = model.refit_leaves(new, y), model.tree_.is_leaf[model.apply(new)]
    passed, y = model.decision_path(new).toarray()[is_in_leaf] > 0, y[is_in_leaf]
    X = X.dropna()
    assert_array_equal(refitted.apply(X), model.apply(X))
    summary = np.median if getattr(model, "criterion", "") == "absolute_error" else np.mean
    for node, score in zip(model.apply(X), scores(refitted, X), strict=True):
        while not passed[:, node].any():
            node = model.tree_.nodes["parent"][node]
        own = y[passed[:, node]]
        assert np.ravel(score)[-1] == pytest.approx(summary(own == "yes" if score.ndim else own))
    assert not hasattr(refitted, "costs_")
    assert refitted.get_params().get("class_weight") is None
    assert "weight" not in refitted.to_text()
    check_like_any_other(refitted, X, tmp_path)
    check_like_any_other(
        refitted.resplit(0, new, rows_for(model, 1, 30)[1][new.index], "a"), X, tmp_path
    )


@pytest.mark.parametrize("model", [C45Classifier(), C50Classifier(), REPEATABLE[7]], ids=repr)
def test_refitting_on_the_training_rows_changes_nothing(model):
    model, X, y = fitted(model)
    assert_allclose(scores(model.refit_leaves(X, y), X), scores(model, X))


@pytest.mark.parametrize("model", [REPEATABLE[4], REPEATABLE[7]], ids=repr)
def test_steering_keeps_a_constraint(model):
    model, X, y = fitted(model)
    against = X.assign(a=-X["a"])
    turned = model.refit_leaves(against, y)
    steered = model.resplit(1, X, y, "n"), turned, turned.resplit(0, against, y, "a", at=0)
    for one in (*steered, model.collapse(1)):
        rises = scores(one, X.assign(a=X["a"] + 0.5)) - scores(one, X)
        assert rises.reshape(len(X), -1)[:, -1].min() >= -1e-12


def test_an_optimized_tree_regrows_by_its_own_search():
    X = np.random.default_rng(0).integers(0, 2, (300, 6))
    y = X[:, 0] ^ X[:, 1]
    model = fasttree.OptimizedTreeClassifier(max_depth=3, search="exact").fit(X, y)
    steered = model.resplit(0, X, y, 5)
    assert (steered.score(X, y), steered.get_n_leaves(), steered.is_optimal_) == (1, 8, False)
    assert Classifier(max_depth=3).fit(X, y).resplit(0, X, y, 5).score(X, y) < 1


def test_the_branches_share_the_leaves_that_are_left():
    model, X, y = fitted(Regressor(max_leaf_nodes=10))
    for node in np.flatnonzero(~model.tree_.is_leaf):
        assert model.resplit(node, X, y, "near_b").get_n_leaves() == 10
    assert model.resplit(model.apply(X)[0], X, y, "a").get_n_leaves() == 11


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_a_given_cut_treats_missing_values_as_a_found_one_does(missing):
    model, X, y = fitted(Regressor(missing=missing, max_depth=2))
    for feature in "bc":
        (best,) = (one for one in model.splits_at(0, X, y) if one.feature == feature)
        found, given = (model.resplit(0, X, y, feature, at) for at in (None, best.at))
        assert_array_equal(given.apply(X), found.apply(X))


def test_cuts_of_every_kind_of_column():
    sizes = pd.Categorical(list("SMLS"), list("SML"), ordered=True)
    days = pd.to_datetime(["2024-01-01", "2024-02-01", "2024-03-01", "2024-04-01"])
    X = pd.DataFrame(
        {"size": sizes, "day": days, "flag": [True, False] * 2, "big": 2**60 + np.arange(4)}
    )
    model = Classifier(max_depth=1).fit(X, y := [0, 0, 0, 0])
    for feature, at, expected in [
        ("size", "M", [1, 1, 2, 1]),
        ("day", days[1], [1, 1, 2, 2]),
        ("flag", False, [2, 1, 2, 1]),
        ("big", 2**60 + 2, [1, 1, 1, 2]),
    ]:
        steered = pickle.loads(pickle.dumps(model.resplit(0, X, y, feature, at)))
        assert steered.apply(X).tolist() == expected


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_targets_of_any_size(scale):
    X, y = table()
    plain, scaled = (Regressor(max_depth=3).fit(X, y * factor) for factor in (1, scale))
    expected = plain.resplit(1, X, y, "n").refit_leaves(X[:50], y[:50]).predict(X)
    steered = scaled.resplit(1, X, y * scale, "n").refit_leaves(X[:50], y[:50] * scale)
    assert_allclose(steered.predict(X), expected * scale)


def test_sparse_rows_weights_and_several_outputs():
    random = np.random.default_rng(0)
    X = random.random((200, 4)) * (random.random((200, 4)) < 0.2)
    y, weights = np.column_stack([X[:, 0] > 0.3, X[:, 1] > 0.1]), random.integers(0, 3, 200) / 8
    model = Classifier(class_weight="balanced", max_depth=3).fit(X, y, weights)
    dense, thin = (
        model.resplit(0, rows, y, 3, sample_weight=weights) for rows in (X, sparse.csr_matrix(X))
    )
    assert dense.to_text() == thin.to_text() == pickle.loads(pickle.dumps(thin)).to_text()
    assert model.refit_leaves(sparse.csc_matrix(X), y).tree_.nodes["weight"][0] == 200
    assert model.to_steps(sparse.csr_matrix(X), y) == model.to_steps(X, y)


def test_regrown_branches_are_pruned_by_groups_or_by_a_splitter():
    X, y = rows_for(Classifier(), n_rows=150)
    X, y, groups = X.loc[X.index.repeat(5)].reset_index(), y.repeat(5), np.arange(750) // 5
    model = Classifier(pruning="cost_complexity").fit(X, y, groups=groups)
    leaky, sound = (model.resplit(0, X, y, "n", groups=own) for own in (None, groups))
    assert sound.get_n_leaves() < leaky.get_n_leaves() / 2
    assert model.resplit(0, X, y, "index", 0, groups=groups).tree_.is_leaf[1]
    in_time = Classifier(pruning=CostComplexity(cv=TimeSeriesSplit(4))).fit(X, y)
    assert in_time.resplit(0, X, y, "n").get_n_leaves() < leaky.get_n_leaves() / 2


def test_a_forest_refits_each_tree(tmp_path):
    forest, X, _ = fitted(fasttree.RandomForestClassifier(n_estimators=3, random_state=0))
    new = rows_for(forest, 1, 50)
    forest.refit_leaves(*new).save(tmp_path / "model.ftree")
    each = [tree.refit_leaves(*new).predict_proba(X) for tree in forest.estimators_]
    assert_allclose(fasttree.load(tmp_path / "model.ftree").predict_proba(X), np.mean(each, 0))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fasttree.RandomForestClassifier(n_estimators=2), "one of estimators_"),
        (C50Classifier(trials=3), "boosted trees"),
        (C50Classifier(rules=True), "made of rules"),
    ],
)
def test_other_models_say_that_they_are_not_one_tree(model, message):
    model, X, y = fitted(model)
    calls = {"splits_at": (0, X, y), "to_steps": (X, y), "collapse": (0,), "resplit": (0, X, y, 0)}
    for name, arguments in calls.items():
        with pytest.raises(ValueError, match=message):
            getattr(model, name)(*arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, X, y: m.collapse(7), "no node 7.*to 6"),
        (lambda m, X, y: m.collapse(-1), "no node -1"),
        (
            lambda m, X, y: m.splits_at(1, X[X["a"] > 2], y[X["a"] > 2]),
            "No row of X reaches node 1",
        ),
        (lambda m, X, y: m.splits_at(0, X.drop(columns="a"), y), "'a'"),
        (lambda m, X, y: m.refit_leaves(X, np.where(y == "no", "never", y)), "not in the model's"),
        (lambda m, X, y: m.to_steps(X, y, -1), "max_depth must be"),
        (lambda m, X, y: m.resplit(0, X, y, "nearb"), "such as 'near_b'"),
        (lambda m, X, y: m.resplit(0, X, y, "a", 99), "leaves a side empty"),
        (lambda m, X, y: m.resplit(0, X, y, "n", 10**30), "at=1000"),
        (lambda m, X, y: m.resplit(0, X, y, "c", list("pqrst")), "leaves a side empty"),
        (lambda m, X, y: m.resplit(0, X, y, "c", []), "leaves a side empty"),
        (lambda m, X, y: m.resplit(0, X, y, "c", "z"), "'z' is not a value of 'c'"),
        (lambda m, X, y: m.resplit(0, X, y, "a", "z"), "'z' is not a value of 'a'"),
        (lambda m, X, y: m.resplit(0, X, y, "a", np.nan), "a finite value"),
        (lambda m, X, y: m.resplit(0, X, y, "a", [1, 2]), "one value to cut at"),
        (lambda m, X, y: m.resplit(0, X[:99], y[:99], "a"), "counted 401 rows, and X has 99"),
        (lambda m, X, y: m.resplit(1, X, y[::-1], "a"), "other figures"),
        (lambda m, X, y: m.resplit(0, X.assign(n=1), y, "n"), "no split of node 0 on 'n'"),
    ],
)
def test_wrong_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(*fitted(Classifier(max_depth=2)))
