"""Trees with surrogates, against what rpart predicted on the reference tables."""

import numpy as np

import fasttree
from tests import datasets


def test_depth_three_trees_agree_with_rpart():
    model = fasttree.DecisionTreeClassifier(
        max_depth=3, min_samples_split=20, min_samples_leaf=7, missing="surrogate"
    )
    agrees = []
    for name in datasets.REFERENCE_TABLES:
        X, y, X_test, _ = datasets.split(name)
        expected = datasets.reference(name, "rpart_depth3")
        agrees.append(model.fit(X, y).predict(X_test) == expected["predicted"])
        assert model.get_n_leaves() == expected["size"], name
    assert np.concatenate(agrees).mean() >= 0.98
