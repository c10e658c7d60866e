"""Rule sets in words: as a table, and as the reason for one row's prediction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from fasttree.explain.explanation import Aim, Explanation
from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.language import Language
from fasttree.export.literals import percent, printable
from fasttree.export.observed import differ
from fasttree.export.text.rules import Rule, Rules, notes_on_adjustment
from fasttree.export.view import check_limit
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array, Record
from fasttree.predict.rule_ensemble import RuleEnsemble
from fasttree.tree.conditions import Condition, Missing, intersection, python_values, split_at
from fasttree.tree.rule_set import RuleSet

NO_RULE = "(no rule applies)"
_CAUSE = "costs or boosting"
_VOTING_NOTE = "The rules that a row meets vote with their confidence; a missing value meets none."


def premises(rule_set: RuleSet) -> Iterator[tuple[Record, tuple[Condition, ...]]]:
    """Each rule but the default, with one condition for each of its columns."""
    parents, split = rule_set.tree.nodes["parent"].tolist(), cache(partial(split_at, rule_set.tree))

    @cache
    def condition(node: int) -> Condition:
        own = split(parents[node])
        return own.condition(node - own.children[0])._replace(missing=Missing.NO)

    for rule, nodes in rule_set:
        merged: dict[int, Condition] = {}
        for term in map(condition, sorted(nodes)):
            merged[term.feature] = intersection(merged.get(term.feature, term), term)
        yield rule, tuple(merged.values())


def formulas(rule_set: RuleSet, language: Language) -> list[tuple[Record, str]]:
    """`premises`, each as one true-or-false expression."""
    return [
        (rule, language.all_of(map(language.condition, terms)))
        for rule, terms in premises(rule_set)
    ]


def _confidences(rule_set: RuleSet) -> list[tuple[float, float | None]]:
    """Of each rule but the default: among its rows, and as it votes if that differs."""
    votes = rule_set.rules["confidence"]
    own = votes if rule_set.observed is None else rule_set.observed
    adjusted = np.where(differ(own, votes), votes, np.array(None))
    return list(zip(own.tolist(), adjusted.tolist(), strict=True))[:-1]


def to_rules(rule_set: RuleSet, classes: Array, most: int | None, exact: bool) -> Rules:
    """The rules, or the `most` that cover most rows, with the default class in a note."""
    check_limit("max_leaves", most, 1)
    schema, labels = rule_set.tree.schema, python_values(classes)
    whole = ConditionFormatter(schema, exact, longest_list=None)
    rules = [
        Rule(
            terms,
            whole,
            labels[rule["label"]],
            support=float(rule["support"]),
            confidence=confidence,
            lift=float(rule["lift"]),
            adjusted=adjusted,
        )
        for (rule, terms), (confidence, adjusted) in zip(
            premises(rule_set), _confidences(rule_set), strict=True
        )
    ]
    default = labels[rule_set.default["label"]]
    notes = [f"Where no rule applies: {printable(default)}.", _VOTING_NOTE][: 1 + bool(rules)]
    if most is not None and most < len(rules):
        notes.insert(0, f"The {most:,} of {len(rules):,} rules that cover most rows.")
        widest = np.argsort(-rule_set.rules["support"][:-1], kind="stable")[:most]
        rules = [rules[index] for index in np.sort(widest)]
    notes += notes_on_adjustment(rules, _CAUSE)
    return Rules(rules, ConditionFormatter(schema, exact), printable, notes, default)


def explain(
    jury: RuleEnsemble, classes: Array, table: Table, label: Any, output: int
) -> Explanation:
    """The rules that a row meets. Each one's pull on the value is shared among its columns."""
    aim = Aim.of(jury.labels(table), jury.average(table)[0], (classes,), label, output)
    formatter, labels, n_sets = (
        ConditionFormatter(table.schema),
        python_values(classes),
        len(jury.rule_sets),
    )
    baseline = float(jury.rule_sets[0].tree.class_shares(np.array([0]))[0, aim.target])
    steps, changes, by_default = [], defaultdict[int, float](float), 0.0
    for trial, (rule_set, fired) in enumerate(zip(jury.rule_sets, jury.fired(table), strict=True)):
        prefix = f"trial {trial + 1}, " if n_sets > 1 else ""
        own = rule_set.only(fired)
        met = zip(fired.tolist(), premises(own), _confidences(own), strict=True)
        for number, (rule, terms), (confidence, adjusted) in met:
            premise = " and ".join(map(formatter.condition, terms))
            beside = "" if adjusted is None else f", {percent(adjusted)} with {_CAUSE}"
            outcome = f"{printable(labels[rule['label']])} ({percent(confidence)}{beside})"
            steps.append(f"{prefix}rule {number + 1}: {premise} -> {outcome}")
            pull = (own.vote(rule, aim.target) - baseline) / (len(fired) * n_sets)
            for term in terms:
                changes[term.feature] += pull / len(terms)
        if not len(fired):
            steps.append(f"{prefix}no rule applies -> {printable(labels[own.default['label']])}")
            by_default += (own.vote(own.default, aim.target) - baseline) / n_sets
    explanation = aim.explained(table.schema, baseline, changes, tuple(steps))
    if not by_default:
        return explanation
    return replace(explanation, contributions=explanation.contributions | {NO_RULE: by_default})
