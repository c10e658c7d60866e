"""Categories and names that come in another form than the tree holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fasttree import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestRegressor
from tests.deploying.agreement import assert_agrees
from tests.deploying.runners import in_python

SIZES = ["XXS", "XS", "S", "M", "L", "XL"]


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(),
        DecisionTreeRegressor(missing="surrogate"),
        RandomForestRegressor(3, random_state=0),
    ],
    ids=repr,
)
def test_ordered_categories(target, model):
    if target[0] == "onnx" and getattr(model, "missing", None) == "surrogate":
        pytest.skip("ONNX has no surrogates")
    random = np.random.default_rng(0)
    codes = random.choice([1, 2, 4, 6], 40)
    x = np.where(random.random(40) < 0.2, np.nan, random.normal(size=40) - codes)
    size = pl.Series([[*SIZES, None][code] for code in codes], dtype=pl.Enum(SIZES))
    model.fit(pl.DataFrame({"size": size, "x": x}), codes % 5 + random.normal(size=40))
    rows = [(size, x) for size in [*SIZES, "new", None] for x in [-6.0, -4.0, -2.0, 0.0, None]]
    assert_agrees(model, target, pl.DataFrame(rows, ["size", "x"], orient="row"))


def test_intervals_that_pandas_hands_over_as_floats():
    X, y = pd.DataFrame({"band": pd.cut([5, 15, 15, np.nan], [0, 10, 20])}), [1, 0, 0, 0]
    model, records = DecisionTreeClassifier().fit(X, y), X.to_dict("records")
    assert model.predict(records).tolist() == y
    assert in_python(model.to_python(), records) == y


FRACTIONS = pl.Series([0.1, 0.2, 0.3, 0.3])


@pytest.mark.parametrize(
    ("learnt", "given"),
    [
        (["(0, 5]", "[-5, 0)", "a", "a"], ["(0.0, 5.0]", "[-5.0, 0.0)", "a", "[0.0, 5.0]"]),
        (["(0.0, 5.0]", "[-5.0, 0.0)", "a", "a"], ["(0, 5]", "[-5, 0)", "a", "(0, 5.0]"]),
        (["(0.0, 5.0]", "(0, 5]", "a", "a"], ["(0.0, 5.0]", "(0, 5]", "a", "a"]),
        (FRACTIONS.cast(pl.Float32), [0.1, 0.2, 0.3, 0.1 + 1e-12]),
        (FRACTIONS.cast(pl.Float32), FRACTIONS.cast(pl.Float32).cast(pl.Float64)),
        (FRACTIONS, FRACTIONS.cast(pl.Float32).cast(pl.Float64)),
    ],
)
def test_a_category_is_known_in_both_its_forms(target, learnt, given):
    model = DecisionTreeClassifier(categorical_features=["a"])
    model.fit(pl.DataFrame({"a": learnt}), [1, 2, 0, 0], [1, 1, 2, 2])
    rows = pl.DataFrame({"a": given})
    assert model.predict(rows).tolist() == [1, 2, 0, 0]
    assert model.predict({"a": given[0]}) == 1
    assert_agrees(model, target, rows)


@pytest.mark.parametrize(
    "labels", [[2019, "b"], pd.MultiIndex.from_tuples([("a", 1), ("b", 2)]), [0, 1]], ids=str
)
def test_column_labels_that_are_not_strings(labels):
    X, y = pd.DataFrame([[1, 0], [9, 0]], columns=labels), [0, 1]
    model = DecisionTreeClassifier().fit(X, y)
    for rows in (X.to_dict("records"), [row for _, row in X.iterrows()]):
        assert in_python(model.to_python(), rows) == model.predict(rows).tolist() == y


def test_a_constraint_names_a_column_by_its_label():
    X = pd.DataFrame({2019: [1, 9]})
    model = DecisionTreeRegressor(monotonic_cst={2019: -1}).fit(X, [0, 1])
    assert model.predict(X).tolist() == [0.5, 0.5]
