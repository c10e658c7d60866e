"""What a split of a categorical feature would gain by chance alone.

Each level is a free parameter, so a column of names or postcodes fits noise and would beat every
honest column. A feature with many levels therefore competes on its gain less this estimate.
"""

import math

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.grow.work import WEIGHT, Work


@inline
def has_many_levels(work: Work, feature: int) -> bool:
    return bool(work.sample.features[feature].n_levels > work.rules.max_plain_levels)


@inner
def chance_gain(work: Work, n_levels: int, is_binary: bool) -> float:
    """For parting the node's levels in two, or else for giving each a branch."""
    state, weight = work.job.state[0], work.scratch.whole[WEIGHT]
    row_weight = work.rules.case_weight or _effective_row_weight(work)
    n_rows = max(weight / row_weight, n_levels)
    if work.target.n_outputs() > 1 or len(work.job.labels) == 0:
        # As in the analysis of variance, each level explains one row's part of the cost.
        return float(state.cost * weight / work.job.totals[WEIGHT] * (n_levels - 1) / (n_rows - 1))
    freedom = n_levels - 1.0
    if is_binary:  # it follows the best of the classes' directions: a random matrix's largest
        freedom = (math.sqrt(freedom) + math.sqrt(max(state.n_slots - 2, 0))) ** 2
    per_level = work.impurity.chance_per_level(work, n_rows / n_levels, is_binary)
    return float(freedom * per_level * weight / (n_rows - 1))


@inline
def _effective_row_weight(work: Work) -> float:
    """Unequal weights leave fewer independent rows: the total over this (Kish 1965)."""
    task, total = work.job.open[0], work.job.totals[WEIGHT]
    weights, mean = work.sample.weights[task.start : task.end], 0.0
    for row in range(len(weights)):
        mean += weights[row] * (weights[row] / total)
    return mean if len(weights) else 1.0
