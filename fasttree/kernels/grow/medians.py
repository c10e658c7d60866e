"""Absolute error, which no sum of slots can give: each side's cost needs its median.

A feature's rows are added one by one, from each end in turn, to a tree over the ranks of their
targets. Each tree node is two vectors: for each of its eight children, the weight and the weighted
sum of the children before it. Adding a row and finding the median both take log8(n) steps.
"""

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.lanes import lane_numbers
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.compiler.vectors import LANES, count, load, store, where
from fasttree.kernels.encoded import CODE_SHIFT, POSITION, RANKED_MISSING
from fasttree.kernels.grow.blocks import begin_entries
from fasttree.kernels.grow.scan import least_of_interest, offer, sides_for_missing
from fasttree.kernels.grow.sorting import argsort, sort_rows
from fasttree.kernels.grow.tally import clear
from fasttree.kernels.grow.targets import NumbersOfOutputs
from fasttree.kernels.grow.work import FIRST_SLOT, NO_GAIN, TIE, WEIGHT, Work, unsigned
from fasttree.kernels.records import Array, Record


@struct
class Medians(NumbersOfOutputs):
    """`terms` holds each output's ranks, by position, and then its sorted targets."""

    def is_additive(self) -> bool:
        return False

    def centre(self, work: Work, output: int, task: Record) -> float:
        """The weighted median. It leaves the rows, by rising target, in `spare`."""
        y, order = self.y[output, task.start : task.end], work.scratch.spare
        argsort(y, order, work.scratch.floats)
        half = 0.0
        for position in range(task.start, task.end):
            half += self.weight_at(position) / 2
        rank, weight = 0, self.weight_at(task.start + order[0])
        while weight < half * (1 - TIE):
            rank += 1
            weight += self.weight_at(task.start + order[rank])
        return float((y[order[rank]] + y[order[rank + (weight <= half * (1 + TIE))]]) / 2)

    def summarise(self, work: Work, task: Record) -> None:
        job, state, order = work.job, work.job.state[0], work.scratch.spare
        state.n_slots, state.n_stats, state.cost = self.n_outputs(), FIRST_SLOT + len(self.y), 0.0
        for output in range(self.n_outputs()):
            job.means[task.node, output] = median = self.centre(work, output, task)
            job.totals[WEIGHT] = 0.0
            for rank in range(task.end - task.start):
                position = task.start + order[rank]
                offset = self.y[output, position] - median
                self.terms[output, position] = rank
                self.terms[self.n_outputs() + output, task.start + rank] = offset
                job.totals[WEIGHT] += self.weight_at(position)
                state.cost += self.weight_at(position) * abs(offset)

    def search_ranked(self, work: Work, feature: Record) -> None:
        task = work.job.open[0]
        begin_entries(work, work.scratch.picked[: task.end - task.start], sort_rows(work, feature))
        _search_picked(work, feature)

    def search_levels(self, work: Work, cut: Record) -> None:
        """Set `sides` to the best prefix of the levels, in order of each output's medians."""
        scratch, search, best = work.scratch, work.scratch.search[0], NO_GAIN
        feature, bar = work.sample.features[search.feature], search.bar
        for output in range(self.n_outputs()):
            _order_by_median(work, feature, output)
            cut.gain = cut.top = search.bar = NO_GAIN
            _search_picked(work, feature)
            if cut.gain != NO_GAIN and (best == NO_GAIN or cut.gain > best + work.policy.tie(work)):
                best, scratch.sides[search.n_groups] = cut.gain, cut.missing
                for place in range(search.n_groups):
                    scratch.sides[scratch.ordered[place]] = place > cut.low >> CODE_SHIFT
        cut.gain, cut.top, search.bar, search.is_tie_unsure = best, NO_GAIN, bar, False


@inline
def _order_by_median(work: Work, feature: Record, output: int) -> None:
    """Sort the groups of `fine` into `ordered`, and their rows into `picked`, coded by place."""
    scratch, search, task = work.scratch, work.scratch.search[0], work.job.open[0]
    target, codes, number_of = work.target, work.sample.ranked[feature.index], scratch.branch_of
    medians, weight_to_go, by_rank = scratch.bounds, scratch.coarse, scratch.spare
    for group in range(search.n_groups):
        number_of[scratch.entries[group] >> CODE_SHIFT] = group
        weight_to_go[group] = max(scratch.fine[search.stride + group] / 2 * (1 - TIE), 0.0)
    for position in range(task.start, task.end):
        by_rank[int(target.terms[output, position])] = position
    for position in by_rank[: task.end - task.start]:
        if codes[position] != RANKED_MISSING and weight_to_go[number_of[codes[position]]] >= 0:
            medians[number_of[codes[position]]] = target.y[output, position]
            weight_to_go[number_of[codes[position]]] -= target.weight_at(position)
    argsort(medians[: search.n_groups], scratch.ordered, scratch.spare)
    start = 0
    for place in range(search.n_groups):
        group = scratch.ordered[place]
        number_of[scratch.entries[group] >> CODE_SHIFT], scratch.cursors[place] = place, start
        start += int(scratch.fine[group])
    for position in range(task.start, task.end):
        if codes[position] != RANKED_MISSING:
            place = number_of[codes[position]]
            scratch.picked[scratch.cursors[place]] = place << CODE_SHIFT | position
            scratch.cursors[place] += 1


@inner
def _search_picked(work: Work, feature: Record) -> None:
    """On the left, the missing rows come first; if surrogates place them, not at all."""
    search, n_rows = work.scratch.search[0], work.job.open[0].end - work.job.open[0].start
    n_known = n_rows - search.n_missing
    entries = work.scratch.picked[: n_rows if search.n_sides == 2 else n_known]
    for side in sides_for_missing(work):
        _search(work, feature, entries, n_known if side == 0 else 0, side)


@inline
def _search(work: Work, feature: Record, entries: Array, first: int, side: int) -> None:
    """Try each cut of the entries, read from `first` round to the one before it."""
    scratch, search, n_rows = work.scratch, work.scratch.search[0], len(entries)
    costs, is_cut = scratch.floats, scratch.spare
    weight, min_rows = 0.0, work.rules.min_rows_leaf
    for n_left in range(1, n_rows + 1):
        place = _wrapped(first + n_left - 1, n_rows)
        weight += work.target.weight_at(entries[place] & POSITION)
        is_cut[n_left] = (
            min_rows <= n_left <= n_rows - min_rows
            and search.min_weight <= weight <= scratch.whole[WEIGHT] - search.min_weight
            and (side == 1 or place < first)
            and work.policy.parts(work, search.feature, entries[place], entries[place + 1])
        )
        costs[n_left] = 0.0
    whole_cost = 0.0
    for output in range(work.target.n_outputs()):
        whole_cost += _add_costs(work, output, entries, first, 1)
        _add_costs(work, output, entries, first, -1)
    weight, top = 0.0, 0.0
    for n_left in range(1, n_rows):
        top = max(top, whole_cost - costs[n_left] if is_cut[n_left] else 0.0)
    least = least_of_interest(work, max(top, search.bar))
    for n_left in range(1, n_rows):
        place, gain = _wrapped(first + n_left - 1, n_rows), max(whole_cost - costs[n_left], 0.0)
        weight += work.target.weight_at(entries[place] & POSITION)
        if is_cut[n_left] and gain >= least:
            offer(work, feature, gain, weight, entries[place], entries[place + 1], side)


@inline
def _wrapped(place: int, n_rows: int) -> int:
    return place - n_rows if place >= n_rows else place


@inner
def _add_costs(work: Work, output: int, entries: Array, first: int, step: int) -> float:
    """Add the cost of each cut's left side (step 1) or right side (-1). Return that of all rows."""
    scratch, target, task, n_rows = work.scratch, work.target, work.job.open[0], len(entries)
    costs, medians, is_cut = scratch.floats, scratch.floats[n_rows + 1 :], scratch.spare
    tree, starts = medians[n_rows + 1 :], scratch.cursors
    values = target.terms[target.n_outputs() + output, task.start : task.end]
    n_levels = starts[0] = 0
    while n_levels == 0 or (len(values) - 1) >> 3 * n_levels:
        n_nodes = ((len(values) - 1) >> 3 * (n_levels + 1)) + 1
        starts[n_levels + 1] = starts[n_levels] + 2 * LANES * n_nodes
        n_levels += 1
    clear(tree, starts[n_levels])
    weight = total = cost = 0.0
    for n_added in range(1, n_rows + 1):
        place = first + (n_added - 1 if step > 0 else n_rows - n_added)
        position = entries[unsigned(_wrapped(place, n_rows))] & POSITION
        rank, own = int(target.terms[output, position]), target.weight_at(position)
        term = own * values[unsigned(rank)]
        weight, total = weight + own, total + term
        for level in range(n_levels):
            node, is_after = starts[level] + (rank >> 3) * 2 * LANES, lane_numbers() > rank & 7
            store(tree, node, load(tree, node) + where(is_after, own, 0.0))
            store(tree, node + LANES, load(tree, node + LANES) + where(is_after, term, 0.0))
            rank >>= 3
        n_left = n_added if step > 0 else n_rows - n_added
        if n_added == n_rows or is_cut[unsigned(n_left)]:
            median, weight_below, total_below = _select(tree, starts[:n_levels], values, weight / 2)
            cost = total - 2 * total_below - median * (weight - 2 * weight_below)
            costs[unsigned(n_left)] += cost
            if n_left and work.constraint.binds(work):
                predicted = _middle(tree, starts[:n_levels], values, weight)
                predicted += work.job.means[task.node, output]
                if step > 0:
                    medians[n_left] = predicted
                else:
                    is_cut[n_left] = work.constraint.allows(work, medians[n_left], predicted)
    return cost


@inner
def _middle(tree: Array, starts: Array, values: Array, weight: float) -> float:
    """Halfway between the lowest and the highest median, which is what a leaf predicts."""
    lowest = _select(tree, starts, values, weight / 2 * (1 - TIE))[0]
    return (lowest + _select(tree, starts, values, weight / 2 * (1 + TIE))[0]) / 2


@inline
def _select(tree: Array, starts: Array, values: Array, weight: float) -> tuple[float, float, float]:
    """The value at which the rows in the tree reach a weight; the weight and the sum below it."""
    rank, weight_below, total_below = 0, 0.0, 0.0
    for level in range(len(starts) - 1, -1, -1):
        node = starts[unsigned(level)] + rank * 2 * LANES
        child = max(count(load(tree, node) < weight - weight_below) - 1, 0)
        rank = min(rank * LANES + child, (len(values) - 1) >> 3 * level)
        weight_below += tree[unsigned(node + (rank & 7))]
        total_below += tree[unsigned(node + LANES + (rank & 7))]
    return values[unsigned(rank)], weight_below, total_below
