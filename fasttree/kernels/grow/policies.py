"""How the features' splits compete. CART's rule is here; C4.5's family is in `ratios`.

A policy has these methods:

stops             whether the open node is a leaf for a reason of the algorithm's own
begin, finish     called around the search of one feature, to set its limits and adjust its gain
narrow_range      the part of a list that holds the cuts worth trying
parts             whether a cut may lie between two entries; `parts_all_levels` if any may
tie, gap          how near two gains must be to tie, and what decides between them
choose            the feature to split, or NO_FEATURE
"""

import math
import sys
from typing import NamedTuple

from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.draws import uniform
from fasttree.kernels.grow.scan import wins_tie
from fasttree.kernels.grow.structs import NoFields, struct
from fasttree.kernels.grow.tally import pass_over
from fasttree.kernels.grow.work import NO_GAIN, TIE, WEIGHT, Work
from fasttree.kernels.jit import inline
from fasttree.kernels.records import Array, Record

NO_FEATURE = -1
_LARGEST_FLOAT = sys.float_info.max


@struct
class Policy:
    """What a policy does unless it says otherwise."""

    def stops(self, work: Work) -> bool:
        return False

    def finish(self, work: Work, feature: Record) -> None:
        pass

    def narrow_range(self, work: Work, entries: Array, start: int, end: int) -> tuple[int, int]:
        return start, end

    def parts_all_levels(self, feature: int) -> bool:
        return True

    def parts(self, work: Work, feature: int, low: int, high: int) -> bool:
        return bool((low ^ high) >> CODE_SHIFT != 0)

    def tie(self, work: Work) -> float:
        return TIE * float(work.job.state[0].cost)

    def gap(self, work: Work, feature: Record, low: int, high: int) -> float:
        return 0.0


@struct
class HighestGain(Policy):
    """CART: the highest gain wins, so one bar serves all the features."""

    def begin(self, work: Work) -> None:
        _limit_weight(work)

    def gap(self, work: Work, feature: Record, low: int, high: int) -> float:
        """The distance between two codes' mid-ranks; none from the missing values."""
        if high == feature.missing_code:
            return 0.0
        ranks, first, shift = work.sample.ranks, feature.first_level, feature.is_listed
        if first >= len(ranks):
            return (high - low) / 2
        return float(ranks[first + (high >> shift)] - ranks[first + (low >> shift)])

    def choose(self, work: Work) -> int:
        cuts, drawn = work.job.cuts, work.job.order[: work.job.state[0].n_drawn]
        top = NO_GAIN
        for index in range(len(drawn)):
            top = max(top, cuts[drawn[index]].top)
        least, best = max(top - self.tie(work), 0.0), NO_FEATURE
        for index in range(len(drawn)):
            feature = drawn[index]
            if cuts[feature].top >= least and (
                best == NO_FEATURE
                or wins_tie(work, cuts[feature].gap, cuts[best].gap, feature < best)
            ):
                best = feature
        return best


class BestCut(NoFields, HighestGain):
    pass


class _Values(NamedTuple):
    values: Array  # by level


@struct
class RandomCut(_Values, HighestGain):
    """Each numeric feature offers one cut, drawn evenly between its least and greatest value."""

    def begin(self, work: Work) -> None:
        _limit_weight(work)
        search, task = work.scratch.search[0], work.job.open[0]
        feature = work.sample.features[search.feature]
        if feature.is_categorical:
            return
        if feature.is_listed:
            entries = work.sample.lists[feature.index]
            low, high = entries[task.start], entries[task.end - search.n_missing - 1]
        else:
            work.target.complete(
                work.scratch.fine, search.stride, search.n_groups, work.job.state[0].n_slots
            )
            first, last = 0, search.n_groups - 1
            while work.scratch.fine[first] == 0:
                first += 1
            while work.scratch.fine[last] == 0:
                last -= 1
            low, high = work.scratch.entries[first], work.scratch.entries[last]
        least, most = value_of(self.values, feature, low), value_of(self.values, feature, high)
        share = uniform(work, len(work.job.order) + search.feature)
        drawn = least * (1 - share) + most * share
        if most == math.inf:  # the cut parts it from the rest, as it does an infinite `least`
            drawn = _LARGEST_FLOAT
        search.threshold = drawn if least <= drawn < most else least

    def narrow_range(self, work: Work, entries: Array, start: int, end: int) -> tuple[int, int]:
        search, low = work.scratch.search[0], start
        feature = work.sample.features[search.feature]
        while end - low > 1:
            middle = (low + end) >> 1
            if value_of(self.values, feature, entries[middle]) <= search.threshold:
                low = middle
            else:
                end = middle
        pass_over(work, entries[start:low])
        return low, end

    def parts_all_levels(self, feature: int) -> bool:
        return False

    def parts(self, work: Work, feature: int, low: int, high: int) -> bool:
        own, threshold = work.sample.features[feature], work.scratch.search[0].threshold
        if low >> CODE_SHIFT == own.missing_code or value_of(self.values, own, low) > threshold:
            return False
        is_missing = high >> CODE_SHIFT == own.missing_code
        return bool(is_missing or value_of(self.values, own, high) > threshold)


@inline
def _limit_weight(work: Work) -> None:
    # Rounding must not decide whether a side that just meets the limit is allowed.
    slack = TIE * work.job.totals[WEIGHT]
    work.scratch.search[0].min_weight = work.rules.min_weight_leaf - slack


@inline
def value_of(values: Array, feature: Record, entry: int) -> float:
    return float(values[feature.first_level + (entry >> CODE_SHIFT >> feature.is_listed)])
