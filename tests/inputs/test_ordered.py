"""CART and forests cut ordered categories in their order."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree
from fasttree import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestRegressor
from fasttree.inputs.reading import read_like, read_table
from fasttree.pruning import CostComplexity
from tests.inputs.cells import numbers

SIZES = ["XS", "S", "M", "L", "XL"]


def sizes(values, levels=SIZES):
    return pd.DataFrame({"size": pd.Categorical(values, levels, ordered=True)})


def dictionary(codes, levels):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), levels, ordered=True)


def noisy(n_rows=80):
    """A frame with gaps in its sizes, the same with codes in their place, and a target."""
    random = np.random.default_rng(0)
    codes = random.integers(-1, 5, n_rows)
    X = pd.DataFrame({"x": codes + random.normal(size=n_rows)})
    ordered = X.assign(size=pd.Categorical.from_codes(codes, SIZES, ordered=True))
    y = np.array([0, 3, 1, 4, 6, 2])[codes] + random.normal(size=n_rows)
    return ordered, X.assign(size=np.where(codes < 0, np.nan, codes)), y


@pytest.mark.parametrize(
    "series",
    [
        sizes(["L", None, "XS"])["size"],
        pl.Series(["L", None, "XS"], dtype=pl.Enum(SIZES)),
        pl.Series(["L", None, "XS"], dtype=pl.Enum(SIZES)).to_arrow(),
        pa.chunked_array([dictionary([3, None], SIZES), dictionary([0], SIZES)]),
        dictionary([5, 1, 3], ["XS", None, "S", "XS", "M", "L", "XL"]),
        pd.Series(pd.arrays.ArrowExtensionArray(dictionary([3, None, 0], SIZES))),
    ],
)
@pytest.mark.parametrize("min_rows_to_encode", [0, 100])
def test_every_library_declares_its_order(series, min_rows_to_encode, monkeypatch):
    monkeypatch.setattr("fasttree.inputs.columns.series.MIN_ROWS_TO_ENCODE", min_rows_to_encode)
    table = read_table({"size": series}, keeps_order=True)
    assert table.schema.types[0].is_ordered
    assert table.schema.types[0].categories.tolist() == SIZES
    assert numbers(table) == [3, None, 0]


@pytest.mark.parametrize(
    "levels",
    [
        [30, 10, 20],
        ["none", 1, "many"],
        [True, "unsure", False],
        pd.to_datetime(["2024-03-01", "2024-01-01", "2024-02-01"], utc=True),
        pd.interval_range(5, 20, 3),
    ],
)
def test_levels_need_not_be_text(levels):
    levels = list(levels)
    schema = read_table(sizes([levels[2], None], levels), keeps_order=True).schema
    for code, level in enumerate(levels):
        assert numbers(read_like(schema, {"size": level})) == [code]


@pytest.mark.parametrize(
    "series",
    [
        pa.chunked_array([dictionary([0, 1], ["S", "L"]), dictionary([1], ["S", "M", "L"])]),
        pl.Series([None], dtype=pl.Enum([])),
        pd.Categorical([None], ordered=True),
    ],
)
def test_levels_that_give_no_one_order_are_nominal(series):
    assert read_table({"size": series}, keeps_order=True).schema.types[0].is_nominal


def test_unseen_levels_keep_their_place():
    model = DecisionTreeClassifier().fit(sizes(["XS", "S", "L"]), [0, 0, 1])
    for own in (model, pickle.loads(pickle.dumps(model))):
        assert own.predict({"size": [*SIZES, "XXL", None]}).tolist() == [0, 0, 1, 1, 1, 0, 0]
        assert own.predict(sizes(SIZES, SIZES[::-1])).tolist() == [0, 0, 1, 1, 1]


def test_an_unseen_level_goes_with_the_nearer_side():
    model = DecisionTreeClassifier().fit(sizes(["XS", "XL"]), [0, 1])
    assert model.predict(sizes(SIZES)).tolist() == [0, 0, 1, 1, 1]


def test_every_format_names_the_cut():
    model = DecisionTreeClassifier().fit(sizes(["XS", "S", "L"]), [0, 0, 1])
    for text in (model.to_text(), model.to_text(exact=True), model.to_dot(), str(model.to_rules())):
        assert "size <= S" in text
        assert "size > S" in text
    assert "size &lt;= S" in model.to_svg()
    assert re.search(r"size (<|&lt;|\\u003c)= S", model.to_html())
    assert model.explain({"size": "M"}).steps[0] == "size is M, so size > S"


def test_rules_merge_cuts_into_ranges():
    model = DecisionTreeClassifier().fit(sizes(SIZES), [0, 1, 1, 1, 0])
    assert [rule.premise for rule in model.to_rules()] == [
        "size <= XS",
        "XS < size <= L",
        "size > L",
    ]


def test_bands_are_never_grouped_out_of_order():
    X = pd.DataFrame({"band": pd.qcut(range(12), 4)})
    model = DecisionTreeRegressor(max_depth=1).fit(X, np.repeat([0, 9, 0, 10], 3))
    assert model.predict(X).tolist() == [3] * 9 + [10] * 3


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(),
        DecisionTreeRegressor(missing="surrogate", max_depth=3),
        DecisionTreeRegressor(criterion="absolute_error", max_depth=3),
        DecisionTreeRegressor(splitter="random", random_state=0, max_depth=3),
        DecisionTreeRegressor(monotonic_cst={"size": 1}),
        DecisionTreeRegressor(pruning=CostComplexity(cv=3), max_depth=2),
        RandomForestRegressor(3, max_depth=1, random_state=0),
    ],
    ids=repr,
)
def test_the_model_is_that_of_the_codes(model):
    ordered, codes, y = noisy()
    expected = model.fit(codes, y).predict(codes)
    assert_allclose(model.fit(ordered, y).predict(ordered), expected)
    assert model.feature_importances_[1] > 0


def test_a_constraint_holds_over_all_levels():
    X, y = sizes(["XS", "S", "L", "XL"]), [1, 5, 3, 9]
    model = DecisionTreeRegressor(monotonic_cst=[1]).fit(X, y)
    assert model.predict(sizes(SIZES)).tolist() == [1, 4, 4, 4, 9]
    with pytest.raises(ValueError, match="'size': its categories have no order"):
        model.fit(X.astype(str), y)


def test_a_level_whose_rows_weigh_nothing_keeps_its_place():
    model = DecisionTreeClassifier().fit(sizes(["XS", "S", "L", "XL"]), [0, 0, 1, 0], [1, 1, 1, 0])
    assert model.predict({"size": "XL"}) == 1


@pytest.mark.parametrize("as_type", [lambda X: X, lambda X: X.astype({"size": object})])
def test_a_few_rows_prune_as_they_do_in_fitting(as_type):
    X, _, y = noisy(60)
    X, method = as_type(X), CostComplexity(cv=3)
    expected = DecisionTreeRegressor(max_depth=3, pruning=method).fit(X, y)
    pruned = DecisionTreeRegressor(max_depth=3).fit(X, y).prune(method, X, y)
    pd.testing.assert_frame_equal(*(pd.DataFrame(own.pruning_table_) for own in (pruned, expected)))


def test_a_warm_start_needs_the_same_order():
    forest = RandomForestRegressor(1, warm_start=True).fit(sizes(["XS", "S"]), [0, 1])
    assert len(forest.set_params(n_estimators=2).fit(sizes(["M", "L"]), [0, 1]).estimators_) == 2
    with pytest.raises(ValueError, match="the categories differ"):
        forest.set_params(n_estimators=3).fit(sizes(["M", "L"], SIZES[::-1]), [0, 1])


def test_a_forest_of_nominal_categories_is_extended_with_such():
    X, y = sizes(["XS", "S", "L"]), [0, 1, 0]
    forest = RandomForestRegressor(1, warm_start=True, bootstrap=False).fit(X.astype(str), y)
    assert_array_equal(forest.set_params(n_estimators=2).fit(X, y).predict(X), y)


def test_scores_are_of_id3s_branches_and_of_carts_cut():
    [score] = fasttree.score_splits(sizes(["XS", "S", "L"]), [0, 1, 0])
    assert score.split == "size = XS | size = S | size = L"
    assert (score.gini, score.binary_gini) == pytest.approx((0, 1 / 3))


def test_codes_are_never_handed_over_as_values():
    model = DecisionTreeClassifier().fit(sizes([10, 20], [10, 20]), [0, 1])
    with pytest.raises(ValueError, match="'size' is a category"):
        model.to_shap()
    with pytest.raises(AttributeError, match="is by categories"):
        _ = model.tree_.threshold


@pytest.mark.parametrize("name", ["ID3Classifier", "C45Classifier", "C50Classifier"])
def test_the_other_algorithms_ignore_the_order(name):
    X, y, model = sizes(["XS", "S", "L"] * 4), [0, 1, 0] * 4, getattr(fasttree, name)()
    assert model.fit(X, y).to_text() == model.fit(X.astype(str), y).to_text()
