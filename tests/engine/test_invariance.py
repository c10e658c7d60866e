"""What must not change a tree."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import fasttree
from fasttree.growth import schedule
from tests.engine.audit import assert_same_tree
from tests.engine.tables import CRITERIA, awkward

ALGORITHMS = {
    **{criterion: ("", criterion, {}) for criterion in CRITERIA},
    "surrogates": ("", "gini", {"missing": "surrogate"}),
    "drawn columns": ("", "gini", {"max_features": 2, "random_state": 0}),
    "best-first": ("", "squared_error", {"max_leaf_nodes": 40}),
    "ID3": ("ID3Classifier", "gain_ratio", {}),
    "C4.5": ("C45Classifier", "gini", {}),
}


@pytest.fixture(params=ALGORITHMS)
def algorithm(request):
    return request.param


def table(algorithm, seed, **options):
    criterion = ALGORITHMS[algorithm][1]
    options.setdefault("weights", (None, "whole", "fractional")[seed % 3])
    # With and without categories are two compilations; only the commonest trees get both.
    choices = {"gini": (7, 20, 0), "squared_error": (7, 20, 0), "absolute_error": (0,)}
    levels = choices.get(algorithm, (7, 20))
    n_levels = levels[seed // 2 % len(levels)]
    return awkward(seed, criterion, 600, missing=seed % 2, n_levels=n_levels, **options)


def fit(algorithm, problem, **parameters):
    name, _, own = ALGORITHMS[algorithm]
    if algorithm == "C4.5":
        model = fasttree.C45Classifier(categorical_features=list(problem.categorical), **parameters)
        return model.fit(problem.X, problem.y, problem.weights)
    return problem.fit(getattr(fasttree, name) if name else None, **own, **parameters)


def test_ranks_or_histograms(algorithm, force_path, seeds):
    for seed in seeds(6):
        problem = table(algorithm, seed)
        force_path("ranks")
        ranked = fit(algorithm, problem)
        force_path("histograms")
        assert_same_tree(fit(algorithm, problem), ranked)


@pytest.mark.usefixtures("either_path")
def test_threads(algorithm, force_threads, seeds):
    problems = [table(algorithm, seed) for seed in seeds(4)]
    serial = [fit(algorithm, problem, n_jobs=1) for problem in problems]
    force_threads()
    for index, (problem, expected) in enumerate(zip(problems, serial, strict=True)):
        assert_same_tree(fit(algorithm, problem, n_jobs=2 + index % 4), expected, exactly=True)


def test_records_come_in_the_standard_order(algorithm, force_threads):
    force_threads()
    tree = fit(algorithm, table(algorithm, 2), n_jobs=3).tree_
    arranged = tree.cut()
    for name in ("nodes", "tests", "levels", "counts", "means"):
        assert getattr(tree, name).tobytes() == getattr(arranged, name).tobytes(), name


@pytest.mark.parametrize("zeros", [(0.0, -0.0), (-0.0, 0.0), (-0.0, -0.0)])
def test_the_sign_of_zero(zeros):
    X = np.array([[-1.0, *zeros, 1.0]]).T
    signed, plain = (fasttree.DecisionTreeClassifier().fit(x, [0, 1, 1, 0]) for x in (X, X + 0))
    assert signed.tree_.tests.tobytes() == plain.tree_.tests.tobytes()


def test_gains_that_creep_up_by_less_than_a_tie():
    """Among very light rows many cuts tie with the best. No other column may sway the choice."""
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = np.append([0, 0, 1, 1], rng.integers(2, size=20_000))
        X = y[:, np.newaxis] + rng.normal(0, 0.5, (len(y), 2))
        X[:2], X[2:4] = -9, 9
        weights = np.append(np.ones(4), np.full(len(y) - 4, 10 ** rng.uniform(-11, -9.5)))
        tree = fasttree.DecisionTreeClassifier(max_depth=1).fit(X, y, weights).tree_
        x = X[:, tree.feature[0]]
        order = np.argsort(x)
        w, ones = weights[order].cumsum()[1:-2], (weights * y)[order].cumsum()[1:-2]
        whole, all_ones = weights.sum(), weights @ y
        gains = 2 * (ones * whole - w * all_ones) ** 2 / (whole * w * (whole - w))
        tied = 1 + np.flatnonzero(gains >= gains.max() - 1e-10 * tree.impurity[0] * whole)
        assert (x <= tree.threshold[0]).sum() == pytest.approx(tied[0] + 1, abs=1), seed


def test_short_kernel_calls(algorithm, monkeypatch):
    problem = table(algorithm, 1)
    expected = fit(algorithm, problem, n_jobs=1)
    monkeypatch.setattr(schedule, "MAX_CELLS_PER_CALL", 500)
    assert_same_tree(fit(algorithm, problem, n_jobs=1), expected, exactly=True)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_threads_on_a_large_table(criterion):
    problem = awkward(0, criterion, 70_000, missing=True)
    assert_same_tree(problem.fit(n_jobs=3), problem.fit(n_jobs=1), exactly=True)


def test_row_order(algorithm, seeds):
    for seed in seeds(6):
        problem = table(algorithm, seed)
        shuffled = problem.take(np.random.default_rng(seed).permutation(len(problem.y)))
        assert_same_tree(fit(algorithm, shuffled), fit(algorithm, problem))


# Surrogates and C4.5 have limits that count rows.
@pytest.mark.parametrize(
    "algorithm", [name for name in ALGORITHMS if name not in ("surrogates", "C4.5")]
)
def test_weights_are_copies(algorithm, seeds):
    for seed in seeds(4):
        problem = table(algorithm, seed, weights="whole", n_classes=3)
        copies = problem.take(np.repeat(np.arange(len(problem.y)), problem.weights.astype(int)))
        assert_same_tree(fit(algorithm, replace(copies, weights=None)), fit(algorithm, problem))


@pytest.mark.parametrize("scale", [0.3, 1e-170, 1e200])
@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "C4.5"])
def test_scale_of_weights(algorithm, scale, seeds):
    for seed in seeds(2):
        problem = table(algorithm, seed, weights="whole")
        scaled = replace(problem, weights=problem.weights * scale)
        assert_same_tree(fit(algorithm, scaled), fit(algorithm, problem))


@pytest.mark.parametrize(
    "limit",
    [{"min_weight_fraction_leaf": 0.1}, {"min_impurity": 0.375}, {"min_gain": 0.125}],
    ids=str,
)
def test_rounding_does_not_decide_a_limit_that_is_just_met(limit, seeds):
    for seed in seeds(20):
        problem = replace(awkward(seed, "gini", 40), weights=np.tile([1.0, 2, 3, 2], 10))
        assert_same_tree(
            replace(problem, weights=problem.weights / 10).fit(**limit), problem.fit(**limit)
        )


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-600, 0), (2.0**500, 0), (0.1, 0), (1, 1e12)])
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_scale_and_offset_of_targets(criterion, scale, offset):
    problem = awkward(0, criterion, 600)
    problem = replace(problem, y=np.round(problem.y * 4))
    expected, moved = problem.fit(), replace(problem, y=problem.y * scale + offset).fit()
    np.testing.assert_array_equal(moved.tree_.feature, expected.tree_.feature)
    np.testing.assert_array_equal(moved.tree_.tests["threshold"], expected.tree_.tests["threshold"])
    predicted = expected.predict(problem.X) * scale + offset
    np.testing.assert_allclose(moved.predict(problem.X), predicted, rtol=1e-14)


def test_class_weight_multiplies_sample_weight():
    problem = awkward(0, "gini", 300, weights="whole", n_classes=3)
    by_class = np.array([1, 4, 0.5])
    expected = replace(problem, weights=problem.weights * by_class[problem.y]).fit()
    assert_same_tree(problem.fit(class_weight=dict(enumerate(by_class))), expected)
    by_class = 1 / np.bincount(problem.y, problem.weights)
    expected = replace(problem, weights=problem.weights * by_class[problem.y]).fit()
    assert_same_tree(problem.fit(class_weight="balanced"), expected)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    packed = np.zeros(X.shape, [("before", np.uint8), ("value", X.dtype)])
    packed["value"] = X
    return packed["value"]


LAYOUTS = {
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(X.dtype.newbyteorder()),
    "objects": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
}


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout):
    problem = awkward(1, "gini", 400, missing=True)
    assert_same_tree(replace(problem, X=LAYOUTS[layout](problem.X)).fit(), problem.fit(), True)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "g"]
)
def test_dtype(dtype):
    problem = awkward(0, "gini", 400)
    X = np.round(problem.X * 3).clip(-100, 100)
    X = (abs(X) if "u" in dtype else X).astype(dtype)
    expected, model = (replace(problem, X=cells).fit() for cells in (X.astype(float), X))
    assert_same_tree(model, expected, exactly=True)
    assert model.apply(X).tolist() == expected.apply(X.astype(float)).tolist()


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize(
    "values",
    [
        1 + np.arange(200) * 2.0**-52,
        np.arange(-100, 100) * 5e-324,
        np.array([-np.inf, -1.7e308, -1e308, -1, 0, 1e-300, 1e308, 1.7e308, np.inf]),
        np.float32([-np.inf, -3e38, -1e-45, 0, 1e-45, 1, 1.0000001, 3e38, np.inf]),
        np.int64([*range(-(2**63), 99 - 2**63), 0, *range(2**63 - 99, 2**63)]),
        np.uint64([0, 1, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1]),
    ],
    ids=["adjacent", "subnormal", "float64", "float32", "int64", "uint64"],
)
def test_only_the_order_of_values_matters(values):
    rng = np.random.default_rng(0)
    ranks, y = rng.integers(len(values), size=(500, 2)), rng.integers(3, size=500)
    expected = fasttree.DecisionTreeClassifier().fit(ranks, y)
    model = fasttree.DecisionTreeClassifier().fit(values[ranks], y)
    assert model.apply(values[ranks]).tolist() == expected.apply(ranks).tolist()


@pytest.mark.usefixtures("either_path")
def test_both_zeros_are_one_value_and_every_nan_is_missing():
    odd_nan = np.uint64(0xFFF0_0000_0000_0001).view(float)
    for values in ([0.0, -0.0], [np.nan, -np.nan], [np.nan, odd_nan]):
        X = np.array(values * 20)[:, np.newaxis]
        assert fasttree.DecisionTreeClassifier().fit(X, [0, 1] * 20).get_n_leaves() == 1


def test_fit_leaves_its_input_alone(algorithm):
    problem = table(algorithm, 1)
    before = pickle.dumps(problem)
    fit(algorithm, problem)
    assert pickle.dumps(problem) == before
