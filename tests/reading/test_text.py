import pickle
from pathlib import Path
from textwrap import dedent

import pytest

from fasttree.inputs.schema import ColumnType
from fasttree.kernels.records import SPREAD, STOP
from tests.reading.trees import build, categories, cut, fitted, groups, is_known, split

COLUMNS = {
    "age": ColumnType("int", has_missing=False),
    "pay": ColumnType("float"),
    "wood": categories("ash", "elm", "oak", "yew"),
    "member": ColumnType("bool", has_missing=False),
}
AGE, PAY, WOOD, MEMBER = range(4)


def model_of(root):
    return fitted(build(COLUMNS, root), ["no", "yes"])


def binary():
    woods = split(groups(WOOD, [0, 1], [2]), [9, 1], [0, 4])
    return model_of(split(cut(AGE, 30, 31), [5, 0], split(cut(AGE, 45, 46), woods, [0, 1])))


def assert_text(found, expected):
    assert str(found) == dedent(expected).strip()


def test_binary():
    assert_text(
        binary().to_text(),
        """
        all rows (20 rows, 70% no)
        |-- age <= 30 -> no (5 rows, 100%)
        `-- age > 30 (15 rows, 60% no)
            |-- age <= 45 (14 rows, 64.3% no)
            |   |-- wood in {ash, elm, yew} or missing -> no (10 rows, 90%)
            |   `-- wood = oak -> yes (4 rows, 100%)
            `-- age > 45 -> yes (1 row, 100%)
        """,
    )


def test_rules_merge_ranges():
    assert_text(
        binary().to_rules(),
        """
        prediction  support  confidence  lift  conditions
        no                5        100%  1.43  age <= 30
        no               10         90%  1.29  30 < age <= 45 and (wood in {ash, elm, yew} or missing)
        yes               4        100%  3.33  30 < age <= 45 and wood = oak
        yes               1        100%  3.33  age > 45
        """,  # noqa: E501
    )


def test_rules_are_a_sequence_and_records():
    rules = binary().to_rules()
    assert rules[2].conditions == ("30 < age <= 45", "wood = oak")
    assert rules[2:3].to_records() == [
        {
            "conditions": "30 < age <= 45 and wood = oak",
            "prediction": "yes",
            "support": 4,
            "confidence": 1,
            "lift": pytest.approx(20 / 6),
            "node": 6,
        }
    ]
    assert str(pickle.loads(pickle.dumps(rules))) == str(rules)


def test_results_from_an_older_pickle_open():
    """The file holds rules, an explanation and a picture, each with the text that it gave."""
    pairs = pickle.loads(Path(__file__).with_name("results.pickle").read_bytes())
    assert [type(result).__name__ for result, _ in pairs] == ["Rules", "Explanation", "Svg"]
    assert all(str(result) == text for result, text in pairs)
    assert pairs[0][0][0].conditions == ("age <= 27", "plan = free")


def test_exact_names_every_missing_side():
    assert "|-- age <= 30.5 or missing -> no" in binary().to_text(exact=True)


@pytest.mark.parametrize("limit", [{"max_depth": 1}, {"max_leaves": 2}])
def test_folding(limit):
    assert binary().to_text(**limit).endswith("age > 30 -> no (15 rows, 60%; 3 leaves folded)")
    assert [rule.support for rule in binary().to_rules(**limit)] == [5, 15]


@pytest.mark.parametrize(
    "limit", [{"max_depth": -1}, {"max_depth": 1.5}, {"max_depth": True}, {"max_leaves": 0}]
)
def test_bad_limits(limit):
    with pytest.raises((TypeError, ValueError), match=next(iter(limit))):
        binary().to_text(**limit)


def test_empty_branches_and_a_branch_for_missing():
    pay = split(cut(PAY, 1, 3), [2, 0], [0, 1], [0, 3], missing=2)
    root = split(groups(WOOD, [0], [2]), pay, [4, 0], missing=STOP, absent=STOP)
    assert_text(
        model_of(root).to_text(),
        """
        all rows (10 rows, 60% no)
        |-- wood = ash (6 rows, 66.7% yes)
        |   |-- pay <= 2 -> no (2 rows, 100%)
        |   |-- pay > 2 -> yes (1 row, 100%)
        |   `-- pay is missing -> yes (3 rows, 100%)
        |-- wood = oak -> no (4 rows, 100%)
        `-- wood in {elm, yew} or missing -> no (0 rows)
        """,
    )


def test_fractional_rows():
    assert_text(
        model_of(
            split(
                cut(MEMBER, 0, 1),
                [1, 0],
                split(cut(PAY, 1, 3), [2.5, 0], [0.25, 1], missing=SPREAD),
            )
        ).to_text(),
        """
        all rows (4.75 rows, 78.9% no)
        |-- member = False -> no (1 row, 100%)
        `-- member = True (3.75 rows, 73.3% no)
            |-- pay <= 2 -> no (2.5 rows, 100%)
            `-- pay > 2 -> yes (1.25 rows, 80%)
        A row without a tested value is shared among the branches, by their training rows.
        """,
    )


def test_surrogates():
    tests = [cut(PAY, 1, 3), cut(AGE, 7, 8, flipped=True), groups(WOOD, [1], [0])]
    model = model_of(split(tests, [2, 0], [0, 3], missing=1))
    assert model.to_text().splitlines()[1] == (
        "| without pay: first branch if age > 7, failing that if wood = elm; "
        "with no answer, the second"
    )
    assert "placed by surrogate" in str(model.to_rules())


def test_missing_is_named_only_where_it_can_arrive():
    known = split(cut(PAY, 1, 3), [2, 0], [0, 1])
    rules = model_of(split(is_known(PAY), known, [0, 3], missing=1)).to_rules()
    assert [rule.premise for rule in rules] == ["pay <= 2", "pay > 2", "pay is missing"]


def test_long_lists_are_shortened_for_display_only():
    root = split(groups(0, range(0, 5000, 2), range(1, 5000, 2)), [1, 0], [0, 1])
    rules = fitted(build({"level": categories(*range(5000))}, root)).to_rules()
    assert str(rules).endswith("level in {1, 3, 5, 7, 9, 11, 13, 15, ... 2,492 more}")
    listed = ", ".join(map(str, range(1, 5000, 2)))
    assert rules.to_records()[1]["conditions"] == f"level in {{{listed}}}"


def test_means_far_from_zero_stay_apart():
    model = fitted(build(COLUMNS, split(cut(AGE, 4, 5), [4, 1e9, 2], [2, 1e9 + 0.25, 1 / 3]), ()))
    assert model.to_text().splitlines()[1:] == [
        "|-- age <= 4 -> [1000000000, 2] (4 rows)",
        "`-- age > 4 -> [1000000000.25, 0.3333] (2 rows)",
    ]


def test_several_labels():
    tree = build(COLUMNS, split(cut(AGE, 4, 5), [3, 1, 0, 0, 4], [0, 2, 1, 1, 0]), (2, 3))
    model = fitted(tree, [False, True], ["a", "b", "c"])
    assert "age <= 4 -> [False, c] (4 rows, [75%, 100%])" in model.to_text()
    assert model.to_rules()[1].prediction == (True, "a")
