"""C5.0's policy: C4.5's, with another price for a cut and another bar for a gain."""

import math
from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.grow.policies import NO_FEATURE
from fasttree.kernels.grow.ratios import C45, EQUAL, count_cuts, split_information, value_of
from fasttree.kernels.grow.work import FIRST_SLOT, NO_GAIN, WEIGHT, Work
from fasttree.kernels.records import Array, Record

NEARLY = 0.999  # of a whole: a pure node, an equal ratio, a gain that reaches the bar
LEAST_GAIN = 1e-4  # per unit of weight


class _C50(NamedTuple):
    min_cases: float
    n_classes: int
    values: Array
    least_distances: Array
    is_allowed: Array  # by feature
    of_average: float  # the bar is this much of the average gain,
    of_choice: float  # ... and this much of the bits that name one of the tests
    leaves_per_weight: float  # a boosted tree's allowance; infinite for any other


@struct
class C50(_C50, C45):  # type: ignore[misc]
    def most_branches(self, work: Work) -> float:
        """One more than the node's share of the allowance of leaves, rounded; but not rounded."""
        return float(self.leaves_per_weight * work.job.totals[WEIGHT] + 1.5)

    def stops(self, work: Work) -> bool:
        totals, most = work.job.totals, 0.0
        for stat in range(FIRST_SLOT, work.job.state[0].n_stats):
            most = max(most, totals[stat])
        is_light = totals[WEIGHT] < 2 * self.min_cases - EQUAL
        return bool(is_light or most >= NEARLY * totals[WEIGHT] or self.most_branches(work) < 3)

    def finish(self, work: Work, feature: Record) -> None:
        index = work.scratch.search[0].feature
        cut = work.job.cuts[index]
        if not self.is_allowed[index] or cut.n_branches > self.most_branches(work):
            cut.gain = NO_GAIN
        least = LEAST_GAIN * work.job.totals[WEIGHT]
        if cut.gain >= least and not feature.is_categorical:
            cut.gain -= math.log2(_count_places(work, feature, cut))
        if cut.gain >= least:
            cut.split_information = split_information(work, feature, cut)
        else:
            cut.gain = NO_GAIN

    def choose(self, work: Work) -> int:
        cuts, n_tests, gains = work.job.cuts, 0, 0.0
        for index in range(len(cuts)):
            if cuts[index].gain != NO_GAIN:
                n_tests += 1
                gains += cuts[index].gain
        if n_tests == 0:
            return NO_FEATURE
        bar = self.of_average * gains / n_tests + self.of_choice * math.log2(n_tests)
        best, most, fewest = NO_FEATURE, 0.0, 0
        for index in range(len(cuts)):
            cut = cuts[index]
            if cut.gain < NEARLY * bar:
                continue
            ratio, n_branches = cut.gain / cut.split_information, cut.n_branches
            is_plainer = n_branches < fewest or (
                n_branches == fewest and cut.gain > cuts[best].gain + self.tie(work)
            )
            if ratio > most * (1 + EQUAL) or (ratio > NEARLY * most and is_plainer):
                best, most, fewest = index, ratio, n_branches
        return best


@inline
def _count_places(work: Work, feature: Record, cut: Record) -> float:
    """A cut in a wide gap is cheap to name: count the gaps as wide that the node's range holds."""
    scratch, search, task = work.scratch, work.scratch.search[0], work.job.open[0]
    if feature.is_ranked:
        n_known = task.end - task.start - search.n_missing
        lowest, highest = scratch.picked[0], scratch.picked[n_known - 1]
    else:  # `fine` is still the cumulated histogram
        first, last = 0, search.n_groups - 1
        while scratch.fine[first] == 0:
            first += 1
        while scratch.fine[last] == scratch.fine[last - 1]:
            last -= 1
        lowest, highest = scratch.entries[first], scratch.entries[last]
    values = work.policy.values
    span = value_of(values, feature, highest) - value_of(values, feature, lowest)
    gap = value_of(values, feature, cut.high) - value_of(values, feature, cut.low)
    n_cuts = count_cuts(work, feature)
    return span / gap if span < gap * n_cuts else float(n_cuts)
