"""One class's rate at every node, and node numbers."""

import re

import numpy as np
import pytest

from fasttree import C50Classifier, DecisionTreeClassifier
from tests.reading.kinds import model_of
from tests.reading.test_formats import texts_of

X = [[0]] * 4 + [[1]] * 6
Y = list("aaab" + "bbbbcc")
FORMATS = ["to_text", "to_rules", "to_svg", "to_dot", "to_html"]


def fit(y=Y, **settings):
    return DecisionTreeClassifier(**settings).fit(X, y, feature_names=["x"])


def test_text_gives_the_labels_rate_at_every_node():
    assert fit().to_text(label="c", node_numbers=True).splitlines() == [
        "[0] all rows (10 rows, 20% c)",
        "|-- [1] x <= 0 -> a (4 rows, 0% c)",
        "`-- [2] x > 0 -> b (6 rows, 33.3% c)",
    ]


def test_pictures_give_the_labels_rate_at_every_node():
    for picture in (texts_of(fit().to_svg(label="c")), fit().to_dot(label="c")):
        for figures in ("10 rows, 20% c", "4 rows, 0% c", "6 rows, 33.3% c"):
            assert figures in picture


def test_rules_give_the_labels_confidence_and_lift():
    rules = fit().to_rules(label="c", node_numbers=True)
    assert [rule.prediction for rule in rules] == ["a", "b"]
    assert [rule.confidence for rule in rules] == pytest.approx([0, 1 / 3])
    assert [rule.lift for rule in rules] == pytest.approx([0, 5 / 3])
    assert [line.split()[0] for line in str(rules).splitlines()[:3]] == ["node", "1", "2"]
    assert "those of c" in str(rules)


def test_a_label_may_be_falsy_adjusted_or_of_the_first_output():
    assert "(10 rows, 70% False)" in fit([label == "a" for label in Y]).to_text(label=False)
    weighted = fit(class_weight={"c": 4}).to_text(label="c")
    assert "(10 rows, 20% c, 50% with class weights)" in weighted
    assert "(10 rows, 20% y0: c)" in fit(np.column_stack([Y, Y[::-1]])).to_text(label="c")


@pytest.mark.parametrize("method", ["to_text", "to_svg", "to_dot"])
def test_node_numbers_are_those_of_apply(method):
    model = model_of("regression")
    shown = getattr(model, method)(node_numbers=True)
    shown = "\n".join(texts_of(shown)) if method == "to_svg" else shown
    numbers = [int(number) for number in re.findall(r"\[(\d+)\] ", shown)]
    assert sorted(numbers) == list(range(model.tree_.node_count))
    leaves = [number for number in numbers if model.tree_.is_leaf[number]]
    assert leaves == model.apply([[x] for x in range(9)]).tolist()


@pytest.mark.parametrize("method", FORMATS)
def test_a_label_that_cannot_be_shown_is_refused(method):
    with pytest.raises(ValueError, match="label='z' is not one of the classes"):
        getattr(fit(), method)(label="z")
    with pytest.raises(ValueError, match="this is a regression"):
        getattr(model_of("regression"), method)(label=1)


def test_a_rule_set_has_no_nodes():
    with pytest.raises(ValueError, match="label applies to a tree"):
        C50Classifier(rules=True).fit(X, Y).to_text(label="a")
