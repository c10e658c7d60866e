"""Pruning by the errors on held-out rows."""

from __future__ import annotations

from dataclasses import dataclass

from fasttree.pruning.data import PruningData
from fasttree.pruning.held_out import Scorer
from fasttree.pruning.method import TIED, Method, Pruned, RowsNeeded
from fasttree.pruning.subtrees import cut_costlier, sum_children
from fasttree.tree.tree import Tree


@dataclass(frozen=True)
class ReducedError(Method):
    """Reduced-error pruning (Quinlan 1987), for classification and regression.

    Gives the smallest subtree with the least error on held-out rows. Predictions stay those learnt
    from the training rows. `prune` takes the rows that it is given for the held-out ones.

    Parameters
    ----------
    validation_fraction : float, default=0.25
        The share of the rows that `fit` holds out, and does not grow the tree on.
    top_down : bool, default=False
        Go from the root down instead, and keep a split only if its children, as leaves, err less
        than the node. This prunes harder, and misses a good split below a useless one.

    Examples
    --------
    One row in twenty has the wrong class, and the full tree has a leaf for each of them.

    >>> from fasttree import DecisionTreeClassifier
    >>> from fasttree.pruning import ReducedError
    >>> X = [[x] for x in range(200)]
    >>> y = [(x >= 100) != (x % 20 == 10) for x in range(200)]
    >>> full = DecisionTreeClassifier().fit(X, y)
    >>> X_new, y_new = [[10], [50], [150], [190]], [False, False, True, True]
    >>> full.get_n_leaves(), full.prune(ReducedError(), X_new, y_new).get_n_leaves()
    (22, 2)
    """

    validation_fraction: float = 0.25
    top_down: bool = False

    def _validate(self) -> None:
        self._expect("validation_fraction", float, "between 0 and 1", lambda f: 0 < f < 1)
        self._expect("top_down", bool, "True or False")

    @property
    def _rows_needed(self) -> RowsNeeded:
        return "held-out"

    def _check(self, class_sizes: tuple[int, ...]) -> None:
        self._check_one_label(class_sizes)

    def _grow(self, data: PruningData) -> Pruned:
        held_out = data.hold_out(self.validation_fraction)
        if not held_out.any():
            return Pruned(data.grower().grow())
        tree = data.grower(reused=True).grow(data.cases.repeats(~held_out))
        return self._prune(tree, data.where(held_out))

    def _prune(self, tree: Tree, data: PruningData | None) -> Pruned:
        data = self._need(data, "held-out rows")
        as_leaf, ended = Scorer(tree, data).losses(tree, data.examples)
        if self.top_down:
            return Pruned(tree.cut(as_leaf <= (sum_children(tree, as_leaf) + ended) * (1 + TIED)))
        return Pruned(cut_costlier(tree, as_leaf, 1 + TIED, own=ended))
