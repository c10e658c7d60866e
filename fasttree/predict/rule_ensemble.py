"""Predict with rule sets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.records import Array
from fasttree.kernels.rules.words import WORD, Conditions, fire
from fasttree.predict.ensemble import likeliest
from fasttree.predict.layout import join_layouts, lay_out
from fasttree.predict.scale import Scale
from fasttree.predict.walker import Walker
from fasttree.tree.ranges import join_records
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree

_WORDS_AT_ONCE = 16  # so that the columns and the conditions' bits stay in the cache


def conditions_of(tree: Tree, scale: Scale, features: Array) -> Conditions:
    """The tree's conditions, on values that have a line for each of the rising `features`."""
    tests = scale.exact(tree.tests).copy()
    tests["feature"] = features.searchsorted(tests["feature"])
    most_categories = tree.schema.n_categories.max()
    return Conditions(tree.nodes, tests, tree.levels, np.zeros(most_categories + 1, np.uint8))


def padded_lines(n_lines: int, n_rows: int) -> Array:
    """Room for values, (lines, rows), and after them up to a whole word of missing ones."""
    lines = np.empty((n_lines, -(-n_rows // WORD) * WORD))
    lines[:, n_rows:] = np.nan
    return lines


class RuleEnsemble:
    """Predicts with the mean of some rule sets' probabilities, in one pass over a table."""

    def __init__(self, rule_sets: Sequence[RuleSet]) -> None:
        self.rule_sets, self.class_sizes = rule_sets, rule_sets[0].tree.class_sizes

    def average(self, table: Table, n_jobs: int | None = None) -> Array:
        out = np.empty((table.n_rows, *self.class_sizes))

        def work(values: Array, rows: slice) -> None:
            out[rows] = self._shares(values)

        self._walker.share_out(table, work, n_jobs, self._width)
        return out

    def labels(self, table: Table, n_jobs: int | None = None) -> Array:
        out = np.empty(table.n_rows, np.intp)

        def work(values: Array, rows: slice) -> None:
            out[rows] = likeliest(self._shares(values), self.class_sizes)[:, 0]

        self._walker.share_out(table, work, n_jobs, self._width)
        return out

    def fired(self, table: Table) -> list[Array]:
        """For each rule set, the rules that a table's only row meets."""
        found = []

        def work(values: Array, _: slice) -> None:
            lines = self._lines(values)
            for trial, rule_set in enumerate(self.rule_sets):
                rules = rule_set.rules.copy()
                rules["label"], rules["confidence"] = np.arange(len(rules)), 1.0
                votes, _n_fired = self._fire(trial, rules, lines, (1, len(rules)))
                found.append(np.flatnonzero(votes))

        self._walker.share_out(table, work, 1)
        return found

    def _shares(self, values: Array) -> Array:
        lines, shares = self._lines(values), np.zeros((len(values), *self.class_sizes))
        for trial, rule_set in enumerate(self.rule_sets):
            votes, n_fired = self._fire(trial, rule_set.rules, lines, shares.shape)
            votes[n_fired == 0, rule_set.default["label"]] = rule_set.default["confidence"]
            shares += votes / (np.maximum(n_fired, 1) * len(self.rule_sets))[:, np.newaxis]
        shares += (1 - shares.sum(axis=1, keepdims=True)) / self.class_sizes[0]
        return shares

    def _lines(self, values: Array) -> Array:
        features = self._walker.layout.features
        lines = padded_lines(len(features), len(values))
        lines.T[: len(values)] = values if values.shape[1] == len(features) else values[:, features]
        return lines

    def _fire(
        self, trial: int, rules: Array, lines: Array, shape: tuple[int, ...]
    ) -> tuple[Array, Array]:
        conditions, distinct, places = self._plans[trial]
        conditions = conditions._replace(is_listed=np.zeros_like(conditions.is_listed))
        votes, n_fired = np.zeros(shape), np.zeros(shape[0])
        met = np.empty((len(distinct) + 1, _WORDS_AT_ONCE), np.uint64)
        fire(conditions, distinct, rules[:-1], places, lines, met, votes, n_fired)
        return votes, n_fired

    @property
    def _width(self) -> int:
        return len(self._walker.layout.features) + self.class_sizes[0]

    @cached_property
    def _walker(self) -> Walker:
        """It only reads tables: the columns that any of the trees tests."""
        trees = [rule_set.tree for rule_set in self.rule_sets]
        scale = Scale(trees[0].schema, join_records([tree.tests for tree in trees]))
        return Walker(join_layouts([lay_out(tree, scale)[0] for tree in trees]), scale)

    @cached_property
    def _plans(self) -> list[tuple[Conditions, Array, Array]]:
        scale, features = self._walker.scale, self._walker.layout.features
        return [
            (
                conditions_of(own.tree, scale, features),
                *np.unique(own.conditions, return_inverse=True),
            )
            for own in self.rule_sets
        ]
