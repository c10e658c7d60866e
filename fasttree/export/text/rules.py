"""The rules of a tree or of a rule set, as objects that print as a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, overload

import numpy as np

from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.literals import printable, rounded
from fasttree.export.node_stats import confidence_text
from fasttree.export.observed import differ
from fasttree.export.text.predicates import Predicate, predicates_of
from fasttree.export.text.table import PrintedTable, or_blank
from fasttree.export.view import TreeView, check_limit
from fasttree.kernels.records import Array
from fasttree.tree.conditions import Condition, premises, python_values
from fasttree.tree.rule_set import RuleSet

VOTING_NOTE = "The rules that a row meets vote with their confidence; a missing value meets none."
RULE_SET_ADJUSTMENT = "costs or boosting"

# How each figure of a rule is written, in the order of the table's columns.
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
    """One rule of `to_rules()`. A figure that does not apply to the model is None.

    Attributes
    ----------
    conditions : tuple of str
        One condition for each column that the rule tests, with every category listed.
    premise : str
        The conditions joined by "and".
    predicates : tuple of Predicate
        The conditions as data: each has a `column`, an `operator`, `values` and `missing`.
    prediction : object
        A class or a number. With several outputs, a tuple of them.
    support : float
        The number of training rows that the rule covers.
    weight : float or None
        The total `sample_weight` of those rows, if rows were weighted.
    confidence : float, tuple of float or None
        The predicted class's share of that weight, or that of the `label` given to `to_rules`.
        With several outputs and no `label`, a tuple.
    lift : float or None
        The confidence divided by that class's share of all the training weight.
    deviation : float or None
        The standard deviation of a numeric target among those rows.
    node : int or None
        The rule's node, as `apply` numbers it. A rule of a C5.0 rule set has none.
    adjusted : float, tuple of float or None
        The confidence after class weights, costs or a constraint, if that differs.
    observed : float or None
        The rows' own mean or median, if a constraint moved the prediction away from it.

    Examples
    --------
    >>> from fasttree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[20], [60]], ["no", "yes"], feature_names=["age"])
    >>> rule = model.to_rules()[1]
    >>> rule.premise, rule.prediction, rule.confidence, rule.lift
    ('age > 40', 'yes', 1.0, 2.0)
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
        """One condition for each column that the rule tests, as text."""
        return tuple(map(self.formatter.condition, self.terms))

    @property
    def premise(self) -> str:
        """The conditions joined by "and"."""
        return self.formatter.premise(self.terms)

    @property
    def predicates(self) -> tuple[Predicate, ...]:
        """The conditions as data."""
        return predicates_of(self.formatter.schema, self.terms)

    def __repr__(self) -> str:
        return f"<Rule: {self.premise} -> {self.prediction!r}>"


@dataclass(frozen=True, repr=False)
class Rules(PrintedTable[Rule]):
    """What `to_rules()` returns: a sequence of `Rule` that prints as a table.

    Indexing gives a `Rule`, and slicing gives `Rules`. A prompt or a notebook shows the first 100
    rules, and `print` shows them all.

    Attributes
    ----------
    rules : list of Rule
        The rules, in the order of the table.
    notes : sequence of str
        The sentences below the table, such as where missing values go.
    default : object
        In a C5.0 rule set, the class of a row that meets no rule. For a tree it is None.

    Examples
    --------
    >>> from fasttree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[20], [60]], ["no", "yes"], feature_names=["age"])
    >>> print(model.to_rules())
    prediction  support  confidence  lift  conditions
    no                1        100%     2  age <= 40
    yes               1        100%     2  age > 40
    """

    rules: list[Rule]
    formatter: ConditionFormatter  # for the table, which shortens lists of categories
    prediction_text: Callable[[Any], str]
    notes: Sequence[str] = ()
    default: Any = None
    node_numbers: bool = False  # whether the table has a column of them

    def to_records(self, *, predicates: bool = False) -> list[dict[str, Any]]:
        """The rules as records, which `pandas.DataFrame` and `polars.DataFrame` accept.

        Parameters
        ----------
        predicates : bool
            Add the conditions as data: under "predicates", a dict for each `Predicate`.

        Returns
        -------
        list of dict
            A dict for each rule, with its premise under "conditions", its "prediction", and every
            other figure of `Rule` that is not None in all the rules.

        Examples
        --------
        >>> from fasttree import DecisionTreeRegressor
        >>> model = DecisionTreeRegressor().fit([[20], [60]], [100, 300], feature_names=["age"])
        >>> model.to_rules().to_records()[0]
        {'conditions': 'age <= 40', 'prediction': 100.0, 'support': 1, 'deviation': 0.0, 'node': 1}
        """
        fields = self._given("prediction", "observed", *FIGURES, "node")
        return [
            {"conditions": rule.premise}
            | {field: getattr(rule, field) for field in fields}
            | ({"predicates": [own._asdict() for own in rule.predicates]} if predicates else {})
            for rule in self.rules
        ]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Older pickles call the formatter "wording".
        vars(self).update({"formatter": state.pop("wording", None)} | state)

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

    def _given(self, *fields: str) -> list[str]:
        """The prediction, and those of the other fields that some rule has."""
        return [
            field
            for field in fields
            if field == "prediction" or any(getattr(rule, field) is not None for rule in self.rules)
        ]

    def _columns(self) -> list[list[str]]:
        """The table's cells, each column under its heading. The conditions come last."""
        texts = dict.fromkeys(("prediction", "observed"), self.prediction_text) | FIGURES
        if self.node_numbers:
            texts = {"node": str} | texts
        columns = [
            [field, *map(or_blank(texts[field]), map(attrgetter(field), self.rules))]
            for field in self._given(*texts)
        ]
        conditions = (self.formatter.premise(rule.terms) for rule in self.rules)
        return [*columns, ["conditions", *conditions]]


def to_rules(view: TreeView) -> Rules:
    """A rule for each leaf of the view, so that exactly one applies to a complete row."""
    tree, stats = view.tree, view.stats
    formatter = view.formatter.with_longest_list(None)
    priors = None
    if len(tree.class_sizes) == 1 or stats.label is not None:
        shown = tree.nodes["label"] if stats.label is None else [stats.label] * tree.node_count
        priors = stats.observed.class_shares(np.array([0]))[0][shown].tolist()
    rules = []
    for leaf in (branch for branch in view.with_paths() if not branch.is_open):
        prediction, confidence, deviation, rows, weight, adjusted, observed = leaf.stats
        lift = confidence / priors[leaf.node] if priors and priors[leaf.node] else None
        figures = rows, weight if stats.is_weighted else None, confidence, lift, deviation
        terms = tuple(leaf.path.values())
        rules.append(Rule(terms, formatter, prediction, *figures, leaf.node, adjusted, observed))
    notes = view.notes() + _notes_on_adjustment(rules, stats.adjustment)
    if stats.label is not None:
        notes.append(f"confidence and lift are those of {stats.label_text}, in every rule.")
    return Rules(rules, view.formatter, stats.prediction_text, notes, None, view.node_numbers)


def rules_of(rule_set: RuleSet, classes: Array, formatter: ConditionFormatter) -> Iterator[Rule]:
    """Each rule of a rule set but the default."""
    labels, votes = python_values(classes), rule_set.rules["confidence"]
    observed = votes if rule_set.observed is None else rule_set.observed
    adjusted = np.where(differ(observed, votes), votes, np.array(None)).tolist()
    records = rule_set.rules[["label", "support", "lift"]].tolist()
    columns = zip(premises(rule_set), records, observed.tolist(), adjusted, strict=False)
    for terms, (label, support, lift), confidence, vote in columns:
        yield Rule(terms, formatter, labels[label], support, None, confidence, lift, adjusted=vote)


def rule_set_to_rules(rule_set: RuleSet, classes: Array, most: int | None, exact: bool) -> Rules:
    """A rule set's rules, or the `most` that cover most rows, with the default class in a note."""
    check_limit("max_leaves", most, 1)
    schema, default = rule_set.tree.schema, python_values(classes)[rule_set.default["label"]]
    rules = list(rules_of(rule_set, classes, ConditionFormatter(schema, exact, longest_list=None)))
    notes = [f"Where no rule applies: {printable(default)}.", VOTING_NOTE][: 1 + bool(rules)]
    if most is not None and most < len(rules):
        notes.insert(0, f"The {most:,} of {len(rules):,} rules that cover most rows.")
        widest = np.argsort(-rule_set.rules["support"][:-1], kind="stable")[:most]
        rules = [rules[index] for index in np.sort(widest)]
    notes += _notes_on_adjustment(rules, RULE_SET_ADJUSTMENT)
    return Rules(rules, ConditionFormatter(schema, exact), printable, notes, default)


def _notes_on_adjustment(rules: Sequence[Rule], cause: str) -> list[str]:
    """What the column of adjusted or observed figures means, if the table has one."""
    if cause and any(rule.adjusted is not None for rule in rules):
        return [f"adjusted: the confidence with {cause}, by which the model predicts."]
    if cause and any(rule.observed is not None for rule in rules):
        return [f"observed: the rows' own value, before {cause}."]
    return []
