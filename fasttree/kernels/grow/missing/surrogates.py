"""Surrogate splits: other features' tests that send the rows the way that the chosen one does.

As in rpart, a row with no value follows the first usable of the five that agree most, and failing
that goes to the heavier side. Until then it is *undecided*.
"""

import math

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.encoded import CODE_SHIFT, POSITION
from fasttree.kernels.grow.categorical.chance import has_many_levels
from fasttree.kernels.grow.groups import OpenNode, Sample, Scratch
from fasttree.kernels.grow.missing.one_branch import LearntSide, heavier_side
from fasttree.kernels.grow.node import add_test
from fasttree.kernels.grow.records import MAX_TESTS, NO_GAIN, TIE, Feature
from fasttree.kernels.grow.search.sorting import sort_rows
from fasttree.kernels.grow.work import Work
from fasttree.kernels.records import Record

NO_BRANCH = 2  # of an undecided row
MIN_ROWS_BESIDE_CUT = 2
_LEFT, _RIGHT, _N_ROWS, _SIZE = range(4)  # `floats` holds these three sums for each level.


class Surrogates(LearntSide):
    def fallback(self, node: OpenNode) -> int:
        return NO_BRANCH

    def find_surrogates(self, work: Work, first: int, last: int) -> None:
        node = work.node
        for index in range(first, last):
            node.surrogates[index].agreement = NO_GAIN
            # The split's two subtrees are in no order, so a monotonic feature may not pick one.
            is_free = index != node.state.feature and work.options.directions[index] == 0
            if is_free and node.constant_from[index] > node.task.depth:
                _find_surrogate(work, index)

    def place(self, work: Work) -> None:
        node, task, branches = work.node, work.node.task, work.sample.branches
        record, split = work.subtree.nodes[task.node], node.splits[node.state.feature]
        record.missing, tie = heavier_side(split), TIE * split.whole_weight
        # A surrogate must agree with the split on more weight than its heavier side has.
        least = max(split.left_weight, split.whole_weight - split.left_weight) + tie
        # Agreement is judged by the split's own branches, so the surrogates' are kept apart.
        decided = work.sample.moved_to
        for position in range(task.start, task.end):
            decided[position] = branches[position]
        while record.n_tests < MAX_TESTS:
            best, most = -1, least
            for index in range(len(node.surrogates)):
                if node.surrogates[index].agreement > most:
                    best, most = index, node.surrogates[index].agreement + tie
            if best < 0:
                break
            _adopt(work, record, best)
            node.surrogates[best].agreement = NO_GAIN
        for position in range(task.start, task.end):
            is_undecided = decided[position] == NO_BRANCH
            branches[position] = record.missing if is_undecided else decided[position]


@inline
def _adopt(work: Work, record: Record, index: int) -> None:
    """Add a feature's surrogate to the node's tests, and let it decide the rows that it can."""
    sample, task, branch_of = work.sample, work.node.task, work.scratch.branch_of
    surrogate, feature, decided = (
        work.node.surrogates[index],
        sample.features[index],
        sample.moved_to,
    )
    if feature.is_categorical:
        for position in range(task.start, task.end):  # Some levels have only undecided rows.
            branch_of[min(sample.code_at(feature, position), feature.n_levels)] = NO_BRANCH
        _find_surrogate(work, index)
    for position in range(task.start, task.end if work.node.state.n_missing else 0):
        code = sample.code_at(feature, position)
        if decided[position] != NO_BRANCH or code == feature.missing_code:
            continue
        if feature.is_categorical:
            decided[position] = branch_of[code]
            continue
        is_above = code > surrogate.low >> CODE_SHIFT
        decided[position] = is_above ^ surrogate.is_flipped
        if is_above:  # The threshold must lie below this value, for prediction to agree.
            surrogate.high = min(surrogate.high, code << CODE_SHIFT | position)
    add_test(work, record, index, surrogate.low, surrogate.high).flipped = surrogate.is_flipped


@inner
def _find_surrogate(work: Work, index: int) -> None:
    """Find the feature's test that sends most weight the split's way."""
    node, scratch, feature = work.node, work.scratch, work.sample.features[index]
    surrogate, split = node.surrogates[index], node.splits[node.state.feature]
    n_levels, tie = _sum_sides(work.sample, node, scratch, feature), TIE * split.whole_weight
    surrogate.agreement, surrogate.is_flipped = 0.0, False
    if not feature.is_categorical:
        _find_cut(scratch, surrogate, n_levels, tie)
        return
    sums, scratch.search.n_bins = scratch.floats, n_levels
    for level in range(n_levels):
        left, right = sums[level * _SIZE + _LEFT], sums[level * _SIZE + _RIGHT]
        scratch.bin_keys[level] = key = scratch.spare[level]
        is_tied = abs(left - right) <= tie
        scratch.branch_of[key >> CODE_SHIFT] = heavier_side(split) if is_tied else right > left
        surrogate.agreement += max(left, right)
        if has_many_levels(work.options, feature):
            # By chance alone, a level's majority leads by about a standard deviation.
            surrogate.agreement -= (left + right) / (2 * math.sqrt(sums[level * _SIZE + _N_ROWS]))


@inline
def _find_cut(scratch: Scratch, surrogate: Record, n_levels: int, tie: float) -> None:
    sums, keys = scratch.floats, scratch.spare
    all_left = all_right = all_rows = left = right = n_rows = 0.0
    for level in range(n_levels):
        all_left += sums[level * _SIZE + _LEFT]
        all_right += sums[level * _SIZE + _RIGHT]
        all_rows += sums[level * _SIZE + _N_ROWS]
    for level in range(n_levels - 1):
        left += sums[level * _SIZE + _LEFT]
        right += sums[level * _SIZE + _RIGHT]
        n_rows += sums[level * _SIZE + _N_ROWS]
        straight, flipped = left + (all_right - right), right + (all_left - left)
        if max(straight, flipped) > surrogate.agreement + tie and (
            min(n_rows, all_rows - n_rows) >= MIN_ROWS_BESIDE_CUT
        ):
            surrogate.agreement, surrogate.is_flipped = max(straight, flipped), flipped > straight
            surrogate.low, surrogate.high = keys[level], keys[level + 1]


@inline
def _sum_sides(sample: Sample, node: OpenNode, scratch: Scratch, feature: Feature) -> int:
    """Sum the rows that have both features by level, into `floats`, and return how many levels.

    `spare` gets a key of each level.
    """
    start, sums, keys = node.task.start, scratch.floats, scratch.spare
    n_levels, previous = 0, -1
    for cell in range(_SIZE * (node.n_rows if feature.is_ranked else feature.n_levels)):
        sums[cell] = 0.0
    if feature.is_ranked:
        sort_rows(sample, node, scratch, feature)
    for place in range(node.n_rows):
        if feature.is_ranked:
            code, position = scratch.keys[place] >> CODE_SHIFT, scratch.keys[place] & POSITION
        else:
            code, position = sample.code_at(feature, start + place), start + place
        branch = sample.branches[position]
        if branch == NO_BRANCH or code == feature.missing_code:
            continue
        n_levels += code != previous
        previous, level = code, n_levels - 1 if feature.is_ranked else code
        keys[level] = code << CODE_SHIFT | position
        sums[level * _SIZE + branch] += sample.weight_at(position)
        sums[level * _SIZE + _N_ROWS] += 1.0
    if feature.is_ranked:
        return n_levels
    n_levels = 0
    for code in range(feature.n_levels):  # A binned feature's absent levels are dropped.
        if sums[code * _SIZE + _N_ROWS]:
            keys[n_levels] = keys[code]
            for cell in range(_SIZE):
                sums[n_levels * _SIZE + cell] = sums[code * _SIZE + cell]
            n_levels += 1
    return n_levels
