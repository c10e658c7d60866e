"""Explain a prediction of any kind of model: a tree, an ensemble of trees, or rule sets."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from fasttree.explain.explanation import Explanation, precision_for
from fasttree.explain.path import DecisionPath
from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.literals import percent, printable
from fasttree.export.node_stats import TreeStats, class_position
from fasttree.export.observed import adjustment_of, differ, observed
from fasttree.export.text.rules import RULE_SET_ADJUSTMENT, rules_of
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array
from fasttree.predict.model import Model
from fasttree.predict.rule_ensemble import RuleEnsemble
from fasttree.predict.tree_model import TreeModel
from fasttree.tree.conditions import python_values
from fasttree.tree.tree import Tree

NO_RULE = "(no rule applies)"


class _Breakdown(NamedTuple):
    """How a model gets from its baseline to one score of one row."""

    baseline: float
    changes: dict[int, float]  # by feature
    steps: list[str]
    observed: float = 0.0  # the baseline before `adjustment`, if there is one
    adjustment: str = ""
    by_default: float = 0.0  # the change where no rule applies, which no feature has caused


def explain(
    model: Model,
    classes: tuple[Array, ...],
    has_variances: bool,
    row: Table,
    label: Any,
    output: int,
) -> Explanation:
    """See `Estimator.explain`. `has_variances` is as in `TreeStats`."""
    check_output(model, output)
    scores = model.average(row)[0]
    chosen = None if label is None else class_position(classes, label, output)
    if classes:
        predicted = int(model.labels(row).reshape(-1)[output])
        chosen = predicted if chosen is None else chosen
        prediction, label = python_values(classes[output][[predicted, chosen]])
        score = sum(map(len, classes[:output])) + chosen
    else:
        prediction, score = float(scores[output]), output
    if isinstance(model, RuleEnsemble):
        found = _of_rules(model, classes[0], row, score)
    elif isinstance(model, TreeModel):
        found = _of_tree(model, TreeStats(model.tree, classes, has_variances), row, score)
    else:
        found = _of_ensemble(model, label, row, score)
    baseline, changes, steps, own, adjustment, by_default = found
    features = sorted(changes, key=lambda feature: -abs(changes[feature]))
    contributions = {row.schema.name(feature): changes[feature] for feature in features}
    if by_default:
        contributions[NO_RULE] = by_default
    unadjusted = (own, adjustment) if adjustment and differ(own, baseline) else (None, "")
    value = float(scores[score])
    return Explanation(prediction, value, baseline, contributions, tuple(steps), label, *unadjusted)


def _of_tree(model: TreeModel, stats: TreeStats, row: Table, score: int) -> _Breakdown:
    path = DecisionPath(model, row)
    steps, own = list(path.steps(stats)), _at_root(stats.observed, score)
    return _Breakdown(*path.contributions(score), steps, own, stats.adjustment)


def _of_ensemble(model: Model, label: Any, row: Table, score: int) -> _Breakdown:
    """The mean over the trees. In place of a path, its one step says how far they agree."""
    baselines, values, changes = [], [], defaultdict[int, float](float)
    own_baselines, adjustment = [], ""
    for tree in model.scoring_trees():
        baseline, own = DecisionPath(TreeModel(tree), row).contributions(score)
        baselines.append(baseline)
        own_baselines.append(_at_root(observed(tree), score))
        adjustment = adjustment or adjustment_of(tree)
        values.append(baseline + sum(own.values()))
        for feature, change in own.items():
            changes[feature] += change / len(model.members)
    if model.class_sizes:
        n_for = np.count_nonzero(np.round(values, 12) > 0.5)
        step = f"{n_for} of {len(values)} trees give {printable(label)} more than 50%"
    else:
        low, high = min(values), max(values)
        precision = precision_for([low, high], [high - low])
        step = f"{len(values)} trees predict from {low:.{precision}} to {high:.{precision}}"
    baseline, own_baseline = float(np.mean(baselines)), float(np.mean(own_baselines))
    return _Breakdown(baseline, changes, [step], own_baseline, adjustment)


def _of_rules(model: RuleEnsemble, classes: Array, row: Table, score: int) -> _Breakdown:
    """The rules that a row meets. What each adds to the score is shared among its columns."""
    formatter, n_sets = ConditionFormatter(row.schema), len(model.rule_sets)
    baseline = _at_root(model.rule_sets[0].tree, score)
    steps, changes, by_default = [], defaultdict[int, float](float), 0.0
    for trial, fired in enumerate(model.fired(row)):
        prefix = f"trial {trial + 1}, " if n_sets > 1 else ""
        met = model.rule_sets[trial].only(fired)
        for index, rule in enumerate(rules_of(met, classes, formatter)):
            figures = percent(rule.confidence)
            if rule.adjusted is not None:
                figures += f", {percent(rule.adjusted)} with {RULE_SET_ADJUSTMENT}"
            text = f"{' and '.join(rule.conditions)} -> {printable(rule.prediction)} ({figures})"
            steps.append(f"{prefix}rule {fired[index] + 1}: {text}")
            change = (met.vote(met.rules[index], score) - baseline) / (len(fired) * n_sets)
            for term in rule.terms:
                changes[term.feature] += change / len(rule.terms)
        if not len(fired):
            default = python_values(classes)[met.default["label"]]
            steps.append(f"{prefix}no rule applies -> {printable(default)}")
            by_default += (met.vote(met.default, score) - baseline) / n_sets
    return _Breakdown(baseline, changes, steps, by_default=by_default)


def _at_root(tree: Tree, score: int) -> float:
    return float((tree.class_shares(np.array([0])) if tree.class_sizes else tree.means)[0, score])


def check_output(model: Model, output: Any) -> None:
    if not isinstance(output, int | np.integer) or not 0 <= output < model.n_outputs:
        raise ValueError(f"output must be from 0 to {model.n_outputs - 1}, not {output!r}.")
