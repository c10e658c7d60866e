"""Conditions as text for people.

A row with a missing value meets a condition only where the text says so, as in `or missing`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial

from fasttree.export.literals import categories_text, cut_text, exact_cut_text, printable
from fasttree.inputs.schema import Schema
from fasttree.tree.conditions import Condition, Cut, Interval, Missing, Split, Subset

LONGEST_LIST = 12
LONG_WHOLE_PART = re.compile(r"^-?\d{5,}")  # four digits may be a year
_SHOWN_BRANCHES = 6


class ConditionFormatter:
    """Writes the conditions on one schema's columns, and remembers what it has written.

    Unless `exact`, cuts are rounded, lists of over `longest_list` categories are shortened, and
    missing values are named only in the columns that had some in training. `grouping` is the
    thousands separator of cuts.
    """

    def __init__(
        self,
        schema: Schema,
        exact: bool = False,
        longest_list: int | None = LONGEST_LIST,
        grouping: str = "",
    ) -> None:
        self.schema, self.exact, self.longest_list = schema, exact, None if exact else longest_list
        self.grouping = grouping
        write = exact_cut_text if exact else cut_text
        self._write_cut = partial(_grouped, write, grouping) if grouping else write
        self._cut_text = cache(self._write_cut)  # a cut bounds many of the ranges below it
        self.name = cache(lambda feature: printable(schema.name(feature)))
        self._texts: dict[Condition, str] = {}

    def __reduce__(self) -> tuple[type[ConditionFormatter], tuple[Schema, bool, int | None, str]]:
        return ConditionFormatter, (self.schema, self.exact, self.longest_list, self.grouping)

    def with_longest_list(self, longest_list: int | None) -> ConditionFormatter:
        return ConditionFormatter(self.schema, self.exact, longest_list, self.grouping)

    def names_missing(self, feature: int) -> bool:
        """Whether the text says where missing values of this column go."""
        return self.exact or self.schema.types[feature].has_missing

    def condition(self, condition: Condition) -> str:
        """Such as `30 < age <= 45` or `wood in {ash, elm} or missing`."""
        text = self._texts.get(condition)
        if text is None:
            text = self._texts[condition] = self._condition(condition)
        return text

    def is_plain(self, feature: int) -> bool:
        """Whether a cut of this column always reads `x <= c` and `x > c`, whatever its path."""
        column = self.schema.types[feature]
        return not (column.kind == "bool" or column.is_nominal or self.names_missing(feature))

    def sides(self, feature: int, cut: Cut) -> tuple[str, str]:
        """The two branches of a cut in a column that `is_plain`."""
        return _sides(self.name(feature), self._write_cut(cut))

    def premise(self, conditions: Iterable[Condition]) -> str:
        """Conditions joined by `and`."""
        texts = list(map(self.condition, conditions))
        if len(texts) > 1:
            texts = [f"({text})" if text.endswith(" or missing") else text for text in texts]
        return " and ".join(texts) or "always"

    def branches(self, split: Split) -> str:
        """A split on one line, such as `age <= 30 | age > 30`."""
        n_hidden = len(split.children) - _SHOWN_BRANCHES
        shown = map(split.condition, range(min(len(split.children), _SHOWN_BRANCHES)))
        return " | ".join([*map(self.condition, shown), *[f"{n_hidden:,} more"] * (n_hidden > 0)])

    def surrogates(self, split: Split) -> str:
        """How a split places a row without its column; empty if there is nothing to say."""
        feature = split.tests[0].feature
        if len(split.tests) == 1 or not self.names_missing(feature):
            return ""
        firsts = (self.condition(test.condition(0)) for test in split.tests[1:])
        tests = ", failing that if ".join(firsts)
        last = "first" if split.missing == 0 else "second"
        return f"without {self.name(feature)}: first branch if {tests}; with no answer, the {last}"

    def _condition(self, condition: Condition) -> str:
        name, takes_missing = self.name(condition.feature), condition.missing is Missing.YES
        if not has_values(self.schema, condition):
            return f"{name} is missing"
        if isinstance(condition, Interval):
            text = self._interval(name, condition)
        else:
            text = self._subset(name, condition)
        if not text:
            return f"{name} is anything" if takes_missing else f"{name} is not missing"
        says_missing = takes_missing and self.names_missing(condition.feature)
        return f"{text} or missing" if says_missing else text

    def _interval(self, name: str, interval: Interval) -> str:
        feature, above, at_most, _, _ = interval
        if self.schema.types[feature].kind == "bool" and (above or at_most):
            return f"{name} = {above is not None}"
        if at_most is None:
            return _sides(name, self._cut_text(above))[1] if above else ""
        text = _sides(name, self._cut_text(at_most))[0]
        return f"{self._cut_text(above)} < {text}" if above else text

    def _subset(self, name: str, subset: Subset) -> str:
        codes, negated = subset.codes, subset.negated
        if not codes:
            return ""
        n_categories = self.schema.types[subset.feature].n_categories
        if negated and n_categories - len(codes) <= max(len(codes), 3):
            codes, negated = frozenset(range(n_categories)) - codes, False
        listed = self._list(subset.feature, codes)
        if len(codes) == 1:
            return f"{name} {'!=' if negated else '='} {listed}"
        return f"{name} {'not in' if negated else 'in'} {{{listed}}}"

    def _list(self, feature: int, codes: Collection[int]) -> str:
        shown = sorted(codes)
        if self.longest_list and len(codes) > self.longest_list:
            del shown[self.longest_list * 2 // 3 :]
        text = categories_text(self.schema.types[feature], shown)
        n_hidden = len(codes) - len(shown)
        return f"{text}, ... {n_hidden:,} more" if n_hidden else text


def _grouped(write: Callable[[Cut], str], grouping: str, cut: Cut) -> str:
    text = write(cut)
    if cut.column.kind not in ("float", "int", "uint"):
        return text
    return LONG_WHOLE_PART.sub(lambda digits: format(int(digits[0]), grouping), text)


def _sides(name: str, cut: str) -> tuple[str, str]:
    return f"{name} <= {cut}", f"{name} > {cut}"


def has_values(schema: Schema, condition: Condition) -> bool:
    """Whether anything but a missing value meets the condition."""
    if isinstance(condition, Interval):
        return condition.known
    n_categories = schema.types[condition.feature].n_categories
    return len(condition.codes) != (n_categories if condition.negated else 0)
