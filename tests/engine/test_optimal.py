"""CART and ID3 grow what the naive recursion does, node by node."""

from dataclasses import replace

import numpy as np
import pytest

import fasttree
from tests.engine.audit import audit, gain, partition, rows_by_node, walk
from tests.engine.tables import CRITERIA, awkward

pytestmark = pytest.mark.usefixtures("either_path")

WEIGHTS = (None, "whole", "fractional")

LIMITS = [
    {"max_depth": 2},
    {"min_samples_split": 9},
    {"min_samples_leaf": 4},
    {"min_weight_fraction_leaf": 0.13},
    {"min_impurity_decrease": 0.02},
    {"min_impurity": 0.31},
    {"min_gain": 0.0},
    {"min_gain": 0.11},
]


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_numbers(criterion, missing, seeds):
    for seed in seeds(3):
        problem = awkward(seed, criterion, weights=WEIGHTS[seed % 3], missing=missing)
        audit(problem.fit(), problem.learner())


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_categories(criterion, seeds):
    for seed in seeds(4):
        weights, missing = WEIGHTS[seed % 3], seed % 2
        problem = awkward(seed, criterion, weights=weights, missing=missing, n_levels=6)
        audit(problem.fit(), problem.learner())


@pytest.mark.parametrize("missing", [False, True])
def test_absolute_error_takes_the_best_prefix_of_the_levels_by_median(missing, seeds):
    for seed in seeds(6):
        problem = awkward(seed, "absolute_error", 60, weights=WEIGHTS[seed % 3], n_levels=7)
        x = max(problem.X[:, problem.categorical].T, key=np.max)
        y = np.random.default_rng(seed).normal(x % 3)
        x[: 9 * missing] = np.nan
        problem = replace(problem, X=x[:, np.newaxis], y=y, categorical=(0,))
        learner = problem.learner()
        rows, places = learner.rows, np.full(len(x), np.nan)
        for level in set(x[rows][x[rows] >= 0]):  # each becomes its lowest median
            own = rows[x[rows] == level][np.argsort(y[rows][x[rows] == level])]
            below = learner.weights[own].cumsum()
            places[x == level] = y[own[np.argmax(below >= below[-1] / 2 - 1e-9)]]
        best = replace(problem, X=places[:, np.newaxis], categorical=()).learner().choose(rows)
        [(_, _, _, parts), *_] = walk(problem.fit(max_depth=1), learner)
        assert gain(learner, parts) == pytest.approx(best.gain)


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("entropy", 5), ("squared_error", None)]
)
def test_twelve_categories_are_split_exactly(criterion, n_classes):
    problem = awkward(0, criterion, 150, n_levels=12, n_classes=n_classes)
    problem = replace(problem, X=problem.X[:, problem.categorical], categorical=(0, 1))
    audit(problem.fit(max_depth=1), problem.learner(max_depth=1))


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
def test_several_outputs(criterion, seeds):
    for seed in seeds(2):
        problem = awkward(
            seed, criterion, 24, weights=WEIGHTS[-seed % 3], missing=seed % 2, n_outputs=2
        )
        audit(problem.fit(), problem.learner())


@pytest.mark.parametrize("limit", LIMITS, ids=str)
def test_limits(limit, seeds):
    for seed in seeds(5):
        problem = awkward(seed, CRITERIA[seed % 5], weights=WEIGHTS[seed % 3], missing=seed % 2)
        audit(problem.fit(**limit), problem.learner(**limit))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_few_categories_are_split_exactly_under_a_limit(n_classes, seeds):
    for seed in seeds(5):
        problem = awkward(seed, "gini", n_levels=6, n_classes=n_classes, missing=seed % 2)
        audit(problem.fit(min_samples_leaf=4), problem.learner(min_samples_leaf=4))


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_categories_keep_to_the_least_leaf(criterion, seeds):
    for seed in seeds(5):
        problem = awkward(seed, criterion, 80, weights="whole", missing=True, n_levels=15)
        tree = problem.fit(min_samples_leaf=4, min_weight_fraction_leaf=0.06).tree_
        assert tree.n_leaves > 3
        assert tree.n_node_samples.min() >= 4
        assert tree.weighted_n_node_samples.min() >= 0.06 * problem.weights.sum()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_large_nodes(criterion, seeds):
    """Only these are searched in buckets, most of which are skipped."""
    for seed in seeds(1):
        problem = awkward(seed, criterion, 1500, weights=WEIGHTS[seed % 3], missing=seed % 2)
        problem = replace(problem, X=np.round(problem.X * 32))
        audit(problem.fit(max_depth=1), problem.learner(max_depth=1))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_buckets_that_fill_unevenly(criterion, seeds):
    """Noise comes first and is put off; a few values have most rows; outliers stretch a range."""
    for seed in seeds(2):
        problem = awkward(seed, criterion, 400, weights=WEIGHTS[seed % 3], missing=seed % 2)
        x = max(problem.X.T, key=lambda column: len(np.unique(column)))
        noise = np.random.default_rng(seed).permutation(x)
        X = np.column_stack([noise, np.where(abs(x) < 1, 0, x), np.clip(x, -0.3, 0.3)])
        X = np.column_stack([X, np.where(noise > 1.5, noise, x)])
        problem = replace(problem, X=X)
        audit(problem.fit(max_depth=2), problem.learner(max_depth=2))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_tiny_nodes_of_a_wide_table(criterion, seeds):
    """With so many columns, every set of up to eight rows is rated."""
    for seed in seeds(3):
        problem = awkward(seed, criterion, 8 + seed % 2, weights=WEIGHTS[seed % 3])
        X = np.round(np.random.default_rng(seed).normal(size=(len(problem.X), 24)) * 3)
        problem, limit = replace(problem, X=X), {"min_samples_leaf": 1 + seed % 2}
        audit(problem.fit(**limit), problem.learner(**limit))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_skipped_buckets_hide_no_tie(criterion):
    """Mirrored labels tie two distant cuts; a doubled value makes the later one's gap wider."""
    x = np.arange(1000.0)
    x[x == 801] = 800
    y = 1 * ((x >= 200) & (x < 800))
    problem = replace(awkward(0, criterion), X=x[:, np.newaxis], y=y)
    assert problem.fit(max_depth=1).tree_.threshold[0] == 799.5
    problem = replace(problem, X=np.arange(1000.0)[:, np.newaxis])
    assert problem.fit(max_depth=1).tree_.threshold[0] == 199.5


@pytest.mark.parametrize("max_features", [1, 2])
def test_drawn_columns_are_split_at_their_best(max_features, seeds):
    for seed in seeds(5):
        problem = awkward(seed, CRITERIA[seed % 5], weights=WEIGHTS[seed % 3], missing=seed % 2)
        model = problem.fit(max_features=max_features, random_state=seed)
        audit(model, problem.learner(), own_column=True)


def test_columns_are_drawn_evenly():
    X = np.tile(np.arange(8.0), (4, 1)).T
    model = fasttree.DecisionTreeClassifier(max_features=1)
    fits = (model.set_params(random_state=seed).fit(X, X[:, 0] > 3) for seed in range(200))
    assert np.bincount([fit.tree_.feature[0] for fit in fits]) == pytest.approx([50] * 4, abs=20)


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_best_first_splits_the_leaf_that_gains_most(criterion, threaded, force_threads, seeds):
    if threaded:
        force_threads()
    for seed in seeds(2):
        problem = awkward(seed, criterion, 80, weights="fractional", missing=seed % 2)
        learner = problem.learner()
        splits = {
            frozenset(rows.tolist()): (learner.weights[rows].sum() * gain(learner, parts), parts)
            for _, _, rows, parts in walk(problem.fit(), learner)
            if parts
        }
        leaves = partition([learner.rows])
        for n_leaves in range(2, 10):
            best = max(leaves & splits.keys(), key=lambda leaf: splits[leaf][0])
            leaves = leaves - {best} | partition(splits[best][1])
            model = problem.fit(max_leaf_nodes=n_leaves, n_jobs=2)
            rows_at = rows_by_node(model, problem.X, learner.rows)
            assert (
                partition(rows_at[leaf] for leaf in np.flatnonzero(model.tree_.is_leaf)) == leaves
            )


@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio", "smoothed_gain_ratio", "gini"])
def test_id3(criterion, seeds):
    for seed in seeds(4):
        problem = awkward(
            seed, criterion, 40, weights=WEIGHTS[seed % 3], missing=seed % 2, n_levels=4
        )
        audit(problem.fit(fasttree.ID3Classifier), problem.learner(multiway=True))


@pytest.mark.parametrize(
    "limit",
    [{"max_depth": 1}, {"min_samples_split": 9}, {"min_impurity": 0.9}, {"min_gain": 0.3}],
    ids=str,
)
def test_id3_limits(limit, seeds):
    for seed in seeds(2):
        problem = awkward(seed, "entropy", 40, missing=seed % 2, n_levels=4)
        audit(problem.fit(fasttree.ID3Classifier, **limit), problem.learner(multiway=True, **limit))


@pytest.mark.parametrize("multiway", [False, True], ids=["CART", "ID3"])
def test_new_rows_get_the_naive_prediction(multiway, seeds):
    """They hold new values, holes, unknown categories and categories that a node did not see."""
    for seed in seeds(4):
        problem = awkward(seed, "entropy", 60, weights="fractional", missing=seed % 2, n_levels=5)
        columns = [*problem.categorical, np.argmax([len(set(x[x == x])) for x in problem.X.T])]
        X = problem.X[:, columns]
        problem = replace(problem, X=X, categorical=(0, 1))
        new = np.random.default_rng(seed).permuted(np.vstack([X, X, [[9, 9, np.nan]] * 9]), axis=0)
        limits = {"max_depth": 3, "min_samples_split": 12}  # small nodes would tie
        model = problem.fit(fasttree.ID3Classifier if multiway else None, **limits)
        learner = problem.learner(multiway=multiway, **limits)
        assert model.predict(new).tolist() == learner.predict(learner.grow(), new).tolist()


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error", "poisson"])
def test_predictions_are_monotonic(criterion, seeds):
    for seed in seeds(6):
        problem = awkward(
            seed, criterion, 300, weights=WEIGHTS[seed % 3], missing=seed % 2, n_classes=2
        )
        directions = np.random.default_rng(seed).permutation([1, -1, 1, -1, 0])
        model = problem.fit(monotonic_cst=directions)
        assert model.get_n_leaves() > 2
        predict = getattr(model, "predict_proba", model.predict)
        for feature in np.flatnonzero(directions):
            moved = problem.X.copy()
            moved[:, feature] += directions[feature] * 0.7
            change = (predict(moved) - predict(problem.X)).reshape(len(moved), -1)[:, -1]
            assert change.min() >= -1e-12


def test_random_cuts_are_even_over_the_range():
    X, y = np.array([[0.0], [1], [3], [10]]), [0, 1, 2, 3]
    model = fasttree.DecisionTreeClassifier(splitter="random", max_depth=1)
    fits = (model.set_params(random_state=seed).fit(X, y) for seed in range(400))
    n_left = np.bincount([fit.tree_.n_node_samples[1] for fit in fits])
    assert n_left[1:] == pytest.approx([40, 80, 280], abs=28)


def test_random_cuts_part_the_rows_until_they_are_pure(seeds):
    for seed in seeds(6):
        problem = awkward(seed, weights=WEIGHTS[seed % 3], missing=seed % 2)
        learner = problem.learner()
        for _, depth, rows, parts in walk(
            problem.fit(splitter="random", random_state=seed), learner
        ):
            assert all(map(len, parts))
            assert parts or learner.choose(rows, depth) is None
