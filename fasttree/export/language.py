"""Conditions as true-or-false expressions. A language says how it spells the simplest ones."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from fasttree.inputs.schema import Schema
from fasttree.kernels.records import SPREAD, STOP, UNDECIDED
from fasttree.predict.scale import EXACT_HALVES
from fasttree.tree.conditions import (
    CategoryTest,
    Condition,
    Cut,
    Interval,
    Missing,
    Split,
    Subset,
)


def bound(cut: Cut) -> float:
    """The number to compare with: a float, unless only an integer is exact."""
    is_near = abs(cut.threshold) < EXACT_HALVES and cut.threshold // 1 == cut.number
    return cut.threshold if is_near else cut.number


class Language(ABC):
    """Nothing is ever negated, so SQL's NULL can stand for false.

    Every formula can be joined to others with AND as it is.
    """

    AND: str
    OR: str
    TRUE: str
    FALSE: str

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    @abstractmethod
    def at_most(self, feature: int, cut: Cut) -> str:
        """False for a missing value."""

    @abstractmethod
    def above(self, feature: int, cut: Cut) -> str:
        """False for a missing value."""

    @abstractmethod
    def is_known(self, feature: int) -> str: ...

    @abstractmethod
    def is_missing(self, feature: int) -> list[str]:
        """Language of which one holds if a number or a time is missing."""

    @abstractmethod
    def among(self, feature: int, codes: Sequence[int]) -> str: ...

    @abstractmethod
    def outside(self, feature: int, codes: Sequence[int]) -> str:
        """True for a missing value."""

    @abstractmethod
    def first_is(self, cases: Sequence[tuple[str, int]], default: int, wanted: int) -> str:
        """Whether the number beside the first true formula, or else `default`, is `wanted`."""

    def all_of(self, formulas: Iterable[str]) -> str:
        return self.AND.join(formulas) or self.TRUE

    def any_of(self, formulas: Sequence[str]) -> str:
        if len(formulas) > 1:
            return f"({self.OR.join(formulas)})"
        return formulas[0] if formulas else self.FALSE

    def outcome(self, split: Split, outcome: int) -> str:
        """Whether a split sends a row down a branch, or has it STOP or SPREAD."""
        if len(split.tests) == 1:
            return self.condition(_condition_for(split, outcome))
        cases = []
        for test in split.tests:
            for branch in range(len(split.children)):
                side = branch ^ (not isinstance(test, CategoryTest) and test.flipped)
                cases.append((self.condition(test.condition(side)), side))
            alone = split._replace(tests=(test,), missing=SPREAD)
            if stop := alone.stop_condition():
                cases.append((self.condition(stop), STOP))
        return self.first_is(cases, split.missing, outcome)

    def condition(self, condition: Condition) -> str:
        """A missing value meets it only where that is a plain YES."""
        feature, with_missing = condition.feature, condition.missing is Missing.YES
        if isinstance(condition, Subset):
            return self._subset(feature, condition.codes, condition.negated, with_missing)
        if (column := self.schema.types[feature]).kind == "category":
            # A language compares categories by their values, and knows nothing of their order.
            first = int(condition.above.number) + 1 if condition.above else 0
            end = int(condition.at_most.number) + 1 if condition.at_most else column.n_categories
            codes = frozenset(range(first, end) if condition.known else ())
            return self._subset(feature, codes, False, with_missing)
        known = []
        if condition.known:
            bounds = [self.above(feature, condition.above)] if condition.above else []
            bounds += [self.at_most(feature, condition.at_most)] if condition.at_most else []
            known = [self.AND.join(bounds) or self.is_known(feature)]
        return self.any_of(known + self.is_missing(feature) if with_missing else known)

    def _subset(
        self, feature: int, codes: frozenset[int], negated: bool, with_missing: bool
    ) -> str:
        # An unseen category counts as missing, so that side can be told only by what it is not.
        if negated != with_missing:
            codes = frozenset(range(self.schema.types[feature].n_categories)) - codes
        if with_missing:
            return self.outside(feature, sorted(codes)) if codes else self.TRUE
        return self.among(feature, sorted(codes)) if codes else self.FALSE


def _condition_for(split: Split, outcome: int) -> Condition:
    test = split.tests[0]
    if outcome >= 0:
        return split.condition(outcome)
    if outcome == STOP:
        stop = split.stop_condition()
        assert stop is not None
        return stop
    if isinstance(test, CategoryTest) and split.absent == UNDECIDED:
        return Subset(test.feature, frozenset().union(*test.codes), True, Missing.YES)
    return Interval(test.feature, missing=Missing.YES, known=False)
