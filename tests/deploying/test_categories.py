"""Categories that an export cannot just compare with what the tree holds."""

import numpy as np
import polars as pl
import pytest

from fasttree import DecisionTreeRegressor, RandomForestRegressor
from tests.deploying.agreement import assert_agrees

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
