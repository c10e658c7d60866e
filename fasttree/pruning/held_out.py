"""Score rows at every node of a tree at once."""

from __future__ import annotations

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.kernels import losses
from fasttree.kernels.prune import held_out
from fasttree.kernels.records import Array
from fasttree.pruning.data import PruningData
from fasttree.pruning.walk import TableValues, new_histogram, start_walk
from fasttree.tree.tree import Tree


class Scorer:
    """A loss for `tree` and for the trees of its folds: errors, Brier, or a regression criterion.

    Weights count in multiples of `heaviest` and losses in multiples of `unit`, so that no square
    of either leaves the range of a float.
    """

    def __init__(self, tree: Tree, data: PruningData, counts_errors: bool = True) -> None:
        weights = data.examples.weights
        self.heaviest = 1.0 if weights is None else float(weights.max())
        self.costs = np.empty((0, 0)) if data.costs is None else data.costs
        if data.settings.criterion.held_out_loss is None:
            self.loss, self.unit = losses.ERRORS if counts_errors else losses.BRIER, 1.0
        else:
            self.loss = data.settings.criterion.held_out_loss
            self.unit = float(tree.nodes["impurity"][0]) or 1.0

    def weights(self, examples: Examples) -> Array:
        if examples.weights is None:
            return np.ones(len(examples.y))
        return examples.weights / self.heaviest

    def losses(self, tree: Tree, examples: Examples) -> tuple[Array, Array]:
        """The loss of the rows that reach each node, were it a leaf, and of those that end at it.

        A row ends at an inner node if it takes an empty branch. One that the tree spreads is
        scored in parts.
        """
        reached, ended = self.moments(tree, examples, self.weights(examples))
        return reached[0], ended[0]

    def moments(self, tree: Tree, examples: Examples, case_weights: Array) -> tuple[Array, Array]:
        """`losses`, each with the higher moments below it: (N_MOMENTS, nodes).

        A standard error is over cases, so it needs the weight of one case of each row.
        """
        reached, ended = np.zeros((2, tree.node_count, held_out.N_MOMENTS))
        y, weights = examples.y, self.weights(examples)
        labels, targets = np.empty((0, 0), np.int32), np.empty((0, 0))
        if tree.class_sizes:
            labels = np.where(y < 0, y, y + np.cumsum((0, *tree.class_sizes[:-1]), dtype=np.int32))
        else:
            targets = y.copy()
        labels = np.ascontiguousarray(labels)
        scoring = held_out.Scoring(
            self.loss, self.unit, case_weights, labels, targets, tree.means, self.costs
        )
        walk = start_walk(tree, TableValues(examples.table), weights)
        held_out.score_nodes(walk, scoring, new_histogram(tree), reached, ended)
        return reached.T, ended.T
