"""A tree from the cluster is the tree from one machine."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import DecisionTreeClassifier as Classifier
from fasttree import DecisionTreeRegressor as Regressor
from fasttree.dask import cluster, levels, tree
from fasttree.pruning import CostComplexity
from tests import datasets
from tests.on_dask.clusters import local_client
from tests.on_dask.tables import assert_same_tree, awkward, from_parts, partitioned

pytestmark = pytest.mark.usefixtures("client")


def check(estimator, random, *data):
    """The local fit comes first, so that the workers find its kernels in the cache."""
    expected = estimator.fit(*data).tree_
    assert expected.node_count > 1
    fresh = type(estimator)(**estimator.get_params())
    model = fasttree.dask.fit(fresh, *(partitioned(part, random) for part in data))
    assert model is fresh
    assert_same_tree(model.tree_, expected)
    np.testing.assert_array_equal(model._classes, estimator._classes)


LIMITS = [
    {},
    {"max_depth": 2},
    {"max_leaf_nodes": 14},
    {"max_features": 1, "random_state": 3},
    {"max_features": "sqrt", "random_state": 4},
    {"min_samples_leaf": 0.02, "min_samples_split": 0.1},
    {"min_weight_fraction_leaf": 0.03, "categorical_features": ["few"]},
    {"min_impurity_decrease": 0.004},
    {"ccp_alpha": 0.003},
    {"pruning": CostComplexity(n_leaves=9)},
]


@pytest.mark.parametrize("seed", range(2 * len(LIMITS)))
def test_any_partitioning(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(tree, "SUBTREES_PER_THREAD", random.choice([1, 2, 5]))
    X, y = awkward(random)
    limits = LIMITS[seed // 2]
    if seed % 2:
        estimator = Regressor(**limits)
    else:
        estimator = Classifier(class_weight="balanced" if seed % 8 == 6 else None, **limits)
        y = pd.Series(np.array(["low", "mid", "high"])[np.digitize(y, [0.5, 2])])
    weights = [random.choice([0, 0.3, 1, 7], len(y)) * (X["town"] != "town 7").to_numpy()]
    check(estimator, random, X, y, *weights[: seed % 3 == 0 or seed < 2])


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (Classifier(criterion="entropy"), lambda y: y > 0),
        (Classifier(), lambda y: np.column_stack([y > 0, np.abs(y) > 1])),
        (Regressor(criterion="poisson"), lambda y: np.abs(y).round()),
        (Regressor(criterion="absolute_error"), np.round),
        (Regressor(monotonic_cst=[1, 0, 0]), lambda y: y),
        (Classifier(class_weight="balanced"), lambda y: np.column_stack([y > 1, y > 2])),
    ],
    ids=["entropy", "outputs", "poisson", "absolute_error", "monotonic", "class_weights"],
)
def test_arrays_with_every_criterion(estimator, target):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 3)).round(2)
    check(estimator, random, X, target(X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=500)))


@pytest.mark.parametrize("name", ["covertype", "flights"])
def test_real_tables(name):
    X, y = datasets.load(name)
    expected = Classifier().fit(X, y).tree_
    frame = dd.read_parquet(datasets.path(f"{name}.parquet")).repartition(npartitions=5)
    model = fasttree.dask.fit(Classifier(), frame[list(X)], frame[y.name])
    assert_same_tree(model.tree_, expected)


def test_little_memory_makes_more_blocks_and_subtrees(monkeypatch):
    monkeypatch.setattr(cluster, "TASKS_IN_MEMORY", 2**40)
    monkeypatch.setattr(tree, "TESTS_PER_TASK", 2)
    random = np.random.default_rng(0)
    check(Regressor(), random, *awkward(random, 20))


def test_more_nodes_than_a_byte_can_number(monkeypatch):
    monkeypatch.setattr(tree, "SUBTREES_PER_THREAD", 1000)
    X = np.arange(1024.0)[::-1, np.newaxis]
    check(Regressor(max_depth=9), np.random.default_rng(0), X, X[:, 0])


@pytest.mark.parametrize("n_rows", [1, 40])
def test_root_that_is_a_leaf(n_rows):
    X, y = np.ones((n_rows, 2)), np.arange(n_rows) % 2
    model = fasttree.dask.fit(Classifier(), da.from_array(X), da.from_array(y))
    assert_same_tree(model.tree_, Classifier().fit(X, y).tree_)


def test_partitions_that_disagree_on_types():
    parts = [
        {
            "kind": pd.Categorical(["b", "z", "b"], ordered=True),
            "size": [1, 2, 3],
            "zip": [7, 8, 7],
        },
        {"kind": pd.Categorical([None, None]), "size": [None, None], "zip": [9, None]},
        {"kind": pd.Categorical([]), "size": [], "zip": []},
        {"kind": pd.Categorical(["a", "z"], ["z", "unused", "a"]), "size": [0.5, 2], "zip": [8, 6]},
    ]
    parts = [pd.DataFrame(part).astype({"zip": "category"}) for part in parts]
    whole = {
        "kind": ["b", "z", "b", None, None, "a", "z"],
        "size": [1, 2, 3, None, None, 0.5, 2],
        "zip": [7, 8, 7, 9, None, 8, 6],
    }
    y = np.arange(7.0) ** 2
    expected = Regressor(categorical_features=["zip"]).fit(whole, y)
    model = fasttree.dask.fit(Regressor(), from_parts(parts), da.from_array(y))
    assert_same_tree(model.tree_, expected.tree_)


def test_array_in_chunks_of_columns_and_of_unknown_length():
    X = np.random.default_rng(0).normal(size=(200, 5))
    lazy, names = da.from_array(X, (70, 2)), list("abcde")
    kept, lazy = X[X[:, 0] > 0], lazy[lazy[:, 0] > 0]
    expected = Regressor().fit(kept, kept[:, 1] * kept[:, 2], feature_names=names)
    model = fasttree.dask.fit(Regressor(), lazy, lazy[:, 1] * lazy[:, 2], feature_names=names)
    assert_same_tree(model.tree_, expected.tree_)


def test_rows_in_an_unrepeatable_order_keep_their_labels():
    frame = dd.from_pandas(pd.DataFrame({"x": np.arange(200), "y": np.arange(200) < 80}), 3)
    frame = frame.map_partitions(lambda part: part.sample(frac=1)).shuffle("x")
    assert fasttree.dask.fit(Classifier(), frame[["x"]], frame["y"]).get_n_leaves() == 2


def test_progress_reaches_the_end(capsys):
    random = np.random.default_rng(0)
    data = [partitioned(part, random) for part in awkward(random)]
    fasttree.dask.fit(Regressor(verbose=True), *data)
    assert "600/600" in capsys.readouterr().err


def test_workers_compile_no_variant_of_their_own(client):
    def signatures():
        from fasttree.kernels.encode.select import select_rows
        from fasttree.kernels.grow.loop import advance

        return {str(types) for kernel in (advance, select_rows) for types in kernel.signatures}

    random = np.random.default_rng(0)
    X, y = awkward(random)
    fasttree.RandomForestRegressor(1).fit(X, y)
    check(Regressor(), random, X, y, random.random(len(y)))
    for own in client.run(signatures).values():
        assert own
        assert own <= signatures()


@pytest.fixture
def own_client():
    """A killed worker is not always restarted, so no other test may need it."""
    with local_client() as client:
        yield client


def kill_a_worker(client, monkeypatch, moment):
    """Arrange for one to die during the next fit, and return its process."""
    owner, name = (levels, "choose") if moment == "levels" else (tree.Growth, "_grow_subtrees")
    original, calls = getattr(owner, name), []
    client.wait_for_workers(2)
    victim, process = min(client.run(os.getpid).items())

    def kill_on_the_way(*arguments):
        calls.append(arguments)
        if len(calls) == (2 if moment == "levels" else 1):
            assert client.has_what()[victim]
            os.kill(process, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return original(*arguments)

    monkeypatch.setattr(owner, name, kill_on_the_way)
    return process


def test_a_lost_partition_that_comes_back_shuffled_is_an_error(own_client, monkeypatch):
    X, y = awkward(np.random.default_rng(0))
    table = dd.from_pandas(X.assign(y=y), 4).map_partitions(lambda rows: rows.sample(frac=1))
    kill_a_worker(own_client, monkeypatch, "levels")
    with pytest.raises(ValueError, match="computed again and has other rows"):
        fasttree.dask.fit(Regressor(), table.drop(columns="y"), table["y"])


@pytest.mark.parametrize("moment", ["levels", "subtrees"])
def test_killed_worker_changes_nothing(own_client, monkeypatch, moment):
    process = kill_a_worker(own_client, monkeypatch, moment)
    random = np.random.default_rng(0)
    X, y = awkward(random)
    check(Regressor(), random, X, y, random.random(len(y)))
    assert process not in own_client.run(os.getpid, on_error="ignore").values()


def test_ordered_categories():
    random = np.random.default_rng(0)
    codes = random.choice([-1, 0, 1, 3], 200)
    sizes = pd.Categorical.from_codes(codes, ["XS", "S", "M", "L", "XL"], ordered=True)
    X = pd.DataFrame({"size": sizes, "x": random.normal(size=200)})
    y = pd.Series(codes + random.normal(size=200))
    expected = Regressor(max_depth=3).fit(X, y)
    model = fasttree.dask.fit(Regressor(max_depth=3), dd.from_pandas(X, 3), dd.from_pandas(y, 3))
    assert_same_tree(model.tree_, expected.tree_)
    assert "size <= S" in model.to_text()


def test_a_table_of_counts_with_many_levels():
    X = pd.DataFrame({"state": np.arange(160) // 4, "flag": np.arange(160) // 2 % 2})
    y = np.arange(160) % 2
    counts = 500 + (2 * y - 1) * (100 * (X["state"] % 2) + 20 * X["flag"] - 60).to_numpy()
    check(Classifier(categorical_features=["state"]), np.random.default_rng(0), X, y, counts)
