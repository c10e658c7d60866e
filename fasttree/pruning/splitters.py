"""The folds that a user chooses, with a scikit-learn splitter or a list of index pairs."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from fasttree.inputs.cases import NoFoldsError
from fasttree.inputs.examples import Examples
from fasttree.kernels.records import Array

Pair = tuple[Array, Array]  # the positions of the training rows, and those of the test rows

_SPLITTERS = "sklearn.model_selection"


def is_splitter(cv: Any) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str | bytes | type)


class IndexPairs(tuple[Pair, ...]):
    """Checked pairs. Unlike a tuple of arrays, they can be compared, and they print briefly."""

    __slots__ = ()

    @classmethod
    def of(cls, pairs: Iterable[Any]) -> IndexPairs:
        if not (checked := cls(map(_read_pair, pairs))):
            raise ValueError("cv has no folds. Give at least one pair of training and test rows.")
        return checked

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | list) and _listed(self) == _listed(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return len(self)

    def __repr__(self) -> str:
        return f"<{len(self)} index pair{'s' * (len(self) > 1)}>"


@dataclass(frozen=True)
class SavedSplitter:
    """What a model file keeps of a splitter, since it holds no code.

    One of scikit-learn's is made again from its parameters, but only when it is to split.
    """

    name: str
    parameters: dict[str, Any] | None = None  # None unless the class is scikit-learn's

    @classmethod
    def of(cls, splitter: Any) -> SavedSplitter:
        kind = type(splitter)
        if isinstance(splitter, SavedSplitter):
            return cls(splitter.name, splitter.parameters)
        if not kind.__module__.startswith(_SPLITTERS):
            return cls(kind.__name__)
        # A repeated splitter keeps some of its parameters in `cvargs`.
        own = vars(splitter) | getattr(splitter, "cvargs", {})
        return cls(kind.__name__, {name: own[name] for name in inspect.signature(kind).parameters})

    def split(self, X: Any, y: Any, groups: Any) -> Any:
        kind: Any = None
        if self.parameters is not None:
            kind = getattr(import_module(_SPLITTERS), self.name, None)
        if self.parameters is None or not hasattr(kind, "get_n_splits"):
            raise ValueError(
                f"This model was pruned with the splitter {self.name}, whose code its file could "
                "not hold. To fit it again, call set_params(pruning__cv=...) first."
            )
        return kind(**self.parameters).split(X, y, groups)


def split_rows(cv: Any, examples: Examples) -> list[Pair]:
    """The folds of `cv` as positions in the examples, without any that weights of 0 left empty."""
    n_given = len(examples.y) + examples.n_dropped
    positions = np.arange(n_given, dtype=np.int32)
    if examples.kept is not None:
        positions[:] = -1
        positions[examples.kept] = np.arange(len(examples.kept))
    folds = []
    for number, pair in enumerate(_pairs(cv, examples, n_given)):
        if (last := max(rows.max(initial=0) for rows in pair)) >= n_given:
            raise ValueError(
                f"Fold {number} of cv has the row {last}, but X has {n_given} rows. Give positions "
                "in the X that is fitted, or a splitter."
            )
        train, test = (kept[kept >= 0] for kept in map(positions.take, pair))
        _check_apart(number, train, test, examples)
        if len(train) and len(test):
            folds.append((train, test))
    if not folds:
        raise NoFoldsError(
            f"No fold of cv={cv!r} has both training and test rows with a weight above zero."
        )
    return folds


def _pairs(cv: Any, examples: Examples, n_given: int) -> Iterable[Pair]:
    if not is_splitter(cv):
        return list(cv)
    X, y, groups = examples.given or (None, examples.y.squeeze(), None)
    # A splitter would take a dict's columns for its rows.
    X = X if hasattr(X, "shape") else np.empty((n_given, 0))
    return map(_read_pair, cv.split(X, y, groups))


def _check_apart(number: int, train: Array, test: Array, examples: Examples) -> None:
    if np.isin(test, train, kind="table").any():
        raise ValueError(
            f"Fold {number} of cv tests on rows that it also trains on, which hides overfitting. "
            "Keep the two apart."
        )
    if (groups := examples.groups) and np.isin(groups.codes[test], groups.codes[train]).any():
        raise ValueError(
            f"Fold {number} of cv has rows of one group among both its training and its test "
            "rows. Give cv a number of folds, or a splitter such as GroupKFold."
        )


def _read_pair(pair: Any) -> Pair:
    sides = [np.asarray(rows) for rows in pair] if isinstance(pair, Iterable) else []
    sides = [np.flatnonzero(rows) if rows.dtype == np.bool_ else rows for rows in sides]
    if len(sides) != 2 or not all(map(_are_positions, sides)):
        raise ValueError(
            "Each fold of cv must be a pair (training rows, test rows) of positions from 0, or of "
            f"masks; got {pair!r:.60}."
        )
    train, test = (rows.astype(np.int32) for rows in sides)
    return train, test


def _are_positions(rows: Array) -> bool:
    if rows.ndim != 1 or not len(rows):
        return rows.ndim == 1
    return rows.dtype.kind in "iu" and bool(rows.min() >= 0 and rows.max() < 2**31)


def _listed(pairs: Iterable[Any]) -> list[Any]:
    return [[np.asarray(rows).tolist() for rows in pair] for pair in pairs]
