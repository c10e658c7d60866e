"""The oracle itself, against worked examples and scikit-learn."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests import datasets, naive


def test_id3_on_the_textbook_table():
    X, y = map(datasets.as_numbers, datasets.example("buys_computer"))
    learner = naive.Learner(X, y, criterion="entropy", categorical=range(4), multiway=True)
    gains = [learner.splits(learner.rows, feature)[0].gain for feature in range(4)]
    assert gains == pytest.approx([0.2467, 0.0292, 0.1518, 0.0481], abs=1e-4)
    root = learner.grow()
    assert [node.split.feature for node in root.walk() if node.split] == [0, 3, 2]
    assert learner.predict(root, X).tolist() == y.tolist()


def test_best_subset_on_the_textbook_table():
    X, y = map(datasets.as_numbers, datasets.example("buys_computer"))
    learner = naive.Learner(X, y, categorical=range(4))
    after = sorted(0.4592 - split.gain for split in learner.splits(learner.rows, 0))
    assert after == pytest.approx([0.3571, 0.3937, 0.4571], abs=1e-4)


def test_ties_go_to_the_widest_gap_then_the_first_column():
    X = np.array([[0, 0, 0], [1, 0, 0], [2, 1, 1], [3, 1, 1]])
    split = naive.Learner(X, np.array([0, 0, 1, 1])).grow().split
    assert (split.feature, split.threshold) == (1, 0.5)


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
)
def test_stump_is_scikit_learns(criterion, n_outputs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)).astype(np.float32).astype(float)
    y = rng.poisson(np.exp(X[:, :n_outputs] / 2)).squeeze()
    weights = rng.uniform(0.5, 2, 60)
    X[rng.random(X.shape) < 0.1] = np.nan
    kind = DecisionTreeClassifier if criterion in ("gini", "entropy") else DecisionTreeRegressor
    expected = kind(criterion=criterion, max_depth=1).fit(X, y, weights)

    learner = naive.Learner(X, y, weights, criterion, max_depth=1)
    root = learner.grow()
    impurities = [learner.impurity(node.rows) for node in root.walk()]
    assert impurities == pytest.approx(expected.tree_.impurity)
    assert root.split.threshold == pytest.approx(expected.tree_.threshold[0])
    assert learner.predict(root, X) == pytest.approx(expected.predict(X))
