"""CART's pruning."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Literal, Self

import numpy as np

from fasttree.growth.grower import Grower
from fasttree.pruning.cross_validation import FoldTrees, make_folds
from fasttree.pruning.data import PruningData
from fasttree.pruning.method import TIED, Method, Pruned, RowsNeeded
from fasttree.pruning.path import Path
from fasttree.pruning.splitters import IndexPairs, SavedSplitter, is_splitter
from fasttree.tree.tree import Tree

LOSSES = ("auto", "errors", "impurity")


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
    cv : int, scikit-learn splitter or list of index pairs, default=10
        A number of folds, which are stratified by class, repeatable, and divide none of the
        `groups` of `fit`. Or the folds themselves, as from `TimeSeriesSplit()`: a pair has the
        positions of the training rows and those of the test rows.
    rule : {"1se", "min"}, default="1se"
        Take the smallest tree within one standard error of the least cross-validated loss, or
        the one with the least.
    loss : {"auto", "errors", "impurity"}, default="auto"
        Misclassified weight; or the tree's impurity, with held-out rows scored by the Brier score.
        "auto" counts errors, and turns to impurity if cross-validation or `n_leaves` then leaves
        only the root, as happens when a class is rare. A regression tree always uses its criterion.

    Examples
    --------
    One row in twenty has the wrong class, and the full tree has a leaf for each of them.

    >>> from fasttree import DecisionTreeClassifier
    >>> from fasttree.pruning import CostComplexity
    >>> X = [[x] for x in range(200)]
    >>> y = [(x >= 100) != (x % 20 == 10) for x in range(200)]
    >>> full = DecisionTreeClassifier().fit(X, y)
    >>> full.get_n_leaves(), full.prune(CostComplexity(alpha=0.01)).get_n_leaves()
    (22, 2)
    >>> DecisionTreeClassifier(pruning=CostComplexity(cv=5)).fit(X, y).get_n_leaves()
    2
    """

    alpha: float | None = None
    n_leaves: int | None = None
    cv: Any = 10
    rule: Literal["1se", "min"] = "1se"
    loss: Literal["auto", "errors", "impurity"] = "auto"

    def _validate(self) -> None:
        self._expect_non_negative("alpha")
        self._expect("n_leaves", int, "None or an integer >= 1", lambda n: n >= 1)
        if self.alpha is not None and self.n_leaves is not None:
            raise ValueError(
                f"CostComplexity got both alpha={self.alpha} and n_leaves={self.n_leaves}. Give "
                "one, or neither to cross-validate."
            )
        if isinstance(self.cv, Iterable) and not hasattr(self.cv, "split"):
            object.__setattr__(self, "cv", IndexPairs.of(self.cv))  # a generator is read only once
        elif not is_splitter(self.cv):
            wanted = "an integer >= 2, a splitter or a list of index pairs"
            self._expect("cv", int, wanted, lambda n: n >= 2)
        self._expect("rule", str, "'1se' or 'min'", ("1se", "min").__contains__)
        self._expect("loss", str, "'auto', 'errors' or 'impurity'", LOSSES.__contains__)

    def _without_code(self) -> Self:
        return replace(self, cv=SavedSplitter.of(self.cv)) if is_splitter(self.cv) else self

    @property
    def _rows_needed(self) -> RowsNeeded:
        return "training" if self.alpha is None and self.n_leaves is None else None

    def _check(self, class_sizes: tuple[int, ...]) -> None:
        if self.loss == "errors":
            self._check_one_label(class_sizes)

    def _grow(self, data: PruningData) -> Pruned:
        if not self._rows_needed:
            return super()._grow(data)
        grower = data.grower(reused=True)
        return self._cross_validate(grower.grow(), data, grower)

    def _prune(self, tree: Tree, data: PruningData | None) -> Pruned:
        if self.alpha is not None:
            return Pruned(next(self._paths(tree)).at(self.alpha))
        if self.n_leaves is not None:
            return _first_to_split(
                Pruned(path.cut(int(np.argmax(path.n_leaves <= self.n_leaves))))
                for path in self._paths(tree)
            )
        data = self._need(data, "alpha, n_leaves, or the training rows to cross-validate on")
        if tree.class_sizes and (n_unknown := np.count_nonzero(data.examples.y < 0)):
            raise ValueError(
                f"y has {n_unknown} labels that are not in classes_. {self!r} cross-validates, "
                "so give it the training rows."
            )
        return self._cross_validate(tree, data, data.grower(reused=True))

    def _may_keep_more(self, earlier: Self, fitted: Pruned) -> bool:
        table, least_alpha = fitted.table, inf if earlier.alpha is None else earlier.alpha
        most_leaves: float = max(fitted.tree.n_leaves, earlier.n_leaves or 0)
        if table is not None:
            step = int(table["chosen"].argmax())
            least_alpha = table["alpha"][step]
            most_leaves = table["n_leaves"][step - 1] - 1 if step else inf
        if self.alpha is not None:
            return self.alpha < least_alpha * (1 - TIED)
        return self.n_leaves is not None and self.n_leaves > most_leaves

    def _cross_validate(self, tree: Tree, data: PruningData, grower: Grower) -> Pruned:
        folds = FoldTrees(data, grower, make_folds(self.cv, data))
        return _first_to_split(folds.choose(path, self.rule) for path in self._paths(tree))

    def _paths(self, tree: Tree) -> Iterator[Path]:
        """The path of each loss to try."""
        can_count_errors = len(tree.class_sizes) == 1
        if can_count_errors and self.loss != "impurity":
            yield Path(tree, "errors")
        if not can_count_errors or self.loss != "errors":
            yield Path(tree, "impurity")


def _first_to_split(results: Iterable[Pruned]) -> Pruned:
    """The first result that is more than a root, or else the last."""
    for result in results:
        if result.tree.node_count > 1:
            break
    return result
