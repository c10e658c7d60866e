"""What every pruning method is, and what it may ask of the estimator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from fasttree.growth.grower import Grower
from fasttree.inputs.cases import Cases
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.criteria.criterion import Criterion
from fasttree.kernels.records import Array
from fasttree.threads import Threads
from fasttree.tree.tree import Tree

# Sums this close, relatively, are tied: the order of their terms must not decide a cut.
TIED = 1e-10


@dataclass(frozen=True)
class Rows:
    """Examples to prune with, and the estimator's way of growing trees on them."""

    examples: Examples
    grower: Callable[[bool], Grower]  # its argument: whether the grower is to be reused
    threads: Threads
    criterion: Criterion
    seed: int = 0
    verbose: bool = False
    is_constrained: bool = False  # whether predictions are held monotonic

    @cached_property
    def cases(self) -> Cases:
        return Cases(self.examples)

    def folds(self, n_folds: int) -> Array:
        """Each case's fold, from 0."""
        return self._deal(np.arange(len(self.cases)) % n_folds)

    def hold_out(self, fraction: float) -> Array:
        """A mask of this fraction of the cases, rounded down."""
        return self._deal(np.diff(np.floor(np.arange(len(self.cases) + 1) * fraction)) > 0)

    def where(self, mask: Array) -> Rows:
        """A copy of the marked cases, to score trees on."""
        return replace(self, examples=self.examples.part(self.cases.repeats(mask)))

    def _deal(self, cards: Array) -> Array:
        """Give the cases a card each, class by class and in a repeatable random order."""
        # RandomState, unlike Generator, promises the same numbers in every NumPy release.
        order = np.random.RandomState(self.seed).permutation(len(cards))
        if self.examples.class_sizes:
            order = order[np.argsort(self.cases.y[order, 0], kind="stable")]
        dealt = np.empty_like(cards)
        dealt[order] = cards
        return dealt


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

    def _check(self, class_sizes: tuple[int, ...]) -> None:
        """Raise if trees with these outputs cannot be pruned. By default, errors are counted."""
        if not class_sizes:
            raise ValueError(
                f"{self!r} counts misclassified rows, so it cannot prune a regression tree. Use "
                "'cost_complexity', 'reduced_error' or 'critical_value'."
            )
        self._check_one_label(class_sizes)

    def _grow(self, rows: Rows) -> Pruned:
        """Grow a tree on the rows, and prune it."""
        return self._prune(rows.grower(False).grow(), None)

    @abstractmethod
    def _prune(self, tree: Tree, rows: Rows | None) -> Pruned:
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

    def _need(self, rows: Rows | None, which: str) -> Rows:
        if rows is None:
            raise ValueError(f"{self!r} needs {which}: call prune(method, X, y).")
        return rows

    def _expect(
        self, name: str, kind: type, wanted: str, holds: Callable[[Any], bool] = lambda _: True
    ) -> None:
        """Check one setting. A float may be given as an int; a bool is not a number."""
        value = getattr(self, name)
        kinds = (int, float) if kind is float else kind
        is_kind = isinstance(value, kinds) and isinstance(value, bool) == (kind is bool)
        if not (is_kind and holds(value)):
            raise (ValueError if is_kind else TypeError)(
                f"{type(self).__name__}'s {name} must be {wanted}, not {value!r}."
            )
