"""Trees that were really fitted: what is printed must be what the model does."""

import gc
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from fasttree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from tests import datasets


def fit(x, y):
    return DecisionTreeClassifier().fit(pd.DataFrame({"x": x}), y)


def premises(model):
    return [rule.premise for rule in model.to_rules()]


def meets(X, condition):
    """The rows that meet a printed condition, read as a person would."""
    if found := re.fullmatch(r"(\S+) is (not )?missing", condition):
        return X[found[1]].isna() != bool(found[2])
    text = condition.removesuffix(" or missing")
    if found := re.fullmatch(r"(\S+) (=|!=|in|not in) \{?(.*?)\}?", text):
        column = X[found[1]]
        chosen = column.isin(found[3].split(", ")) == (found[2] in ("=", "in"))
    else:
        found = re.fullmatch(r"(?:(\S+) < )?(\S+) (<=|>) (\S+)", text)
        column = X[found[2]]
        chosen = (column <= float(found[4])) == (found[3] == "<=")
        chosen &= column > float(found[1] or "-inf")
    return (chosen & column.notna()) | (column.isna() & (text != condition))


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("adult", DecisionTreeClassifier(max_depth=6)),
        ("titanic", DecisionTreeClassifier(max_depth=7)),
        ("soybean", ID3Classifier()),
        ("labor", ID3Classifier()),
        ("diamonds", DecisionTreeRegressor(max_depth=6)),
    ],
)
def test_printed_rules_select_the_rows_of_their_leaves(name, model, exact):
    X, y = (part[:2000] for part in datasets.load(name))
    X = X.loc[:, [X[column].nunique() < 50 or X[column].dtype.kind in "if" for column in X]]
    leaves, predicted = model.fit(X, y).apply(X), model.predict(X)
    for rule in model.to_rules(exact=exact):
        rows = np.all([meets(X, condition) for condition in rule.conditions], axis=0)
        assert np.array_equal(rows, leaves == rule.node), rule
        assert rule.support == rows.sum()
        assert (predicted[rows] == rule.prediction).all()


@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(max_depth=5, missing="surrogate"), ID3Classifier(), C45Classifier()],
)
def test_contributions_lead_to_the_probability(model):
    X, y = datasets.load("soybean")
    model.fit(X[::2], y[::2])
    rows = X[1::2].mask(np.random.default_rng(0).random(X[1::2].shape) < 0.3)[::20]
    for position, shares in enumerate(model.predict_proba(rows)):
        explanation = model.explain(rows.iloc[position])
        total = explanation.baseline + sum(explanation.contributions.values())
        assert total == pytest.approx(shares.max(), abs=1e-12)


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([0.001, 0.002, 0.003, 0.004], [0, 0, 1, 1], ["x <= 0.002", "x > 0.002"]),
        ([2e-9, 4e-9, 6e-9, 8e-9], [0, 0, 1, 1], ["x <= 5e-09", "x > 5e-09"]),
        (2**53 + np.arange(4), [0, 0, 1, 1], [f"x <= {2**53 + 1}", f"x > {2**53 + 1}"]),
        ([-np.inf, np.inf], [0, 1], ["x <= -inf", "x > -inf"]),
        ([5, 5, np.nan, np.nan], [0, 0, 1, 1], ["x is not missing", "x is missing"]),
        ([1, 2, 8, 9, np.nan], [0, 0, 1, 1, 0], ["x <= 5 or missing", "x > 5"]),
        ([1, 2, 8, 9, np.nan], [0, 0, 1, 1, 1], ["x <= 5", "x > 5 or missing"]),
        ([False, True], [0, 1], ["x = False", "x = True"]),
        (
            pd.to_datetime(["2024-01-01", "2024-01-05"]),
            [0, 1],
            ["x <= 2024-01-03", "x > 2024-01-03"],
        ),
        (pd.to_timedelta(["50min", "80min"]), [0, 1], ["x <= 1 h", "x > 1 h"]),
        ([7], [1], ["always"]),
    ],
)
def test_hard_columns(x, y, expected):
    assert premises(fit(x, y)) == expected


def test_odd_category_text():
    model = fit(["a,b", "", "it's", "?"], [0, 0, 1, 1])
    assert sorted(premises(model)) == ['x in {"", "a,b"}', "x in {?, it's}"]


def test_a_number_and_its_text_print_differently():
    model = fit([1, "1"], [0, 1])
    assert sorted(premises(model)) == ['x = "1"', "x = 1"]
    assert model.explain({"x": "1"}).steps[0] == 'x = "1"'


def test_a_sparse_row_is_explained_as_a_dense_one():
    X = np.eye(4)
    model = DecisionTreeClassifier().fit(X, [0, 1, 0, 1])
    assert model.explain(scipy.sparse.csr_array(X[1:2])) == model.explain(X[1])


def test_weights_are_told_apart_from_rows():
    model = DecisionTreeClassifier().fit([[1], [2], [3]], [0, 0, 1], sample_weight=[1e-170] * 3)
    assert "x0 <= 2 -> 0 (2 rows, weight 2e-170, 100%)" in model.to_text()
    assert model.to_rules().to_records()[1]["weight"] == pytest.approx(1e-170, abs=0)
    assert ElementTree.fromstring(model.to_svg()).get("role") == "img"


def test_a_numeric_target_has_a_deviation():
    model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [0, 2, 50, 54])
    assert [(rule.prediction, rule.deviation) for rule in model.to_rules()] == [(1, 1), (52, 2)]
    assert model.to_text().startswith("all rows (4 rows, value 26.5, sd 25.5)")


def test_folding_keeps_open_what_is_most_mixed():
    model = fit(np.arange(106), [0] * 50 + [1] + [0] * 49 + [2, 3, 2, 3, 2, 3])
    assert model.to_rules(max_leaves=3)[0].premise == "x <= 99"


def test_the_page_of_a_pruned_tree_shows_its_cross_validation():
    x = np.random.default_rng(0).random((200, 2))
    model = DecisionTreeClassifier(pruning="cost_complexity").fit(x, x.sum(axis=1) > 1)
    assert f"chosen: {model.get_n_leaves()} leaves" in model.to_html()


def test_an_unfitted_model():
    assert DecisionTreeClassifier()._repr_html_() is None
    with pytest.raises(ValueError, match="not fitted"):
        DecisionTreeClassifier().to_text()
    with pytest.raises(ValueError, match="not fitted"):
        DecisionTreeClassifier().explain([1])


@pytest.mark.parametrize(("unit", "deviation"), [(1e-200, None), (1e100, 1e100), (1e200, None)])
def test_a_deviation_is_right_or_left_out(unit, deviation):
    model = DecisionTreeRegressor().fit([[0], [0]], [-unit, unit])
    assert model.to_rules()[0].deviation == pytest.approx(deviation)


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_cuts_read_the_same_with_and_without_their_paths(missing):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(9, size=(300, 4)), columns=list("abcd"))
    X = X.assign(b=X.b.where(X.b > 1), c=X.c.astype(str), d=X.d > 3, e=X.a / 7 + X.d)
    model = DecisionTreeClassifier(missing=missing).fit(X, rng.integers(3, size=300))
    view = model._view(None, None, exact=False)
    quick, whole = (
        [(*branch[:6], view.condition_text(branch)) for branch in branches]
        for branches in (view, view.with_paths())
    )
    assert sum(isinstance(branch.condition, str) for branch in view) > 10
    assert quick == whole


@pytest.mark.parametrize("is_enabled", [False, True])
def test_an_export_leaves_the_collector_as_it_was_even_if_it_fails(is_enabled, request):
    model = fit([1, 2], [0, 1])
    request.addfinalizer(gc.enable)
    (gc.enable if is_enabled else gc.disable)()
    with pytest.raises(ValueError, match="max_depth"):
        model.to_text(-1)
    assert gc.isenabled() == is_enabled
