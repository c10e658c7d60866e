"""C5.0's split of a categorical feature: join its levels pair by pair, and keep the best stage.

A group's sums lie in `fine`, and its weight there is 0 once it has joined an earlier group. Each
group remembers its cheapest partner among the later ones, so a join seldom costs more than a few
passes over the groups. The other buffers hold, by group:

    coarse    its own gain (and from `stride` on, the levels' weights)
    ordered   its partner             bounds   the gain that joining them would lose
    cursors   the group it joined     spare    the number of groups that this left
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.lanes import splat
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.compiler.vectors import LANES, load, store, where
from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.categories import gain_of_groups, search_categories
from fasttree.kernels.grow.ratios import EQUAL, information, split_information
from fasttree.kernels.grow.work import FIRST_SLOT, NO_GAIN, TIE, WEIGHT, Work
from fasttree.kernels.records import STOP, UNDECIDED, Array, Record

MOST_LEVELS_COUNTED_EXACTLY = 128


@cache
def partition_bits() -> Array:
    """[n, k]: log2 of the ways to part n things into k groups, a Stirling number."""
    size = MOST_LEVELS_COUNTED_EXACTLY + 1
    bits = np.full((size, size), -np.inf)
    bits[0, 0] = 0.0
    for n in range(1, size):
        bits[n, 1:] = np.logaddexp2(np.log2(np.arange(1, size)) + bits[n - 1, 1:], bits[n - 1, :-1])
    return bits


@inner
def bits_to_part(exact: Array, n: int, k: int) -> float:
    """Beyond the table, Temme's (1993) approximation, which is right to a thousandth of a bit."""
    if n < len(exact):
        return float(exact[n, k])
    if n == k:
        return 0.0
    ratio, root = n / k, 0.0
    for _ in range(24):  # Newton's method, from below, for root = ratio * exp(root - ratio)
        image = ratio * math.exp(root - ratio)
        root += (image - root) / (1 - image)
    choices = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    nats = (n - k) * math.log((ratio - 1) / (ratio - root)) + n * math.log(k) - k * math.log(n)
    nats += 0.5 * math.log((ratio - 1) / (ratio * (1 - root))) + k * (1 - root) + choices
    return nats / math.log(2)


@struct
class ValueGroups(NamedTuple):
    """Categories that are absent at the node share one more branch, which is empty."""

    exact_bits: Array  # `partition_bits`

    def search_categories(self, work: Work, feature: Record) -> None:
        search_categories(work, feature)

    def absent(self) -> int:
        return STOP

    def divide(self, work: Work, cut: Record) -> None:
        cut.n_branches, cut.missing = 0, UNDECIDED
        scratch, search, n_heavy = work.scratch, work.scratch.search[0], 0
        for cell in range(search.stride, search.stride + search.n_groups):
            scratch.coarse[cell] = scratch.fine[cell]
            n_heavy += scratch.fine[cell] >= search.min_weight
        # C5.0 asks for a second heavy level only if the column has just two categories.
        is_binary = work.sample.features[search.feature].n_levels == 2
        if search.n_groups < 2 or n_heavy < 1 + is_binary:
            return
        gain = gain_of_groups(work)
        if gain == NO_GAIN:
            return
        ratio = _keep_apart(work, cut, gain)
        n_groups = _join_alike(work)
        _join_pairs(work, cut, n_groups, ratio)
        if cut.n_branches:
            _conclude(work, cut, n_groups)


@inline
def _keep_apart(work: Work, cut: Record, gain: float) -> float:
    """Offer the first stage, a branch for each level, and return its gain ratio."""
    search = work.scratch.search[0]
    if search.n_groups > work.policy.most_branches(work):
        return 0.0
    cut.n_branches = search.n_groups
    cut.gain = cut.top = gain
    return float(cut.gain / split_information(work, work.sample.features[search.feature], cut))


@inline
def _join_alike(work: Work) -> int:
    """Join levels with the same class shares. Set each one's group in `sides`, and count those."""
    cells, search, n_stats = work.scratch.fine, work.scratch.search[0], work.job.state[0].n_stats
    stride, n_groups = search.stride, 0
    for level in range(search.n_groups):
        group = 0
        while group < n_groups and not _are_alike(cells, stride, n_stats, group, level):
            group += 1
        for stat in range(WEIGHT, n_stats):
            earlier = cells[stat * stride + group] if group < n_groups else 0.0
            cells[stat * stride + group] = earlier + cells[stat * stride + level]
        work.scratch.sides[level], n_groups = group, max(n_groups, group + 1)
    return n_groups


@inline
def _are_alike(cells: Array, stride: int, n_stats: int, first: int, second: int) -> bool:
    one, other = cells[stride + first], cells[stride + second]
    for line in range(FIRST_SLOT * stride, n_stats * stride, stride):
        if abs(cells[line + first] * other - cells[line + second] * one) > EQUAL * one * other:
            return False
    return True


@inline
def _join_pairs(work: Work, cut: Record, n_groups: int, best: float) -> None:
    """Give the cut each stage whose gain ratio is at least the `best` so far."""
    scratch, search, whole = work.scratch, work.scratch.search[0], work.job.totals[WEIGHT]
    weights = scratch.fine[search.stride :]
    gain, spread, n_heavy = 0.0, information(scratch.missing[WEIGHT], whole), 0
    _rate_joins(work, -1, 0, n_groups, False)
    for group in range(n_groups):
        scratch.coarse[group], scratch.spare[group] = scratch.gains[group], 0
        gain, spread = gain + scratch.gains[group], spread + information(weights[group], whole)
        n_heavy += weights[group] >= search.min_weight
    are_partners_stale = True
    for n_left in range(n_groups, 1, -1):
        if n_heavy >= 2 and n_left <= work.policy.most_branches(work):
            bits = bits_to_part(work.categories.exact_bits, search.n_groups, n_left)
            if gain - bits >= best * spread * (1 - EQUAL):
                best, cut.n_branches = (gain - bits) / spread, n_left
                cut.gain = cut.top = gain - bits * whole / scratch.whole[WEIGHT]
        if n_left == 2:
            break
        spares_heavy = n_heavy == 2
        if are_partners_stale:
            for group in range(n_groups):
                _find_partner(work, group, n_groups, spares_heavy)
        first = _first_least(work, scratch.bounds, 0, n_groups)
        second = scratch.ordered[first]
        one, other = weights[first], weights[second]
        gain -= scratch.bounds[first]
        spread += information(one + other, whole)
        spread -= information(one, whole) + information(other, whole)
        n_heavy += one + other >= search.min_weight
        n_heavy -= int(one >= search.min_weight) + int(other >= search.min_weight)
        scratch.cursors[second], scratch.spare[second] = first, n_left - 1
        _join(work, first, second, n_groups, spares_heavy)
        are_partners_stale = spares_heavy != (n_heavy == 2)


@inner
def _rate_joins(work: Work, group: int, start: int, end: int, spares_heavy: bool) -> None:
    """Set `gains[start:end]` to what joining each with a group would lose; with -1, to its own."""
    scratch, search = work.scratch, work.scratch.search[0]
    cells, whole, stride = scratch.fine, scratch.whole, search.stride
    is_pair = group >= 0
    search.n_terms += (end - start + LANES) * work.job.state[0].n_stats
    is_heavy = is_pair and spares_heavy and cells[stride + group] >= search.min_weight
    too_heavy = search.min_weight if is_heavy else math.inf
    for others in range(start - start % LANES, end, LANES):
        own, gain = load(cells, stride + others), splat(0.0)
        weight = own + (cells[stride + group] if is_pair else 0.0)
        for stat in range(FIRST_SLOT, work.job.state[0].n_stats):
            part = load(cells, stat * stride + others)
            part += cells[stat * stride + group] if is_pair else 0.0
            gain += work.impurity.of_branch(part, weight, whole[stat], whole[WEIGHT])
        if is_pair:
            loss = load(scratch.coarse, others) + scratch.coarse[group] - gain
            gain = where((own > 0.0) & (own < too_heavy), loss, math.inf)
        store(scratch.gains, others, gain)


@inline
def _first_least(work: Work, losses: Array, start: int, end: int) -> int:
    best, tie = start, TIE * work.job.state[0].cost
    for group in range(start + 1, end):
        if losses[group] < losses[best] - tie:
            best = group
    return best


@inner
def _find_partner(work: Work, group: int, n_groups: int, spares_heavy: bool) -> None:
    scratch = work.scratch
    scratch.ordered[group], scratch.bounds[group] = group, math.inf
    if group + 1 < n_groups and scratch.fine[scratch.search[0].stride + group] > 0:
        _rate_joins(work, group, group + 1, n_groups, spares_heavy)
        partner = _first_least(work, scratch.gains, group + 1, n_groups)
        scratch.ordered[group], scratch.bounds[group] = partner, scratch.gains[partner]


@inline
def _join(work: Work, first: int, second: int, n_groups: int, spares_heavy: bool) -> None:
    """Add the second group to the first, and mend the partners."""
    scratch, stride = work.scratch, work.scratch.search[0].stride
    for line in range(stride, work.job.state[0].n_stats * stride, stride):
        scratch.fine[line + first] += scratch.fine[line + second]
    scratch.fine[stride + second] = 0.0
    scratch.coarse[first] += scratch.coarse[second] - scratch.bounds[first]
    scratch.ordered[second] = first
    _rate_joins(work, first, 0, first, spares_heavy)
    tie = TIE * work.job.state[0].cost
    for group in range(first):
        if scratch.gains[group] < scratch.bounds[group] - tie:
            scratch.ordered[group], scratch.bounds[group] = n_groups, scratch.gains[group]
    for group in range(second + 1):
        partner = scratch.ordered[group]
        if partner == n_groups:  # the joined group, at a loss that is up to date
            scratch.ordered[group] = first
        elif (partner == first) | (partner == second):
            _find_partner(work, group, n_groups, spares_heavy)


@inline
def _conclude(work: Work, cut: Record, n_groups: int) -> None:
    """Set the levels' branches, and leave the branches' weights in `fine` for the policy."""
    scratch, search = work.scratch, work.scratch.search[0]
    weights, branches, n_branches = scratch.fine[search.stride :], scratch.ordered, 0
    for group in range(n_groups):
        has_joined = scratch.spare[group] >= cut.n_branches
        branches[group] = branches[scratch.cursors[group]] if has_joined else n_branches
        n_branches += not has_joined
    for level in range(search.n_groups):
        branch = level if cut.n_branches == search.n_groups else branches[scratch.sides[level]]
        scratch.branch_of[scratch.entries[level] >> CODE_SHIFT], weights[level] = branch, 0.0
        weights[branch] += scratch.coarse[search.stride + level]
