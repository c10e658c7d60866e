"""pandas objects whose indexes pair the rows otherwise than their positions do."""

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import DecisionTreeClassifier, DecisionTreeRegressor

X = pd.DataFrame({"a": [1, 2, 3, 4]}, index=[10, 11, 12, 13])
y = pd.Series([0, 0, 1, 1], X.index)

CALLS = {
    "tree": lambda *data: DecisionTreeClassifier().fit(*data),
    "C5.0": lambda *data: fasttree.C50Classifier().fit(*data),
    "forest": lambda *data: fasttree.RandomForestRegressor(1).fit(*data),
    "accuracy": lambda *data: DecisionTreeClassifier().fit(X, y).score(*data),
    "R2": lambda *data: DecisionTreeRegressor().fit(X, y).score(*data),
    "prune": lambda *data: DecisionTreeClassifier().fit(X, y).prune("reduced_error", *data),
    "score_splits": fasttree.score_splits,
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("data", "names"),
    [
        ((X, y[::-1]), "X and y"),
        ((X, y.to_frame()[::-1]), "X and y"),
        ((X, y, y[::-1] + 1), "X and sample_weight"),
        ((X.to_numpy(), y, y[::-1] + 1), "y and sample_weight"),
        (({"a": X["a"]}, y[::-1]), "column 'a' and y"),
    ],
)
def test_the_same_labels_in_another_order_are_refused(call, data, names):
    with pytest.raises(ValueError, match=f"{names} have the same index labels in different orders"):
        CALLS[call](*data)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 7, 8, 8]),
        pd.Index(list("abcd")),
        pd.MultiIndex.from_product([[1, 2], ["a", "b"]]),
    ],
)
def test_any_kind_of_index_is_compared(index):
    with pytest.raises(ValueError, match="different orders"):
        DecisionTreeClassifier().fit(X.set_axis(index), y.set_axis(index[::-1]))


def test_the_series_of_a_dict_are_compared():
    model = DecisionTreeClassifier().fit(X.assign(b=0), y)
    with pytest.raises(ValueError, match="column 'a' and column 'b' have"):
        model.predict({"a": X["a"], "b": y[::-1]})


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 14),
        pd.RangeIndex(4),
        pd.Index([13, 12, 11, 9]),
        X.index.astype("Int64"),
        X.index.astype("category"),
        pd.Index(list("abcd")),
        pd.MultiIndex.from_product([[1, 2], [3, 4]]),
    ],
)
def test_equal_or_other_labels_are_paired_by_position(index):
    model = DecisionTreeClassifier().fit(X, y.set_axis(index))
    np.testing.assert_array_equal(model.predict(X), y)
