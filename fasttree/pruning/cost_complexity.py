"""CART's pruning, and the cross-validation that lets a tree choose its own size."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np

from fasttree.kernels.prune.held_out import N_MOMENTS
from fasttree.kernels.prune.weakest_links import LINK, find_alphas
from fasttree.kernels.records import Array
from fasttree.progress import progress
from fasttree.pruning.held_out import Scorer
from fasttree.pruning.method import TIED, Grows, Method, Pruned, Rows
from fasttree.pruning.subtrees import Nested, sum_children
from fasttree.tree.tree import Tree

TABLE = np.dtype(
    [
        ("alpha", np.float64),
        ("n_leaves", np.int64),
        ("train_loss", np.float64),
        ("cv_loss", np.float64),
        ("cv_se", np.float64),
        ("chosen", np.bool_),
    ]
)


class Path(Nested):
    """The trees that are best for loss + alpha * leaves, by rising alpha."""

    def __init__(self, tree: Tree, loss: str) -> None:
        nodes, total = tree.nodes, tree.nodes["weight"][0]
        if loss == "errors" and tree.class_sizes:
            self._as_leaf = nodes["errors"] / total
        else:
            self._as_leaf = nodes["weight"] / total * nodes["impurity"]
        savings = self._as_leaf - sum_children(tree, self._as_leaf)
        savings[savings <= TIED * self._as_leaf] = 0
        alphas = np.empty(tree.node_count)
        find_alphas(nodes, savings, np.empty(tree.node_count, LINK), alphas)
        super().__init__(tree, alphas, lowest=0.0)

    @property
    def losses(self) -> Array:
        """Each tree's loss on the training rows."""
        return self.totals(self._as_leaf)


def apply_ccp_alpha(tree: Tree, alpha: float) -> Tree:
    """Prune as scikit-learn does, for which 0 means not at all."""
    if alpha == 0:
        return tree
    path = Path(tree, "impurity")
    return path.cut(int(path.step_at(alpha)))


@dataclass(frozen=True)
class CostComplexity(Method):
    """Cost-complexity pruning (Breiman et al. 1984), for classification and regression.

    Gives the smallest subtree that minimises training loss + alpha * leaves. With neither `alpha`
    nor `n_leaves`, cross-validation chooses alpha, and the model's `pruning_table_` shows how; for
    that, `prune` needs the training rows.

    Parameters
    ----------
    alpha : float, optional
        The price of a leaf. With ``loss="impurity"`` it is on the scale of `ccp_alpha`.
    n_leaves : int, optional
        Take the largest tree of the path with at most this many leaves.
    cv : int, default=10
        The number of folds. They are stratified by class, and repeatable.
    rule : {"1se", "min"}, default="1se"
        Take the smallest tree within one standard error of the least cross-validated loss, or
        the one with the least.
    loss : {"impurity", "errors"}, default="impurity"
        The tree's impurity, with held-out rows scored by the Brier score; or misclassified weight.
        A regression tree uses its criterion either way.
    """

    alpha: float | None = None
    n_leaves: int | None = None
    cv: int = 10
    rule: Literal["1se", "min"] = "1se"
    loss: Literal["impurity", "errors"] = "impurity"

    def _validate(self) -> None:
        if self.alpha is not None:
            self._expect("alpha", float, "None or a finite number >= 0", lambda a: 0 <= a < inf)
        if self.n_leaves is not None:
            self._expect("n_leaves", int, "None or an integer >= 1", lambda n: n >= 1)
        if self.alpha is not None and self.n_leaves is not None:
            raise ValueError(
                f"CostComplexity got both alpha={self.alpha} and n_leaves={self.n_leaves}. Give "
                "one, or neither to cross-validate."
            )
        self._expect("cv", int, "an integer >= 2", lambda n: n >= 2)
        self._expect("rule", str, "'1se' or 'min'", ("1se", "min").__contains__)
        self._expect("loss", str, "'impurity' or 'errors'", ("impurity", "errors").__contains__)

    def _check(self, class_sizes: tuple[int, ...]) -> None:
        if self.loss == "errors":
            self._check_one_label(class_sizes)

    def _grow(self, rows: Rows) -> Pruned:
        if self.alpha is not None or self.n_leaves is not None:
            return super()._grow(rows)
        grower = rows.grower(True)
        return self._cross_validate(Path(grower.grow(), self.loss), rows, grower)

    def _prune(self, tree: Tree, rows: Rows | None) -> Pruned:
        path = Path(tree, self.loss)
        if self.alpha is not None:
            return Pruned(path.cut(int(path.step_at(self.alpha))))
        if self.n_leaves is not None:
            return Pruned(path.cut(int(np.argmax(path.n_leaves <= self.n_leaves))))
        rows = self._need(rows, "alpha, n_leaves, or the training rows to cross-validate on")
        if tree.class_sizes and (n_unknown := np.count_nonzero(rows.examples.y < 0)):
            raise ValueError(
                f"y has {n_unknown} labels that are not in classes_. {self!r} cross-validates, "
                "so give it the training rows."
            )
        return self._cross_validate(path, rows, rows.grower(True))

    def _cross_validate(self, path: Path, rows: Rows, grower: Grows) -> Pruned:
        table = np.zeros(len(path.values), TABLE)
        table["alpha"], table["n_leaves"] = path.values, path.n_leaves
        table["train_loss"] = path.losses
        if len(rows.examples.y) < 2:
            table["cv_loss"], table["cv_se"], step = np.nan, np.nan, 0
        else:
            losses, errors = table["cv_loss"], table["cv_se"] = self._score(path, rows, grower)
            slack = TIED * losses.max()
            step = np.flatnonzero(losses <= losses.min() + slack)[-1]
            if self.rule == "1se":
                step = np.flatnonzero(losses <= losses[step] + errors[step] + slack)[-1]
        table["chosen"][step] = True
        return Pruned(path.cut(step), table.view(np.recarray))

    def _score(self, path: Path, rows: Rows, grower: Grows) -> tuple[Array, Array]:
        """The mean held-out loss of each tree of the path, and its standard error."""
        # Each tree is best over a range of alphas; the geometric middle of the range stands for it.
        roots = np.sqrt(path.values)
        alphas = np.r_[roots[:-1] * roots[1:], inf]
        scorer = Scorer(path.tree, rows, counts_errors=self.loss == "errors")
        moments, order = np.zeros((N_MOMENTS, len(alphas))), rows.shuffled()
        n_folds = min(self.cv, len(order))
        with progress(rows.verbose, n_folds, "fold") as report:
            for fold in range(n_folds):
                tree, held_out = rows.grow_without(grower, order[fold::n_folds])
                trees = Path(tree, self.loss)
                totals = map(trees.totals, *scorer.moments(tree, held_out.examples))
                moments += np.array(list(totals))[:, trees.step_at(alphas)]
                report(1)
        weights = scorer.weights(rows.examples)
        total = weights.sum()
        mean = np.maximum(0, moments[0] / total)
        squares = moments[2] - 2 * mean * moments[1] + mean**2 * (weights @ weights)
        return scorer.unit * mean, scorer.unit * np.sqrt(np.maximum(0, squares)) / total
