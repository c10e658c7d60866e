"""What every pruning method is, and how its settings are checked."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from math import inf
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from fasttree.kernels.records import Array
from fasttree.pruning.data import PruningData
from fasttree.tree.tree import Tree

# Sums this close, relatively, are tied: the order of their terms must not decide a cut.
TIED = 1e-10


RowsNeeded = Literal["training", "held-out"] | None


class Pruned(NamedTuple):
    tree: Tree
    table: Array | None = None  # how cross-validation chose, if it did


@dataclass(frozen=True)
class Method(ABC):
    """A pruning method: its settings, as plain values that `_validate` has checked."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.generic):
                object.__setattr__(self, field.name, value.item())
        self._validate()

    def _validate(self) -> None:  # noqa: B027 - a method may have no settings
        """Raise if a setting is wrong."""

    def _without_code(self) -> Self:
        """The method as a model file can hold it."""
        return self

    @property
    def _rows_needed(self) -> RowsNeeded:
        """Which rows the method goes back to, if the counts in the tree are not enough."""
        return None

    def _check(self, class_sizes: tuple[int, ...]) -> None:
        """Raise if trees with these outputs cannot be pruned. By default, errors are counted."""
        if not class_sizes:
            raise ValueError(
                f"{self!r} counts misclassified rows, so it cannot prune a regression tree. Use "
                "'cost_complexity', 'reduced_error' or 'critical_value'."
            )
        self._check_one_label(class_sizes)

    def _grow(self, data: PruningData) -> Pruned:
        """Grow a tree and prune it. A method that has `_rows_needed` does this in its own way."""
        return self._prune(data.grower().grow(), None)

    @abstractmethod
    def _prune(self, tree: Tree, data: PruningData | None) -> Pruned:
        """Prune a fitted tree, with whatever rows the user gave."""

    def _may_keep_more(self, earlier: Self, fitted: Pruned) -> bool:
        """Whether this method could keep branches that `earlier` cut when it left `fitted`."""
        return False

    def _check_one_label(self, class_sizes: tuple[int, ...]) -> None:
        if len(class_sizes) > 1:
            raise ValueError(
                f"{self!r} counts misclassified rows, but y has {len(class_sizes)} outputs. Use "
                "CostComplexity(loss='impurity')."
            )

    def _need(self, data: PruningData | None, which: str) -> PruningData:
        if data is None:
            raise ValueError(f"{self!r} needs {which}: call prune(method, X, y).")
        return data

    def _expect_non_negative(self, name: str) -> None:
        self._expect(name, float, "None or a finite number >= 0", lambda value: 0 <= value < inf)

    def _expect(
        self, name: str, kind: type, wanted: str, holds: Callable[[Any], bool] = lambda _: True
    ) -> None:
        """Check one setting. A float may be given as an int; a bool is not a number.

        A setting whose default is None may be None.
        """
        if (value := getattr(self, name)) is None and getattr(type(self), name) is None:
            return
        kinds = (int, float) if kind is float else kind
        is_kind = isinstance(value, kinds) and isinstance(value, bool) == (kind is bool)
        if not (is_kind and holds(value)):
            raise (ValueError if is_kind else TypeError)(
                f"{type(self).__name__}'s {name} must be {wanted}, not {value!r}."
            )
