"""Rules as a table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from operator import attrgetter
from typing import Any, overload

import numpy as np

from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.literals import aligned, rounded
from fasttree.export.node_stats import confidence_text
from fasttree.export.view import TreeView
from fasttree.tree.conditions import Condition

DISPLAYED_RULES = 100  # at a prompt or in a notebook; `print` shows all

FIGURES: dict[str, Callable[[Any], str]] = {
    "support": lambda support: rounded(support, 3, ","),
    "weight": lambda weight: rounded(weight, 3, ","),
    "confidence": confidence_text,
    "adjusted": confidence_text,
    "lift": lambda lift: rounded(lift, 3),
    "deviation": lambda deviation: rounded(deviation, 3),
}


@dataclass(frozen=True, slots=True, repr=False)
class Rule:
    """One rule. A figure that does not apply to the model is None.

    Attributes
    ----------
    conditions : tuple of str
        One for each column, with every category listed.
    premise : str
        The conditions joined by "and".
    prediction
        A class or a mean; with several outputs, a tuple of them.
    support : float
        The training rows that the rule covers.
    weight : float or None
        Their weight, where rows were weighted.
    confidence : float or None
        The predicted class's share of that weight.
    lift : float or None
        The confidence over that class's share of all the training weight.
    deviation : float or None
        The standard deviation of a numeric target.
    node : int or None
        The rule's node, as `apply` numbers it.
    adjusted : float or None
        What class weights, costs or a constraint make of the confidence, where that differs.
    observed : float or None
        The rows' own mean or median, where a constraint moved the prediction away from it.
    """

    terms: tuple[Condition, ...]
    formatter: ConditionFormatter
    prediction: Any
    support: float
    weight: float | None = None
    confidence: Any = None
    lift: float | None = None
    deviation: float | None = None
    node: int | None = None
    adjusted: Any = None
    observed: float | None = None

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(map(self.formatter.condition, self.terms))

    @property
    def premise(self) -> str:
        return self.formatter.premise(self.terms)

    def __repr__(self) -> str:
        return f"<Rule: {self.premise} -> {self.prediction!r}>"


@dataclass(frozen=True, repr=False)
class Rules(Sequence[Rule]):
    """A sequence of `Rule` that prints as a table.

    In a C5.0 rule set, `default` is the class of a row that meets none of them.
    """

    rules: list[Rule]
    formatter: ConditionFormatter  # for the table, which shortens lists of categories
    prediction_text: Callable[[Any], str]
    notes: Sequence[str] = ()
    default: Any = None

    def to_records(self) -> list[dict[str, Any]]:
        """A dict for each rule, as `pandas.DataFrame` and `polars.DataFrame` take them."""
        fields = self._given("prediction", "observed", *FIGURES, "node")
        return [
            {"conditions": rule.premise} | {field: getattr(rule, field) for field in fields}
            for rule in self.rules
        ]

    def __len__(self) -> int:
        return len(self.rules)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> Rules: ...
    def __getitem__(self, index: int | slice) -> Rule | Rules:
        if isinstance(index, slice):
            return replace(self, rules=self.rules[index])
        return self.rules[index]

    def __str__(self) -> str:
        *narrow, premises = self._columns()
        columns = [aligned(cells, left=cells[0] == "prediction") for cells in narrow]
        return "\n".join([*map("  ".join, zip(*columns, premises, strict=True)), *self.notes])

    def __repr__(self) -> str:
        return str(self._first())

    def _repr_html_(self) -> str:
        first = self._first()
        head, *body = zip(*first._columns(), strict=True)
        rows = _html_row("th", head) + "".join(_html_row("td", row) for row in body)
        notes = "".join(f"<p>{escape(note)}</p>" for note in first.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{rows}</table>{notes}</div>'

    def _first(self) -> Rules:
        if len(self) <= DISPLAYED_RULES:
            return self
        note = f"The first {DISPLAYED_RULES} of {len(self):,} rules; print() shows them all."
        return replace(self[:DISPLAYED_RULES], notes=[note, *self.notes])

    def _given(self, *fields: str) -> list[str]:
        """The prediction, and those of the other fields that some rule has."""
        return [
            field
            for field in fields
            if field == "prediction" or any(getattr(rule, field) is not None for rule in self.rules)
        ]

    def _columns(self) -> list[list[str]]:
        """The table's cells, each column under its heading. The long one comes last."""
        texts = dict.fromkeys(("prediction", "observed"), self.prediction_text) | FIGURES
        columns = [
            [field, *map(_or_blank(texts[field]), map(attrgetter(field), self.rules))]
            for field in self._given(*texts)
        ]
        return [
            *columns,
            ["conditions", *(self.formatter.premise(rule.terms) for rule in self.rules)],
        ]


def to_rules(view: TreeView) -> Rules:
    """A rule for each end of the view, so that exactly one applies to a complete row."""
    tree, stats = view.tree, view.stats
    whole = ConditionFormatter(tree.schema, view.formatter.exact, longest_list=None)
    priors = None
    if len(tree.class_sizes) == 1:
        priors = stats.observed.class_shares(np.array([0]))[0][tree.nodes["label"]].tolist()
    rules = []
    for branch in view.with_paths():
        if branch.is_open:
            continue
        outcome = branch.stats
        rule = Rule(
            tuple(branch.path.values()),
            whole,
            outcome.prediction,
            support=outcome.rows,
            weight=outcome.weight if stats.is_weighted else None,
            confidence=outcome.confidence,
            lift=outcome.confidence / priors[branch.node] if priors else None,
            deviation=outcome.deviation,
            node=branch.node,
            adjusted=outcome.adjusted,
            observed=outcome.observed,
        )
        rules.append(rule)
    notes = view.notes() + notes_on_adjustment(rules, stats.adjustment)
    return Rules(rules, view.formatter, stats.prediction_text, notes)


def notes_on_adjustment(rules: Sequence[Rule], cause: str) -> list[str]:
    """What the column of adjusted or observed figures means, if the table has one."""
    if cause and any(rule.adjusted is not None for rule in rules):
        return [f"adjusted: the confidence with {cause}, by which the model predicts."]
    if cause and any(rule.observed is not None for rule in rules):
        return [f"observed: the rows' own value, before {cause}."]
    return []


def _or_blank(text: Callable[[Any], str]) -> Callable[[Any], str]:
    return cache(lambda figure: "" if figure is None else text(figure))


def _html_row(tag: str, cells: Sequence[str]) -> str:
    inner = "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inner}</tr>"
