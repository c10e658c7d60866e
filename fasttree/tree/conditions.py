"""What a tree's splits say, in the user's terms and at full precision. Every format renders this.

There are two views. A `Split` is a procedure: its tests are tried in order, as in `predict`, and
code is generated from it. A `Condition` is a set of one column's values: it labels a branch, and
the conditions along a path merge into a rule.

Everywhere a category that training never saw counts as missing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import IntEnum
from math import inf
from operator import attrgetter, itemgetter
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from fasttree.inputs.schema import ColumnType
from fasttree.kernels.records import NODE, SPREAD, STOP, TEST, UNDECIDED, Array
from fasttree.tree.tree import Tree

Value = Any  # a float, int, bool, np.datetime64 (UTC, if it has a zone) or np.timedelta64


def value_of(column: ColumnType, number: float) -> Value:
    """The value that a number stands for in a column that is not categorical."""
    unit: Any = column.unit
    match column.kind:
        case "bool":
            return bool(number)
        case "date":
            return np.datetime64(int(number), "D")
        case "datetime":
            return np.datetime64(int(number), unit)
        case "duration":
            return np.timedelta64(int(number), unit)
    return number


class Cut(NamedTuple):
    """A place between two training values, as numbers of the column: lower <= number < upper."""

    number: float  # exact; a Python int unless the column holds floats
    threshold: float  # what a fraction is compared with in a column of integers: 30.5 for 30
    lower: float
    upper: float
    column: ColumnType


class NumericTest(NamedTuple):
    """Branch 0 for a value at or below the cut, else branch 1; the reverse where `flipped`."""

    feature: int
    cut: Cut | None  # None: every value that is not missing counts as below
    flipped: bool


class CategoryTest(NamedTuple):
    """The branch that lists the category."""

    feature: int
    codes: tuple[tuple[int, ...], ...]  # of each branch, rising; a branch for missing has none
    column: ColumnType


def categories_of(column: ColumnType, codes: Iterable[int]) -> list[Any]:
    assert column.categories is not None
    return python_values(column.categories[np.fromiter(codes, np.intp)])


def python_values(values: Array) -> list[Any]:
    """Times stay NumPy's, which keep their nanoseconds."""
    return list(values if values.dtype.kind in "mM" else values.tolist())


class Missing(IntEnum):
    """Whether a row without the value meets a condition. Along a path the least applies."""

    NO = 0
    IN_PART = 1  # the row is shared among all the branches
    BY_SURROGATE = 2  # other columns decide
    YES = 3


class Interval(NamedTuple):
    """above < value <= at_most, where None is no bound. Unless `known`, no value at all."""

    feature: int
    above: Cut | None = None
    at_most: Cut | None = None
    missing: Missing = Missing.NO
    known: bool = True


class Subset(NamedTuple):
    """The categories with these codes or, where `negated`, all the other training categories."""

    feature: int
    codes: frozenset[int]
    negated: bool = False
    missing: Missing = Missing.NO


Test = NumericTest | CategoryTest
Condition = Interval | Subset


class Split(NamedTuple):
    """How an inner node routes a row: by the first of its tests that can decide.

    No test decides on a missing value. On a training category that a test does not list, the row
    ends at this node if `absent` is STOP, and goes on to the next test if it is UNDECIDED.
    """

    tests: tuple[Test, ...]  # the split itself, then its surrogates
    children: range  # the node of each branch
    missing: int  # where no test decides: a branch, STOP or SPREAD
    absent: int

    def conditions(self) -> list[Condition]:
        """What each branch asks of the split's own column."""
        return [self.condition(branch) for branch in range(len(self.children))]

    def condition(self, branch: int) -> Condition:
        test, missing = self.tests[0], self._missing(branch)
        if isinstance(test, CategoryTest):
            if missing is Missing.YES and self.absent == UNDECIDED:
                others = test.codes[:branch] + test.codes[branch + 1 :]
                return Subset(test.feature, frozenset().union(*others), True, missing)
            return Subset(test.feature, frozenset(test.codes[branch]), False, missing)
        if branch == 0:
            return Interval(test.feature, None, test.cut, missing)
        if branch == 1 and test.cut is not None:
            return Interval(test.feature, test.cut, None, missing)
        return Interval(test.feature, None, None, missing, known=False)

    def stop_condition(self) -> Condition | None:
        """The values with which a row ends at this node, if there are any."""
        test, missing = self.tests[0], self._missing(STOP)
        if isinstance(test, NumericTest):
            return Interval(test.feature, None, None, missing, known=False) if missing else None
        listed: frozenset[int] = frozenset().union(*test.codes)
        if len(listed) < test.column.n_categories and STOP in (self.absent, self.missing):
            return Subset(test.feature, listed, True, missing)
        return Subset(test.feature, frozenset(), False, missing) if missing else None

    def _missing(self, branch: int) -> Missing:
        if len(self.tests) > 1 and (branch != STOP or self.missing == STOP):
            return Missing.BY_SURROGATE
        if self.missing == SPREAD and branch != STOP:
            return Missing.IN_PART
        return Missing.YES if self.missing == branch else Missing.NO


def _picker(dtype: np.dtype[Any], *fields: str) -> Callable[[Any], Any]:
    """Picks fields from a record's tuple, which is far quicker than asking the record for each."""
    assert dtype.names is not None
    return itemgetter(*map(dtype.names.index, fields))


_OF_NODE = _picker(NODE, "first_child", "n_children", "first_test", "n_tests", "missing", "absent")
_OF_TEST = _picker(TEST, "feature", "flipped", "first_level", "n_levels")
_OF_CUT = _picker(TEST, "threshold", "cut", "lower", "upper")
_write_bits = Struct("3q").pack
_READ_BITS = {
    "float64": Struct("3d").unpack,
    "int64": Struct("3q").unpack,
    "uint64": Struct("3Q").unpack,
}


def split_at(tree: Tree, node: int) -> Split:
    """The split of an inner node."""
    first_child, n_children, first_test, n_tests, missing, absent = _OF_NODE(tree.nodes.item(node))
    tests = [_test(tree, test, n_children) for test in range(first_test, first_test + n_tests)]
    return Split(tuple(tests), range(first_child, first_child + n_children), missing, absent)


def _test(tree: Tree, test: int, n_branches: int) -> Test:
    record = tree.tests.item(test)
    feature, flipped, first_level, n_levels = _OF_TEST(record)
    column = tree.schema.types[feature]
    if n_levels:
        codes: list[list[int]] = [[] for _ in range(n_branches)]
        for code, branch in tree.levels[first_level : first_level + n_levels].tolist():
            codes[branch].append(code)
        return CategoryTest(feature, tuple(map(tuple, codes)), column)
    return NumericTest(feature, cut_of(record, column), bool(flipped))


def cut_of(record: tuple[Any, ...], column: ColumnType) -> Cut | None:
    """The cut of a numeric test, given its record as a tuple."""
    threshold, number, lower, upper = _OF_CUT(record)
    if threshold == inf:
        return None
    number, lower, upper = _READ_BITS[column.storage](_write_bits(number, lower, upper))
    return Cut(number, threshold, lower, upper, column)


def both(first: Condition, second: Condition) -> Condition:
    """The values of one column that meet two conditions."""
    missing = first.missing if first.missing < second.missing else second.missing
    if isinstance(first, Interval) and isinstance(second, Interval):
        feature, above, at_most, _, known = first
        if second.above and not (above and _place(above) >= _place(second.above)):
            above = second.above
        if second.at_most and not (at_most and _place(at_most) <= _place(second.at_most)):
            at_most = second.at_most
        # A row without the value can reach a cut that lies outside the range of its path.
        if not (known and second.known) or (above and at_most and _place(above) >= _place(at_most)):
            return Interval(feature, None, None, missing, known=False)
        return Interval(feature, above, at_most, missing)
    assert isinstance(first, Subset)
    assert isinstance(second, Subset)
    if first.negated and second.negated:
        return Subset(first.feature, first.codes | second.codes, True, missing)
    if first.negated:
        first, second = second, first
    codes = first.codes - second.codes if second.negated else first.codes & second.codes
    return Subset(first.feature, codes, False, missing)


_place = attrgetter("number", "threshold")
