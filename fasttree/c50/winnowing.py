"""Find the columns that a tree does better without."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.c50.learner import Learner
from fasttree.inputs.cases import Cases
from fasttree.inputs.table import Column, Table
from fasttree.kernels.records import Array
from fasttree.predict.costs import tree_model
from fasttree.pruning.folds import hold_out_latest
from fasttree.tree.ranges import starts_of
from fasttree.tree.tree import Tree


def winnow(learner: Learner) -> Array:
    """Whether to keep each feature. Trees grow on half of the cases, and the others score them."""
    cases = Cases(learner.examples)
    if cases.groups and cases.groups.are_periods:
        is_first = ~hold_out_latest(0.5, cases.groups.sizes)
    else:
        is_first = _first_half(cases.y[:, 0])
    if is_first.all():
        return np.ones(len(learner.examples.table.schema.types), np.bool_)
    first, held_out = cases.repeats(is_first), _HeldOut(learner, cases.repeats(~is_first))
    learner = learner.with_selection(of_average=0.0, of_choice=0.0)
    grown = learner.grower.grow(first)
    tree = learner.prune(grown, first)
    errors = held_out.errors(tree)
    is_tested = np.isin(np.arange(tree.n_features), grown.tests["feature"])
    is_kept = is_tested.copy()
    for feature in np.unique(tree.tests["feature"]).tolist():
        is_kept[feature] = held_out.errors(tree, without=feature) >= errors
    if (is_kept == is_tested).all():
        return is_kept
    learner = learner.with_selection(is_allowed=is_kept)
    tree = learner.prune(learner.grower.grow(first), first)
    return is_kept if held_out.errors(tree) <= errors else is_tested


def _first_half(labels: Array) -> Array:
    """Whether each case is in the first half, which gets every other one of each class."""
    order, is_first = np.argsort(labels, kind="stable"), np.empty(len(labels), np.bool_)
    is_first[order] = (
        np.arange(len(order)) - starts_of(np.bincount(labels))[labels[order]]
    ) % 2 == 0
    return is_first


class _HeldOut:
    def __init__(self, learner: Learner, repeats: Array) -> None:
        rows = np.flatnonzero(repeats)
        self.learner, self.weights = learner, learner.weights[rows] * repeats[rows]
        self.table, self.labels = learner.examples.table.take(rows), learner.labels[rows]

    def errors(self, tree: Tree, without: int | None = None) -> float:
        """The weight or the cost of a tree's errors, if need be with one feature missing."""
        table = self.table if without is None else _without_column(self.table, tree, without)
        predicted = tree_model(tree, self.learner.costs).labels(table, self.learner.threads.count)
        costs = self.learner.costs
        losses = predicted != self.labels if costs is None else costs[self.labels, predicted]
        return float(self.weights @ losses)


def _without_column(table: Table, tree: Tree, feature: int) -> Table:
    """The table with no values in one column, nor in those that the tree does not test."""
    columns = [Column(np.broadcast_to(np.nan, table.n_rows))] * tree.n_features
    for tested in set(tree.tests["feature"].tolist()) - {feature}:
        columns[tested] = table.column(tested)
    return replace(table, cells=columns)
