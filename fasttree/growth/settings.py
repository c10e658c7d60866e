"""An algorithm, as the choices that the one grower offers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from fasttree.kernels.grow.criteria.criterion import Criterion

UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Settings:
    """Checked values, in the units of the user's weights and targets."""

    criterion: Criterion
    selection: Literal["gain", "id3", "gain_ratio", "smoothed_gain_ratio", "c45", "c50"] = "gain"
    categories: Literal["subsets", "branches", "groups"] = "subsets"
    missing: Literal["learn", "surrogate", "branch", "spread"] = "learn"
    splitter: Literal["best", "random"] = "best"
    monotonic: tuple[int, ...] = ()  # by feature: 1, -1 or 0; empty if none is constrained
    bounds: tuple[float, float] = UNBOUNDED  # on predictions, from monotonic splits above the root
    corrects_for_chance: bool = False  # lowers the gains of features with many categories

    max_depth: int | None = None
    max_leaves: int | None = None
    max_features: int | None = None
    min_rows_split: int = 2
    min_rows_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_cases: float = 0.0  # C4.5: the weight that two branches of a split must have
    min_impurity: float = -math.inf  # a node at or below it is a leaf
    min_gain: float = -math.inf  # a split must gain more
    min_impurity_decrease: float = 0.0  # the least gain, times the node's share of all weight

    is_dense: bool = False  # a sparse matrix gets a code for every cell too
    seed: int = 0
    verbose: bool = False

    @property
    def may_bin(self) -> bool:
        """Whether histograms can find the best cut."""
        return not self.criterion.uses_medians

    @property
    def is_constrained(self) -> bool:
        """Whether a cut's sides have conditions on their values, and not only on their size."""
        return bool(self.monotonic) or self.criterion.needs_positive_sums

    @property
    def is_unlimited(self) -> bool:
        """Whether no limit on its size keeps the tree from fitting its rows."""
        limits = self.min_rows_split, self.min_rows_leaf, self.min_weight_fraction_leaf
        return self.max_depth is None and self.max_leaves is None and limits == (2, 1, 0)

    @property
    def counts_cuts(self) -> bool:
        """Whether a cut's gain is reduced for the number of candidate cuts, as in C4.5 and C5.0."""
        return self.selection in ("c45", "c50")

    @property
    def counts_weights(self) -> bool:
        """Whether a weight is a number of cases, so that its scale matters."""
        return self.missing == "spread"
