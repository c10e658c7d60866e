"""The splitter of C4.5 and C5.0, which charge a cut for the number of cuts it was chosen from.

Counting them needs the order of all the node's rows, so a ranked feature is sorted at every node.
"""

from typing import NamedTuple

from fasttree.kernels.arrays import Floats
from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.encoded import CODE_SHIFT, POSITION
from fasttree.kernels.grow.groups import Sample
from fasttree.kernels.grow.records import NO_GAIN, WEIGHT, Feature, Keys
from fasttree.kernels.grow.search.blocks import begin_sorted_search, scan_sorted
from fasttree.kernels.grow.search.levels import build_from_binned, search_levels
from fasttree.kernels.grow.search.sorting import sort_rows
from fasttree.kernels.grow.splitters.dense import DenseSplitter
from fasttree.kernels.grow.work import Work


class _Values(NamedTuple):
    values: Floats  # by level
    min_distances: Floats  # by feature: values no further apart are not cut; -1 if all are


class CountingSplitter(_Values, DenseSplitter):
    """It leaves a ranked feature's sorted `keys`, or a binned one's cumulated `histogram`."""

    def search_numeric(self, work: Work, feature: Feature) -> None:
        node, scratch, search = work.node, work.scratch, work.scratch.search
        search.allows_every_cut = self.min_distances[search.feature] < 0
        if feature.is_ranked:
            n_known = sort_rows(work.sample, node, scratch, feature)
            begin_sorted_search(work, scratch.keys[: node.n_rows], n_known)
            scan_sorted(work, scratch.keys[: node.n_rows], 0, n_known)
            if node.splits[search.feature].gain != NO_GAIN:
                search.n_cuts = max(self.count_cuts_of_keys(work, scratch.keys[:n_known]), 1)
        else:
            build_from_binned(work, feature)
            search_levels(work, feature)
            if node.splits[search.feature].gain != NO_GAIN:
                search.n_cuts = max(self.count_cuts_of_bins(work), 1)

    def can_cut(self, work: Work, low: int, high: int) -> bool:
        index = work.scratch.search.feature
        feature, min_distance = work.sample.features[index], self.min_distances[index]
        if min_distance < 0 or high >> CODE_SHIFT == feature.missing_code:
            return (low ^ high) >> CODE_SHIFT != 0
        lower, upper = value_of(self.values, feature, low), value_of(self.values, feature, high)
        return bool(lower + min_distance < upper)

    def count_cuts_of_keys(self, work: Work, keys: Keys) -> int:
        first, last = _heavy_enough(work.sample, keys, work.scratch.search.min_weight)
        lows, highs, n_cuts = keys[first:last], keys[first + 1 :], 0
        for index in range(len(lows)):
            n_cuts += self.can_cut(work, lows[index], highs[index])
        return n_cuts

    def count_cuts_of_bins(self, work: Work) -> int:
        scratch, search, histogram = work.scratch, work.scratch.search, work.scratch.histogram
        least, most = search.min_weight, scratch.whole[WEIGHT] - search.min_weight
        n_cuts, weight, n_rows, previous = 0, 0.0, 0.0, -1
        for bin in range(search.n_bins):
            if histogram[bin] > n_rows:
                key = scratch.bin_keys[bin]
                if n_rows and least <= weight <= most:
                    n_cuts += self.can_cut(work, previous, key)
                n_rows, weight, previous = histogram[bin], histogram[search.stride + bin], key
        return n_cuts


@inline
def _heavy_enough(sample: Sample, keys: Keys, min_weight: float) -> tuple[int, int]:
    """The range of the keys after which a cut leaves `min_weight` on both sides."""
    first, last = 0, len(keys) - 1
    weight = sample.weight_at(keys[first] & POSITION)
    while first < last and weight < min_weight:
        first += 1
        weight += sample.weight_at(keys[first] & POSITION)
    weight = sample.weight_at(keys[last] & POSITION)
    while first < last and weight < min_weight:
        last -= 1
        weight += sample.weight_at(keys[last] & POSITION)
    return first, last


@inline
def value_of(values: Floats, feature: Feature, key: int) -> float:
    return float(values[feature.first_level + (key >> CODE_SHIFT >> feature.is_ranked)])
