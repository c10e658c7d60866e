"""What the page says, as far as that needs no browser."""

import re

import numpy as np
import pytest

from fasttree import DecisionTreeRegressor
from fasttree.inputs.schema import ColumnType
from fasttree.pruning.cross_validation import TABLE
from tests.reading.kinds import X, balanced, model_of
from tests.reading.test_formats import data_of, texts_of
from tests.reading.trees import build, cut, fitted, split


def said(page, field):
    data = data_of(page)
    return [data["texts"][text] for text in data[field]]


def halves():
    return fitted(build(X, split(cut(0, 1, 3), [9, 1], [4, 6])), ["no", "yes"])


def test_the_rate_is_of_the_rarest_class_unless_a_label_is_given():
    assert said(halves().to_html(), "training")[1] == "10% of 10 rows are \u201cyes\u201d"
    assert said(halves().to_html(label="no"), "training")[1] == "90% of 10 rows are \u201cno\u201d"
    assert "All figures come from them" in halves().to_html()


def test_the_gains_chart_takes_leaves_in_their_training_order():
    rows = [[0]] * 8 + [[9]] * 2
    page = halves().to_html(X=rows, y=["yes"] * 3 + ["no"] * 6 + ["yes"])
    assert "first 20% of the held-out rows then hold 25% of all" in page
    assert 'id="gains"' not in halves().to_html(X=rows, y=["no"] * 10)


def test_a_folded_node_has_the_weighted_held_out_rows_below_it():
    held_out = {"X": [[0], [1], [8]], "y": [10, 20, 70], "sample_weight": [3, 1, 1]}
    assert said(model_of("regression").to_html(max_depth=1, **held_out), "heldOut") == [
        "24 is the average of 3 rows",
        "12.5 is the average of 2 rows",
        "70 is the average of 1 row",
    ]


def test_the_page_says_if_held_out_labels_are_unknown():
    assert "1 row has a label that the model" in halves().to_html(X=[[0], [9]], y=["yes", "Yes"])


def test_held_out_rows_need_their_targets():
    with pytest.raises(ValueError, match="to_html got no y"):
        halves().to_html(X=[[0]])


def test_a_median_is_called_a_median():
    model = DecisionTreeRegressor(criterion="absolute_error").fit([[0]] * 3, [1, 2, 9])
    assert said(model.to_html(), "training") == ["2 is the median of 3 rows"]


def test_prices_have_separators_and_years_do_not():
    years = split(cut(1, 1995, 1996), [1, 9500], [1, 250000])
    columns = X | {"year": ColumnType("int", has_missing=False)}
    page = fitted(build(columns, split(cut(0, 19999, 20001), years, [2, 5e5]), ())).to_html()
    assert said(page, "condition")[2::2] == ["year <= 1995", "x > 20,000"]
    assert said(page, "prediction")[2:] == ["9,500", "250,000", "500,000"]


def test_the_overview_and_the_tree_have_one_legend():
    page = fitted(build(X, balanced(0, 64, lambda n: [1, n**3]), ())).to_html()
    overview = texts_of(re.search("<svg.*?</svg>", page, re.DOTALL)[0])
    assert overview[:6] == [name for name, _, _ in data_of(page)["swatches"]]


def test_a_label_wraps_before_its_operator():
    root = split(cut(0, 1234, 1235), split(cut(0, 1, 3), [1, 0], [0, 1]), [0, 1])
    model = fitted(build({"total_minutes_by_day": ColumnType("int", has_missing=False)}, root))
    assert "<= 1234" in texts_of(model.to_svg())


@pytest.mark.parametrize(
    ("loss", "reason"),
    [(0.3, "lowest with 50 leaves."), (0.195, "lowest with 90 leaves, but with 50")],
)
def test_the_curve_says_why_its_size_was_chosen(loss, reason):
    model = halves()
    assert 'id="curve"' not in model.to_html()
    rows = [(0, 90, 0, loss, 0.01, 0), (0.1, 50, 0.1, 0.2, 0.01, 1), (0.2, 1, 0.5, 0.5, 0.01, 0)]
    model.pruning_table_ = np.array([(*row, "errors") for row in rows], TABLE)
    for words in ("cross-validation", "chosen: 50 leaves", reason):
        assert words in model.to_html()
