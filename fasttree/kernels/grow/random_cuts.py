"""The policy (see `policies`) by which each numeric feature offers one cut, drawn at random."""

import math
import sys
from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.lanes import lane_numbers, larger, largest, splat
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.compiler.vectors import LANES, load, where
from fasttree.kernels.encoded import CODE_SHIFT, POSITION, RANKED_MISSING
from fasttree.kernels.grow.draws import uniform
from fasttree.kernels.grow.numeric import code_range, set_missing_aside, start_side
from fasttree.kernels.grow.partition import move
from fasttree.kernels.grow.policies import HighestGain
from fasttree.kernels.grow.scan import least_of_interest, offer, rate, sides_for_missing
from fasttree.kernels.grow.tally import add_rows, cumulate
from fasttree.kernels.grow.work import WEIGHT, Work, signed
from fasttree.kernels.records import Array, Record

_LARGEST_FLOAT = sys.float_info.max
_HIGHEST = RANKED_MISSING << CODE_SHIFT
_STREAMS = LANES // 2  # groups for each side, taken in turn, so that no row waits for the last


class _Values(NamedTuple):
    """Ranked features' values move with their codes: by level, each read would miss the cache."""

    binned: Array  # by level
    ranked: Array  # like the sample's, with NaN for missing


@struct
class RandomCut(_Values, HighestGain):
    """The cut is drawn evenly between the feature's least and greatest value at the node."""

    def prepare(self, work: Work, feature: Record) -> None:
        search, task = work.scratch.search[0], work.job.open[0]
        if feature.is_ranked:
            least, most = _value_range(self.ranked[feature.index], task.start, task.end)
        else:
            codes = work.sample.binned[feature.index, task.start : task.end]
            low, high = code_range(codes, feature.missing_code)
            least, most = (
                self.value(feature, low << CODE_SHIFT),
                self.value(feature, high << CODE_SHIFT),
            )
        share = uniform(work, len(work.job.order) + search.feature)
        drawn = least * (1 - share) + most * share
        if most == math.inf:  # the cut parts it from the rest, as it does an infinite `least`
            drawn = _LARGEST_FLOAT
        search.threshold = drawn if least <= drawn < most else least

    def search_ranked(self, work: Work, feature: Record) -> None:
        """One cut needs no order, only the sums on either side."""
        scratch, search, task = work.scratch, work.scratch.search[0], work.job.open[0]
        values, groups = self.ranked[feature.index, task.start : task.end], scratch.bucket_of
        threshold = search.threshold
        for row in range(len(values)):
            group = (values[row] > threshold) * _STREAMS + (row & _STREAMS - 1)
            groups[row] = group if values[row] == values[row] else LANES
        search.n_groups = LANES + feature.has_missing
        search.stride = stride = LANES + LANES * feature.has_missing
        add_rows(work, scratch.fine, groups, False)
        set_missing_aside(work, scratch.fine, feature.has_missing != 0)
        cumulate(work, scratch.fine, stride, LANES)
        for side in sides_for_missing(work):
            start_side(work, side)
            rate(work, scratch.fine, stride, LANES)
            gain = scratch.gains[_STREAMS - 1]
            if gain >= least_of_interest(work, search.bar):
                weight = scratch.fine[stride + _STREAMS - 1] + scratch.before[WEIGHT]
                codes = work.sample.ranked[feature.index, task.start : task.end]
                low, high = _entries_around(codes, groups, task.start)
                offer(work, feature, gain, weight, low, high, side)

    def follow(self, work: Work, feature: Record) -> None:
        move(work, self.ranked[feature.index])

    def value(self, feature: Record, entry: int) -> float:
        if feature.is_ranked:
            return float(self.ranked[feature.index, entry & POSITION])
        return float(self.binned[feature.first_level + (entry >> CODE_SHIFT)])

    def parts_all_levels(self, feature: int) -> bool:
        return False

    def parts(self, work: Work, feature: int, low: int, high: int) -> bool:
        own, threshold = work.sample.features[feature], work.scratch.search[0].threshold
        if own.is_categorical:
            return bool((low ^ high) >> CODE_SHIFT != 0)
        if low >> CODE_SHIFT == own.missing_code or self.value(own, low) > threshold:
            return False
        return bool(high >> CODE_SHIFT == own.missing_code or self.value(own, high) > threshold)


@inline
def _value_range(values: Array, start: int, end: int) -> tuple[float, float]:
    """A NaN is never the larger."""
    most = most_negated = splat(-math.inf)
    for first in range(start, end, LANES):
        own = where(lane_numbers() < end - first, load(values, first), math.nan)
        most, most_negated = larger(own, most), larger(0.0 - own, most_negated)
    return -largest(most_negated), largest(most)


@inline
def _entries_around(codes: Array, groups: Array, start: int) -> tuple[int, int]:
    low, high = -1, _HIGHEST
    for row in range(len(codes)):
        entry, is_left = signed(codes[row]) << CODE_SHIFT | start + row, groups[row] < _STREAMS
        low, high = max(low, entry if is_left else -1), min(high, _HIGHEST if is_left else entry)
    return low, high
