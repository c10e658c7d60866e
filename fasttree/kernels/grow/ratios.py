"""The policies of ID3 and C4.5 (see `policies`). Their gains leave out rows with no value."""

import math
from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.lanes import last, splat
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.encoded import CODE_SHIFT, POSITION
from fasttree.kernels.grow.blocks import search_sorted
from fasttree.kernels.grow.policies import NO_FEATURE, Policy
from fasttree.kernels.grow.work import FIRST_SLOT, NO_GAIN, TIE, WEIGHT, Work, signed
from fasttree.kernels.records import UNDECIDED, Array, Record

EQUAL = 1e-6  # J48 takes numbers this close for equal
BELOW_AVERAGE = 1e-3  # how far a gain may fall short of the average, and still compete
MAX_MIN_CASES = 25.0

BY_GAIN, BY_RATIO, BY_SMOOTHED_RATIO = range(3)


class _Id3(NamedTuple):
    ranking: int


@struct
class Id3(_Id3, Policy):
    """Missing values are a branch like any other, and a split may gain nothing."""

    def begin(self, work: Work) -> None:
        search = work.scratch.search[0]
        search.min_weight = -math.inf
        if self.ranking != BY_GAIN or search.n_missing:
            search.bar = NO_GAIN

    def finish(self, work: Work, feature: Record) -> None:
        scratch, totals = work.scratch, work.job.totals
        cut = work.job.cuts[scratch.search[0].feature]
        if scratch.search[0].n_missing:
            if cut.gain == NO_GAIN:  # one value, against the missing ones
                cut.gain, cut.n_branches, cut.missing = 0.0, 1, UNDECIDED
                cut.left_weight = cut.whole_weight
                cut.low = signed(feature.missing_code - 1) << CODE_SHIFT
                cut.high = signed(feature.missing_code) << CODE_SHIFT
            weight, gain = splat(scratch.missing[WEIGHT]), splat(0.0)
            for stat in range(FIRST_SLOT, work.job.state[0].n_stats):
                part = splat(scratch.missing[stat])
                gain += work.impurity.of_cut(part, weight, totals[stat], totals[WEIGHT])
            cut.gain = cut.top = cut.gain + max(last(gain), 0.0)
        if cut.gain != NO_GAIN:
            cut.split_information = split_information(work, feature, cut)

    def choose(self, work: Work) -> int:
        cuts, weight = work.job.cuts, work.job.totals[WEIGHT]
        n_valid, gains, information = 0, 0.0, 0.0
        for index in range(len(cuts)):
            if cuts[index].gain != NO_GAIN:
                n_valid += 1
                gains += cuts[index].gain
                information += cuts[index].split_information
        n_valid = max(n_valid, 1)
        least = gains / n_valid - BELOW_AVERAGE * weight if self.ranking == BY_RATIO else 0.0
        smoothing = information / n_valid if self.ranking == BY_SMOOTHED_RATIO else 0.0
        best, most = NO_FEATURE, NO_GAIN
        for index in range(len(cuts)):
            score = cuts[index].gain
            if score == NO_GAIN or score < least:
                continue
            if self.ranking != BY_GAIN:
                score *= weight / max(cuts[index].split_information + smoothing, 1e-300)
            if best == NO_FEATURE or score > most + TIE * max(work.job.state[0].cost, most):
                best, most = index, score
        return best


@inline
def split_information(work: Work, feature: Record, cut: Record) -> float:
    """Weight times the entropy of the branches' weights, the missing rows counting as a branch."""
    scratch, search, weight = work.scratch, work.scratch.search[0], work.job.totals[WEIGHT]
    bits = information(scratch.missing[WEIGHT], weight)
    if feature.is_categorical:
        for group in range(search.n_groups):
            bits += information(scratch.fine[search.stride + group], weight)
        return bits
    right_weight = cut.whole_weight - cut.left_weight
    return bits + information(cut.left_weight, weight) + information(right_weight, weight)


@inline
def information(weight: float, whole: float) -> float:
    return weight * math.log2(whole / weight) if weight > 0 else 0.0


class _C45(NamedTuple):
    min_cases: float
    n_classes: int
    values: Array  # by level
    least_distances: Array  # by feature: values no further apart are not cut; -1 if none are
    is_averaged: Array  # by feature: false for one with so many categories that its gain misleads


@struct
class C45(_C45, Policy):
    """C4.5 as J48 has it: the best gain ratio among the splits of at least average gain."""

    def stops(self, work: Work) -> bool:
        totals, most = work.job.totals, 0.0
        for stat in range(FIRST_SLOT, work.job.state[0].n_stats):
            most = max(most, totals[stat])
        return bool(totals[WEIGHT] < 2 * self.min_cases - EQUAL or totals[WEIGHT] - most < EQUAL)

    def begin(self, work: Work) -> None:
        search, least = work.scratch.search[0], self.min_cases
        tenth = 0.1 * work.scratch.whole[WEIGHT] / self.n_classes
        if tenth > least + EQUAL and not work.sample.features[search.feature].is_categorical:
            least = min(tenth, MAX_MIN_CASES)
        search.min_weight, search.bar = least - EQUAL, NO_GAIN

    def search_ranked(self, work: Work, feature: Record) -> None:
        search_sorted(work, feature)  # `finish` counts the cuts

    def parts_all_levels(self, feature: int) -> bool:
        return bool(self.least_distances[feature] < 0)

    def parts(self, work: Work, feature: int, low: int, high: int) -> bool:
        own = work.sample.features[feature]
        if self.parts_all_levels(feature) or high >> CODE_SHIFT == own.missing_code:
            return bool((low ^ high) >> CODE_SHIFT != 0)
        lower, upper = value_of(self.values, own, low), value_of(self.values, own, high)
        return bool(lower + self.least_distances[feature] < upper)

    def tie(self, work: Work) -> float:
        return EQUAL * float(work.job.totals[WEIGHT])

    def finish(self, work: Work, feature: Record) -> None:
        cut = work.job.cuts[work.scratch.search[0].feature]
        if cut.gain != NO_GAIN and not feature.is_categorical:
            cut.gain -= math.log2(count_cuts(work, feature))  # the bits that name this cut
            if cut.gain < self.tie(work):
                cut.gain = NO_GAIN
        if cut.gain != NO_GAIN:
            cut.split_information = split_information(work, feature, cut)

    def choose(self, work: Work) -> int:
        cuts, n_averaged, gains = work.job.cuts, 0, 0.0
        for index in range(len(cuts)):
            if cuts[index].gain != NO_GAIN and self.is_averaged[index]:
                n_averaged += 1
                gains += cuts[index].gain
        if n_averaged == 0:
            return NO_FEATURE
        least = max(gains / n_averaged - BELOW_AVERAGE * work.job.totals[WEIGHT], 0.0)
        best, most = NO_FEATURE, 0.0
        for index in range(len(cuts)):
            cut = cuts[index]
            if cut.gain >= least and cut.gain > (most + EQUAL) * cut.split_information:
                best, most = index, cut.gain / cut.split_information
        return best


@inline
def count_cuts(work: Work, feature: Record) -> int:
    """How many cuts the numeric feature just searched had to choose from."""
    scratch, search, task = work.scratch, work.scratch.search[0], work.job.open[0]
    least, most = search.min_weight, scratch.whole[WEIGHT] - search.min_weight
    if feature.is_ranked:
        return _count_sorted_cuts(work, scratch.picked[: task.end - task.start - search.n_missing])
    n_cuts, weight, count, previous = 0, 0.0, 0.0, -1
    for group in range(search.n_groups):  # `fine` is still the cumulated histogram
        if scratch.fine[group] > count:
            entry = scratch.entries[group]
            if count and least <= weight <= most:
                n_cuts += work.policy.parts(work, search.feature, previous, entry)
            count, weight, previous = (
                scratch.fine[group],
                scratch.fine[search.stride + group],
                entry,
            )
    return max(n_cuts, 1)


@inline
def _count_sorted_cuts(work: Work, entries: Array) -> int:
    search, first, last, n_cuts = work.scratch.search[0], 0, len(entries) - 1, 0
    weight = work.target.weight_at(entries[first] & POSITION)
    while first < last and weight < search.min_weight:
        first += 1
        weight += work.target.weight_at(entries[first] & POSITION)
    weight = work.target.weight_at(entries[last] & POSITION)
    while first < last and weight < search.min_weight:
        last -= 1
        weight += work.target.weight_at(entries[last] & POSITION)
    lows, highs, feature = entries[first:last], entries[first + 1 :], search.feature
    for index in range(len(lows)):
        n_cuts += work.policy.parts(work, feature, lows[index], highs[index])
    return max(n_cuts, 1)


@inline
def value_of(values: Array, feature: Record, entry: int) -> float:
    return float(values[feature.first_level + (entry >> CODE_SHIFT >> feature.is_ranked)])
