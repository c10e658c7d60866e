"""The numbers and trees of three textbook tables."""

import numpy as np
import pytest

import fasttree
from tests import datasets
from tests.engine.audit import children, partition, rows_by_node


def predictions(model, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [model.predict(row).item() for row in rows]


def test_entropy_of_a_coin_a_die_a_tetrahedron_and_a_sphere():
    bits = [fasttree.entropy([1] * n_faces) for n_faces in (2, 6, 4, 1)]
    assert bits == pytest.approx([1, 2.5850, 2, 0], abs=1e-4)


@pytest.mark.parametrize("name", ["ID3Classifier", "C45Classifier"])
def test_buys_computer(name):
    X, y = datasets.example("buys_computer")
    model = getattr(fasttree, name)().fit(X, y)
    tree = model.tree_
    assert tree.impurity[0] == pytest.approx(0.9403, abs=1e-4)
    assert tree.nodes["gain"][0] == pytest.approx(0.2467, abs=1e-4)
    assert X.columns[tree.feature[~tree.is_leaf]].tolist() == ["age", "credit_rating", "student"]
    assert (model.get_n_leaves(), model.score(X, y)) == (5, 1)


@pytest.mark.parametrize(
    ("name", "after"),
    [("age", 0.3571), ("income", 0.4429), ("student", 0.3673), ("credit_rating", 0.4286)],
)
def test_buys_computer_by_gini(name, after):
    X, y = datasets.example("buys_computer")
    tree = fasttree.DecisionTreeClassifier(max_depth=1).fit(X[[name]], y).tree_
    assert tree.impurity[0] == pytest.approx(0.4592, abs=1e-4)
    assert tree.impurity[1:] @ tree.n_node_samples[1:] / 14 == pytest.approx(after, abs=1e-4)


def test_weather():
    model = fasttree.ID3Classifier().fit(*datasets.example("weather"))
    assert model.tree_.feature[0] == 1
    assert model.tree_.nodes["gain"][0] == pytest.approx(0.2075, abs=1e-4)
    assert model.get_n_leaves() == 7
    skies = ["Sunny", "Cloudy", "Rainy"]
    assert predictions(model, weather=skies, temperature=["Cold"] * 3) == ["Yes", "Yes", "Yes"]
    assert predictions(model, weather=skies, temperature=["Mild"] * 3) == ["Yes", "No", "No"]
    # No row is hot and rainy: the hot rows' classes tie, and the first wins.
    assert predictions(model, weather=skies, temperature=["Hot"] * 3) == ["No", "Yes", "No"]


def test_purchase():
    X, y = map(datasets.as_numbers, datasets.example("purchase"))
    model = fasttree.DecisionTreeClassifier(criterion="entropy").fit(X, y)
    tree, age, married = model.tree_, X[:, 0], X[:, 3] == 1
    leaves = [
        age >= 4,
        married & (age >= 2) & (age < 4),
        married & (age < 2),
        ~married & (age == 3),
        ~married & (age >= 1) & (age < 3),
        ~married & (age < 1),
    ]
    rows_at = rows_by_node(model, X, np.arange(len(y)))
    found = [rows for node, rows in enumerate(rows_at) if not children(tree, node)]
    assert partition(found) == partition(map(np.flatnonzero, leaves))
    assert tree.impurity[0] == pytest.approx(0.9710, abs=1e-4)
    gains = sorted(tree.nodes["gain"][~tree.is_leaf])
    assert gains == pytest.approx([0.1858, 0.2234, 0.5577, 0.6500, 0.8113], abs=1e-4)
