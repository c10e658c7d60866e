"""The textbook recursion: try every split of every column, divide the rows, recurse.

It is the tests' oracle and the benchmarks' baseline, so it shares nothing with the package and
computes every impurity afresh from the rows. X is a 2-D array of numbers with NaN for a missing
value; classes are 0, 1, ...; y may have a column for each output.

    learner = Learner(X, y, criterion="entropy", categorical=(0,))
    root = learner.grow()
    learner.predict(root, X)
"""

from dataclasses import dataclass, field
from itertools import combinations, pairwise

import numpy as np

TIE = 1e-10


def entropy_of(weights):
    shares = weights[weights > 0] / weights.sum()
    return -shares @ np.log2(shares)


def entropy(y, w):
    return entropy_of(np.bincount(y, w))


def gini(y, w):
    shares = np.bincount(y, w) / w.sum()
    return 1 - shares @ shares


def squared_error(y, w):
    return mean((y - mean(y, w)) ** 2, w)


def absolute_error(y, w):
    return mean(abs(y - median(y, w)), w)


def poisson(y, w):
    """Half the mean Poisson deviance. A node may not predict zero."""
    counted = y > 0
    if not counted.any():
        return np.inf
    return (w * y)[counted] @ np.log(y[counted] / mean(y, w)) / w.sum()


def majority(y, w):
    weights = np.bincount(y, w)
    return np.argmax(weights >= weights.max() * (1 - TIE))


def mean(y, w):
    return y @ w / w.sum()


def median(y, w):
    """Halfway between the lowest and the highest value with at most half the weight either side."""
    order = np.argsort(y)
    below = np.cumsum(w[order]) / w.sum()
    return (y[order][below >= 0.5 - TIE][0] + y[order][below > 0.5 + TIE][0]) / 2


# The impurity of a node's rows, and what a leaf of them predicts.
CRITERIA = {
    "gini": (gini, majority),
    "entropy": (entropy, majority),
    "log_loss": (entropy, majority),
    "gain_ratio": (entropy, majority),
    "smoothed_gain_ratio": (entropy, majority),
    "squared_error": (squared_error, mean),
    "absolute_error": (absolute_error, median),
    "poisson": (poisson, mean),
}


@dataclass
class Split:
    """A cut between the values `lower` and `upper`, or a branch for each group of categories.

    With neither, the known values all take branch 0.
    """

    feature: int
    lower: float | None = None
    upper: float | None = None
    groups: tuple = ()
    missing: int | None = None  # the branch of missing values, if the node has any
    gain: float = 0.0

    @property
    def threshold(self):
        """The midpoint, or the lower value where no number lies between them."""
        if self.lower is None:
            return np.inf
        with np.errstate(invalid="ignore"):
            middle = self.lower / 2 + self.upper / 2
        return middle if self.lower <= middle < self.upper else self.lower

    def branches(self, values):
        """The branch of each of these training values."""
        branch = np.zeros(len(values), int) if self.lower is None else 1 * (values > self.lower)
        for index, group in enumerate(self.groups):
            branch[np.isin(values, group)] = index
        if self.missing is not None:
            branch[np.isnan(values)] = self.missing
        return branch


@dataclass
class Node:
    rows: np.ndarray
    split: Split | None = None
    children: list = field(default_factory=list)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class Learner:
    """CART, or ID3 if `multiway`. The limits mean what they do in the estimators."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    criterion: str = "gini"
    categorical: tuple = ()
    multiway: bool = False
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    min_impurity: float = 0.0
    min_gain: float | None = None

    def __post_init__(self):
        if self.weights is None:
            self.weights = np.ones(len(self.y))
        self.outputs = self.y.reshape(len(self.y), -1).T
        self.rows = np.flatnonzero(self.weights > 0)
        self.weight = self.weights.sum()
        self.measure, self.summary = CRITERIA[self.criterion]

    def grow(self, rows=None, depth=0):
        rows = self.rows if rows is None else rows
        split = self.choose(rows, depth)
        if split is None:
            return Node(rows)
        return Node(rows, split, [self.grow(part, depth + 1) for part in self.parts(rows, split)])

    def choose(self, rows, depth=0):
        """The split of a node, or None for a leaf."""
        if not self.may_split(rows, depth):
            return None
        tied = self.best_splits(rows)
        if not tied or not self.is_worth(rows, tied[0].gain):
            return None
        return tied[0] if self.multiway else self.widest(tied)

    def may_split(self, rows, depth):
        return (
            depth != self.max_depth
            and len(rows) >= self.min_samples_split
            and (self.y[rows] != self.y[rows[0]]).any()
            and self.impurity(rows) > self.min_impurity
        )

    def is_worth(self, rows, gain):
        slack = TIE * self.impurity(rows)
        share = self.weights[rows].sum() / self.weight
        return share * (gain + slack) >= self.min_impurity_decrease and (
            self.min_gain is None or gain > self.min_gain + slack
        )

    def best_splits(self, rows, features=None):
        """All that tie for best, by column and then by cut."""
        features = range(self.X.shape[1]) if features is None else features
        columns = [splits for feature in features if (splits := self.splits(rows, feature))]
        slack = TIE * self.impurity(rows)
        if self.criterion.endswith("ratio"):
            return self._best_ratios(rows, [_best(splits, slack)[0] for splits in columns])
        return _best([split for splits in columns for split in splits], slack)

    def _best_ratios(self, rows, splits):
        if not splits:
            return []
        gains = np.array([split.gain for split in splits])
        information = np.array([self.split_information(rows, split) for split in splits])
        if self.criterion == "gain_ratio":
            ratios = np.where(gains >= gains.mean() - 0.001, gains / information, -np.inf)
        else:
            ratios = gains / (information + information.mean())
        return [splits[index] for index in np.flatnonzero(ratios >= ratios.max() - TIE)]

    def split_information(self, rows, split):
        return entropy_of(np.array([self.weights[part].sum() for part in self.parts(rows, split)]))

    def widest(self, splits):
        """The first of the splits with the widest gap."""
        gaps = np.array([self.gap(split) for split in splits])
        return splits[np.argmax(gaps >= gaps.max() - TIE * self.weight)]

    def gap(self, split):
        """How far apart the mid-ranks of a cut's neighbours are, by weight in the whole column."""
        if split.lower is None:
            return 0.0
        column = self.X[:, split.feature]
        lower, upper = (
            self.weights[column < value].sum() + self.weights[column == value].sum() / 2
            for value in (split.lower, split.upper)
        )
        return upper - lower

    def splits(self, rows, feature):
        """Every split of one column that the limits allow, with its gain."""
        impurity, allowed = self.impurity(rows), []
        for split in self._candidates(self.X[rows, feature], feature):
            parts = self.parts(rows, split)
            weights = [self.weights[part].sum() for part in parts]
            if (
                min(map(len, parts)) >= self.min_samples_leaf
                and min(weights) >= self.min_weight_fraction_leaf * self.weight
            ):
                after = np.dot(weights, [self.impurity(part) for part in parts]) / sum(weights)
                split.gain = impurity - after
                if np.isfinite(after):
                    allowed.append(split)
        return allowed

    def _candidates(self, values, feature):
        is_missing = np.isnan(values)
        levels = np.unique(values[~is_missing])
        if feature in self.categorical and self.multiway:
            if len(levels) + is_missing.any() > 1:
                groups = tuple((level,) for level in levels)
                yield Split(feature, groups=groups, missing=len(levels))
            return
        sides = [None] if not is_missing.any() else [2] if self.multiway else [0, 1]
        if feature in self.categorical:
            for groups in _two_groups(levels):
                yield from (Split(feature, groups=groups, missing=side) for side in sides)
        else:
            for lower, upper in pairwise(levels):
                yield from (Split(feature, lower, upper, missing=side) for side in sides)
        if is_missing.any() and len(levels):
            yield Split(feature, missing=1)

    def parts(self, rows, split):
        """The rows of each branch that has any."""
        branch = split.branches(self.X[rows, split.feature])
        return [rows[branch == index] for index in range(branch.max() + 1)]

    def impurity(self, rows):
        weights = self.weights[rows]
        return sum(self.measure(y[rows], weights) for y in self.outputs) / len(self.outputs)

    def value(self, rows):
        """What a leaf of these rows predicts."""
        values = [self.summary(y[rows], self.weights[rows]) for y in self.outputs]
        return np.reshape(values, self.y.shape[1:])

    def predict(self, root, X):
        return np.array([self.value(self._end_of_path(root, row).rows) for row in X])

    def _end_of_path(self, node, row):
        while node.split is not None:
            branch = self._branch(node, row[node.split.feature])
            if branch is None and self.multiway:
                break
            if branch is None:
                branch = np.argmax([self.weights[child.rows].sum() for child in node.children])
            node = node.children[branch]
        return node

    def _branch(self, node, value):
        """Where a new value goes, or None if the node has seen nothing like it."""
        split, seen = node.split, self.X[node.rows, node.split.feature]
        if split.feature in self.categorical and value not in seen:
            if self.multiway and value in self.X[self.rows, split.feature]:
                return None
            value = np.nan
        if np.isnan(value):
            return split.missing if np.isnan(seen).any() else None
        return (
            split.branches(np.array([value]))[0] if split.groups else int(value > split.threshold)
        )


def _best(splits, slack):
    most = max((split.gain for split in splits), default=0)
    return [split for split in splits if split.gain >= most - slack]


def _two_groups(levels):
    """Every way to part the levels in two; the first level is in the first group."""
    for size in range(1, len(levels)):
        for second in combinations(levels[1:], size):
            yield tuple(level for level in levels if level not in second), second
