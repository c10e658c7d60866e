"""The model that is one rule set, or several that were boosted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.records import Array
from fasttree.kernels.rules.bitsets import WORD, Conditions, fire, sum_covers
from fasttree.predict.float_mapping import FloatMapping
from fasttree.predict.model import Model, WrongModelError
from fasttree.predict.reader import TableReader
from fasttree.tree.ranges import join_records
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree

_WORDS_AT_ONCE = 16  # so that the columns and the conditions' bits stay in the cache


def conditions_of(tree: Tree, mapping: FloatMapping, features: Array) -> Conditions:
    """The tree's conditions, on values that have a line for each of the rising `features`."""
    tests = mapping.exact(tree.tests).copy()
    tests["feature"] = features.searchsorted(tests["feature"])
    most_categories = tree.schema.n_categories.max()
    return Conditions(tree.nodes, tests, tree.levels, np.zeros(most_categories + 1, np.uint8))


def padded_lines(n_lines: int, n_rows: int) -> Array:
    """An empty (lines, rows) array, padded with NaN to a multiple of the rows in a bit word."""
    lines = np.empty((n_lines, -(-n_rows // WORD) * WORD))
    lines[:, n_rows:] = np.nan
    return lines


class RuleEnsemble(Model):
    """Predicts with the mean of some rule sets' probabilities, in one pass over a table."""

    def __init__(self, rule_sets: Sequence[RuleSet]) -> None:
        super().__init__(rule_sets, rule_sets[0].tree)
        self.rule_sets = rule_sets

    def single(self) -> Any:
        raise WrongModelError(
            "This model is made of rules, not of a tree. Read it with to_text() or "
            "explain(), or fit with rules=False."
        )

    def stored(self) -> dict[str, Any]:
        return {"rule_sets": list(self.rule_sets)}

    def average(self, table: Table, n_jobs: int | None = None) -> Array:
        out = np.empty((table.n_rows, *self.class_sizes))

        def work(values: Array, rows: slice) -> None:
            out[rows] = self._class_totals(values)

        self.reader.for_each_chunk(table, work, n_jobs, self._width)
        return out

    def fired(self, table: Table) -> list[Array]:
        """For each rule set, the rules that a table's only row meets."""
        found = []

        def work(values: Array, _: slice) -> None:
            lines = self._lines(values)
            for trial, rule_set in enumerate(self.rule_sets):
                rules = rule_set.rules.copy()
                # With a class of its own for each rule, the votes show which rules fired.
                rules["label"], rules["confidence"] = np.arange(len(rules)), 1.0
                votes, _n_fired = self._fire(trial, rules, lines, (1, len(rules)))
                found.append(np.flatnonzero(votes))

        self.reader.for_each_chunk(table, work, 1)
        return found

    def sum_covers(
        self, table: Table, is_event: Array, weights: Array, n_jobs: int | None
    ) -> Array:
        """The kernel `sum_covers` for the first rule set, as (sums, rules and the default)."""
        rules, by_chunk = self.rule_sets[0].rules, {}

        def work(values: Array, rows: slice) -> None:
            by_chunk[rows.start] = sums = np.zeros((len(rules), 5))
            arguments = self._arguments(0, rules, self._lines(values))
            sum_covers(*arguments, is_event[rows], weights[rows], sums)

        self.reader.for_each_chunk(table, work, n_jobs, self._width)
        return np.asarray(sum(by_chunk[start] for start in sorted(by_chunk))).T

    def _class_totals(self, values: Array) -> Array:
        """The probabilities themselves."""
        lines, shares = self._lines(values), np.zeros((len(values), *self.class_sizes))
        for trial, rule_set in enumerate(self.rule_sets):
            votes, n_fired = self._fire(trial, rule_set.rules, lines, shares.shape)
            votes[n_fired == 0, rule_set.default["label"]] = rule_set.default["confidence"]
            shares += votes / (np.maximum(n_fired, 1) * len(self.rule_sets))[:, np.newaxis]
        shares += (1 - shares.sum(axis=1, keepdims=True)) / self.class_sizes[0]
        return shares

    def _lines(self, values: Array) -> Array:
        """A chunk as `fire` takes it: a line for each column that a condition reads."""
        features = self.reader.features
        lines = padded_lines(len(features), len(values))
        lines.T[: len(values)] = values if values.shape[1] == len(features) else values[:, features]
        return lines

    def _fire(
        self, trial: int, rules: Array, lines: Array, shape: tuple[int, ...]
    ) -> tuple[Array, Array]:
        votes, n_fired = np.zeros(shape), np.zeros(shape[0])
        fire(*self._arguments(trial, rules[:-1], lines), votes, n_fired)
        return votes, n_fired

    def _arguments(
        self, trial: int, rules: Array, lines: Array
    ) -> tuple[Conditions, Array, Array, Array, Array, Array]:
        """What the kernels take first, with scratch space for this call alone."""
        conditions, distinct, places = self._plans[trial]
        conditions = conditions._replace(is_listed=np.zeros_like(conditions.is_listed))
        met = np.empty((len(distinct) + 2, _WORDS_AT_ONCE), np.uint64)
        return conditions, distinct, rules, places, lines, met

    @property
    def _width(self) -> int:
        return len(self.reader.features) + self.class_sizes[0]

    @cached_property
    def reader(self) -> TableReader:
        trees = [rule_set.tree for rule_set in self.rule_sets]
        tests = join_records([tree.tests for tree in trees])
        steps = sum(tree.max_depth + 1 for tree in trees), sum(tree.node_count for tree in trees)
        return TableReader(FloatMapping(self.schema, tests), np.unique(tests["feature"]), *steps)

    @cached_property
    def _plans(self) -> list[tuple[Conditions, Array, Array]]:
        """For each rule set: its tests, its distinct conditions, and each one's place in those."""
        mapping, features = self.reader.mapping, self.reader.features
        return [
            (
                conditions_of(own.tree, mapping, features),
                *np.unique(own.conditions, return_inverse=True),
            )
            for own in self.rule_sets
        ]
