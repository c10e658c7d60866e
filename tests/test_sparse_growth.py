"""A sparse matrix, grown by its entries alone, gives the tree of the dense one."""

import numpy as np
import pytest
from scipy import sparse

import fasttree
from fasttree.growth import grower, schedule
from fasttree.growth.encoding import sparse as sparse_encoding


@pytest.mark.parametrize("seed", range(40))
def test_same_tree_as_dense(seed, monkeypatch):
    monkeypatch.setattr(sparse_encoding, "MAX_DENSITY", 1)
    monkeypatch.setattr(grower, "MIN_THREADED_CELLS", 1)
    monkeypatch.setattr(schedule, "MIN_HANDED_CELLS", 1)
    monkeypatch.setattr(schedule, "MIN_SHARED_CELLS", 1)
    rng = np.random.default_rng(seed)
    shape = (rng.choice([5, 40, 700, 3000]), 6)
    X = np.round(rng.normal(size=shape) * rng.choice([1, 3, 100], 6))
    X *= rng.random(shape) < rng.choice([0.02, 0.3, 1], 6)
    y = (X.sum(axis=1) > 0) * 1 + (rng.random(len(X)) < 0.2)
    X[rng.random(shape) < 0.05 * (seed % 3 == 0)] = np.nan
    weights = rng.random(len(X)) if seed % 2 else None
    matrix = sparse.csr_array(X)
    matrix.data[:1] = 0  # a stored zero
    X = matrix.toarray()
    model = fasttree.DecisionTreeClassifier(min_samples_leaf=1 + seed % 5 // 3, n_jobs=2)
    expected, found = (model.fit(table, y, weights).tree_ for table in (X, matrix))
    for field in ("feature", "threshold", "missing_go_to_left", "n_node_samples"):
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))


@pytest.mark.parametrize("has_holes", [False, True])
def test_same_cuts_as_buckets_of_many_rows(has_holes):
    """Each of these buckets is longer than one batch of rows, and is sorted by digits."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600_000, 2)) * (rng.random((600_000, 2)) < 0.2)
    y = rng.random(len(X)) < 0.5 + 0.1 * np.tanh(X[:, 1])
    X[rng.random(X.shape) < 0.01 * has_holes] = np.nan
    model = fasttree.DecisionTreeClassifier(max_depth=3)
    expected, found = (model.fit(table, y).tree_ for table in (sparse.csc_array(X), X))
    np.testing.assert_array_equal(found.threshold, expected.threshold)


def test_same_forest_as_dense():
    X = sparse.random_array((500, 30), density=0.1, format="csr", rng=0)
    y = X @ np.arange(30) > 20
    forest = fasttree.RandomForestClassifier(5, random_state=0)
    expected, found = (forest.fit(table, y).predict_proba(X) for table in (X.toarray(), X))
    np.testing.assert_array_equal(found, expected)


def test_a_matrix_too_large_to_hold_a_byte_for_each_cell():
    n = 300_000
    X = sparse.csr_array((np.ones(n), (np.arange(n), np.arange(n) % 2 * (n - 1))), (n, n))
    model = fasttree.DecisionTreeClassifier().fit(X, np.arange(n) % 2)
    assert model.get_n_leaves() == 2
    assert model.predict(X[:4]).tolist() == [0, 1, 0, 1]
