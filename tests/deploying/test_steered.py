import polars as pl
import pytest

from fasttree import DecisionTreeClassifier, ID3Classifier
from tests.deploying.agreement import assert_agrees
from tests.steering.test_steering import COSTS, fitted


@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(max_depth=4, costs=COSTS), ID3Classifier(max_depth=3)],
    ids=repr,
)
def test_a_steered_model_exports_what_it_predicts(model, target):
    model, X, y = fitted(model)
    steered = model.resplit(0, X, y, "b", X["b"].iloc[0]).resplit(1, X, y, "n", 3)
    steered = steered.resplit(2, X, y, "c", ["q", "t"])
    for one in steered, steered.refit_leaves(X[:20], y[:20]):
        assert_agrees(one, target, pl.from_pandas(X))
