"""How the features' codes are held. This is the usual way (see `encoded`); `sparse` is the other.

search     set a feature's cut at the open node; False if the feature is constant there
mark       give every row a branch by the winning cut; returns how many had no value
follow     called once the rows have moved
partition  bring the codes of some features after them
"""

from typing import NamedTuple

from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.lanes import BYTE_LANES, unequal_bits
from fasttree.kernels.grow.numeric import count_known, scan_range, search_bins
from fasttree.kernels.grow.partition import partition_features
from fasttree.kernels.grow.split import code_and_position
from fasttree.kernels.grow.structs import struct
from fasttree.kernels.grow.work import Work, unsigned
from fasttree.kernels.jit import inline
from fasttree.kernels.records import Record


@struct
class Dense(NamedTuple):
    def search(self, work: Work, feature: Record) -> bool:
        if _is_constant(work, feature):
            return False
        if feature.is_categorical:
            work.categories.search_categories(work, feature)
        elif feature.is_listed:
            task = work.job.open[0]
            entries = work.sample.lists[feature.index, task.start : task.end]
            n_known = count_known(work, feature, entries)
            if work.target.is_additive():
                scan_range(work, entries, 0, n_known)
            else:
                work.target.search_otherwise(work, feature, entries, n_known)
        else:
            search_bins(work, feature)
        return True

    def mark(self, work: Work, feature: Record, low: int, fallback: int) -> int:
        sample, task, branch_of = work.sample, work.job.open[0], work.scratch.branch_of
        is_categorical, missing_code, n_missing = feature.is_categorical, feature.missing_code, 0
        for place in range(task.start, task.end):
            code, position = code_and_position(work, feature, place)
            if code == missing_code:
                branch = fallback
                n_missing += 1
            else:
                branch = branch_of[unsigned(code)] if is_categorical else code > low
            sample.branches[unsigned(position)] = branch
        return n_missing

    def follow(self, work: Work) -> None:
        pass

    def partition(self, work: Work, first: int, last: int) -> None:
        partition_features(work, first, last)


@inline
def _is_constant(work: Work, feature: Record) -> bool:
    start, end = work.job.open[0].start, work.job.open[0].end
    if feature.is_listed:
        entries = work.sample.lists[feature.index]
        return bool((entries[start] ^ entries[end - 1]) >> CODE_SHIFT == 0)
    codes = work.sample.codes[feature.index]
    while start < end and not unequal_bits(codes, start, codes[end - 1], end - start):
        start += BYTE_LANES
    return bool(start >= end)
