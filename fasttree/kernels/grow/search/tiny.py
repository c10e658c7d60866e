"""The best cut at a node of a few rows. Most nodes of a full tree are such.

A cut's gain depends only on the set of rows that it sends left. There are so few sets that all are
rated once for the node, and a feature's search is then a lookup for each row. A set is a bit mask.
"""

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.masks import lower_bits, lowest_bit
from fasttree.kernels.compiler.vectors import LANES, load, store
from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.groups import OpenNode
from fasttree.kernels.grow.records import NO_GAIN, WEIGHT, Feature, signed, unsigned
from fasttree.kernels.grow.search.bins import stride_for
from fasttree.kernels.grow.search.scan import RIGHT, begin_search, least_of_interest, offer, rate
from fasttree.kernels.grow.work import Work
from fasttree.kernels.records import Array

MAX_TINY_ROWS = 8
SETS_PER_FEATURE = 12  # Rating so many takes as long as searching a feature in the usual way.


@inline
def is_tiny(node: OpenNode) -> bool:
    n_rows = node.n_rows
    return bool(n_rows <= MAX_TINY_ROWS and 1 << n_rows <= SETS_PER_FEATURE * node.state.n_drawn)


@inline
def search_sets(work: Work, feature: Feature) -> None:
    """The feature must have no missing value and must not be monotonic."""
    if not work.scratch.search.has_set_gains:
        _rate_sets(work)
    if feature.is_ranked:
        _look_up(work, feature, work.sample.ranked[feature.index])
    else:
        _look_up(work, feature, work.sample.binned[feature.index])


@inner
def _rate_sets(work: Work) -> None:
    """Fill `set_gains` and `set_weights`."""
    sample, node, scratch, search = work.sample, work.node, work.scratch, work.scratch.search
    histogram, n_sets, stride = scratch.histogram, 1 << node.n_rows, stride_for(1 << node.n_rows)
    search.n_bins, search.stride, search.has_set_gains = n_sets, stride, True
    work.target.build_from_sets(sample, node, scratch)
    work.target.complete(sample, node, histogram, stride, n_sets)
    begin_search(work, histogram, False)
    rate(work, histogram, stride, n_sets)
    for first in range(0, n_sets, LANES):
        store(scratch.set_gains, first, load(scratch.gains, first))
        store(scratch.set_weights, first, load(histogram, stride + first))


@inline
def _look_up(work: Work, feature: Feature, codes: Array) -> None:
    """Try the cut just below each row, which sends the rows with lower codes left."""
    node, scratch, search = work.node, work.scratch, work.scratch.search
    start, n_rows, top = node.task.start, node.n_rows, NO_GAIN
    for row in range(n_rows):
        lower = lower_bits(codes, start, codes[unsigned(start + row)], n_rows)
        top = max(top, scratch.set_gains[unsigned(lower)])
    least = least_of_interest(node, max(search.best_gain, top))
    if top < least:
        return
    search.n_sides, node.splits[search.feature].whole_weight = 1, node.totals[WEIGHT]
    # The rows whose cuts are worth offering are marked first, which spares a branch for each.
    wanted = 0
    for row in range(n_rows):
        lower = lower_bits(codes, start, codes[unsigned(start + row)], n_rows)
        wanted |= (scratch.set_gains[unsigned(lower)] >= least) << row
    while wanted:
        position, low = start + lowest_bit(wanted), 0
        wanted &= wanted - 1
        high = signed(codes[unsigned(position)]) << CODE_SHIFT | position
        lower = lower_bits(codes, start, high >> CODE_SHIFT, n_rows)
        for row in range(n_rows):
            key = signed(codes[unsigned(start + row)]) << CODE_SHIFT | start + row
            low = max(low, key * (lower >> row & 1))
        gain, weight = scratch.set_gains[unsigned(lower)], scratch.set_weights[unsigned(lower)]
        offer(work, feature, gain, weight, low, high, RIGHT)
