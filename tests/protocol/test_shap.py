"""SHAP values through the shap package."""

import numpy as np
import pytest
from sklearn import tree as scikit_learn

import fasttree

shap = pytest.importorskip("shap")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)).astype(np.float32)
TARGET = X[:, 0] * X[:, 1] + X[:, 2] + RNG.normal(0, 0.3, 300)
LABELS = np.digitize(TARGET, [-0.5, 0.5])


def target_of(name):
    return LABELS if name.endswith("Classifier") else TARGET


@pytest.mark.parametrize("background", [None, X[:50]], ids=["paths", "background"])
@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_values_are_those_of_scikit_learns_tree(name, background):
    weights = np.linspace(1, 2, len(X)) ** 0.5  # so that no splits tie
    ours, theirs = (
        getattr(library, name)(max_depth=3, min_samples_leaf=20).fit(X, target_of(name), weights)
        for library in (fasttree, scikit_learn)
    )
    expected = shap.TreeExplainer(theirs, background)(X).values
    found = shap.TreeExplainer(ours.to_shap(), background)(X).values
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["DecisionTree", "RandomForest"])
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_values_sum_to_the_prediction(kind, task):
    """With holes, and with values that float32 could not tell apart."""
    cells = 1 + X.astype(float) * 1e-9
    cells[:, :2][np.random.default_rng(0).random((300, 2)) < 0.2] = np.nan
    model = getattr(fasttree, kind + task)(**{"n_estimators": 5} if "Forest" in kind else {})
    model.fit(cells, target_of(task))
    cells[::7, 2] = np.nan
    explanation = shap.TreeExplainer(model.to_shap())(cells)
    predicted = model.predict_proba(cells) if task == "Classifier" else model.predict(cells)
    total = explanation.base_values + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, predicted, atol=1e-9)


@pytest.mark.parametrize(
    ("cells", "parameters", "message"),
    [
        ([["ash"], ["elm"]] * 4, {}, "'x0' is a category"),
        (np.arange(8).reshape(-1, 1) + 2**60, {}, "'x0' is cut beyond"),
        ([[0, 0], [1, 1]] * 4, {"missing": "surrogate"}, "missing='learn'"),
    ],
)
def test_what_shap_would_get_wrong_is_refused(cells, parameters, message):
    model = fasttree.DecisionTreeClassifier(**parameters).fit(cells, [0, 1] * 4)
    with pytest.raises(ValueError, match=message):
        model.to_shap()
