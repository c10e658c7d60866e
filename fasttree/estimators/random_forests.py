"""The two random forests, with scikit-learn's parameters."""

from __future__ import annotations

from dataclasses import field
from typing import Any

import numpy as np

from fasttree.estimators import parameters
from fasttree.estimators.base import with_parameters
from fasttree.estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.forest import Forest
from fasttree.estimators.parameters import FLAG, N_TREES, NONE, Allowed, integer
from fasttree.estimators.tasks import Classifier, Regressor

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


@documented_like(parameters, DecisionTreeClassifier)
@with_parameters
class RandomForestClassifier(Forest, Classifier):
    """A random forest of exact CART trees, which averages their class probabilities.

    Parameters
    ----------
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", optional
        A factor for the `sample_weight` of each class. "balanced" gives every class the same total
        weight in the table, and "balanced_subsample" in the rows that are drawn for each tree.

    Attributes
    ----------
    oob_decision_function_ : ndarray of shape (rows, classes)
        With `oob_score`: each training row's probabilities, from the trees that did not draw it.
        A row that every tree drew has NaN.

    Examples
    --------
    >>> from fasttree import RandomForestClassifier
    >>> X, y = [[x] for x in range(40)], ["low"] * 20 + ["high"] * 20
    >>> forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> forest.predict([[2], [37]]).tolist()
    ['low', 'high']
    """

    _tree_type = DecisionTreeClassifier
    _allowed = DecisionTreeClassifier._allowed | _ALLOWED

    criterion: str = "gini"


@documented_like(parameters, DecisionTreeRegressor)
@with_parameters
class RandomForestRegressor(Forest, Regressor):
    """A random forest of exact CART trees, which averages their predictions.

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (rows,)
        With `oob_score`: each training row's prediction, from the trees that did not draw it. A
        row that every tree drew has NaN.

    Examples
    --------
    >>> from fasttree import RandomForestRegressor
    >>> X, y = [[x] for x in range(40)], [10] * 20 + [30] * 20
    >>> forest = RandomForestRegressor(10, random_state=0).fit(X, y)
    >>> forest.predict([[2], [37]]).tolist()
    [10.0, 30.0]
    """

    _tree_type = DecisionTreeRegressor
    _allowed = DecisionTreeRegressor._allowed | _ALLOWED

    criterion: str = "squared_error"
    max_features: float | str | None = 1.0
    class_weight: Any = field(init=False)
