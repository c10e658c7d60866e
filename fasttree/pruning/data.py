"""What a pruning method is given besides a tree."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.cases import Cases
from fasttree.inputs.examples import Examples
from fasttree.kernels.records import Array
from fasttree.pruning.costs import with_costs_as_errors
from fasttree.pruning.folds import hold_out, hold_out_latest
from fasttree.threads import Threads
from fasttree.tree.tree import Tree


class _CostGrower(Grower):
    """Its trees have the labels and the errors that pruning goes by."""

    costs: Array | None

    def grow(
        self, repeats: Array | None = None, seed: int | None = None, threads: Threads | None = None
    ) -> Tree:
        return with_costs_as_errors(super().grow(repeats, seed, threads), self.costs)


@dataclass(frozen=True)
class PruningData:
    """Examples to prune with, and the settings by which trees are grown and scored on them."""

    examples: Examples
    settings: Settings
    threads: Threads
    seed: int = 0  # for the folds
    is_constrained: bool = False  # whether predictions are held monotonic
    costs: Array | None = None  # of errors, as in `CostWeights`; the examples are weighted for them

    def grower(self, reused: bool = False) -> Grower:
        grower = _CostGrower(self.examples, self.settings, self.threads, reused)
        grower.costs = self.costs
        return grower

    @cached_property
    def cases(self) -> Cases:
        return Cases(self.examples)

    def shuffled(self) -> tuple[Array, Array | None]:
        """A repeatable random order of the cases, and their labels, as `folds` takes them."""
        # RandomState, unlike Generator, promises the same numbers in every NumPy release.
        order = np.random.RandomState(self.seed).permutation(len(self.cases))
        order = self.cases.groups.by_size(order) if self.cases.groups else order
        return order, self.cases.y[:, 0] if self.examples.class_sizes else None

    def hold_out(self, fraction: float) -> Array:
        """A mask of about this fraction of the cases. Of groups, it has at least one."""
        groups = self.cases.groups
        if groups and groups.are_periods:
            return hold_out_latest(fraction, groups.sizes)
        order, labels = self.shuffled()
        is_held_out = hold_out(fraction, order, labels)
        if groups and not is_held_out.any():
            is_held_out[order[-1]] = True
        return is_held_out

    def where(self, mask: Array) -> PruningData:
        """A copy of the marked cases, to score trees on."""
        return replace(self, examples=self.examples.part(self.cases.repeats(mask)))
