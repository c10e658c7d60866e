"""Subtrees that are grown in one call are those that would be grown one by one."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree
from fasttree.growth.grower import Grower
from fasttree.inputs.training import read_examples
from fasttree.threads import Threads

NAMES = "DecisionTreeClassifier DecisionTreeRegressor ID3Classifier C45Classifier C50Classifier"


@pytest.mark.parametrize("name", NAMES.split())
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_subtrees_that_grow_together_are_those_that_grow_alone(name, is_weighted, missing):
    random = np.random.default_rng(0)
    X = random.integers(0, 6, (600, 3)).astype(float)
    is_regression = name.endswith("Regressor")
    y = X.sum(axis=1) + random.normal(size=600)
    # A feature that is constant in one subtree must still be searched in the others.
    parts = [np.arange(0, 300), np.arange(0, 600, 3), np.flatnonzero(X[:, 0] == 2)]
    X[:, 1:][random.random((600, 2)) < missing] = np.nan
    weights = 8.0 * random.integers(1, 4, 600) if is_weighted else None
    examples, _ = read_examples(X, y if is_regression else y > 7, weights, regression=is_regression)
    settings = getattr(fasttree, name)(max_depth=5)._settings(examples)

    rows, ends, depths = np.concatenate(parts), np.cumsum(list(map(len, parts))), [3, 1, 2]
    grower = Grower(examples, settings, Threads(1), reused=True)
    together = grower.regrow(rows, ends, np.array(depths))

    for root, (part, depth) in enumerate(zip(parts, depths, strict=True), start=1):
        shallower = Grower(examples, replace(settings, max_depth=5 - depth), Threads(1), True)
        alone = shallower.grow(np.isin(np.arange(600), part))
        nodes = [root]
        for node in nodes:
            first, n_children = together.nodes[["first_child", "n_children"]][node]
            nodes += range(first, first + n_children)
        nodes = np.sort(nodes)
        assert alone.node_count > 1
        assert_array_equal(together.feature[nodes], alone.feature)
        assert_allclose(together.nodes["weight"][nodes], alone.nodes["weight"])
        assert_allclose(together.nodes["impurity"][nodes], alone.nodes["impurity"])
        assert_allclose(together.means[nodes], alone.means)
