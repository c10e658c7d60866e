"""CART's split of a categorical feature: the best way to part its levels in two.

With two classes, or one numeric target, the best subset is a prefix of the levels in order of
their mean (Fisher 1958; Breiman et al. 1984). Otherwise few levels are tried in every way, and many
by prefixes of several orders, mended by moving one level at a time.

The levels are the groups of `fine`; the missing rows, if their side is learnt, are one more.
Candidates are laid out in `coarse` for `rate`, and the best so far is kept in `sides`.
"""

import math
from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.compiler.vectors import LANES
from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.categories import search_categories
from fasttree.kernels.grow.chance import chance_gain, has_many_levels
from fasttree.kernels.grow.scan import rate
from fasttree.kernels.grow.sorting import argsort
from fasttree.kernels.grow.tally import cumulate, stride_for
from fasttree.kernels.grow.work import FIRST_SLOT, NO_GAIN, WEIGHT, Work
from fasttree.kernels.records import UNDECIDED, Record

MAX_LEVELS_TRIED_ALL_WAYS = 12
MAX_CLASS_ORDERS = 32  # with more classes, only those with at least this share of the node
POWER_STEPS = 16
_LEVELS_PER_TALLY = 8  # whose 256 subsets fit one


@struct
class Subsets(NamedTuple):
    def search_categories(self, work: Work, feature: Record) -> None:
        search_categories(work, feature)

    def absent(self) -> int:
        return UNDECIDED

    def divide(self, work: Work, cut: Record) -> None:
        search, n_slots = work.scratch.search[0], work.job.state[0].n_slots
        n_levels = search.n_groups + search.n_sides - 1
        has_one_order = work.target.n_outputs() == 1 and n_slots <= 2
        # A limit on the sides may rule the best prefix out, but not every better subset.
        is_limited = work.rules.min_rows_leaf > 1 or work.rules.min_weight_leaf > 0
        is_limited |= work.constraint.limits()
        cut.gain = NO_GAIN
        if n_levels < 2:
            return
        if not work.target.is_additive():
            work.target.search_levels(work, cut)
        elif search.n_groups <= MAX_LEVELS_TRIED_ALL_WAYS and (is_limited or not has_one_order):
            _try_all(work, cut, n_levels)
        else:
            _try_orders(work, cut, n_levels, has_one_order)
            if cut.gain != NO_GAIN and (is_limited or not has_one_order):
                _move_levels(work, cut, n_levels)
        if cut.gain != NO_GAIN:
            _conclude(work, cut, n_levels)


@inline
def _level(work: Work, stat: int, level: int) -> float:
    return float(work.scratch.fine[stat * work.scratch.search[0].stride + level])


@inner
def _improve(work: Work, cut: Record, stride: int, n_candidates: int) -> int:
    """Rate the candidates. Return the first of the best if they beat the cut, else -1."""
    top, tie = rate(work, work.scratch.coarse, stride, n_candidates), work.policy.tie(work)
    if top == NO_GAIN or (cut.gain != NO_GAIN and top <= cut.gain + tie):
        return -1
    cut.gain, best = top, 0
    while work.scratch.gains[best] < max(top - tie, 0.0):
        best += 1
    return best


@inline
def _try_all(work: Work, cut: Record, n_levels: int) -> None:
    """Level 0 goes left, and so does level i + 1 in the subsets whose number has bit i."""
    scratch, n_stats = work.scratch, work.job.state[0].n_stats
    n_low = min(n_levels - 1, _LEVELS_PER_TALLY)
    stride = stride_for(1 << n_low)
    for stat in range(n_stats):
        sums = scratch.coarse[stat * stride :]
        sums[0] = _level(work, stat, 0)
        for bit in range(n_low):
            added, doubled = _level(work, stat, bit + 1), sums[1 << bit : 2 << bit]
            for subset in range(len(doubled)):
                doubled[subset] = sums[subset] + added
    for high in range(0, 1 << (n_levels - 1), 1 << n_low):
        for stat in range(n_stats):
            scratch.before[stat] = 0.0
            for bit in range(n_low, n_levels - 1):
                scratch.before[stat] += (high >> bit & 1) * _level(work, stat, bit + 1)
        best = _improve(work, cut, stride, 1 << n_low)
        if best >= 0:
            for level in range(n_levels):
                scratch.sides[level] = 1 - (((high + best) << 1 | 1) >> level & 1)


@inline
def _try_orders(work: Work, cut: Record, n_levels: int, has_one_order: bool) -> None:
    """Order the levels by each slot's mean in turn, and lastly by the first principal component."""
    scratch, n_stats = work.scratch, work.job.state[0].n_stats
    keys, stride = scratch.bounds[:n_levels], stride_for(n_levels)
    has_many = work.target.n_outputs() == 1 and n_stats - FIRST_SLOT > MAX_CLASS_ORDERS
    for slot in range(FIRST_SLOT, FIRST_SLOT + 1 if has_one_order else n_stats + 1):
        if slot == n_stats:
            _project(work, n_levels)
        elif has_many and scratch.whole[slot] * MAX_CLASS_ORDERS < scratch.whole[WEIGHT]:
            continue
        else:
            for level in range(n_levels):
                keys[level] = _level(work, slot, level) / max(_level(work, WEIGHT, level), 1e-300)
        argsort(keys, scratch.ordered, scratch.spare)
        for stat in range(n_stats):
            for place in range(n_levels):
                scratch.coarse[stat * stride + place] = _level(work, stat, scratch.ordered[place])
        cumulate(work, scratch.coarse, stride, n_levels)
        best = _improve(work, cut, stride, n_levels - 1)
        if best >= 0:
            for place in range(n_levels):
                scratch.sides[scratch.ordered[place]] = place > best


@inline
def _project(work: Work, n_levels: int) -> None:
    """Set the keys to scores on the first component of the levels' means, by power iteration."""
    scratch, n_stats = work.scratch, work.job.state[0].n_stats
    keys, direction, whole = scratch.bounds, scratch.passed, scratch.whole
    for level in range(n_levels):
        keys[level] = math.cos(level)  # any start that is not at right angles to it
    for _ in range(POWER_STEPS):
        length = 0.0
        for stat in range(FIRST_SLOT, n_stats):
            mean, direction[stat] = whole[stat] / whole[WEIGHT], 0.0
            for level in range(n_levels):
                excess = _level(work, stat, level) - mean * _level(work, WEIGHT, level)
                direction[stat] += excess * keys[level]
            length = max(length, abs(direction[stat]), 1e-300)
        for level in range(n_levels):
            score = 0.0
            for stat in range(FIRST_SLOT, n_stats):
                score += _level(work, stat, level) * (direction[stat] / length)
            keys[level] = score / max(_level(work, WEIGHT, level), 1e-300)


@inline
def _move_levels(work: Work, cut: Record, n_levels: int) -> None:
    """Send one level at a time to the other side, until no such move gains."""
    scratch, n_stats = work.scratch, work.job.state[0].n_stats
    for stat in range(n_stats):
        for level in range(n_levels):
            scratch.before[stat] += (1 - scratch.sides[level]) * _level(work, stat, level)
    level = n_tried = 0
    while n_tried < n_levels:
        for stat in range(n_stats):
            scratch.coarse[stat * LANES] = (2 * scratch.sides[level] - 1) * _level(
                work, stat, level
            )
        n_tried += 1
        if _improve(work, cut, LANES, 1) == 0:
            for stat in range(n_stats):
                scratch.before[stat] += scratch.coarse[stat * LANES]
            scratch.sides[level], n_tried = 1 - scratch.sides[level], 0
        level = (level + 1) % n_levels


@inline
def _conclude(work: Work, cut: Record, n_levels: int) -> None:
    """Write the sides out as branches, turned so that the first category goes left."""
    scratch, search = work.scratch, work.scratch.search[0]
    cut.top, cut.n_branches, cut.left_weight, cut.missing = cut.gain, 2, 0.0, UNDECIDED
    if has_many_levels(work, search.feature):
        excess = cut.gain - chance_gain(work, n_levels, True)
        cut.top = excess if excess > work.policy.tie(work) else NO_GAIN
    search.bar = max(search.bar, cut.top)
    for level in range(n_levels):
        branch = scratch.sides[level] ^ scratch.sides[0]
        cut.left_weight += (1 - branch) * _level(work, WEIGHT, level)
        if level < search.n_groups:
            scratch.branch_of[scratch.entries[level] >> CODE_SHIFT] = branch
        else:
            cut.missing = branch
