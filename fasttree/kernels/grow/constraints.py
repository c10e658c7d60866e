"""Conditions on a cut beyond the size of its sides.

narrow   of the cuts at eight groups of a cumulated tally, those that are allowed
limits   whether that rules out any split of a feature that is not monotonic
binds    whether the feature being searched is monotonic
allows   if so, whether the sides may predict these values
clip     bring the open node's prediction within its bounds
descend  give the new children of a split their bounds
"""

from typing import Any, NamedTuple

from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.compiler.vectors import Lanes, load
from fasttree.kernels.grow.impurities import ROUNDING
from fasttree.kernels.grow.work import FIRST_SLOT, ROWS, WEIGHT, Work
from fasttree.kernels.records import Array, Record

MARGIN = 1e-12  # for rounding, in a mean or share of the scaled targets, or relative to a sum


@struct
class Unconstrained(NamedTuple):
    def narrow(self, work: Work, allowed: Lanes, cells: Array, stride: int, group: int) -> Lanes:
        return allowed

    def limits(self) -> bool:
        return False

    def is_monotonic(self, feature: int) -> bool:
        return False

    def binds(self, work: Work) -> bool:
        return False

    def allows(self, work: Work, left: Any, right: Any) -> Any:
        return True

    def clip(self, work: Work, node: Record) -> None:
        pass

    def descend(self, work: Work, children: Array) -> None:
        pass


@struct
class Constrained(NamedTuple):
    """As in scikit-learn: monotonic features, and sides that a Poisson loss is defined on."""

    directions: Array  # by feature: 1 if the prediction may only rise with it, -1 fall, else 0
    needs_positive_sums: bool

    def narrow(self, work: Work, allowed: Lanes, cells: Array, stride: int, group: int) -> Lanes:
        before, whole, n_stats = work.scratch.before, work.scratch.whole, work.job.state[0].n_stats
        if self.needs_positive_sums:
            margin = max(MARGIN, work.job.totals[ROWS] * ROUNDING)  # each row may add an error
            for stat in range(FIRST_SLOT, n_stats):
                part = load(cells, stat * stride + group) + before[stat]
                allowed = (
                    allowed & (part > whole[stat] * margin) & (part < whole[stat] * (1 - margin))
                )
        if not self.binds(work):
            return allowed
        stat, origin = n_stats - 1, work.target.origin_of_terms(work)
        part = load(cells, stat * stride + group) + before[stat]
        weight = load(cells, stride + group) + before[WEIGHT]
        right = (whole[stat] - part) / (whole[WEIGHT] - weight)
        return allowed & self.allows(work, part / weight + origin, right + origin)

    def limits(self) -> bool:
        return self.needs_positive_sums

    def is_monotonic(self, feature: int) -> bool:
        return bool(self.directions[feature] != 0)

    def binds(self, work: Work) -> bool:
        return self.is_monotonic(work.scratch.search[0].feature)

    def allows(self, work: Work, left: Any, right: Any) -> Any:
        task, direction = work.job.open[0], self.directions[work.scratch.search[0].feature]
        least, most = task.least_value - MARGIN, task.most_value + MARGIN
        is_inside = (left >= least) & (left <= most) & (right >= least) & (right <= most)
        return is_inside & ((left - right) * direction <= MARGIN)

    def clip(self, work: Work, node: Record) -> None:
        work.target.clip_value(work, node, work.job.open[0])

    def descend(self, work: Work, children: Array) -> None:
        task, left, right = work.job.open[0], children[1], children[0]
        direction = self.directions[work.job.tests[work.job.nodes[task.node].first_test].feature]
        if direction == 0:
            return
        middle = (work.target.centre(work, 0, left) + work.target.centre(work, 0, right)) / 2
        middle = min(max(middle, task.least_value), task.most_value)
        if direction > 0:
            left.most_value = right.least_value = middle
        else:
            left.least_value = right.most_value = middle
