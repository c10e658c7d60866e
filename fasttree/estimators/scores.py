"""The measures behind a split, for a table's columns or for counts of classes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fasttree.estimators import parameters
from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.estimator import Estimator
from fasttree.export.condition_text import ConditionFormatter
from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Table
from fasttree.inputs.training import read_examples
from fasttree.inputs.types.inference import TypedColumn, without_unused
from fasttree.kernels.grow.criteria.logarithmic import ENTROPY
from fasttree.kernels.grow.criteria.quadratic import GINI
from fasttree.kernels.records import Array
from fasttree.threads import Threads, count_threads
from fasttree.tree.conditions import split_at
from fasttree.tree.ranges import positions_in
from fasttree.tree.tree import Tree

_BY_ENTROPY = Settings(ENTROPY, "id3", "branches", "branch", max_depth=1)
_BY_GINI = Settings(GINI, max_depth=1)


def entropy(counts: Any) -> float:
    """The entropy of some classes.

    Parameters
    ----------
    counts : sequence of float
        The number of rows, or the weight, of each class.

    Returns
    -------
    float
        In bits. It is 0 if there is only one class, or none.

    Examples
    --------
    >>> import fasttree
    >>> fasttree.entropy([5, 5]), round(fasttree.entropy([9, 5]), 3)
    (1.0, 0.94)
    """
    shares = _shares(counts)
    return float(shares @ np.log2(1 / shares))


@documented_like(entropy)
def gini(counts: Any) -> float:
    """The Gini impurity of some classes.

    Returns
    -------
    float
        The chance that two rows, drawn with replacement, are of different classes.

    Examples
    --------
    >>> import fasttree
    >>> fasttree.gini([5, 5])
    0.5
    """
    shares = _shares(counts)
    return float(shares @ (1 - shares))


def _shares(counts: Any) -> Array:
    weights = np.asarray(counts, np.float64)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"counts must be a sequence of finite numbers from 0; got {counts!r}.")
    if not weights.any():
        return np.ones(1)
    weights = weights / weights.max()
    shares: Array = weights[weights > 1e-300] / weights.sum()
    return shares


class SplitScore(NamedTuple):
    """How well one column alone parts the classes. Entropies are in bits.

    Attributes
    ----------
    feature : str
        The column's name.
    split : str
        Its branches, as ID3 makes them: one for each category, or the two of the best cut, and
        one for missing values. Empty if the column has one value.
    gain : float
        The fall in entropy.
    split_information : float
        The entropy of the branches' weights.
    gain_ratio : float
        Gain over split information.
    smoothed_gain_ratio : float
        Gain over the sum of split information and its mean among the columns that can split.
    gini : float
        The Gini impurity that `split` leaves.
    binary_split : str
        The best split in two by Gini impurity, which is CART's.
    binary_gini : float
        The Gini impurity that it leaves.
    """

    feature: str
    split: str
    gain: float
    split_information: float
    gain_ratio: float
    smoothed_gain_ratio: float
    gini: float
    binary_split: str
    binary_gini: float


@documented_like(parameters, Estimator.fit)
def score_splits(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    categorical_features: Any = "from_dtype",
    feature_names: Any = None,
    n_jobs: int | None = None,
) -> list[SplitScore]:
    """Score the best split of each column of `X` against the classes `y`, in column order.

    Parameters
    ----------
    y : array-like of shape (rows,)
        Each row's class.

    Returns
    -------
    list of SplitScore
        `pandas.DataFrame` makes a table of it.

    Examples
    --------
    >>> import fasttree
    >>> X, y = [[20, 1], [30, 0], [50, 1], [60, 0]], ["no", "no", "yes", "yes"]
    >>> scores = fasttree.score_splits(X, y, feature_names=["age", "member"])
    >>> [(score.feature, score.gain) for score in scores]
    [('age', 1.0), ('member', 0.0)]
    """
    parameters.check("score_splits", {"n_jobs": n_jobs}, parameters.SHARED)
    examples, _ = read_examples(
        X,
        y,
        sample_weight,
        regression=False,
        categorical_features=categorical_features,
        feature_names=feature_names,
        keeps_order=True,
        n_jobs=n_jobs,
    )
    if examples.y.shape[1] > 1:
        raise ValueError(f"y has {examples.y.shape[1]} columns. Score one at a time.")
    features = range(len(examples.table.schema.types))
    with Threads(count_threads(n_jobs)) as threads:
        scores = threads.map(lambda feature: _score(_only(examples, feature)), features)
    smoothing = np.mean([score.split_information for score in scores if score.split] or [1.0])
    return [
        score._replace(smoothed_gain_ratio=_ratio(score.gain, score.split_information + smoothing))
        for score in scores
    ]


def _only(examples: Examples, feature: int) -> Examples:
    table = examples.table
    schema = Schema((table.schema.types[feature],), (table.schema.name(feature),))
    column = Table(schema, table.n_rows, [table.column(feature)])
    return Examples(column, examples.y, examples.class_sizes, examples.weights)


def _as_nominal(examples: Examples) -> Examples:
    """The one column as ID3 reads it, which knows no order among categories."""
    table = examples.table
    if not table.schema.types[0].is_ordered:
        return examples
    nominal, codes = without_unused(TypedColumn(table.schema.types[0], table.column(0)))
    schema = Schema((nominal,), table.schema.names)
    return replace(examples, table=Table(schema, table.n_rows, [codes]))


def _score(examples: Examples) -> SplitScore:
    stump = Grower(_as_nominal(examples), _BY_ENTROPY, Threads(1)).grow()
    halves = Grower(examples, _BY_GINI, Threads(1)).grow()
    gain, information = float(stump.nodes["gain"][0]), entropy(stump.nodes["weight"][1:])
    return SplitScore(
        feature=stump.schema.name(0),
        split=_describe(stump),
        gain=gain,
        split_information=information,
        gain_ratio=_ratio(gain, information),
        smoothed_gain_ratio=0.0,
        gini=_gini_left(stump),
        binary_split=_describe(halves),
        binary_gini=_gini_left(halves),
    )


def _gini_left(stump: Tree) -> float:
    """The Gini impurity after the split, found without a table of branches by classes."""
    leaves = stump.nodes[stump.is_leaf]
    counts = stump.counts["weight"][positions_in(leaves["first_count"], leaves["n_counts"])]
    shares = counts / leaves["weight"].repeat(leaves["n_counts"])
    return float(np.average(1 - shares, weights=counts))


def _ratio(gain: float, information: float) -> float:
    return float(gain / information) if information else 0.0


def _describe(stump: Tree) -> str:
    if stump.node_count == 1:
        return ""
    return ConditionFormatter(stump.schema).branches(split_at(stump, 0))
