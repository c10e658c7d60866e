"""What pruning costs. For what it brings, see bench/pruning_methods.py."""

import numpy as np
import pytest
import sklearn.tree
from sklearn.model_selection import GridSearchCV

import fasttree
from bench import workloads
from fasttree import pruning
from fasttree.pruning.path import Path

WITHOUT_DATA = {
    "pessimistic": pruning.Pessimistic(),
    "minimum_error": pruning.MinimumError(),
    "error_based": pruning.ErrorBased(raising=False),
    "critical_value": pruning.CriticalValue(0.1),
    "cost_complexity": pruning.CostComplexity(alpha=1e-6, loss="impurity"),
}


@pytest.mark.parametrize("contestant", ["fasttree", "growing it"])
@pytest.mark.parametrize("method", WITHOUT_DATA)
def test_prune(race, method, contestant):
    """Prune a full tree of over 100,000 nodes, by a method that needs no data."""
    workload, model = workloads.synthetic(650_000), fasttree.DecisionTreeClassifier()
    if contestant == "fasttree":
        race.time(workload.fit(model).prune, WITHOUT_DATA[method])
    else:
        race.time(workload.fit, model)


@pytest.mark.parametrize("n_rows", [10_000, 100_000, 1_000_000])
def test_pruning_path(race, n_rows):
    """The cost-complexity path of a full regression tree, with two nodes for each row."""
    workload = workloads.synthetic(n_rows, 5, n_classes=0)
    tree = workload.fit(fasttree.DecisionTreeRegressor()).tree_
    race.time(Path, tree, "impurity")


@pytest.mark.parametrize(
    ("name", "contestant"),
    [
        *(
            (name, contestant)
            for name in ("adult", "flights", "synthetic", "diabetes")
            for contestant in ("fasttree", "a plain fit")
        ),
        ("adult", "scikit-learn"),
    ],
)
def test_self_pruning(race, name, contestant):
    """A tree sized by 10-fold cross-validation; in scikit-learn, by a grid of 20 alphas."""
    workload = workloads.get(name) if name in workloads.NAMED else workloads.frame(name)
    if contestant == "fasttree":
        race.fit(fasttree.DecisionTreeClassifier(pruning="cost_complexity"), workload)
    elif contestant == "a plain fit":
        race.time(workload.fit, fasttree.DecisionTreeClassifier())
    else:
        grid = {"ccp_alpha": np.geomspace(1e-5, 1e-2, 20)}
        tree = sklearn.tree.DecisionTreeClassifier(categorical_features="from_dtype")
        race.fit(GridSearchCV(tree, grid, cv=10, n_jobs=-1), workload)
