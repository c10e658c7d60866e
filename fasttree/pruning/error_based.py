"""C4.5's pruning."""

from __future__ import annotations

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from fasttree.growth.class_factors import noting_class_factors
from fasttree.kernels.prune.estimate import SLACK, Confidence, estimate_as_leaves
from fasttree.pruning.data import PruningData
from fasttree.pruning.from_counts import as_counts
from fasttree.pruning.held_out import Scorer
from fasttree.pruning.method import Method, Pruned, RowsNeeded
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

    Examples
    --------
    One row in twenty has the wrong class, and the full tree has a leaf for each of them.

    >>> from fasttree import DecisionTreeClassifier
    >>> from fasttree.pruning import ErrorBased
    >>> X = [[x] for x in range(200)]
    >>> y = [(x >= 100) != (x % 20 == 10) for x in range(200)]
    >>> full = DecisionTreeClassifier().fit(X, y)
    >>> full.get_n_leaves(), full.prune(ErrorBased(confidence=0.1), X, y).get_n_leaves()
    (22, 2)
    """

    confidence: float = 0.25
    raising: bool = True

    def _validate(self) -> None:
        self._expect("confidence", float, "above 0 and at most 0.5", lambda c: 0 < c <= 0.5)
        self._expect("raising", bool, "True or False")

    @property
    def _rows_needed(self) -> RowsNeeded:
        return "training" if self.raising else None

    def _grow(self, data: PruningData) -> Pruned:
        return self._prune(data.grower().grow(), data, is_known=True)

    def _prune(self, tree: Tree, data: PruningData | None, is_known: bool = False) -> Pruned:
        """Unless it `is_known` that these are the training rows, the tree's counts must show it."""
        tree = as_counts(tree)
        confidence = Confidence(float(self.confidence), -NormalDist().inv_cdf(self.confidence))
        if self.raising and data is not None and not data.is_constrained:
            data = replace(data, examples=data.examples.as_counts())
            if is_known or _was_grown_on(tree, data):
                raised = raise_subtrees(tree, data, confidence)
                return Pruned(noting_class_factors(raised, data.examples))
        estimates = np.empty(tree.node_count)
        estimate_as_leaves(tree.nodes, confidence, estimates)
        return Pruned(cut_costlier(tree, estimates, slack=SLACK))

    def _may_keep_more(self, earlier: Self, fitted: Pruned) -> bool:
        return self.confidence > earlier.confidence


def _was_grown_on(tree: Tree, data: PruningData) -> bool:
    """Whether the rows give every node the weight and the errors that it has."""
    scorer, y = Scorer(tree, data), data.examples.y
    # Rows whose class is unknown are errors everywhere, so they measure the weight.
    weight, ended = scorer.losses(tree, replace(data.examples, y=np.full_like(y, -1)))
    errors, _ = scorer.losses(tree, data.examples)
    found = scorer.heaviest * np.array([weight, errors])
    gaps = abs(found - [tree.nodes["weight"], tree.nodes["errors"]]) / tree.nodes["weight"]
    return bool(y.min() >= 0 and not ended.any() and gaps.max() < 1e-6)
