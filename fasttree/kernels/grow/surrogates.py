"""Surrogate splits: other features' tests that send rows the way the chosen one does."""

import math

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.encoded import CODE_SHIFT, POSITION
from fasttree.kernels.grow.chance import has_many_levels
from fasttree.kernels.grow.missing import LearntSide, heavier_side
from fasttree.kernels.grow.sorting import sort_rows
from fasttree.kernels.grow.split import add_test, code_at
from fasttree.kernels.grow.work import MAX_TESTS, NO_GAIN, TIE, Work
from fasttree.kernels.records import Record

OPEN_BRANCH = 2  # of a row that no test has decided yet
MIN_ROWS_BESIDE_CUT = 2
_LEFT, _RIGHT, _N_ROWS, _SIZE = range(4)  # what `floats` holds for each level


@struct
class Surrogates(LearntSide):
    """As in rpart: the first usable of the five that agree most, else the heavier side."""

    def is_learnt(self) -> bool:
        return False

    def fallback(self, cut: Record) -> int:
        return OPEN_BRANCH

    def mimic(self, work: Work, first: int, last: int) -> None:
        """The cuts have served, so they now hold each feature's surrogate; `gain` its agreement."""
        job, task = work.job, work.job.open[0]
        primary = job.tests[job.nodes[task.node].first_test].feature
        cut = job.cuts[primary]
        for index in range(first, last):
            job.cuts[index].gain = NO_GAIN
            # The split's two subtrees are in no order, so a monotonic feature may not pick one.
            is_free = index != primary and not work.constraint.is_monotonic(index)
            if is_free and job.constant_from[index] > task.depth:
                _mimic(work, index, heavier_side(cut), TIE * cut.whole_weight)

    def place(self, work: Work, node: Record, cut: Record, n_missing: int) -> None:
        job, task, branches = work.job, work.job.open[0], work.sample.branches
        node.missing, tie = heavier_side(cut), TIE * cut.whole_weight
        least = max(cut.left_weight, cut.whole_weight - cut.left_weight) + tie
        # Rows are judged by the split's own branches, so the surrogates' go elsewhere for now.
        settled = work.sample.moved_to
        for position in range(task.start, task.end):
            settled[position] = branches[position]
        while node.n_tests < MAX_TESTS:
            best, most = -1, least
            for index in range(len(job.cuts)):
                if job.cuts[index].gain > most:
                    best, most = index, job.cuts[index].gain + tie
            if best < 0:
                break
            _adopt(work, node, best, tie, n_missing)
        for position in range(task.start, task.end):
            branches[position] = (
                node.missing if settled[position] == OPEN_BRANCH else settled[position]
            )


@inline
def _adopt(work: Work, node: Record, index: int, tie: float, n_missing: int) -> None:
    cut, feature, task = work.job.cuts[index], work.sample.features[index], work.job.open[0]
    settled, branch_of = work.sample.moved_to, work.scratch.branch_of
    if feature.is_categorical:
        for position in range(task.start, task.end):  # for categories that only open rows have
            branch_of[min(code_at(work, feature, position), feature.n_levels)] = OPEN_BRANCH
        _mimic(work, index, node.missing, tie)
    elif n_missing:
        # Open rows above `low` are sent one way, so the threshold must lie below all of them.
        for position in range(task.start, task.end):
            code = code_at(work, feature, position)
            if settled[position] == OPEN_BRANCH and code > cut.low >> CODE_SHIFT:
                cut.high = min(cut.high, code << CODE_SHIFT | position)
    add_test(work, node, index, cut.low, cut.high).flipped = is_flipped = cut.missing
    cut.gain = NO_GAIN
    if n_missing == 0:
        return
    for position in range(task.start, task.end):
        code = code_at(work, feature, position)
        if settled[position] == OPEN_BRANCH and code != feature.missing_code:
            is_above = code > cut.low >> CODE_SHIFT
            settled[position] = branch_of[code] if feature.is_categorical else is_above ^ is_flipped


@inner
def _mimic(work: Work, index: int, heavier: int, tie: float) -> None:
    """Find the feature's test that sends most weight the split's way. `missing` gets `flipped`."""
    scratch, cut, feature = work.scratch, work.job.cuts[index], work.sample.features[index]
    n_levels = _tally_sides(work, feature)
    sums, entries = scratch.floats, scratch.spare
    cut.gain, cut.missing = 0.0, 0
    if feature.is_categorical:
        for level in range(n_levels):
            left, right = sums[level * _SIZE + _LEFT], sums[level * _SIZE + _RIGHT]
            scratch.entries[level] = entries[level]
            branch = heavier if abs(left - right) <= tie else right > left
            scratch.branch_of[entries[level] >> CODE_SHIFT] = branch
            cut.gain += max(left, right)
            if has_many_levels(work, index):  # by chance, a majority leads by a standard deviation
                cut.gain -= (left + right) / (2 * math.sqrt(sums[level * _SIZE + _N_ROWS]))
        scratch.search[0].n_groups = n_levels
        return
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
        if max(straight, flipped) > cut.gain + tie and (
            min(n_rows, all_rows - n_rows) >= MIN_ROWS_BESIDE_CUT
        ):
            cut.gain, cut.missing = max(straight, flipped), flipped > straight
            cut.low, cut.high = entries[level], entries[level + 1]


@inline
def _tally_sides(work: Work, feature: Record) -> int:
    """Sum, by level, the rows that both features know: into `floats`, with an entry in `spare`."""
    task, sums, entries = work.job.open[0], work.scratch.floats, work.scratch.spare
    n_levels, previous = 0, -1
    for cell in range(_SIZE * (task.end - task.start if feature.is_ranked else feature.n_levels)):
        sums[cell] = 0.0
    if feature.is_ranked:
        sort_rows(work, feature)
    for place in range(task.end - task.start):
        if feature.is_ranked:
            entry = work.scratch.picked[place]
            code, position = entry >> CODE_SHIFT, entry & POSITION
        else:
            code, position = code_at(work, feature, task.start + place), task.start + place
        branch = work.sample.branches[position]
        if branch == OPEN_BRANCH or code == feature.missing_code:
            continue
        n_levels += code != previous
        previous, level = code, n_levels - 1 if feature.is_ranked else code
        entries[level] = code << CODE_SHIFT | position
        sums[level * _SIZE + branch] += work.target.weight_at(position)
        sums[level * _SIZE + _N_ROWS] += 1.0
    if feature.is_ranked:
        return n_levels
    n_levels = 0
    for code in range(feature.n_levels):
        if sums[code * _SIZE + _N_ROWS]:
            entries[n_levels] = entries[code]
            for cell in range(_SIZE):
                sums[n_levels * _SIZE + cell] = sums[code * _SIZE + cell]
            n_levels += 1
    return n_levels
