"""The result of `segments`, which prints as a table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, overload

from fasttree.explain.models import NO_RULE
from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.literals import percent, rounded
from fasttree.export.text.predicates import Predicate, predicates_of
from fasttree.export.text.table import PrintedTable, or_blank
from fasttree.kernels.records import Array
from fasttree.tree.conditions import Condition

Premise = tuple[Condition, ...] | None  # None stands for the rows that meet no rule


@dataclass(frozen=True, slots=True, repr=False)
class Segment:
    """One line of `segments()`. A figure that is undefined, as for no rows, is None.

    Attributes
    ----------
    node : int or None
        The leaf, as `apply` numbers it, or an inner node at which some of the rows end.
    rule : int or None
        In a C5.0 rule set, the rule's place in `to_rules()`, counted from 1.
    conditions : tuple of str
        One condition for each column that is tested.
    premise : str
        The conditions joined by "and".
    predicates : tuple of Predicate
        The conditions as data.
    rows : int
        How many of the rows are in the segment.
    weight : float or None
        Their total `sample_weight`, if rows were weighted.
    share : float
        Their share of all the rows, or of all the weight.
    observed : float or None
        Their rate of the label, or their mean.
    low, high : float or None
        A 95% confidence interval for that.
    training : float or None
        The rate among the training rows, without class weights; or the leaf's value.
    lift : float or None
        `observed` divided by the rate or mean of all the rows.
    cumulative_share : float or None
        The share of all the events, or of the target's total, in this and the earlier segments.
    """

    terms: Premise
    formatter: ConditionFormatter
    node: int | None
    rows: int
    share: float
    observed: float | None
    low: float | None
    high: float | None
    training: float | None
    lift: float | None
    cumulative_share: float | None
    weight: float | None = None
    rule: int | None = None

    @property
    def conditions(self) -> tuple[str, ...]:
        """One condition for each column that is tested, as text."""
        return tuple(map(self.formatter.condition, self.terms or ()))

    @property
    def premise(self) -> str:
        """The conditions joined by "and"."""
        return _premise(self.formatter, self.terms)

    @property
    def predicates(self) -> tuple[Predicate, ...]:
        """The conditions as data."""
        return predicates_of(self.formatter.schema, self.terms or ())

    def __repr__(self) -> str:
        return f"<Segment: {self.premise}>"


@dataclass(frozen=True, eq=False, repr=False)
class Segments(PrintedTable[Segment]):
    """What `segments()` returns: a sequence of `Segment` that prints as a table.

    A prompt or a notebook shows the first 100 segments, and `print` shows them all.

    Attributes
    ----------
    label : object
        The class whose rate is given. In regression it is None.
    overall : float
        Its rate in all the rows, or their mean.
    notes : sequence of str
        The sentences below the table.
    """

    figures: dict[str, Array]  # by field of `Segment`, with NaN where it is undefined
    premises: Callable[[], list[Premise]]
    formatter: ConditionFormatter
    label: Any
    overall: float
    notes: Sequence[str]

    def to_records(self, *, predicates: bool = False) -> list[dict[str, Any]]:
        """The segments as records, which `pandas.DataFrame` and `polars.DataFrame` accept.

        Parameters
        ----------
        predicates : bool
            Add the conditions as data: under "predicates", a dict for each `Predicate`.

        Returns
        -------
        list of dict
            A dict for each segment, with its premise under "conditions", and its figures.
        """
        return [
            {"node": segment.node, "conditions": segment.premise}
            | {field: getattr(segment, field) for field in self.figures}
            | ({"predicates": [own._asdict() for own in segment.predicates]} if predicates else {})
            for segment in self._segments
        ]

    def __len__(self) -> int:
        return len(self.figures["rows"])

    @overload
    def __getitem__(self, index: int) -> Segment: ...
    @overload
    def __getitem__(self, index: slice) -> Segments: ...
    def __getitem__(self, index: int | slice) -> Segment | Segments:
        if not isinstance(index, slice):
            return self._segments[index]
        figures = {field: column[index] for field, column in self.figures.items()}
        premises = [segment.terms for segment in self._segments[index]]
        return replace(self, figures=figures, premises=premises.copy)

    @cached_property
    def _segments(self) -> list[Segment]:
        columns = {
            field: [None if figure != figure else figure for figure in column.tolist()]
            for field, column in self.figures.items()
        }
        return [
            Segment(terms, self.formatter, **dict(zip(columns, figures, strict=True)))
            for terms, *figures in zip(self.premises(), *columns.values(), strict=True)
        ]

    def _columns(self) -> list[list[str]]:
        """The table's cells, each column under its heading. The conditions come last."""
        texts: dict[str, Callable[[Any], str]] = {
            "rule" if "rule" in self.figures else "node": str,
            **dict.fromkeys(("rows", "weight"), lambda size: rounded(size, 3, ",")),
            "share": percent,
            **dict.fromkeys(
                ("observed", "low", "high", "training"), rounded if self.label is None else percent
            ),
            "lift": lambda lift: f"{lift:.2f}",
            "cumulative_share": percent,
        }
        columns = [
            [field.split("_")[0], *map(or_blank(text), (getattr(own, field) for own in self))]
            for field, text in texts.items()
            if field in self.figures
        ]
        brief = ConditionFormatter(self.formatter.schema, self.formatter.exact)
        return [*columns, ["conditions", *(_premise(brief, own.terms) for own in self)]]


def _premise(formatter: ConditionFormatter, terms: Premise) -> str:
    return NO_RULE if terms is None else formatter.premise(terms)
