import copy
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
import sklearn.tree
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, mean_poisson_deviance

import fasttree
from fasttree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from fasttree.growth.grower import Grower
from fasttree.inputs.training import read_examples
from fasttree.pruning import (
    CostComplexity,
    CriticalValue,
    ErrorBased,
    MinimumError,
    Pessimistic,
    ReducedError,
    folds,
)
from fasttree.pruning.names import METHODS
from fasttree.threads import Threads
from tests import datasets
from tests.pruning.oracle import Data, assert_same

CLASSIFIERS = [DecisionTreeClassifier, ID3Classifier, C45Classifier]
FOR_REGRESSION = ["cost_complexity", "reduced_error", "critical_value"]
WITHOUT_DATA = [
    Pessimistic(),
    MinimumError(50),
    ErrorBased(raising=False),
    CriticalValue(0.2),
    CostComplexity(alpha=0.01),
    CostComplexity(n_leaves=5),
]


def noisy(seed=0, n_rows=400, regression=False):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3), np.float32)
    y = 3 * (X[:, 0] > 0.5) + 2 * X[:, 1] + rng.random(n_rows) * 4
    return X, y if regression else np.where(y > 4.5, "yes", "no")


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_every_method_shrinks_every_classifier_repeatably(estimator, name):
    data = Data.random(np.random.default_rng(0), 600, missing=0.03)
    model = estimator(pruning=name, categorical_features=[2, 3]).fit(data.X, data.y)
    full = clone(model).set_params(pruning=None).fit(data.X, data.y)
    assert 1 < model.tree_.n_leaves <= full.tree_.n_leaves - (name != "critical_value")
    assert_same(clone(model).fit(data.X, data.y).tree_, model.tree_)
    assert hasattr(model, "pruning_table_") == (name == "cost_complexity")


@pytest.mark.parametrize("name", FOR_REGRESSION)
def test_pruning_helps_a_regression(name):
    train, test = noisy(0, regression=True), noisy(1, regression=True)
    score = DecisionTreeRegressor(pruning=name).fit(*train).score(*test)
    assert score > DecisionTreeRegressor().fit(*train).score(*test)


@pytest.mark.parametrize("name", sorted(METHODS.keys() - FOR_REGRESSION))
def test_the_others_refuse_a_regression(name):
    X, y = noisy(regression=True)
    with pytest.raises(ValueError, match=r"regression tree.*'cost_complexity'"):
        DecisionTreeRegressor(pruning=name).fit(X, y)
    with pytest.raises(ValueError, match="regression tree"):
        DecisionTreeRegressor().fit(X, y).prune(name)


@pytest.mark.parametrize("method", [*WITHOUT_DATA, "error_based", "cost_complexity"], ids=str)
def test_prune_equals_pruning_in_fit_and_leaves_the_original(method):
    X, y = noisy()
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    full = DecisionTreeClassifier(class_weight={"yes": 2}).fit(X, y, weights, list("abc"))
    before = copy.deepcopy(full.tree_)
    pruned = full.prune(method, *(X, y, weights) if isinstance(method, str) else ())
    assert_same(full.tree_, before)
    assert (full.pruning, pruned.pruning) == (None, method)
    assert pruned.feature_names_in_.tolist() == list("abc")
    assert_same(pruned.tree_, clone(pruned).fit(X, y, weights).tree_)
    leaves = pruned.apply(X[weights > 0])
    assert len(set(leaves)) == pruned.get_n_leaves() < full.get_n_leaves()


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_raised_tree_describes_the_rows_that_reach_it(seed, missing):
    X, y = noisy(seed, 1500)
    X[np.random.default_rng(seed).random(X.shape) < 0.03] = np.nan
    full = DecisionTreeClassifier(missing=missing).fit(X, y)
    model = full.prune("error_based", X, y)
    tree, reaches = model.tree_, model.decision_path(X).toarray().T > 0
    assert (model.apply(X) != full.prune("error_based").apply(X)).any()
    np.testing.assert_array_equal(tree.class_weights(), 1 * reaches @ (y[:, None] == ["no", "yes"]))
    np.testing.assert_array_equal(tree.n_node_samples, reaches.sum(axis=1))
    np.testing.assert_allclose(tree.impurity, 1 - (tree.class_shares() ** 2).sum(axis=1))
    for node in np.flatnonzero(~tree.is_leaf & np.isfinite(tree.of_splits("threshold"))):
        test = tree.tests[tree.nodes[node].first_test]
        values, (lower, upper) = (
            X[reaches[node], test.feature],
            np.array([test.lower, test.upper]).view(float),
        )
        assert lower <= test.threshold < upper
        assert not ((lower < values) & (values < upper)).any()


@pytest.mark.parametrize("name", METHODS)
def test_pruning_keeps_a_tree_monotonic(name):
    X, y = noisy(1, 3000)
    grid = np.random.default_rng(0).random((300, 1, 3), np.float32).repeat(40, axis=1)
    grid[:, :, 1] = np.linspace(0, 1, 40)
    model = DecisionTreeClassifier(monotonic_cst=[0, 1, 0], pruning=name).fit(X, y)
    shares = model.predict_proba(grid.reshape(-1, 3))[:, 1].reshape(300, 40)
    assert np.diff(shares).min() > -1e-12


@pytest.mark.parametrize("name", ["error_based", "reduced_error"])
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_sparse_rows_prune_as_dense_ones_do(name, layout):
    X, y = noisy(1, 1500)
    X = np.c_[np.zeros((len(y), 4)), X[:, :2], np.floor(X[:, 2] * 5)].astype(np.float32)
    full = DecisionTreeClassifier(categorical_features=[6]).fit(X, y)
    pruned = full.prune(name, scipy.sparse.coo_array(X).asformat(layout), y)
    assert_same(pruned.tree_, full.prune(name, X, y).tree_)
    assert pruned.n_features_in_ == 7


def test_sparse_rows_are_raised_exactly_on_huge_integers():
    X, y = noisy(0, 1500)
    X = np.where(X > 0.3, (X * 1000).astype(np.int64) + 2**60, 0) * (-1) ** np.arange(X.shape[1])
    full = DecisionTreeClassifier().fit(X, y)
    pruned = full.prune("error_based", scipy.sparse.csr_array(X), y)
    assert_same(pruned.tree_, full.prune("error_based", X, y).tree_)


def test_raising_makes_no_dense_copy_of_sparse_rows():
    size = 1000
    X, y = np.eye(size, dtype=np.float32), np.arange(size) % 2
    full, X = DecisionTreeClassifier().fit(X, y), scipy.sparse.csr_array(X)
    full.prune("error_based", X, y)  # compiles
    tracemalloc.start()
    full.prune("error_based", X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size * full.get_depth() * 8 / 4


def test_raising_is_exact_on_huge_integers():
    X, y = noisy(0, 1500)
    X = (X * 1000).astype(np.int64)
    small, huge = (
        DecisionTreeClassifier(pruning="error_based").fit(X + at, y) for at in (0, 2**60)
    )
    np.testing.assert_array_equal(huge.apply(X + 2**60), small.apply(X))
    np.testing.assert_allclose(huge.tree_.tests["threshold"][0], 2.0**60)


@pytest.mark.parametrize("name", FOR_REGRESSION)
def test_prune_says_which_rows_it_needs(name):
    X, y = noisy()
    model = DecisionTreeClassifier().fit(X, y)
    with pytest.raises(ValueError, match=r"rows.*prune\(method, X, y\)"):
        model.prune(name)
    with pytest.raises(ValueError, match="got no y"):
        model.prune(name, X)


def test_unknown_labels_are_errors_when_held_out_and_refused_in_folds():
    X, y = noisy()
    model, other = DecisionTreeClassifier().fit(X, y), np.full(len(y), "maybe")
    assert model.prune("reduced_error", X, other).get_n_leaves() == 1
    with pytest.raises(ValueError, match="400 labels that are not in classes_"):
        model.prune("cost_complexity", X, other)


def test_reduced_error_holds_out_its_share_of_each_class():
    X, y = noisy()
    model = DecisionTreeClassifier(pruning=ReducedError(0.4)).fit(X, y)
    grown_on = model.tree_.class_weights()[0]
    assert grown_on == pytest.approx(0.6 * np.unique(y, return_counts=True)[1], abs=1)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("y", [[0], [0, 1], [0, 1, 1], [0, 0, 1, 1, 2], [0] * 12], ids=str)
def test_tiny_tables(name, y):
    X = np.arange(len(y), dtype=np.float32)[:, None]
    shares = DecisionTreeClassifier(pruning=name).fit(X, y).predict_proba(X)
    assert shares.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", METHODS)
def test_deep_chain(name):
    X = np.arange(9000, dtype=np.float32)[:, None]
    y = np.arange(9000) // 3 % 2
    model = DecisionTreeClassifier().fit(X, y)
    assert model.get_depth() == 2999
    method = CostComplexity(alpha=1e-9) if name == "cost_complexity" else name
    assert model.prune(method, X, y).score(X, y) == 1


# scikit-learn's ccp_alpha.


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_path_and_ccp_alpha_are_scikit_learns(name, n_outputs, seed):
    regression = name.endswith("Regressor")
    X, y = noisy(seed, regression=regression)
    X, y = X[:, :1], y if n_outputs == 1 else np.c_[y, y[::-1]]  # one column: no ties between them
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    ours = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(ccp_alpha=1.0)
    theirs = getattr(sklearn.tree, name)()
    path, expected = (m.cost_complexity_pruning_path(X, y, weights) for m in (ours, theirs))
    is_last = np.diff(expected.ccp_alphas, append=np.inf) > 1e-14
    assert path.ccp_alphas == pytest.approx(expected.ccp_alphas[is_last], rel=1e-6, abs=1e-13)
    assert path["impurities"] == pytest.approx(expected.impurities[is_last], rel=1e-6, abs=1e-13)
    for alpha in path.ccp_alphas[-2::-25] * (1 + 1e-7):
        for model in ours, theirs:
            model.set_params(ccp_alpha=alpha).fit(X, y, weights)
        assert ours.get_n_leaves() == theirs.get_n_leaves()
        assert ours.get_depth() == theirs.get_depth()


@pytest.mark.parametrize(
    ("y", "alphas"), [([0, 0, 2, 2, 50, 50, 52, 52], [0, 0.5, 625]), ([1234.56] * 10, [0])]
)
def test_each_alpha_is_listed_once(y, alphas):
    X = np.arange(len(y), dtype=np.float32)[:, None]
    assert DecisionTreeRegressor().cost_complexity_pruning_path(X, y).ccp_alphas.tolist() == alphas


def test_ccp_alpha_zero_keeps_splits_that_gain_nothing():
    X, y = np.float32([[0], [0], [1], [1]]), [0, 1, 0, 1]
    model = DecisionTreeClassifier().fit(X, y)
    assert (model.get_n_leaves(), model.prune(CostComplexity(alpha=0)).get_n_leaves()) == (2, 1)
    with pytest.raises(ValueError, match=r"'ccp_alpha'.*-1"):
        DecisionTreeClassifier(ccp_alpha=-1).fit(X, y)


# Cross-validation.


def row_losses(model, X, y, loss):
    if loss == "errors":
        return model.predict(X) != y
    if loss == "impurity":
        truth = y[:, None] == model.classes_
        return ((model.predict_proba(X) - truth) ** 2).sum(axis=1)
    if loss == "poisson":
        return [
            mean_poisson_deviance([a], [b]) / 2 for a, b in zip(y, model.predict(X), strict=True)
        ]
    return abs(model.predict(X) - y) ** (2 if loss == "squared_error" else 1)


@pytest.mark.parametrize(
    "loss", ["errors", "impurity", "squared_error", "absolute_error", "poisson"]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_table_is_what_refitting_every_fold_gives(loss, weighted, monkeypatch):
    monkeypatch.setattr(folds, "_stratify", lambda pattern, order, labels: pattern)
    regression = loss not in ("errors", "impurity")
    X, y = noisy(3, 60, regression)
    X, w = X[:, :1], np.random.default_rng(0).uniform(1, 1 + 2 * weighted, len(y))
    setting = "impurity" if regression else loss
    plain = DecisionTreeRegressor(criterion=loss) if regression else DecisionTreeClassifier()
    plain.set_params(max_depth=3)
    model = clone(plain).set_params(pruning=CostComplexity(cv=3, loss=setting)).fit(X, y, w)
    table = model.pruning_table_

    alphas = [*np.sqrt(table.alpha[:-1] * table.alpha[1:]), 1e9]
    losses = np.empty((len(alphas), len(y)))
    for fold in range(3):
        out = np.arange(len(y)) % 3 == fold
        # With the held-out rows in the table, tied splits are settled as in the fold.
        examples, classes = read_examples(X, y, w, regression=regression)
        grown = clone(plain)
        grown._set_tree(
            Grower(examples, plain._settings(examples), Threads(1), True).grow(~out), classes
        )
        for step, alpha in enumerate(alphas):
            pruned = grown.prune(CostComplexity(alpha, loss=setting))
            losses[step, out] = row_losses(pruned, X[out], y[out], loss)
    means = losses @ w / w.sum()
    errors = np.sqrt((losses - means[:, None]) ** 2 @ w**2) / w.sum()
    assert table.cv_loss == pytest.approx(means)
    assert table.cv_se == pytest.approx(errors)

    (chosen,) = table[table.chosen]
    best = means.argmin()
    assert chosen.n_leaves == table.n_leaves[means <= means[best] + errors[best]].min()
    assert chosen.n_leaves == model.get_n_leaves()
    assert chosen.train_loss == pytest.approx(np.average(row_losses(model, X, y, loss), weights=w))
    model.set_params(pruning=CostComplexity(cv=3, loss=setting, rule="min")).fit(X, y, w)
    assert model.get_n_leaves() == table.n_leaves[means <= means[best] + 1e-12].min()


@pytest.mark.parametrize("name", FOR_REGRESSION)
@pytest.mark.parametrize(("weight", "unit"), [(1e-170, 1), (1e200, 1), (1, 1e-100), (0.3, 1e100)])
def test_the_scale_of_weights_and_targets_does_not_matter(name, weight, unit):
    X, y = noisy(regression=True)
    model = DecisionTreeRegressor(pruning=name)
    expected = model.fit(X, y).apply(X)
    np.testing.assert_array_equal(
        model.fit(X, y * unit, np.full(len(y), weight)).apply(X), expected
    )


def test_several_outputs():
    X, y = noisy()
    single = DecisionTreeClassifier(pruning=CostComplexity(loss="impurity")).fit(X, y)
    double = DecisionTreeClassifier(pruning="cost_complexity").fit(X, np.c_[y, y])
    assert double.pruning_table_.cv_loss == pytest.approx(single.pruning_table_.cv_loss)
    with pytest.raises(ValueError, match=r"2 outputs.*loss='impurity'"):
        double.prune("pessimistic")


def test_a_table_does_not_outlive_its_fit():
    model = DecisionTreeClassifier(pruning="cost_complexity").fit(*noisy())
    assert not hasattr(model.prune(CostComplexity(n_leaves=1)), "pruning_table_")
    assert not hasattr(model.set_params(pruning=None).fit(*noisy()), "pruning_table_")


def test_folds_follow_random_state_and_not_n_jobs():
    def losses(**parameters):
        model = DecisionTreeClassifier(pruning="cost_complexity", **parameters)
        return model.fit(*noisy(0, 35_000)).pruning_table_.cv_loss.tolist()

    assert losses(n_jobs=1) == losses(n_jobs=2) != losses(random_state=1)


def test_impurity_takes_over_where_counting_errors_leaves_the_root():
    X = np.repeat(np.float32([[0], [1]]), 500, axis=0)
    y = np.r_[np.arange(500) < 10, np.arange(500) < 200]
    full = DecisionTreeClassifier().fit(X, y)
    for size in None, 2:
        assert full.prune(CostComplexity(n_leaves=size, loss="errors"), X, y).get_n_leaves() == 1
        assert full.prune(CostComplexity(n_leaves=size), X, y).get_n_leaves() == 2
    assert full.prune("cost_complexity", X, y).pruning_table_.loss.tolist() == ["impurity"] * 2


def test_each_row_of_the_table_can_be_had_by_its_alpha():
    X, y = noisy()
    full = DecisionTreeClassifier().fit(X, y)
    table = full.prune("cost_complexity", X, y).pruning_table_
    sizes = [full.prune(CostComplexity(alpha)).get_n_leaves() for alpha in table.alpha]
    assert sizes == table.n_leaves.tolist()


def test_under_rparts_limits_a_tree_that_sizes_itself_is_as_accurate():
    gaps, limits = [], {"min_samples_split": 20, "min_samples_leaf": 7}
    for name in datasets.REFERENCE_TABLES:
        X, y, X_test, y_test = datasets.split(name)
        model = DecisionTreeClassifier(pruning="cost_complexity", **limits).fit(X, y)
        theirs = datasets.reference(name, "rpart_1se")["test_errors"] / len(y_test)
        gaps.append(1 - model.score(X_test, y_test) - theirs)
    assert np.mean(gaps) < 0.005


def test_flights_get_more_than_the_root():
    X, y, X_test, y_test = datasets.split("flights")
    model = DecisionTreeClassifier(pruning="cost_complexity").fit(X, y)
    root = model.prune(CostComplexity(n_leaves=1))
    assert model.get_n_leaves() > 1
    # A small leaf can be certain and wrong, which the log loss would punish without bound.
    found, of_root = (one.predict_proba(X_test)[:, 1] for one in (model, root))
    is_late = y_test == model.classes_[1]
    assert brier_score_loss(is_late, found) < 0.9 * brier_score_loss(is_late, of_root)


@pytest.mark.parametrize("name", METHODS)
def test_a_pruned_model_survives_the_model_file(name, tmp_path):
    X, y = noisy()
    model = DecisionTreeClassifier(pruning=METHODS[name]()).fit(X, y)
    model.save(tmp_path / "model.ftree")
    loaded = fasttree.load(tmp_path / "model.ftree")
    assert loaded.pruning == model.pruning
    np.testing.assert_array_equal(*(getattr(m, "pruning_table_", 0) for m in (loaded, model)))
    assert_same(*(m.prune("error_based", X, y).tree_ for m in (loaded, model)))


def test_a_larger_tree_than_cross_validation_left_is_refused():
    model = DecisionTreeClassifier(pruning="cost_complexity").fit(*noisy())
    table, size = model.pruning_table_, model.get_n_leaves()
    assert table.n_leaves[0] > size > 1
    for row in table:
        for method in CostComplexity(row.alpha), CostComplexity(n_leaves=row.n_leaves):
            if row.n_leaves <= size:
                assert model.prune(method).get_n_leaves() == row.n_leaves
                continue
            with pytest.raises(ValueError, match=r"already pruned.*fit again"):
                model.prune(method)


@pytest.mark.parametrize(
    ("hard", "mild"),
    [
        (CostComplexity(0.05), CostComplexity(0.001)),
        (CostComplexity(0.05), CostComplexity(n_leaves=30)),
        (CostComplexity(n_leaves=3), CostComplexity(n_leaves=30)),
        (CostComplexity(n_leaves=3), CostComplexity(0.001)),
        (CriticalValue(0.4), CriticalValue(0.01)),
        (ErrorBased(0.001), ErrorBased(0.5)),
        (MinimumError(500), MinimumError()),
    ],
    ids=str,
)
def test_a_milder_pruning_after_a_harder_one_is_refused(hard, mild):
    full = DecisionTreeClassifier().fit(*noisy())
    small, large = full.prune(hard), full.prune(mild)
    assert large.prune(hard).get_n_leaves() < large.get_n_leaves()
    assert_same(small.prune(hard).tree_, small.tree_)
    with pytest.raises(ValueError, match="already pruned"):
        small.prune(mild)


def test_a_larger_tree_than_ccp_alpha_left_is_refused():
    model = DecisionTreeClassifier(ccp_alpha=0.02).fit(*noisy())
    with pytest.raises(ValueError, match="ccp_alpha"):
        model.prune(CostComplexity(0.001, loss="impurity"))
