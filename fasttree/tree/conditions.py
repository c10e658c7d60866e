"""What a tree's splits mean, as data at full precision. Every export is written from this.

There are two views of a split. A `Split` is a procedure: its tests are tried in order, as in
`predict`, and code is generated from it. A `Condition` is a set of one column's values: it labels a
branch, and the conditions along a path merge into a rule.

In both, a category that training never saw counts as missing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import cache, partial
from math import inf
from operator import attrgetter, itemgetter
from struct import Struct
from typing import Any, NamedTuple, cast

import numpy as np

from fasttree.inputs.schema import ColumnType
from fasttree.kernels.records import NODE, SPREAD, STOP, TEST, UNDECIDED, Array
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree


class Cut(NamedTuple):
    """A threshold and the two training values around it, so that lower <= number < upper.

    A time is a count of its column's unit, and an ordered category is its code.
    """

    number: float  # exact; a Python int unless the column holds floats
    threshold: float  # in a column of integers, what fractions are compared with: 30.5 for 30
    lower: float
    upper: float
    column: ColumnType


def categories_of(column: ColumnType, codes: Iterable[int]) -> list[Any]:
    """The categories that these codes stand for."""
    assert column.categories is not None
    return python_values(column.categories[np.fromiter(codes, np.intp)])


def python_values(values: Array) -> list[Any]:
    """The values as Python objects, except times, which would lose their nanoseconds."""
    return list(values if values.dtype.kind in "mM" else values.tolist())


class Missing(IntEnum):
    """Whether a row without the value meets a condition. Along a path, the lowest applies."""

    NO = 0
    IN_PART = 1  # the row is shared among all the branches
    BY_SURROGATE = 2  # other columns decide
    YES = 3


class Interval(NamedTuple):
    """The values with above < value <= at_most, where None is no bound.

    If `known` is false the interval is empty, so only a missing value can meet the condition.
    """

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


class NumericTest(NamedTuple):
    """Branch 0 for a value at or below the cut, else branch 1; the reverse where `flipped`."""

    feature: int
    cut: Cut | None  # None: every value that is not missing counts as below
    flipped: bool

    def condition(self, branch: int, missing: Missing = Missing.NO) -> Condition:
        """The values that take a branch. A third branch takes only missing values."""
        if branch == int(self.flipped):
            return Interval(self.feature, None, self.cut, missing)
        if branch < 2 and self.cut is not None:
            return Interval(self.feature, self.cut, None, missing)
        return Interval(self.feature, None, None, missing, known=False)


class CategoryTest(NamedTuple):
    """A row takes the branch whose `codes` include its category."""

    feature: int
    codes: tuple[tuple[int, ...], ...]  # sorted, for each branch; empty if it takes only missing
    column: ColumnType
    flipped: bool = False  # never true, as the codes can be listed under any branch

    def condition(self, branch: int, missing: Missing = Missing.NO) -> Condition:
        """The categories that take a branch."""
        return Subset(self.feature, frozenset(self.codes[branch]), False, missing)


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

    def condition(self, branch: int) -> Condition:
        """What one branch asks of the split's own column."""
        test, missing = self.tests[0], self._missing(branch)
        if isinstance(test, CategoryTest) and missing is Missing.YES and self.absent == UNDECIDED:
            others = test.codes[:branch] + test.codes[branch + 1 :]
            return Subset(test.feature, frozenset().union(*others), True, missing)
        return test.condition(branch, missing)

    def stop_condition(self) -> Condition | None:
        """The values with which a row ends at this node, if there are any."""
        test, missing = self.tests[0], self._missing(STOP)
        if isinstance(test, NumericTest):
            return Interval(test.feature, None, None, missing, known=False) if missing else None
        listed: frozenset[int] = frozenset().union(*test.codes)
        if len(listed) < test.column.n_categories and STOP in (self.absent, self.missing):
            return Subset(test.feature, listed, True, missing)
        return Subset(test.feature, frozenset(), False, missing) if missing else None

    def route_condition(self, route: int) -> Condition:
        """The values that take a route which some row can take: a branch, STOP or SPREAD."""
        if route >= 0:
            return self.condition(route)
        if route == STOP:
            return cast(Condition, self.stop_condition())
        test = self.tests[0]
        if isinstance(test, CategoryTest) and self.absent == UNDECIDED:
            return Subset(test.feature, frozenset().union(*test.codes), True, Missing.YES)
        return Interval(test.feature, missing=Missing.YES, known=False)

    def _missing(self, branch: int) -> Missing:
        """Whether a row without the value takes this branch, or ends here if `branch` is STOP."""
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
_position = attrgetter("number", "threshold")  # orders the cuts of one column
# A test keeps its cut and the two neighbours as 64 raw bits each, whatever the column's type.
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


def intersection(first: Condition, second: Condition) -> Condition:
    """The values of one column that meet both conditions."""
    missing = first.missing if first.missing < second.missing else second.missing
    if isinstance(first, Interval) and isinstance(second, Interval):
        feature, above, at_most, _, known = first
        if second.above and not (above and _position(above) >= _position(second.above)):
            above = second.above
        if second.at_most and not (at_most and _position(at_most) <= _position(second.at_most)):
            at_most = second.at_most
        # A row without the value can reach a cut that lies outside the range of its path.
        if not (known and second.known) or (
            above and at_most and _position(above) >= _position(at_most)
        ):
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


def premises(rule_set: RuleSet) -> Iterator[tuple[Condition, ...]]:
    """For each rule but the default, its conditions, merged into one for each column."""
    parents, split = rule_set.tree.nodes["parent"].tolist(), cache(partial(split_at, rule_set.tree))

    @cache
    def condition(node: int) -> Condition:
        own = split(parents[node])
        return own.condition(node - own.children[0])._replace(missing=Missing.NO)

    for _, nodes in rule_set:
        merged: dict[int, Condition] = {}
        for term in map(condition, sorted(nodes)):
            merged[term.feature] = intersection(merged.get(term.feature, term), term)
        yield tuple(merged.values())
