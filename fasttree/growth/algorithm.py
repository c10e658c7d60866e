"""Turn settings into the structs that the kernels are compiled for."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.growth.encoding import Encoding
from fasttree.growth.levels import Levels
from fasttree.growth.sample import positions
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.c50 import C50
from fasttree.kernels.grow.categories import Branches, NoCategories
from fasttree.kernels.grow.constraints import Constrained, Unconstrained
from fasttree.kernels.grow.groups import ValueGroups, partition_bits
from fasttree.kernels.grow.impurities import Logarithmic, Quadratic
from fasttree.kernels.grow.medians import Medians
from fasttree.kernels.grow.missing import EveryBranch, LearntSide, OwnBranch
from fasttree.kernels.grow.policies import BestCut
from fasttree.kernels.grow.random_cuts import RandomCut
from fasttree.kernels.grow.ratios import BY_GAIN, BY_RATIO, BY_SMOOTHED_RATIO, C45, Id3
from fasttree.kernels.grow.sparse import Sparse
from fasttree.kernels.grow.storage import Dense
from fasttree.kernels.grow.subsets import Subsets
from fasttree.kernels.grow.surrogates import Surrogates
from fasttree.kernels.grow.targets import Classes, ClassesOfOutputs, Numbers, NumbersOfOutputs
from fasttree.kernels.grow.work import FIRST_SLOT, NEVER
from fasttree.kernels.records import Array
from fasttree.threads import Threads

MANY_CATEGORIES = 0.3  # C4.5 distrusts a feature with this many for each case
# Up to so many levels, a feature's gain is taken as it is. C4.5 and C5.0 have some guard of their
# own in the gain ratio, and agree with their originals on tables with up to 41.
PLAIN_LEVELS, PLAIN_LEVELS_BY_RATIO = 32, 48
FEW_LEVELS = 6  # more are many, in a table with under two rows for each
PLENTY_PER_CLASS = 500  # from here to twice as many cases, C5.0 drops the bar of average gain
_RANKINGS = {"id3": BY_GAIN, "gain_ratio": BY_RATIO, "smoothed_gain_ratio": BY_SMOOTHED_RATIO}
_MISSING_RULES = {
    "learn": LearntSide,
    "surrogate": Surrogates,
    "branch": OwnBranch,
    "spread": EveryBranch,
}


def target_for(settings: Settings, y: Array, weights: Array, n_labels: int) -> Any:
    if y.dtype.kind == "i":
        kind = Classes if len(y) == 1 else ClassesOfOutputs
        return kind(y, np.empty(y.shape, np.min_scalar_type(FIRST_SLOT + n_labels)), weights)
    if settings.criterion == "absolute_error":
        return Medians(y, np.empty((2 * len(y), y.shape[1])), weights)
    return (Numbers if len(y) == 1 else NumbersOfOutputs)(y, np.empty(y.shape), weights)


def impurity_for(settings: Settings) -> Any:
    return Logarithmic() if settings.criterion in ("entropy", "poisson") else Quadratic()


def policy_for(
    settings: Settings, examples: Examples, levels: Levels, weight: float, threads: Threads
) -> Any:
    if settings.splitter == "random":
        return RandomCut(levels.by_level(threads, binned_only=True), np.empty((0, 0)))
    if settings.selection == "gain":
        return BestCut()
    if settings.selection in _RANKINGS:
        return Id3(_RANKINGS[settings.selection])
    features = levels.features
    is_averaged = features["n_levels"] * features["is_categorical"] < MANY_CATEGORIES * weight
    is_averaged |= settings.categories == "groups" or not is_averaged.any()
    n_classes = examples.class_sizes[0]
    values = levels.by_level(threads)
    shared = (
        settings.min_cases,
        n_classes,
        values,
        levels.least_distances(threads),
        is_averaged,
    )
    if settings.selection == "c45":
        return C45(*shared)
    plenty = min(max(weight // n_classes / PLENTY_PER_CLASS - 1, 0.0), 1.0)
    return C50(*shared, 1 - plenty, 0.9 * plenty, np.inf)


def categories_for(settings: Settings, max_levels: int) -> Any:
    if not max_levels:
        return NoCategories()
    if settings.categories == "groups":
        return ValueGroups(partition_bits())
    return Subsets() if settings.categories == "subsets" else Branches()


def max_plain_levels(settings: Settings, n_rows: int) -> int:
    if not settings.corrects_for_chance:
        return NEVER
    most = PLAIN_LEVELS if settings.selection == "gain" else PLAIN_LEVELS_BY_RATIO
    return min(most, max(FEW_LEVELS, n_rows // 2))


def missing_for(settings: Settings) -> Any:
    return _MISSING_RULES[settings.missing]()


def constraint_for(settings: Settings, n_features: int) -> Any:
    if settings.is_constrained:
        directions = np.array(settings.monotonic or (0,) * n_features, np.float64)
        return Constrained(directions, settings.criterion == "poisson")
    return Unconstrained()


def storage_for(encoding: Encoding, rows: Array) -> Any:
    if encoding.sparse is None:
        return Dense()
    return Sparse(*encoding.sparse, positions(encoding, rows))


def cells_per_row(settings: Settings, encoding: Encoding, n_outputs: int, n_labels: int) -> float:
    """Roughly how long a row takes at a node, by which work is cut up for threads and Ctrl-C."""
    n_cells = float(len(encoding.features))
    if encoding.sparse is not None:
        n_cells = 4 * (len(encoding.sparse[0]) + 8 * n_cells) / encoding.n_rows + 1
    per_output = 30 if settings.criterion == "absolute_error" else 1
    sorts = settings.selection in ("c45", "c50") or settings.missing == "surrogate"
    sorting = 8 * len(encoding.ranked) if sorts else 0
    return n_cells * (n_outputs * per_output + n_labels / 32) + sorting
