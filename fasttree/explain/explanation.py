"""Why one row gets its prediction: the path in words, and each column's share in the result."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.literals import (
    aligned,
    percent,
    printable,
    value_text,
)
from fasttree.export.node_stats import TreeStats
from fasttree.export.observed import adjustment_of, differ, group_shares, observed
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Table
from fasttree.kernels.explain.visits import VISIT, follow
from fasttree.kernels.records import SPREAD, STOP, Array, Record
from fasttree.predict.model import Model
from fasttree.predict.tree_model import TreeModel
from fasttree.tree.conditions import (
    Condition,
    Cut,
    Interval,
    Missing,
    Split,
    python_values,
    split_at,
)
from fasttree.tree.tree import Tree


@dataclass(frozen=True, repr=False)
class Explanation:
    """One row's prediction, with ``baseline + sum(contributions.values()) == value``.

    Attributes
    ----------
    prediction
        What `predict` gives.
    value : float
        What is explained: a class's probability, or the predicted number.
    baseline : float
        The same over all the training rows.
    contributions : dict
        By column, largest first: how far the splits on it moved the value.
    steps : tuple of str
        The path, in words.
    label
        The class whose probability `value` is; None in regression.
    observed, adjustment : float or None, str
        Where class weights or a constraint moved the baseline: the rows' own figure, and which.
    """

    prediction: Any
    value: float
    baseline: float
    contributions: dict[str, float]
    steps: tuple[str, ...]
    label: Any = None
    observed: float | None = None
    adjustment: str = ""

    def __repr__(self) -> str:
        decimals = _decimals([self.value, self.baseline], list(self.contributions.values()))
        total = "prediction" if self.label is None else f"probability of {printable(self.label)}"
        start = "all training rows"
        if self.observed is not None:
            start += f", with {self.adjustment} (observed: {self.observed:.{decimals}})"
        names = [start, *map(printable, self.contributions), total]
        changes = (f"{change:+.{decimals}}" for change in self.contributions.values())
        figures = [f"{self.baseline:.{decimals}}", *changes, f"{self.value:.{decimals}}"]
        sums = map("{}  {}".format, aligned(figures, left=False), names)
        steps = (f"  {step}" for step in self.steps)
        prediction = figures[-1] if self.label is None else printable(self.prediction)
        return "\n".join([f"prediction: {prediction}", *steps, "", *sums])


class DecisionPath:
    """The way of a table's first row through one tree."""

    def __init__(self, router: TreeModel, table: Table) -> None:
        self.tree, self.table = router.tree, table
        nodes = self.tree.nodes
        visits, scratch = np.empty(len(nodes), VISIT), np.empty(1, nodes.dtype)
        values = np.ascontiguousarray(router.values(table), np.float64)
        n_visits = follow(nodes, router.tests, self.tree.levels, values, scratch, visits)
        self.visits = visits[:n_visits]

    def contributions(self, target: int) -> tuple[float, dict[int, float]]:
        """The root's value, and how far each feature moved it. `target` is a class or an output.

        A step's change goes to the column that decided it, which may be a surrogate's.
        """
        tree, nodes = self.tree, self.visits["node"]
        if tree.class_sizes:
            is_other = np.arange(sum(tree.class_sizes)) != target
            values = group_shares(tree, nodes, is_other.astype(np.intp))[:, 0]
        else:
            values = tree.means[nodes, target]
        sources = self.visits["source"][1:]
        changes = self.visits["part"][1:] * (values[1:] - values[sources])
        # Sharing a row among all the branches leaves its value as it was, but for rounding.
        is_choice = self.visits["branch"][sources] != SPREAD
        deciding = self.visits[sources[is_choice]]
        tests = tree.nodes["first_test"][deciding["node"]] + np.maximum(deciding["test"], 0)
        features, places = np.unique(tree.tests["feature"][tests], return_inverse=True)
        sums = np.bincount(places, changes[is_choice])
        return float(values[0]), dict(zip(features.tolist(), sums.tolist(), strict=True))

    def steps(self, stats: TreeStats) -> Iterator[str]:
        """The path in words. Of a row that is shared, it follows the largest part, as `apply`."""
        nodes, formatter = self.tree.nodes, ConditionFormatter(self.tree.schema)
        places = dict(zip(self.visits["node"].tolist(), range(len(self.visits)), strict=True))
        visit = self.visits[0]
        while nodes["n_children"][visit["node"]]:
            split, branch = split_at(self.tree, visit["node"]), int(visit["branch"])
            fact = self._fact(formatter, split.tests[0].feature)
            if branch == STOP:
                yield f"{fact}: no branch takes that, so the row ends here"
                break
            if branch == SPREAD:
                weights = nodes["weight"][split.children]
                branch = int(weights.argmax())
                share = percent(weights[branch] / weights.sum())
                yield f"{fact}: shared, {share} to {self._taken(formatter, split, branch)}"
            else:
                yield self._step(formatter, split, visit, fact)
            visit = self.visits[places[split.children[branch]]]
        (end,) = stats.at(np.array([visit["node"]]))
        yield f"-> {stats.prediction_text(end.prediction)} ({stats.evidence_text(end)})"

    def _step(self, formatter: ConditionFormatter, split: Split, visit: Record, fact: str) -> str:
        branch, test = int(visit["branch"]), int(visit["test"])
        taken = self._taken(formatter, split, branch)
        if test > 0:
            fact += f", but {self._fact(formatter, split.tests[test].feature)}"
        if test != 0:
            return fact if fact == taken else f"{fact}: goes with {taken}"
        return taken if taken.replace(" = ", " is ") == fact else f"{fact}, so {taken}"

    def _taken(self, formatter: ConditionFormatter, split: Split, branch: int) -> str:
        condition: Condition = split.condition(branch)._replace(missing=Missing.NO)
        number = self._number(condition.feature)
        if isinstance(condition, Interval) and number is not None:
            above, at_most = (_past(cut, number) for cut in (condition.above, condition.at_most))
            condition = condition._replace(above=above, at_most=at_most)
        return formatter.condition(condition)

    def _fact(self, formatter: ConditionFormatter, feature: int) -> str:
        column, number = self.tree.schema.types[feature], self._number(feature)
        if column.kind == "category":
            text = "missing or new" if number is None else value_text(column, number)
        else:
            # A float32 is shown with the digits that it has.
            value = self.table.column(feature).values[0]
            if isinstance(value, np.floating) and number is not None:
                number = float(str(value))
            text = "missing" if number is None else value_text(column, number)
        return f"{formatter.name(feature)} is {text}"

    def _number(self, feature: int) -> float | None:
        values, missing = self.table.column(feature)
        number = values[0].item()
        return None if number != number or number == missing else number


def _past(cut: Cut | None, number: float) -> Cut | None:
    """The cut with the row's value as a neighbour, so that rounding it cannot cross that value."""
    if cut is None or not cut.lower < number < cut.upper:
        return cut
    if number > (cut.number if isinstance(number, int) else cut.threshold):
        return cut._replace(upper=number)
    return cut._replace(lower=number, number=cut.number if number <= cut.number else cut.threshold)


def explain(
    router: TreeModel, stats: TreeStats, table: Table, label: Any = None, output: int = 0
) -> Explanation:
    """Explain one output for a table of one row: the probability of `label`, or the mean."""
    labels = router.labels(table) if stats.classes else None
    vector = router.average(table)
    aim = Aim.of(labels, vector[0], stats.classes, label, output)
    journey = DecisionPath(router, table)
    baseline, changes = journey.contributions(aim.target)
    explanation = aim.explained(table.schema, baseline, changes, tuple(journey.steps(stats)))
    return _beside(explanation, _at_root(stats.observed, aim.target), stats.adjustment)


def explain_ensemble(
    ensemble: Model,
    trees: Iterable[Tree],
    classes: tuple[Array, ...],
    table: Table,
    label: Any = None,
    output: int = 0,
) -> Explanation:
    """`explain` for the average of some trees. In place of a path, it says how far they agree."""
    labels = ensemble.labels(table) if classes else None
    aim = Aim.of(labels, ensemble.average(table)[0], classes, label, output)
    baselines, values, changes = [], [], defaultdict[int, float](float)
    own_baselines, adjustment = [], ""
    for tree in trees:
        baseline, own = DecisionPath(TreeModel(tree), table).contributions(aim.target)
        baselines.append(baseline)
        own_baselines.append(_at_root(observed(tree), aim.target))
        adjustment = adjustment or adjustment_of(tree)
        values.append(baseline + sum(own.values()))
        for feature, change in own.items():
            changes[feature] += change / len(ensemble.members)
    if classes:
        n_for = np.count_nonzero(np.round(values, 12) > 0.5)
        step = f"{n_for} of {len(values)} trees give {printable(aim.label)} more than 50%"
    else:
        ends = min(values), max(values)
        decimals = _decimals(list(ends), [ends[1] - ends[0]])
        step = f"{len(values)} trees predict from {ends[0]:.{decimals}} to {ends[1]:.{decimals}}"
    explanation = aim.explained(table.schema, float(np.mean(baselines)), changes, (step,))
    return _beside(explanation, float(np.mean(own_baselines)), adjustment)


def _at_root(tree: Tree, target: int) -> float:
    return float((tree.class_shares(np.array([0])) if tree.class_sizes else tree.means)[0, target])


def _beside(explanation: Explanation, own: float, adjustment: str) -> Explanation:
    """The explanation with the rows' own baseline, if that is another."""
    if adjustment and differ(own, explanation.baseline):
        return replace(explanation, observed=own, adjustment=adjustment)
    return explanation


class Aim(NamedTuple):
    """What is to be explained. `target` is its position among the shares, or the means."""

    target: int
    value: float
    prediction: Any
    label: Any

    @classmethod
    def of(
        cls,
        labels: Array | None,
        vector: Array,
        classes: tuple[Array, ...],
        label: Any,
        output: int,
    ) -> Aim:
        n_outputs = len(classes) or len(vector)
        if not isinstance(output, int | np.integer) or not 0 <= output < n_outputs:
            raise ValueError(f"output must be from 0 to {n_outputs - 1}, not {output!r}.")
        if labels is None:
            if label is not None:
                raise ValueError(
                    f"label={label!r} names a class, but this is a regression; leave it out."
                )
            return cls(output, float(vector[output]), float(vector[output]), None)
        predicted = int(labels.reshape(-1)[output])
        chosen = predicted if label is None else _position(classes[output], label)
        prediction, label = python_values(classes[output][[predicted, chosen]])
        target = sum(map(len, classes[:output])) + chosen
        return cls(target, float(vector[target]), prediction, label)

    def explained(
        self, schema: Schema, baseline: float, changes: dict[int, float], steps: tuple[str, ...]
    ) -> Explanation:
        features = sorted(changes, key=lambda feature: -abs(changes[feature]))
        contributions = {schema.name(feature): changes[feature] for feature in features}
        return Explanation(self.prediction, self.value, baseline, contributions, steps, self.label)


def _position(classes: Array, label: Any) -> int:
    for position, known in enumerate(classes):
        if known == label:
            return position
    raise ValueError(f"label={label!r} is not one of the classes, {classes}.")


def _decimals(values: list[float], changes: list[float]) -> str:
    """The end of a format that shows three or four digits of the largest change."""
    largest = max(map(abs, changes), default=0) or max(map(abs, values)) or 1
    if largest < 1e-6 or max(map(abs, values)) > 1e15:
        return "4g"
    return f"{max(0, 2 - math.floor(math.log10(largest)))}f"
