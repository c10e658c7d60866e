"""Binary trees that are chosen as a whole, by looking ahead or by an exact search."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fasttree.estimators import parameters
from fasttree.estimators.base import with_parameters
from fasttree.estimators.cart import Cart
from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.parameters import NONE, SHARED, Allowed, number, one_of
from fasttree.estimators.tasks import Classifier, Regressor
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.criteria.criterion import Criterion
from fasttree.kernels.grow.criteria.quadratic import GINI, SQUARED_ERROR
from fasttree.kernels.records import Array
from fasttree.optimize.search import SearchSettings, optimize
from fasttree.pruning.costs import CostWeights
from fasttree.threads import Threads

if TYPE_CHECKING:
    from fasttree.growth.grower import Grower
    from fasttree.steering.branches import Branch
    from fasttree.tree.tree import Tree

_FINITE = Allowed("a finite number from 0", number(0, np.finfo(float).max).accepts)
_ALLOWED = SHARED | {
    "search": one_of("lookahead", "exact"),
    "leaf_penalty": one_of("auto") | _FINITE,
    "time_limit": Allowed("seconds above 0", lambda value: _FINITE.accepts(value) and value > 0)
    | NONE,
}


@with_parameters
class OptimizedTree(Cart):
    """What the two estimators share.

    Parameters
    ----------
    max_depth : int or None
        The most splits between the root and a leaf.
    max_leaf_nodes : int, optional
        The most leaves. This or `max_depth` must be set.
    search : {"lookahead", "exact"}
        Judge each split by greedy trees below it, which is quick and comes near the best tree; or
        go on to find the best tree and prove it, which can take hours beyond depth 3.
    loss : {"auto", "errors", "impurity"}
        The misclassified weight, or the leaves' Gini impurity. "auto" counts errors, and turns to
        impurity if that leaves only the root, as when a class is rare. In regression it is always
        the squared error.
    leaf_penalty : float or "auto"
        The price of a leaf, in the units of `CostComplexity`'s alpha: loss per unit of weight.
        "auto" is about what a leaf would gain by fitting noise.
    time_limit : float, optional
        Seconds after which the best tree so far is returned.
    verbose : bool
        Show progress. An exact search with no `time_limit` shows it anyway after 10 s.

    Attributes
    ----------
    is_optimal_ : bool
        Whether the search has proved that no tree within the limits costs less.
    loss_ : str
        The loss that was minimised: "errors" or "impurity".
    leaf_penalty_ : float
        The penalty that was used.
    """

    _declared = object  # CART's parameters are not inherited.
    _takes_several_outputs = False
    _stored: ClassVar = Cart._stored | {"is_optimal_": bool, "loss_": str, "leaf_penalty_": float}

    max_depth: int | None = 4
    max_leaf_nodes: int | None = None
    min_samples_leaf: float = 1
    search: str = "lookahead"
    loss: str = "auto"
    leaf_penalty: float | str = "auto"
    time_limit: float | None = None
    categorical_features: Any = "from_dtype"
    n_jobs: int | None = None
    verbose: bool = False

    @property
    def max_features_(self) -> int:
        """The number of columns that compete for a split: all."""
        self._check_fitted()
        return self.n_features_in_

    @property
    def _criterion(self) -> Criterion:
        return GINI if self._is_classifier else SQUARED_ERROR

    def _settings(self, examples: Examples) -> Settings:
        """Those of the greedy tree that the search starts from."""
        return Settings(
            self._criterion,
            corrects_for_chance=True,
            max_depth=parameters.read_limit(self.max_depth),
            max_leaves=parameters.read_limit(self.max_leaf_nodes),
            min_rows_leaf=parameters.count_rows(self.min_samples_leaf, examples.table.n_rows),
            verbose=bool(self.verbose),
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.max_depth is None and self.max_leaf_nodes is None:
            raise ValueError(
                f"{type(self).__name__} needs a limit on the tree's size, but max_depth and "
                "max_leaf_nodes are both None. Set one, or use a DecisionTree estimator."
            )

    def _learn(self, examples: Examples, classes: tuple[Array, ...], threads: Threads) -> None:
        costs = self._read_costs(classes)
        weights = CostWeights.of(costs, examples)
        losses = ("errors", "impurity") if classes else ("impurity",)
        search = SearchSettings(
            is_exact=self.search == "exact",
            losses=losses if self.loss == "auto" else (self.loss,),
            penalty=None if isinstance(self.leaf_penalty, str) else float(self.leaf_penalty),
            costs=weights.costs,
            deadline=self.time_limit and time.monotonic() + self.time_limit,
        )
        found = optimize(weights.weigh(examples), self._settings(examples), search, threads)
        fitted: dict[str, Any] = {
            "is_optimal_": found.is_optimal,
            "loss_": found.loss,
            "leaf_penalty_": found.penalty,
        }
        if costs is not None:
            fitted["costs_"] = costs
        self._set_tree(weights.restored(found.tree), classes, **fitted)

    def _regrow(
        self, branches: list[Branch], examples: Examples, grower: Grower, threads: Threads
    ) -> list[Tree]:
        """Each branch is searched with the fitted loss and penalty, in its part of the time."""
        by_cost, weighed = CostWeights.of(vars(self).get("costs_"), examples), grower.examples

        def search(branch: Branch) -> Tree:
            share = np.average(branch.repeats, weights=weighed.weights)
            own = SearchSettings(
                is_exact=self.search == "exact",
                losses=(vars(self)["loss_"],),
                penalty=vars(self)["leaf_penalty_"] / float(share),
                costs=by_cost.costs,
                deadline=self.time_limit and time.monotonic() + self.time_limit / len(branches),
            )
            found = optimize(branch.examples(weighed), branch.settings, own, threads)
            return by_cost.restored(found.tree)

        return list(map(search, branches))

    def _inherited(self) -> dict[str, Any]:
        """A tree that is pruned or steered is no longer the one that was proved best."""
        kept = {name: vars(self)[name] for name in ("loss_", "leaf_penalty_")}
        return super()._inherited() | kept | {"is_optimal_": False}


@documented_like(parameters, OptimizedTree)
@with_parameters
class OptimizedTreeClassifier(OptimizedTree, Classifier):
    """A small classification tree that is chosen as a whole, and not one split at a time.

    It minimises the training loss plus `leaf_penalty` for each leaf, within the limits on its size.
    The result is an ordinary binary tree, with every method of `DecisionTreeClassifier`.

    Examples
    --------
    >>> from fasttree import OptimizedTreeClassifier
    >>> X = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0], [0, 0, 1]]
    >>> model = OptimizedTreeClassifier(max_depth=2, search="exact").fit(X, [0, 1, 1, 0, 0])
    >>> model.score(X, [0, 1, 1, 0, 0]), model.is_optimal_
    (1.0, True)
    """

    _allowed = _ALLOWED | {"loss": one_of("auto", "errors", "impurity")}

    class_weight: Any = None
    costs: Any = None


@documented_like(parameters, OptimizedTree)
class OptimizedTreeRegressor(OptimizedTree, Regressor):
    """A small regression tree that is chosen as a whole, and not one split at a time.

    It minimises the mean squared error plus `leaf_penalty` for each leaf, within the limits on its
    size. The result is an ordinary binary tree, with every method of `DecisionTreeRegressor`.

    Examples
    --------
    >>> from fasttree import OptimizedTreeRegressor
    >>> model = OptimizedTreeRegressor(max_leaf_nodes=2).fit([[1], [2], [8], [9]], [1, 2, 70, 71])
    >>> model.predict([[3], [7]]).tolist()
    [1.5, 70.5]
    """

    _allowed = _ALLOWED | {"loss": one_of("auto", "impurity")}
