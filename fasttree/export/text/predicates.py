"""Conditions as data for programs, in the user's own column names and values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fasttree.export.condition_text import has_values
from fasttree.inputs.schema import Schema
from fasttree.tree.conditions import Condition, Cut, Missing, Subset, categories_of

_MISSING = {
    Missing.NO: "no",
    Missing.YES: "yes",
    Missing.IN_PART: "shared",
    Missing.BY_SURROGATE: "surrogate",
}


class Predicate(NamedTuple):
    """One comparison of a column with some values. A row must meet all those of a rule.

    Attributes
    ----------
    column : str
        The column's name, as the text has it.
    operator : {"<=", ">", "in", "not in"}
        A range is two predicates. "in" with no values takes no value that is present, and
        "not in" with no values takes every one.
    values : tuple
        The cut with every digit, or the categories. A time is NumPy's, in UTC if it has a zone.
    missing : {"yes", "no", "shared", "surrogate"}
        Whether a missing value, or a category that training never saw, meets it. "shared" means
        that the row takes every branch in part, and "surrogate" that other columns decide.

    Examples
    --------
    >>> from fasttree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[20], [61]], ["no", "yes"], feature_names=["age"])
    >>> model.to_rules()[0].predicates
    (Predicate(column='age', operator='<=', values=(40.5,), missing='yes'),)
    """

    column: str
    operator: str
    values: tuple[Any, ...]
    missing: str


def predicates_of(schema: Schema, conditions: Iterable[Condition]) -> tuple[Predicate, ...]:
    return tuple(
        Predicate(schema.name(condition.feature), operator, (*values,), _MISSING[condition.missing])
        for condition in conditions
        for operator, values in _comparisons(schema, condition)
    )


def _comparisons(schema: Schema, condition: Condition) -> Iterator[tuple[str, list[Any]]]:
    column = schema.types[condition.feature]
    if not has_values(schema, condition):
        yield "in", []
    elif isinstance(condition, Subset):
        yield (
            "not in" if condition.negated else "in",
            categories_of(column, sorted(condition.codes)),
        )
    elif condition.above is None and condition.at_most is None:
        yield "not in", []
    elif column.kind == "bool":
        yield "in", [condition.above is not None]
    elif column.kind == "category":  # listed, so that a program need not know their order
        first = 0 if condition.above is None else int(condition.above.number) + 1
        end = column.n_categories if condition.at_most is None else condition.at_most.number + 1
        yield "in", categories_of(column, range(first, int(end)))
    else:
        bounds = {">": condition.above, "<=": condition.at_most}
        yield from ((operator, [cut_value(cut)]) for operator, cut in bounds.items() if cut)


def cut_value(cut: Cut) -> Any:
    """The threshold as a number or a time."""
    kind, unit = cut.column.kind, cut.column.unit or "D"
    if kind in ("date", "datetime", "duration"):
        return np.array(cut.number, f"{'m' if kind == 'duration' else 'M'}8[{unit}]")[()]
    return cut.number if kind == "float" or cut.threshold.is_integer() else cut.threshold
