"""Nodes of a few rows, which are most of a full tree.

A cut's gain depends only on the set of rows that it sends left. There are so few sets that all are
rated once for the node, and a feature's search is a lookup for each row. A set is a bit mask.
"""

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.lanes import splat
from fasttree.kernels.compiler.masks import lower_bits, lowest_bit
from fasttree.kernels.compiler.vectors import LANES, load, store
from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.numeric import set_missing_aside
from fasttree.kernels.grow.scan import least_of_interest, offer, rate
from fasttree.kernels.grow.tally import clear, stride_for
from fasttree.kernels.grow.work import NO_GAIN, Work, signed, unsigned
from fasttree.kernels.records import Array, Record

MAX_TINY_ROWS = 8
SETS_PER_FEATURE = 12  # rating so many takes as long as searching a feature in the usual way


@inline
def is_tiny(work: Work) -> bool:
    n_rows = work.job.open[0].end - work.job.open[0].start
    return bool(
        n_rows <= MAX_TINY_ROWS and 1 << n_rows <= SETS_PER_FEATURE * work.job.state[0].n_drawn
    )


@inline
def search_sets(work: Work, feature: Record) -> None:
    """The feature must have no missing value, and no constraint of its own."""
    if not work.scratch.search[0].has_set_gains:
        _rate_sets(work)
    if feature.is_ranked:
        _look_up(work, feature, work.sample.ranked[feature.index])
    else:
        _look_up(work, feature, work.sample.binned[feature.index])


@inner
def _rate_sets(work: Work) -> None:
    """Fill `set_gains` and `set_weights`."""
    scratch, search, state = work.scratch, work.scratch.search[0], work.job.state[0]
    start, end = work.job.open[0].start, work.job.open[0].end
    n_sets = 1 << (end - start)
    cells, stride = scratch.fine, stride_for(n_sets)
    clear(cells, state.n_stats * stride)
    for row in range(end - start):  # the sets within one vector, and each later row by itself
        for members in range(1 << row, max(LANES, (1 << row) + 1)):
            if members >> row & 1:
                work.target.add(cells, stride, members, start + row)
    for first in range(0, state.n_stats * stride, stride):
        size = LANES
        while size < n_sets:  # a set with the next row is that row, and a set without it
            own = splat(cells[first + size])
            for members in range(first, first + size, LANES):
                store(cells, members + size, load(cells, members) + own)
            size *= 2
    work.target.complete(cells, stride, n_sets, state.n_slots)
    search.n_groups, search.stride, search.has_set_gains = n_sets, stride, True
    set_missing_aside(work, cells, False)
    rate(work, cells, stride, n_sets)
    for members in range(0, n_sets, LANES):
        store(scratch.set_gains, members, load(scratch.gains, members))
        store(scratch.set_weights, members, load(cells, stride + members))


@inline
def _look_up(work: Work, feature: Record, codes: Array) -> None:
    """Try the cut just below each row."""
    scratch, search = work.scratch, work.scratch.search[0]
    start, end, top = work.job.open[0].start, work.job.open[0].end, NO_GAIN
    for position in range(start, end):
        lower = lower_bits(codes, start, codes[unsigned(position)], end - start)
        top = max(top, scratch.set_gains[unsigned(lower)])
    least = least_of_interest(work, max(search.bar, top))
    if top < least:
        return
    search.n_sides, wanted = 1, 0
    work.job.cuts[search.feature].whole_weight = work.job.nodes[work.job.open[0].node].weight
    for row in range(end - start):
        lower = lower_bits(codes, start, codes[unsigned(start + row)], end - start)
        wanted |= (scratch.set_gains[unsigned(lower)] >= least) << row
    while wanted:
        position, low = start + lowest_bit(wanted), 0
        wanted &= wanted - 1
        high = signed(codes[unsigned(position)]) << CODE_SHIFT | position
        lower = lower_bits(codes, start, high >> CODE_SHIFT, end - start)
        for row in range(end - start):
            entry = signed(codes[unsigned(start + row)]) << CODE_SHIFT | start + row
            low = max(low, entry * (lower >> row & 1))
        gain, weight = scratch.set_gains[unsigned(lower)], scratch.set_weights[unsigned(lower)]
        offer(work, feature, gain, weight, low, high, 1)
