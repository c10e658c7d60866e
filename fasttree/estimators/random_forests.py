"""The two random forests, with scikit-learn's parameters."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.estimators.base import Classifier, Regressor, r_squared
from fasttree.estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.estimators.forest import Forest
from fasttree.estimators.parameters import FLAG, N_TREES, NONE, Allowed, integer
from fasttree.kernels.records import Array
from fasttree.predict.ensemble import likeliest

_ALLOWED = {
    "n_estimators": N_TREES,
    "bootstrap": FLAG,
    "oob_score": FLAG | Allowed("a function", callable),
    "warm_start": FLAG,
    "max_samples": integer(1)
    | Allowed(
        "a fraction above 0",
        lambda value: isinstance(value, float | np.floating) and 0 < float(value) < np.inf,
    )
    | NONE,
}


class RandomForestClassifier(Forest, Classifier):
    """A random forest of exact CART trees, which averages their class probabilities.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt" or "log2", or None for all
        How many columns, drawn at each node, compete.
    bootstrap : bool
        Grow each tree on rows drawn with replacement, instead of on all.
    max_samples : int or float, optional
        How many to draw: a number, or a fraction of the total weight. By default, as many as
        there are rows.
    oob_score : bool or callable
        Score each row with the trees that did not draw it, by accuracy or `metric(y, predicted)`.
    random_state : int or NumPy generator, optional
        With an integer the forest is always the same, whatever `n_jobs` is.
    warm_start : bool
        Make `fit` add trees to the fitted ones, up to `n_estimators`.
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", optional
        Multiplies `sample_weight`. "balanced_subsample" balances the rows drawn for each tree.
    n_jobs : int, optional
        Threads; by default every core that the process may use.
    verbose : bool
        Show a progress bar.

    The other parameters are those of `DecisionTreeClassifier`.

    Attributes
    ----------
    estimators_, estimators_samples_, classes_, n_classes_, n_outputs_, n_features_in_,
    feature_names_in_, feature_importances_
        As in scikit-learn.
    oob_score_, oob_decision_function_
        With `oob_score`. A row that every tree drew has NaN, and is left out of the score.
    """

    _tree_type = DecisionTreeClassifier
    _allowed = DecisionTreeClassifier._allowed | _ALLOWED

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        correct_for_chance: bool = True,
    ) -> None:
        self._keep(locals())

    _predict_shares = Forest._average

    def _predict_labels(self, X: Any) -> Array:
        table = self._read(X)
        return self._grove.ensemble.labels(table, self.n_jobs)

    def _score_votes(
        self, votes: Array, y: Array, classes: tuple[Array, ...], n_cases: Array
    ) -> Any:
        predicted = likeliest(votes, tuple(map(len, classes))).repeat(n_cases, axis=0)
        y = y.repeat(n_cases, axis=0)
        if not callable(self.oob_score):
            return float(np.mean((predicted == y).all(axis=1)))
        truth, guesses = (
            np.stack([own[at] for own, at in zip(classes, labels.T, strict=True)], axis=1)
            for labels in (y, predicted)
        )
        return self.oob_score(_flat(truth), _flat(guesses))

    def _name_votes(self, votes: Array, class_sizes: tuple[int, ...]) -> dict[str, Array]:
        shares = np.zeros((len(votes), max(class_sizes), len(class_sizes)))
        for output, own in enumerate(np.split(votes, np.cumsum(class_sizes[:-1], dtype=int), 1)):
            shares[:, : own.shape[1], output] = own
        return {"oob_decision_function_": _flat(shares)}


class RandomForestRegressor(Forest, Regressor):
    """A random forest of exact CART trees, which averages their predictions.

    The parameters are those of `RandomForestClassifier` and `DecisionTreeRegressor`. With
    `oob_score`, `oob_score_` is R² and `oob_prediction_` holds the predictions.
    """

    _tree_type = DecisionTreeRegressor
    _allowed = DecisionTreeRegressor._allowed | _ALLOWED

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        correct_for_chance: bool = True,
    ) -> None:
        self._keep(locals())

    _predict_means = Forest._average

    def _score_votes(
        self, votes: Array, y: Array, classes: tuple[Array, ...], n_cases: Array
    ) -> Any:
        votes, y = votes.repeat(n_cases, axis=0), y.repeat(n_cases, axis=0)
        if callable(self.oob_score):
            return self.oob_score(_flat(y), _flat(votes))
        return r_squared(y, votes, None)

    def _name_votes(self, votes: Array, class_sizes: tuple[int, ...]) -> dict[str, Array]:
        return {"oob_prediction_": _flat(votes)}


def _flat(by_output: Array) -> Array:
    """Without the last axis, if there is only one output."""
    return by_output[..., 0] if by_output.shape[-1] == 1 else by_output
