"""The policy (see `policies`) by which each numeric feature offers one cut, drawn at random."""

import math
import sys
from typing import NamedTuple

from fasttree.kernels.encoded import CODE_SHIFT, RANKED_MISSING
from fasttree.kernels.grow.draws import uniform
from fasttree.kernels.grow.numeric import code_range, set_missing_aside, start_from
from fasttree.kernels.grow.policies import HighestGain, value_of
from fasttree.kernels.grow.scan import least_of_interest, offer, rate, sides_for_missing
from fasttree.kernels.grow.structs import struct
from fasttree.kernels.grow.tally import add_rows, cumulate
from fasttree.kernels.grow.work import WEIGHT, Work, signed, unsigned
from fasttree.kernels.jit import inline
from fasttree.kernels.records import Array, Record
from fasttree.kernels.vectors import LANES

_LARGEST_FLOAT = sys.float_info.max
_HIGHEST = RANKED_MISSING << CODE_SHIFT
_STREAMS = LANES // 2  # groups for each side, taken in turn, so that no row waits for the last


class _Values(NamedTuple):
    values: Array  # by level


@struct
class RandomCut(_Values, HighestGain):
    """The cut is drawn evenly between the feature's least and greatest value at the node."""

    def prepare(self, work: Work, feature: Record) -> None:
        search, task, sample = work.scratch.search[0], work.job.open[0], work.sample
        if feature.is_ranked:
            codes = sample.ranked[feature.index, task.start : task.end]
            low, high = code_range(codes, feature.missing_code)
        else:
            bins = sample.binned[feature.index, task.start : task.end]
            low, high = code_range(bins, feature.missing_code)
        least = value_of(self.values, feature, low << CODE_SHIFT)
        most = value_of(self.values, feature, high << CODE_SHIFT)
        share = uniform(work, len(work.job.order) + search.feature)
        drawn = least * (1 - share) + most * share
        if most == math.inf:  # the cut parts it from the rest, as it does an infinite `least`
            drawn = _LARGEST_FLOAT
        search.threshold = drawn if least <= drawn < most else least

    def search_ranked(self, work: Work, feature: Record) -> None:
        """One cut needs no order, only the sums on either side."""
        scratch, search, task = work.scratch, work.scratch.search[0], work.job.open[0]
        codes = work.sample.ranked[feature.index, task.start : task.end]
        values, threshold, start = self.values[feature.first_level :], search.threshold, task.start
        search.n_groups = LANES + feature.has_missing
        search.stride = stride = LANES + LANES * feature.has_missing
        groups = scratch.bucket_of
        for row in range(len(codes)):
            is_missing = codes[row] == RANKED_MISSING
            is_right = values[unsigned(0 if is_missing else codes[row] >> 1)] > threshold
            groups[row] = LANES if is_missing else is_right * _STREAMS + row % _STREAMS
        add_rows(work, scratch.fine, groups, False)
        set_missing_aside(work, scratch.fine, feature.has_missing != 0)
        cumulate(work, scratch.fine, stride, LANES)
        for side in sides_for_missing(work):
            start_from(work, side, 0, -1)
            rate(work, scratch.fine, stride, LANES)
            gain = scratch.gains[_STREAMS - 1]
            if gain >= least_of_interest(work, search.bar):
                weight = scratch.fine[stride + _STREAMS - 1] + scratch.before[WEIGHT]
                low, high = _entries_around(codes, groups, start)
                offer(work, feature, gain, weight, low, high, side)

    def parts_all_levels(self, feature: int) -> bool:
        return False

    def parts(self, work: Work, feature: int, low: int, high: int) -> bool:
        own, threshold = work.sample.features[feature], work.scratch.search[0].threshold
        if low >> CODE_SHIFT == own.missing_code or value_of(self.values, own, low) > threshold:
            return False
        is_missing = high >> CODE_SHIFT == own.missing_code
        return bool(is_missing or value_of(self.values, own, high) > threshold)


@inline
def _entries_around(codes: Array, groups: Array, start: int) -> tuple[int, int]:
    low, high = -1, _HIGHEST
    for row in range(len(codes)):
        entry, is_left = signed(codes[row]) << CODE_SHIFT | start + row, groups[row] < _STREAMS
        low, high = max(low, entry if is_left else -1), min(high, _HIGHEST if is_left else entry)
    return low, high
