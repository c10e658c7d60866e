"""On float32 data each node parts its rows as scikit-learn's does, unless the two splits tie."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import tree as scikit_learn

from tests.engine.audit import gain, rows_by_node
from tests.engine.tables import CRITERIA, REGRESSION, awkward

LIMITS = [
    {},
    {"max_depth": 3},
    {"min_samples_split": 0.1},
    {"min_samples_leaf": 5},
    {"min_samples_leaf": 0.03},
    {"min_weight_fraction_leaf": 0.0317},
    {"min_impurity_decrease": 0.0043},
    {"max_leaf_nodes": 9},
]


def fit_both(problem, **parameters):
    is_regression = problem.criterion in REGRESSION
    theirs = getattr(scikit_learn, f"DecisionTree{('Classifier', 'Regressor')[is_regression]}")
    return problem.fit(**parameters), problem.fit(theirs, random_state=0, **parameters)


def compare(problem, least_rows=1, **parameters):
    """Walk both trees in step, down to ties or to `least_rows`; return how many splits agreed."""
    problem = replace(problem, X=problem.X.astype(np.float32))
    if problem.criterion == "poisson" and problem.weights is not None:
        # Unless its sums are exact, scikit-learn takes a side of zeros for one of tiny counts.
        problem = replace(problem, weights=np.round(problem.weights * 2**20) / 2**20)
    learner, is_monotonic = problem.learner(), "monotonic_cst" in parameters
    ours, theirs = (Walked(model, learner) for model in fit_both(problem, **parameters))
    agreed, tied, unmatched, stack = 0, 0, [], [(0, 0)]
    while stack:
        node, twin = stack.pop()
        parts, twin_parts = ours.parts(node), theirs.parts(twin)
        if not (parts and is_monotonic):  # an inner node's shares are those of its clipped leaves
            assert ours.tree.value[node] == pytest.approx(theirs.tree.value[twin])
        if not (parts or twin_parts) or len(ours.rows[node]) < least_rows:
            continue
        if parts.keys() == twin_parts.keys():
            agreed += 1
            # Two columns may part the rows alike, and yet give the children other bounds.
            is_same_column = ours.tree.feature[node] == theirs.tree.feature[twin]
            if is_same_column or not is_monotonic:
                stack += [(parts[rows], twin_parts[rows]) for rows in parts]
        elif ours.gain(node) == pytest.approx(theirs.gain(twin), rel=1e-9, abs=1e-12):
            tied += 1
        else:
            unmatched.append((ours.gain(node), theirs.gain(twin)))
    if tied and "max_leaf_nodes" in parameters:  # a tie changes which other nodes are split
        unmatched = [gains for gains in unmatched if all(gains)]
    assert unmatched == []
    return agreed


class Walked:
    """A tree of either library, with the training rows at each node."""

    def __init__(self, model, learner):
        self.tree, self.learner = model.tree_, learner
        self.rows = rows_by_node(model, learner.X, learner.rows)

    def parts(self, node):
        """{a child's rows: the child}"""
        sides = self.tree.children_left[node], self.tree.children_right[node]
        return {self.rows[child].tobytes(): child for child in sides if child >= 0}

    def gain(self, node):
        parts = [self.rows[child] for child in self.parts(node).values()]
        return gain(self.learner, parts) if parts else 0


@pytest.mark.parametrize("limit", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_limits(criterion, limit, seeds):
    n_agreed = 0
    for seed in seeds(3):
        weights = (None, "whole", "fractional")[seed % 3]
        if "max_leaf_nodes" in limit:  # so that no two nodes gain the same
            weights = "fractional"
        problem = awkward(seed, criterion, 150, weights=weights, missing=seed % 2)
        # scikit-learn counts rows of weight 0 in a limit given as a fraction of the rows.
        n_agreed += compare(problem.take(problem.learner().rows), **limit)
    assert n_agreed >= 3


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
def test_several_outputs(criterion, seeds):
    for seed in seeds(2):
        assert compare(awkward(seed, criterion, 100, weights="fractional", n_outputs=3))


@pytest.mark.parametrize("weights", [None, "fractional"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_large_tables(criterion, weights, seeds):
    for seed in seeds(1):
        problem = awkward(seed, criterion, 8000, weights=weights, missing=weights is not None)
        assert compare(problem, least_rows=50, max_depth=9) >= 10


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_many_classes(criterion):
    assert compare(awkward(0, criterion, 3000, n_classes=300), least_rows=50, max_depth=8) >= 10


@pytest.mark.parametrize("criterion", CRITERIA)
def test_importances_and_scores(criterion):
    problem = awkward(0, criterion, 500, weights="fractional")
    problem = replace(problem, X=np.random.default_rng(0).random((500, 4), np.float32))
    ours, theirs = fit_both(problem, max_depth=3, min_samples_leaf=20)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)
    rows = (problem.X, problem.y, problem.weights)
    assert ours.score(*rows) == pytest.approx(theirs.score(*rows))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error", "poisson"])
def test_monotonic_constraints(criterion, seeds):
    for seed in seeds(4):
        problem = awkward(seed, criterion, 200, weights="fractional", n_classes=2)
        directions = np.random.default_rng(seed).permutation([1, -1, 1, 0, 0])
        assert compare(problem, monotonic_cst=directions, max_depth=4, min_samples_leaf=8)
