"""What each parameter means and may be. One name means one thing in every estimator.

The estimators' docstrings take their shared entries from here.

Parameters
----------
splitter : {"best", "random"}
    Try every cut of a numeric column, or one that is drawn evenly from its range at the node.
max_depth : int, optional
    The most splits between the root and a leaf. By default there is no limit.
min_samples_split : int or float
    The fewest rows that a node needs to be split, or that number as a fraction of all rows.
min_samples_leaf : int or float
    The fewest rows in a leaf, or that number as a fraction of all rows.
min_weight_fraction_leaf : float
    The least weight in a leaf, as a fraction of all the weight.
max_features : int, float, "sqrt", "log2" or None
    How many columns are drawn at each node to compete for its split: a number, a fraction, a
    function of the number of columns, or None for all. More are drawn while none can split.
random_state : int or NumPy generator, optional
    Seeds whatever is drawn at random. With an integer the model is the same for any `n_jobs`.
max_leaf_nodes : int, optional
    Grow this many leaves at most, always splitting the leaf that gains most.
min_impurity_decrease : float
    The least fall in impurity, times the node's share of all weight, that a split must bring.
class_weight : dict, list of dicts or "balanced", optional
    A factor for the `sample_weight` of each class, with a dict for each output if there are
    several. "balanced" gives every class the same total weight.
costs : dict, optional
    What an error costs where that is not 1: `{true: {predicted: cost}}`, or
    `{(true, predicted): cost}`. `predict` then aims at the least cost.
ccp_alpha : float
    scikit-learn's cost-complexity parameter. More prunes harder, and 0 prunes nothing.
monotonic_cst : sequence or dict of {1, -1, 0}, optional
    For each column, by position or name: the prediction may only rise with it (1), or only fall
    (-1). A classifier must have two classes, and the second one's probability is constrained.
categorical_features : "from_dtype", or names, positions or a mask
    Columns to treat as categories, besides those of text or category type.
correct_for_chance : bool
    Let a categorical column with many levels compete only on what it gains beyond chance, so
    that names and postcodes do not take the tree over. False gives the plain search.
missing : {"learn", "surrogate"}
    Send missing values to the side that gains more, or route them by surrogate splits, which are
    the splits on other columns that agree best with the chosen one.
min_impurity : float, optional
    A node at or below this impurity is a leaf.
min_gain : float, optional
    A split must lower its node's impurity by more than this.
pruning : str or object from `fasttree.pruning`, optional
    The method that prunes the grown tree, such as "cost_complexity" or "reduced_error".
n_jobs : int, optional
    The number of threads; by default, one for each core that the process may use. It never
    changes the result.
verbose : bool
    Show a progress bar.
n_estimators : int
    The number of trees.
bootstrap : bool
    Grow each tree on rows drawn with replacement, instead of on all the rows.
max_samples : int or float, optional
    How many rows each tree draws: a number, or a fraction of the total weight. By default, as
    many as there are rows.
oob_score : bool or callable
    Score each row with the trees that did not draw it. The score is accuracy or R², or else what
    the given `metric(y, predicted)` returns.
warm_start : bool
    Make `fit` add trees to the fitted ones, up to `n_estimators`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fasttree.kernels.grow.records import NEVER

MOST_TREES = 100_000_000  # no memory holds more, and no fit of them would end


class Allowed(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Allowed) -> Allowed:
        return Allowed(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def is_integer(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating)


def integer(least: int) -> Allowed:
    return Allowed(f"an integer from {least}", lambda value: is_integer(value) and value >= least)


def number(least: float, most: float = math.inf) -> Allowed:
    return Allowed(
        f"a number from {least}" + (f" to {most}" if most < math.inf else ""),
        lambda value: (is_integer(value) or _is_float(value)) and least <= value <= most,
    )


def one_of(*names: str) -> Allowed:
    return Allowed(
        " or ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names
    )


NONE = Allowed("None", lambda value: value is None)
FLAG = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
FRACTION = Allowed("a fraction in (0, 1]", lambda value: _is_float(value) and 0 < value <= 1)
N_TREES = Allowed(
    f"an integer from 1 to {MOST_TREES:,}",
    lambda value: is_integer(value) and 1 <= int(value) <= MOST_TREES,
)
_GENERATORS = (np.random.RandomState, np.random.Generator)

SHARED = {
    "ccp_alpha": number(0),
    "correct_for_chance": FLAG,
    "max_depth": integer(1) | NONE,
    "max_features": integer(1) | FRACTION | one_of("sqrt", "log2") | NONE,
    "max_leaf_nodes": integer(2) | NONE,
    "min_cases": Allowed("a number above 0", lambda value: number(0).accepts(value) and value > 0),
    "min_gain": number(0) | NONE,
    "min_impurity": number(0) | NONE,
    "min_impurity_decrease": number(0),
    "min_samples_leaf": integer(1) | FRACTION,
    "min_samples_split": integer(2) | FRACTION,
    "min_weight_fraction_leaf": number(0, 0.5),
    "missing": one_of("learn", "surrogate"),
    "n_jobs": Allowed("an integer other than 0", lambda value: is_integer(value) and value != 0)
    | NONE,
    "random_state": integer(0)
    | Allowed("a NumPy generator", lambda value: isinstance(value, _GENERATORS))
    | NONE,
    "splitter": one_of("best", "random"),
    "verbose": FLAG | integer(0),
}


def check(owner: str, values: Mapping[str, Any], allowed: Mapping[str, Allowed]) -> None:
    """Parameters that `allowed` leaves out are checked where they are read."""
    for name, value in values.items():
        if name in allowed and not allowed[name].accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {allowed[name].description}; "
                f"got {value!r}."
            )


def read_limit(value: int | None) -> int | None:
    """A limit on depth or leaves; None if there is none, or no tree could reach it."""
    return None if value is None or int(value) >= NEVER else int(value)


def count_rows(value: float, n_rows: int) -> int:
    """A limit given as a number of rows, or as a fraction of them."""
    return min(int(value), n_rows + 1) if is_integer(value) else math.ceil(value * n_rows)


def count_features(value: float | str | None, n_features: int) -> int:
    if value is None:
        return n_features
    if isinstance(value, str):
        return max(1, int(math.sqrt(n_features) if value == "sqrt" else math.log2(n_features)))
    return min(int(value), n_features) if is_integer(value) else max(1, int(value * n_features))


def draw_seed(random_state: Any) -> int:
    """A 64-bit seed. None draws from NumPy's global generator, as in scikit-learn."""
    if is_integer(random_state):
        return int(random_state) % 2**64
    source = np.random if random_state is None else random_state
    return int.from_bytes(source.bytes(8), "little")
