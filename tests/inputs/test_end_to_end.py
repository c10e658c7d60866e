"""Tables as people have them, through `fit` and `predict`."""

import importlib
import zoneinfo
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from fasttree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from fasttree.inputs.times import zone_name
from tests import datasets
from tests.inputs.cells import CONTAINERS

CLASSIFIERS = [DecisionTreeClassifier, ID3Classifier, C45Classifier]


def fit(X, y, sample_weight=None, **parameters):
    return DecisionTreeClassifier(**parameters).fit(X, y, sample_weight)


def assert_same_tree(model, other):
    for field in ("first_child", "n_children", "missing"):
        np.testing.assert_array_equal(model.tree_.nodes[field], other.tree_.nodes[field])
    for field in ("feature", "value"):
        np.testing.assert_array_equal(getattr(model.tree_, field), getattr(other.tree_, field))
    np.testing.assert_array_equal(model.tree_.tests["threshold"], other.tree_.tests["threshold"])
    np.testing.assert_array_equal(model.tree_.levels, other.tree_.levels)


@pytest.mark.parametrize("name", ["adult", "flights", "titanic", "diamonds"])
def test_real_tables_give_one_tree_from_pandas_and_polars(name):
    estimator = DecisionTreeRegressor if name == "diamonds" else DecisionTreeClassifier
    (X, y), (other_X, other_y) = (datasets.load(name, one) for one in ("pandas", "polars"))
    model, other = estimator(max_depth=10).fit(X, y), estimator(max_depth=10).fit(other_X, other_y)
    assert model.get_depth() == 10
    assert_same_tree(model, other)
    predicted = model.predict(X)
    np.testing.assert_array_equal(model.predict(other_X), predicted)
    np.testing.assert_array_equal(other.predict(other_X.to_arrow()), predicted)
    rows = other_X.head(100).to_dicts()
    np.testing.assert_array_equal([model.predict(row)[0] for row in rows], predicted[:100])


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize(
    "values",
    [
        [2**53, 2**53 + 1, 2**53 + 2, None],
        [True, False, None],
        ["a,b", "", "it's", "?", None],
        [date(2024, 1, 1), date(2024, 1, 2), None],
        [timedelta(0), timedelta(microseconds=1), None],
    ],
    ids=["large integers", "booleans", "odd text", "dates", "durations"],
)
def test_values_that_differ_are_separated(values, container):
    y = list(range(len(values)))
    model = fit(container(values), y)
    assert model.predict(container(values)).tolist() == y
    assert [model.predict({"a": value})[0] for value in values] == y


def test_an_unseen_category_goes_with_the_heavier_side():
    model = fit([["ash"], ["ash"], ["ash"], ["elm"]], [0, 0, 0, 1])
    assert model.predict([["yew"], ["elm"]]).tolist() == [0, 1]


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_categories_and_columns_match_by_value_and_name(estimator):
    X = pd.DataFrame({"tree": pd.Categorical(["ash", "elm", "oak"] * 4), "age": 1})
    model = estimator().fit(X, [0, 1, 2] * 4)
    new = pd.DataFrame({"age": 1, "tree": pd.Categorical(["oak", "elm"])})
    assert model.predict(new).tolist() == [2, 1]
    assert model.feature_names_in_.tolist() == ["tree", "age"]


def test_five_thousand_levels_take_one_split():
    levels = np.arange(10_000) % 5000
    X = pl.DataFrame({"level": levels.astype(str)})
    model = fit(X, levels % 2)
    assert (model.get_n_leaves(), model.score(X, levels % 2)) == (2, 1)


@pytest.mark.parametrize("estimator", CLASSIFIERS)
@pytest.mark.parametrize("nulls", [[None] * 40, [np.nan] * 40, pd.array([None] * 40, "Int64")])
def test_a_column_of_nulls_is_never_split_on(estimator, nulls):
    X, y = pd.DataFrame({"empty": nulls, "x": np.arange(40)}), np.arange(40) < 20
    model = estimator().fit(X, y)
    assert model.feature_importances_.tolist() == [0, 1]
    assert model.predict(X.assign(empty=1)).tolist() == y.tolist()


@pytest.mark.parametrize(
    "labels",
    [np.array([False, True]), np.array(["no", "yes"]), np.int8([3, 7]), np.array([1, 2], "M8[ns]")],
)
def test_predictions_have_the_type_of_the_labels(labels):
    model = fit([[1], [0]], labels[::-1])
    np.testing.assert_array_equal(model.classes_, labels, strict=True)
    np.testing.assert_array_equal(model.predict([[0], [1]]), labels, strict=True)
    assert model.score([[0], [1]], pd.Series(labels)) == 1


def test_outputs_of_different_types_keep_them():
    y = [["no", 2**53 + 1, 1.0], ["yes", 5, 2.0]]
    assert fit([[0], [1]], y).predict([[0], [1]]).tolist() == y


def test_a_classifier_of_one_output_refuses_several():
    with pytest.raises(ValueError, match="predicts one output"):
        ID3Classifier().fit([[0], [1]], [[0, 1], [1, 0]])


def test_score_refuses_labels_of_another_type():
    with pytest.raises(ValueError, match="Convert y to the type"):
        fit([[0], [1]], [0, 1]).score([[0], [1]], ["0", "1"])


def test_a_finer_unit_and_another_zone_compare_exactly():
    seconds = pd.to_datetime([10, 20], unit="s", utc=True).as_unit("s")
    model = fit({"at": seconds}, [0, 1])
    around_the_cut = pd.to_datetime(15 * 10**9 + np.arange(-1, 2), utc=True)
    assert model.predict({"at": around_the_cut.tz_convert("Asia/Tokyo")}).tolist() == [0, 0, 1]


def test_weight_zero_is_no_row_even_for_its_category():
    X, y = [["ash"], ["box"], ["elm"], ["oak"]], [0, 1, 1, 0]
    weighted = ID3Classifier().fit(X, y, [1, 0, 1, 1])
    assert weighted.get_n_leaves() == 3
    assert_same_tree(weighted, ID3Classifier().fit([X[0], *X[2:]], [0, 1, 0]))


@pytest.mark.parametrize("chosen", [None, [1]])
def test_a_sparse_matrix_gives_the_tree_of_the_dense_one(chosen):
    random = np.random.default_rng(0)
    X, y = random.integers(-3, 4, (200, 6)) * (random.random((200, 6)) < 0.3), np.arange(200) % 3
    sparse, weights = scipy.sparse.csr_array(X), np.arange(200) % 4
    model, dense = (fit(one, y, weights, categorical_features=chosen) for one in (sparse, X))
    assert_same_tree(model, dense)
    np.testing.assert_array_equal(model.predict(sparse), dense.predict(X))


def test_zoned_labels_need_no_database_of_zones(monkeypatch, request):
    def no_zone(name):
        raise zoneinfo.ZoneInfoNotFoundError(name)

    y = pl.Series([0, 10**6]).cast(pl.Datetime("us", "Europe/Oslo"))
    instants = y.to_list()
    monkeypatch.setattr(zoneinfo, "ZoneInfo", no_zone)
    zone_name.cache_clear()
    request.addfinalizer(zone_name.cache_clear)
    model = DecisionTreeClassifier().fit([[0], [1]], y)
    assert model.predict([[0], [1]]).tolist() == instants
    assert model.score([[0], [1]], y) == 1


@pytest.mark.parametrize("namespace", ["narwhals", "narwhals.stable.v1", "narwhals.stable.v2"])
def test_frames_from_every_namespace_of_narwhals(namespace):
    wrap = importlib.import_module(namespace).from_native
    frame = wrap(pl.DataFrame({"a": ["x", "y"], "label": ["no", "yes"]}), eager_only=True)
    model = DecisionTreeClassifier().fit(frame.select("a"), frame["label"])
    assert model.predict(frame).tolist() == ["no", "yes"]
    with pytest.raises(TypeError, match="Got a lazy"):
        model.predict(frame.lazy())
