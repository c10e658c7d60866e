from datetime import date, datetime
from enum import Enum
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from fasttree.inputs.training import read_examples, read_examples_like
from tests.inputs.cells import cells

X = np.arange(4.0).reshape(-1, 1)
Shade = Enum("Shade", ["DARK", "LIGHT"])
NOON, NIGHT = (datetime(2024, 1, 1, hour, tzinfo=ZoneInfo("Asia/Tokyo")) for hour in (12, 23))


def labelled(y, sample_weight=None, **settings):
    return read_examples(X, y, sample_weight, regression=False, **settings)


@pytest.mark.parametrize(
    ("make", "low", "high", "dtype"),
    [
        (list, False, True, bool),
        (list, -3, 2**53 + 1, np.int64),
        (list, 1, 2**70 + 1, object),
        (list, 1.0, 2.0, float),
        (list, "no", "yes", "U3"),
        (list, "a", "a\0", object),
        (list, 7, "other", object),
        (list, Shade.DARK, Shade.LIGHT, object),
        (tuple, date(2024, 1, 1), date(2024, 1, 2), object),
        (np.array, b"a", b"b", "S1"),
        (lambda y: np.array(y, np.uint8), 3, 200, np.uint8),
        (lambda y: np.array(y, np.float32), 3.0, 200.0, np.float32),
        (lambda y: np.array(y, object), 3, 200, np.int64),
        (lambda y: np.array(y).reshape(-1, 1), "a", "b", "U1"),
        (pd.Series, "no", "yes", object),
        (pd.Series, NOON, NIGHT, object),
        (pd.DataFrame, False, True, bool),
        (lambda y: pd.Categorical(y, [9, 5, 1]), 1, 9, np.int64),
        (pd.Categorical, pd.Interval(0, 5), pd.Interval(5, 10), object),
        (lambda y: pd.array(y, "Int8"), 1, 9, np.int8),
        (lambda y: pd.array(y, "boolean"), False, True, bool),
        (pl.Series, "no", "yes", object),
        (pl.Series, date(2024, 1, 1), date(2024, 1, 2), "M8[D]"),
        (pa.array, False, True, bool),
    ],
)
def test_labels_keep_their_type(make, low, high, dtype):
    y = make([high, low, high, high])
    examples, (classes,) = labelled(y)
    assert classes.dtype == dtype
    assert [(type(one), one) for one in classes.tolist()] == [(type(low), low), (type(high), high)]
    np.testing.assert_array_equal(examples.y, np.array([[1], [0], [1], [1]], np.int32), strict=True)
    assert examples.class_sizes == (2,)
    for again in (y, [high, low, high, high]):
        held_out = read_examples_like(examples.table.schema, (classes,), X, again)
        np.testing.assert_array_equal(held_out.y, examples.y)


@pytest.mark.parametrize("make", [list, pd.DataFrame, lambda y: np.array(y, object)])
def test_each_output_has_its_own_classes(make):
    examples, classes = labelled(make([["b", 5], ["a", 6], ["b", 7], ["a", 5]]))
    assert [one.tolist() for one in classes] == [["a", "b"], [5, 6, 7]]
    assert examples.y.tolist() == [[1, 0], [0, 1], [1, 2], [0, 0]]
    assert examples.y.flags.c_contiguous


@pytest.mark.parametrize(
    "y",
    [[1, 2, 3, 4], np.arange(8)[1:5], pl.Series([1, 2, 3, 4]), pd.Categorical([1, 2, 3, 4])],
)
def test_regression_targets_are_floats(y):
    examples, classes = read_examples(X, y, regression=True)
    np.testing.assert_array_equal(examples.y, X + 1, strict=True)
    assert classes == examples.class_sizes == ()


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(
    "y",
    [
        np.array([1, np.nan, 0, np.nan]),
        np.ma.array([1, 0.5, 0, 0], mask=[0, 1, 0, 1]),
        [1, None, 0, float("nan")],
        [[1, 1], [None, None], [0, 0], [0, None]],
        pd.array([1, None, 0, None]),
        pd.Categorical([1, None, 0, None]),
        pl.Series([True, None, False, None]),
    ],
)
def test_missing_labels_are_counted(y, regression):
    with pytest.raises(ValueError, match=r"y is missing .* 2 of 4 rows \(the first is row 1\)"):
        read_examples(X, y, regression=regression)


@pytest.mark.parametrize(
    ("y", "regression", "message"),
    [
        (None, False, "requires y to be passed, but the target y is None"),
        ([0, 1], False, "X has 4 rows, but y has 2"),
        ([], True, "X has 4 rows, but y has 0"),
        (np.zeros((4, 1, 1)), True, "y must be 2-D"),
        (np.zeros((4, 0)), True, "y has no columns"),
        ([0, 1, 0.5, 1], False, "Unknown label type: continuous. y holds 0.5"),
        (np.array([0, 1, np.inf, 1]), False, "y holds inf"),
        (np.array([0, 1, np.inf, 1]), True, "y is infinite in 1 of 4 rows"),
        (np.ones(4) * 1j, False, "Complex data not supported"),
        (pd.Series(["a", None, "b", "b"]), False, "y is missing .* 1 of 4"),
        (np.array([0, "NaT", 1, 1], "M8[s]"), False, "y is missing .* 1 of 4"),
        ([None] * 4, False, "y is missing .* 4 of 4"),
        ([None] * 4, True, "y is missing .* 4 of 4"),
        (["1", "2", "3", "4"], True, "needs numbers in y, but it holds text"),
        (np.arange(4).astype("m8[s]"), True, "it holds durations"),
    ],
)
def test_bad_labels(y, regression, message):
    with pytest.raises(ValueError, match=message):
        read_examples(X, y, regression=regression)


@pytest.mark.parametrize("y", ["target", 1])
def test_a_single_value_is_not_a_label_for_each_row(y):
    with pytest.raises(TypeError, match="y must have a label for each row"):
        labelled(y)


def test_estimators_of_one_output():
    with pytest.warns(UserWarning, match="A column-vector y was passed") as caught:
        assert labelled(X, several_outputs=False)[0].class_sizes == (4,)
    assert caught[0].category.__name__ == "DataConversionWarning"
    with pytest.raises(ValueError, match=r"y should be a 1d array, but has shape \(4, 4\)"):
        labelled(np.eye(4), several_outputs=False)


@pytest.mark.parametrize(
    ("sample_weight", "class_weight", "expected"),
    [
        (np.ones(4), None, None),
        (2, None, [2, 2, 2, 2]),
        (pl.Series([1, 2, 3, 4]), {"b": 10}, [1, 2, 3, 40]),
        (None, {"a": 2, "b": 1, "not in this fold": 9}, [2, 2, 2, 1]),
        (None, "balanced", [2 / 3, 2 / 3, 2 / 3, 2]),
        ([1, 1, 2, 12], "balanced", [2, 2, 4, 8]),
        ([1, 1, 2, 0], "balanced", [1, 1, 2]),
        ([1e-170, 1e-170, 2e-170, 4e-170], "balanced", [1e-170, 1e-170, 2e-170, 4e-170]),
    ],
)
def test_weights(sample_weight, class_weight, expected):
    examples, (classes,) = labelled(list("aaab"), sample_weight, class_weight=class_weight)
    assert classes.tolist() == ["a", "b"]
    if expected is None:
        assert examples.weights is None
    else:
        np.testing.assert_allclose(examples.weights, expected)


@pytest.mark.parametrize("key", [date(1970, 1, 2), np.datetime64("1970-01-02")])
def test_a_date_can_have_a_class_weight(key):
    examples, _ = labelled(np.array([0, 0, 1, 1], "M8[D]"), class_weight={key: 3})
    assert examples.weights.tolist() == [1, 1, 3, 3]


def test_class_weights_multiply_across_outputs_and_leave_sample_weight_alone():
    sample_weight = np.ones(4)
    y = [[0, 0], [0, 1], [1, 0], [1, 1]]
    examples, _ = labelled(y, sample_weight, class_weight=[{1: 2}, {1: 3}])
    assert examples.weights.tolist() == [1, 3, 2, 6]
    assert sample_weight.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("sample_weight", "class_weight", "message"),
    [
        ([1, -1, 1, 1], None, "sample_weight must be finite and not negative.* -1"),
        ([1, np.nan, 1, 1], None, "sample_weight .* nan"),
        ([1, None, 1, 1], None, "sample_weight .* nan"),
        (np.ma.array([1, 1, 1, 1], mask=[0, 1, 0, 0]), None, "sample_weight .* nan"),
        ([1, np.inf, 1, 1], None, "sample_weight .* inf"),
        ([0, 0, 0, 0], None, "sample_weight is zero for every row"),
        ([1e308] * 4, None, "sample_weight sums to more"),
        ([1, 1], None, r"sample_weight has shape \(2,\), but X has 4 rows"),
        (np.ones((4, 2)), None, "sample_weight has shape"),
        (list("1234"), None, "sample_weight must hold numbers"),
        (None, "even", "class_weight must be None, 'balanced' or a dict.* 'even'"),
        (None, {"0": 2}, "class_weight names '0', which is not a label"),
        (None, {0: -2}, "class_weight must be finite and not negative"),
        ([1, 1, 0, 0], {0: 0}, r"sample_weight \* class_weight is zero"),
    ],
)
def test_bad_weights(sample_weight, class_weight, message):
    with pytest.raises(ValueError, match=message):
        labelled([0, 0, 1, 1], sample_weight, class_weight=class_weight)


@pytest.mark.parametrize("make", [np.array, scipy.sparse.csr_array])
def test_a_row_of_no_weight_leaves_no_category(make):
    rows = make([[9, 1], [5, 2], [7, 3]])
    examples, _ = read_examples(
        rows, [0, 1, 2], [1, 0, 2], regression=True, categorical_features=[0]
    )
    assert examples.table.schema.types[0].categories.tolist() == [7, 9]
    assert (cells(examples.table, 0), cells(examples.table, 1)) == ([9, 7], [1, 3])
    assert (examples.y.tolist(), examples.kept.tolist()) == ([[0], [2]], [0, 2])


def test_held_out_labels_match_by_value():
    examples, classes = labelled([1, 3, 5, 5])
    schema = examples.table.schema
    held_out = read_examples_like(schema, classes, X, [5.0, 4.0, 3.0, 3.0], [1, 1, 1, 0], {5: 2})
    assert (held_out.y.tolist(), held_out.weights.tolist()) == ([[2], [-1], [1]], [2, 1, 1])
    with pytest.raises(ValueError, match="labels such as '5', but the model's are such as 5"):
        read_examples_like(schema, classes, X, list("1355"))
    with pytest.raises(ValueError, match="y has 4 columns, but the model was fitted on 1"):
        read_examples_like(schema, classes, X, np.eye(4))
