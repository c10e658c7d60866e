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
from fasttree.threads import Threads


@dataclass(frozen=True)
class PruningData:
    """Examples to prune with, and the settings by which trees are grown and scored on them."""

    examples: Examples
    settings: Settings
    threads: Threads
    seed: int = 0  # for the folds
    is_constrained: bool = False  # whether predictions are held monotonic

    def grower(self, reused: bool = False) -> Grower:
        return Grower(self.examples, self.settings, self.threads, reused)

    @cached_property
    def cases(self) -> Cases:
        return Cases(self.examples)

    def shuffled(self) -> tuple[Array, Array | None]:
        """A repeatable random order of the cases, and their labels, as `folds` takes them."""
        # RandomState, unlike Generator, promises the same numbers in every NumPy release.
        order = np.random.RandomState(self.seed).permutation(len(self.cases))
        return order, self.cases.y[:, 0] if self.examples.class_sizes else None

    def where(self, mask: Array) -> PruningData:
        """A copy of the marked cases, to score trees on."""
        return replace(self, examples=self.examples.part(self.cases.repeats(mask)))
