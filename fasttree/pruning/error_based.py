"""C4.5's pruning."""

from __future__ import annotations

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from fasttree.growth.class_factors import noting_class_factors
from fasttree.kernels.prune.estimate import SLACK, Confidence, estimate_as_leaves
from fasttree.pruning.from_counts import as_counts
from fasttree.pruning.held_out import Scorer
from fasttree.pruning.method import Method, Pruned, Rows
from fasttree.pruning.raising import raise_subtrees
from fasttree.pruning.subtrees import cut_costlier
from fasttree.tree.tree import Tree


@dataclass(frozen=True)
class ErrorBased(Method):
    """Error-based pruning, as in C4.5 (Quinlan 1993) and Weka's J48, for classification.

    A leaf's errors are estimated by an upper confidence limit on its training errors. From the
    leaves up, each node stays, becomes a leaf, or is replaced by its heaviest child, whichever has
    the lowest estimate. Weights are read as counts, and scaled up if they average under 1.

    Parameters
    ----------
    confidence : float, default=0.25
        Above 0 and at most 0.5; less prunes harder.
    raising : bool, default=True
        Whether a child may replace its parent. This needs the training rows, with their weights:
        `prune` raises nothing if it is given no rows or other rows. Nor is anything raised under
        `monotonic_cst`, which re-routed rows could break.
    """

    confidence: float = 0.25
    raising: bool = True

    def _validate(self) -> None:
        self._expect("confidence", float, "above 0 and at most 0.5", lambda c: 0 < c <= 0.5)
        self._expect("raising", bool, "True or False")

    def _grow(self, rows: Rows) -> Pruned:
        tree = as_counts(rows.grower(False).grow())
        return self._prune_trained(tree, replace(rows, examples=rows.examples.as_counts()))

    def _prune(self, tree: Tree, rows: Rows | None) -> Pruned:
        tree = as_counts(tree)
        rows = rows and replace(rows, examples=rows.examples.as_counts())
        is_trained = rows is not None and _was_grown_on(tree, rows)
        return self._prune_trained(tree, rows if is_trained else None)

    def _may_keep_more(self, earlier: Self, fitted: Pruned) -> bool:
        return self.confidence > earlier.confidence

    def _prune_trained(self, tree: Tree, rows: Rows | None) -> Pruned:
        confidence = Confidence(float(self.confidence), -NormalDist().inv_cdf(self.confidence))
        if self.raising and rows is not None and not rows.is_constrained:
            is_gini = rows.criterion.name == "gini"
            raised = raise_subtrees(tree, rows.examples, confidence, rows.threads, is_gini)
            return Pruned(noting_class_factors(raised, rows.examples))
        estimates = np.empty(tree.node_count)
        estimate_as_leaves(tree.nodes, confidence, estimates)
        return Pruned(cut_costlier(tree, estimates, slack=SLACK))


def _was_grown_on(tree: Tree, rows: Rows) -> bool:
    """Whether the rows give every node the weight and the errors that it has."""
    scorer, y = Scorer(tree, rows), rows.examples.y
    # Rows whose class is unknown are errors everywhere, so they measure the weight.
    weight, ended = scorer.losses(tree, replace(rows.examples, y=np.full_like(y, -1)))
    errors, _ = scorer.losses(tree, rows.examples)
    found = scorer.heaviest * np.array([weight, errors])
    gaps = abs(found - [tree.nodes["weight"], tree.nodes["errors"]]) / tree.nodes["weight"]
    return bool(y.min() >= 0 and not ended.any() and gaps.max() < 1e-6)
