import pytest

from fasttree.inputs.schema import ColumnType
from fasttree.kernels.records import SPREAD, STOP
from fasttree.tree.conditions import Interval, Missing, Subset, intersection, split_at
from tests.reading.trees import build, categories, cut, groups, is_known, split

FLOAT = ColumnType("float")
WOOD = categories("ash", "elm", "oak", "yew")
A, B = [2, 0], [0, 1]


def conditions(found):
    return list(map(found.condition, range(len(found.children))))


@pytest.mark.parametrize(
    ("column", "lower", "upper", "value"),
    [
        (FLOAT, 2e-9, 4e-9, 2e-9 / 2 + 4e-9 / 2),
        (ColumnType("int"), 2**53 + 1, 2**53 + 2, 2**53 + 1),
        (ColumnType("uint"), 2**64 - 3, 2**64 - 1, 2**64 - 2),
        (ColumnType("bool"), 0, 1, 0),
        (ColumnType("date"), 0, 4, 2),
        (ColumnType("datetime", unit="ns"), 2**60, 2**60 + 2, 2**60 + 1),
        (ColumnType("duration", unit="s"), -9, -5, -7),
    ],
)
def test_a_cut_is_exact(column, lower, upper, value):
    found = split_at(build({"x": column}, split(cut(0, lower, upper), A, B)), 0).tests[0].cut
    exact = found.number
    assert (exact, type(exact), found.lower, found.upper) == (value, type(value), lower, upper)


def test_ranges_merge_and_missing_needs_every_step():
    root = split(cut(0, 1, 3), A, split(cut(0, 5, 7), A, B, missing=1), missing=1)
    tree = build({"x": FLOAT}, root)
    middle, last = (
        intersection(split_at(tree, 0).condition(1), split_at(tree, 2).condition(b)) for b in (0, 1)
    )
    assert (middle.above.number, middle.at_most.number, middle.missing) == (2, 6, Missing.NO)
    assert (last.above.number, last.at_most, last.missing) == (6, None, Missing.YES)


def test_a_split_on_missing_has_no_cut():
    found = split_at(build({"x": FLOAT}, split(is_known(0), A, B, missing=1)), 0)
    assert conditions(found) == [Interval(0), Interval(0, missing=Missing.YES, known=False)]


def test_unlisted_categories_go_with_the_missing():
    found = split_at(build({"x": WOOD}, split(groups(0, [0], [2]), A, B)), 0)
    assert found.tests[0].codes == ((0,), (2,))
    assert conditions(found) == [Subset(0, {2}, True, Missing.YES), Subset(0, {2})]
    assert found.stop_condition() is None


def test_empty_branches_stop():
    root = split(groups(0, [0], [2]), A, B, missing=SPREAD, absent=STOP)
    found = split_at(build({"x": WOOD}, root), 0)
    assert found.condition(0) == Subset(0, {0}, False, Missing.IN_PART)
    assert found.stop_condition() == Subset(0, {0, 2}, True, Missing.NO)


def test_surrogates_decide_for_the_missing():
    root = split([groups(1, [0], [2]), cut(0, 1, 3, flipped=True)], A, B)
    found = split_at(build({"x": FLOAT, "wood": WOOD}, root), 0)
    assert [condition.missing for condition in conditions(found)] == [Missing.BY_SURROGATE] * 2
    assert found.tests[1].flipped
