"""C5.0's boosting: each trial gives more weight to the rows that the one before got wrong."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fasttree.c50.learner import Learner
from fasttree.c50.rules import make_rules
from fasttree.kernels.records import Array
from fasttree.predict.costs import adjusted_for_costs
from fasttree.predict.model import likeliest
from fasttree.predict.rule_ensemble import RuleEnsemble
from fasttree.predict.tree_model import TreeModel
from fasttree.progress import progress
from fasttree.threads import split_range
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree

LEAVES_ALLOWED = 1.1  # in a later tree, for each leaf of the first
MIN_REPEATS = 1e-3
MIN_TRIALS = 3
MIN_ERRORS = 0.1
MAX_ERROR_RATE = 0.49

_SHARES_AT_ONCE = 2**24


def boost(learner: Learner, trials: int, makes_rules: bool) -> list[Any]:
    """Up to `trials` trees, or rule sets."""
    with progress(learner.settings.verbose, trials, "tree") as report:
        tree = learner.learn()
        models = [make_rules(learner, tree) if makes_rules else tree]
        report(1)
        if trials < MIN_TRIALS or tree.node_count == 1:
            return models
        rows, allowance = _BoostedRows(learner), LEAVES_ALLOWED * tree.n_leaves
        rows.add_votes(models[0])
        for trial in range(1, trials):
            if rows.errors < MIN_ERRORS or not rows.reweigh(trials - trial, 2 * trial > trials):
                break
            limited = learner.with_selection(leaves_per_weight=allowance / rows.total)
            tree = limited.learn(rows.repeats, regrows=False)
            model = make_rules(learner, tree, rows.repeats) if makes_rules else tree
            rows.add_votes(model)
            if tree.node_count == 1 or rows.errors >= MAX_ERROR_RATE * rows.total:
                break
            models.append(model)
            report(1)
    return models if len(models) >= MIN_TRIALS else models[:1]


class _BoostedRows:
    """How often each training row counts, and how the models so far have voted on it."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.labels = learner, learner.labels
        self.weights = learner.weights * learner.class_weights[learner.labels]
        self.repeats, self.total = np.ones(len(self.labels)), float(self.weights.sum())
        self.votes: list[tuple[Array, Array]] = []  # of each model: its classes and confidences
        self.most_votes, self.own_votes = np.zeros((2, len(self.labels)))

    def add_votes(self, model: Tree | RuleSet) -> None:
        """Note where a model is wrong, and add its votes."""
        predicted, confidences = map(np.concatenate, zip(*self._predict(model), strict=True))
        self.votes.append((predicted, confidences))
        for_predicted = sum(own * (labels == predicted) for labels, own in self.votes)
        self.is_wrong = predicted != self.labels
        self.most_votes = np.maximum(self.most_votes, for_predicted)
        self.own_votes += confidences * ~self.is_wrong
        self.errors = float((self.weights * self.repeats * self.is_wrong).sum())

    def _predict(self, model: Tree | RuleSet) -> Iterator[tuple[Array, Array]]:
        """Classes and confidences, in batches of rows whose probabilities fit in memory."""
        learner, table = self.learner, self.learner.examples.table
        if isinstance(model, RuleSet):
            predict = RuleEnsemble([model]).average
        else:
            decider = TreeModel(adjusted_for_costs(model, learner.costs))
            predict, table = decider.average, learner.values.table_for(decider)
        parts = split_range(table.n_rows, 1 + table.n_rows * learner.n_classes // _SHARES_AT_ONCE)
        for part in parts:
            rows = table if len(parts) == 1 else table.take(np.arange(*part))
            found = predict(rows, learner.threads.count)
            labels = likeliest(found, (learner.n_classes,))
            confidences = np.take_along_axis(found, labels, axis=1)
            yield labels[:, 0].astype(np.int16), confidences[:, 0].astype(np.float32)

    def reweigh(self, n_left: int, may_drop: bool) -> bool:
        """Move weight to the rows that the last model got wrong. Return whether boosting can go on.

        The amount is a quarter of that by which the other rows outweigh them.
        """
        is_kept = self.repeats > 0
        if may_drop:  # Drop the rows that the remaining trials could no longer put right.
            is_kept &= self.most_votes - self.own_votes <= n_left
        weights = self.weights * is_kept
        wrong_cases = (weights * self.is_wrong).sum()
        wrong, right = np.bincount(~self.is_wrong, weights * self.repeats, 2)
        if not (wrong and right):
            return False
        moved = (right - wrong) / 4
        repeats = np.where(
            self.is_wrong, self.repeats + moved / wrong_cases, self.repeats * (1 - moved / right)
        )
        self.total = float(weights.sum())
        self.repeats = np.maximum(repeats * (self.total / (right + wrong)), MIN_REPEATS) * is_kept
        return True
