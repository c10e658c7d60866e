"""How the features' codes are held. This is the usual way (see `encoded`); `sparse` is the other.

search     set a feature's cut at the open node; False if the feature is constant there
mark       give every row a branch by the winning cut; returns how many had no value
follow     called once the rows have moved
partition  bring the codes of some features after them
"""

from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.grow.numeric import search_levels
from fasttree.kernels.grow.partition import is_constant, partition_features
from fasttree.kernels.grow.tally import tally_bins
from fasttree.kernels.grow.work import Work, unsigned
from fasttree.kernels.records import Array, Record


@struct
class Dense(NamedTuple):
    def search(self, work: Work, feature: Record) -> bool:
        if is_constant(work, feature):
            return False
        if feature.is_categorical:
            work.categories.search_categories(work, feature)
            return True
        work.policy.prepare(work, feature)
        if work.target.is_additive() and work.policy.search_tiny(work, feature):
            return True
        if feature.is_ranked:
            work.target.search_ranked(work, feature)
        else:
            tally_bins(work, feature)
            search_levels(work, feature)
        return True

    def mark(self, work: Work, feature: Record, low: int, fallback: int) -> int:
        if feature.is_ranked:
            return _mark(work, feature, work.sample.ranked[feature.index], low, fallback)
        return _mark(work, feature, work.sample.binned[feature.index], low, fallback)

    def follow(self, work: Work) -> None:
        pass

    def partition(self, work: Work, first: int, last: int) -> None:
        partition_features(work, first, last)


@inline
def _mark(work: Work, feature: Record, codes: Array, low: int, fallback: int) -> int:
    task, branch_of, missing_code = work.job.open[0], work.scratch.branch_of, feature.missing_code
    codes, branches = codes[task.start : task.end], work.sample.branches[task.start :]
    n_missing = 0
    for row in range(len(codes)):
        branches[row] = fallback if codes[row] == missing_code else codes[row] > low
        n_missing += codes[row] == missing_code
    for row in range(len(codes) if feature.is_categorical else 0):
        if codes[row] != missing_code:
            branches[row] = branch_of[unsigned(codes[row])]
    return n_missing
