"""What is to be predicted, and how rows add up to the slots of a tally.

A target has these methods:

summarise  set the open node's totals and cost, and prepare its rows for `add`
is_pure    whether a range of rows all have one target
add        count a row into a group; `add_for_bounds` counts what only `corners` needs of it
add_block  both, for many entries, into `coarse`
complete   fill in the stats that those leave implied, as `is_implied` tells
corners    four (part, weight) points around every cut inside a group, for one slot
"""

from typing import NamedTuple

import numpy as np

from fasttree.kernels.compiler.lanes import splat
from fasttree.kernels.compiler.masks import MASK_BITS, lowest_bit, unequal_bits
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.compiler.vectors import LANES, Lanes, load, store
from fasttree.kernels.encoded import POSITION
from fasttree.kernels.grow.sorting import count_equal
from fasttree.kernels.grow.work import FIRST_SLOT, ROWS, WEIGHT, Work, signed, unsigned
from fasttree.kernels.records import Array, Record

_UNIT_VECTORS = np.eye(FIRST_SLOT + LANES, LANES, -FIRST_SLOT).ravel()  # by stat
Corners = tuple[tuple[Lanes, Lanes], ...]


class _Target(NamedTuple):
    y: Array  # (outputs, positions): int32 labels or float64 values
    terms: Array  # (outputs, positions): what `add` needs of each row at the open node
    weights: Array  # the sample's


@struct
class Target(_Target):
    def n_outputs(self) -> int:
        return 1

    def is_additive(self) -> bool:
        """Whether tallies can find the best cut."""
        return True

    def search_ranked(self, work: Work, feature: Record) -> None:
        work.policy.search_ranked(work, feature)

    def search_levels(self, work: Work, cut: Record) -> None:
        """Part a categorical feature's levels in two, if tallies cannot."""

    def centre(self, work: Work, output: int, task: Record) -> float:
        """The mean target. Measured from one of them, equal targets give it exactly.

        That one is the heaviest: a light row's could be so far off as to round the mean away.
        """
        y, heaviest = self.y[output, task.start : task.end], 0
        weights = self.weights[task.start : task.end]
        for row in range(len(weights)):
            heaviest = row if weights[row] > weights[heaviest] else heaviest
        origin, weight, offset = y[heaviest], 0.0, 0.0
        for row in range(len(y)):
            weight += self.weight_at(task.start + row)
            offset += self.weight_at(task.start + row) * (y[row] - origin)
        return float(origin + offset / weight)

    def weight_at(self, position: int) -> float:
        return float(self.weights[unsigned(position)]) if len(self.weights) else 1.0

    def is_pure(self, start: int, end: int) -> bool:
        for output in range(self.n_outputs()):
            y = self.y[output]
            for position in range(start + 1, end):
                if y[unsigned(position)] != y[unsigned(start)]:
                    return False
        return True


@struct
class Classes(Target):
    """A slot for each class at the node; `terms` holds each row's stat."""

    def n_bound_stats(self) -> int:
        return 0

    def summarise(self, work: Work, task: Record) -> None:
        job, state, stat_of = work.job, work.job.state[0], work.scratch.stat_of
        state.n_slots = self.sum_classes(work, task)
        state.n_stats, state.cost, weight = FIRST_SLOT + state.n_slots, 0.0, 0.0
        for stat in range(FIRST_SLOT, state.n_stats):
            weight += job.totals[stat]
        job.totals[WEIGHT] = weight = weight / self.n_outputs()
        for stat in range(FIRST_SLOT, state.n_stats):
            state.cost += work.impurity.of_class(min(job.totals[stat], weight), weight)
        for output in range(self.n_outputs()):
            y, terms = self.y[output, task.start : task.end], self.terms[output, task.start :]
            if state.n_slots == len(job.labels):  # as in large nodes, where a lookup is slow
                for row in range(len(y)):
                    terms[row] = FIRST_SLOT + y[row]
            else:
                for row in range(len(y)):
                    terms[row] = stat_of[unsigned(y[row])]

    def sum_classes(self, work: Work, task: Record) -> int:
        """Give each class at the node a slot and its total. The absent ones take almost no time."""
        job, sums, seen = work.job, work.scratch.class_sums, work.scratch.seen
        for output in range(self.n_outputs()):
            y = self.y[output, task.start : task.end]
            if not len(self.weights) and len(job.labels) <= min(LANES, len(y) >> 6):
                for label in range(len(job.labels)):  # a few passes in vectors are quicker
                    sums[label * LANES] += count_equal(y, label)
                    seen[label] = 1
                continue
            # Rows take turns at several sums for each class, so that none waits for the last.
            for row in range(len(y)):
                sums[unsigned(y[row] * LANES + row % LANES)] += self.weight_at(task.start + row)
                seen[unsigned(y[row])] = 1
        n_slots = 0
        for first in range(0, len(job.labels), MASK_BITS):
            present = unequal_bits(seen, first, 0, MASK_BITS)
            while present:
                label, total = first + lowest_bit(present), 0.0
                present &= present - 1
                for lane in range(LANES):
                    total += sums[unsigned(label * LANES + lane)]
                store(sums, label * LANES, splat(0.0))
                seen[label], job.labels[n_slots], job.totals[FIRST_SLOT + n_slots] = 0, label, total
                work.scratch.stat_of[label] = FIRST_SLOT + n_slots if total > 0 else ROWS
                n_slots += total > 0
        return n_slots

    def write_counts(self, work: Work, node: Record) -> None:
        job, state = work.job, work.job.state[0]
        node.n_counts = state.n_slots
        for slot in range(state.n_slots):
            count = job.counts[state.n_counts + slot]
            count.label, count.weight = job.labels[slot], job.totals[FIRST_SLOT + slot]
        state.n_counts += state.n_slots

    def origin_of_terms(self, work: Work) -> float:
        return 0.0

    def clip_value(self, work: Work, node: Record, task: Record) -> None:
        """Shift a node's counts between the two classes until the second's share is in bounds.

        As in regression, the draft's `errors` carries the unclipped figure to `Recipe.finish`.
        """
        counts, share = work.job.counts[node.first_count :], self.centre(work, 0, task)
        node.errors, clipped = share, min(max(share, task.least_value), task.most_value)
        if node.n_counts and clipped != share:
            node.n_counts = 0
            for label, part in enumerate((1 - clipped, clipped)):
                count = counts[node.n_counts]
                count.label, count.weight = label, node.weight * part
                node.n_counts += count.weight > 0
            work.job.state[0].n_counts = node.first_count + node.n_counts

    def add(self, cells: Array, stride: int, group: int, position: int) -> None:
        weight = self.weight_at(position)
        for output in range(self.n_outputs()):
            stat = signed(self.terms[output, unsigned(position)])
            cells[unsigned(stat * stride + group)] += weight
        if len(self.weights):
            cells[unsigned(group)] += 1.0

    def add_for_bounds(self, cells: Array, stride: int, group: int, position: int) -> None:
        pass

    def add_block(self, work: Work, stride: int, group: int, entries: Array) -> None:
        cells, n_slots = work.scratch.coarse, work.job.state[0].n_slots
        if n_slots > LANES or self.n_outputs() > 1:
            for index in range(len(entries)):
                self.add(cells, stride, group, entries[index] & POSITION)
            return
        # A lane for each class. Two sums take turns, so that neither waits for the last addition.
        sums = others = splat(0.0)
        for index in range(len(entries)):
            position = entries[index] & POSITION
            own = load(_UNIT_VECTORS, signed(self.terms[0, position]) * LANES)
            sums, others = (
                others,
                sums + (own * self.weights[position] if len(self.weights) else own),
            )
        store(work.scratch.gains, 0, sums + others)
        for slot in range(n_slots):
            cells[unsigned((FIRST_SLOT + slot) * stride + group)] = work.scratch.gains[slot]
        cells[unsigned(group)] = len(entries)

    def is_implied(self, stat: int) -> bool:
        return stat == WEIGHT or (stat == ROWS and not len(self.weights))

    def complete(self, cells: Array, stride: int, n_groups: int, n_slots: int) -> None:
        for group in range(0, n_groups, LANES):
            weight = splat(0.0)
            for stat in range(FIRST_SLOT, FIRST_SLOT + n_slots):
                weight += load(cells, stat * stride + group)
            weight = weight / self.n_outputs()
            store(cells, stride + group, weight)
            if not len(self.weights):
                store(cells, group, weight)

    def corners(
        self, cells: Array, stride: int, cell: int, part: Lanes, start: Lanes, end: Lanes
    ) -> Corners:
        # A parallelogram: the block's rows of this class come all first, or all last.
        own = load(cells, cell + 1) - load(cells, cell)
        return (part, start), (part + own, start + own), (part, end - own), (part + own, end)


@struct
class Numbers(Target):
    """A slot for each output; `terms` holds weight times target, from the impurity's origin.

    A tally for bounds has a second stat for each output: the sum of the terms' magnitudes.
    """

    def n_bound_stats(self) -> int:
        return self.n_outputs()

    def summarise(self, work: Work, task: Record) -> None:
        job, state = work.job, work.job.state[0]
        state.n_slots, state.cost = self.n_outputs(), 0.0
        state.n_stats = FIRST_SLOT + self.n_outputs()
        for output in range(self.n_outputs()):
            y, terms = self.y[output, task.start : task.end], self.terms[output, task.start :]
            mean = self.centre(work, output, task)
            origin = work.impurity.origin(mean)
            weight = total = magnitude = cost = 0.0
            for row in range(len(y)):
                weight += self.weight_at(task.start + row)
                terms[row] = self.weight_at(task.start + row) * (y[row] - origin)
                total, magnitude = total + terms[row], magnitude + abs(terms[row])
                cost += self.weight_at(task.start + row) * work.impurity.of_value(y[row], mean)
            job.totals[WEIGHT], job.totals[FIRST_SLOT + output] = weight, total
            job.totals[state.n_stats + output] = magnitude
            job.means[task.node, output] = mean
            state.cost += max(cost, 0.0)

    def write_counts(self, work: Work, node: Record) -> None:
        pass

    def origin_of_terms(self, work: Work) -> float:
        return float(work.impurity.origin(work.job.means[work.job.open[0].node, 0]))

    def clip_value(self, work: Work, node: Record, task: Record) -> None:
        means = work.job.means
        node.errors = means[task.node, 0]
        means[task.node, 0] = min(max(means[task.node, 0], task.least_value), task.most_value)

    def add(self, cells: Array, stride: int, group: int, position: int) -> None:
        cells[unsigned(group)] += 1.0
        if len(self.weights):
            cells[unsigned(stride + group)] += self.weights[unsigned(position)]
        for output in range(self.n_outputs()):
            term = self.terms[output, unsigned(position)]
            cells[unsigned((FIRST_SLOT + output) * stride + group)] += term

    def add_for_bounds(self, cells: Array, stride: int, group: int, position: int) -> None:
        for output in range(self.n_outputs()):
            stat = FIRST_SLOT + self.n_outputs() + output
            cells[unsigned(stat * stride + group)] += abs(self.terms[output, unsigned(position)])

    def add_block(self, work: Work, stride: int, group: int, entries: Array) -> None:
        cells = work.scratch.coarse
        for output in range(self.n_outputs()):
            terms, weight, total, magnitude = self.terms[output], 0.0, 0.0, 0.0
            for index in range(len(entries)):
                position = entries[index] & POSITION
                weight += self.weights[position] if len(self.weights) else 0.0
                total, magnitude = total + terms[position], magnitude + abs(terms[position])
            cell = (FIRST_SLOT + output) * stride + group
            cells[cell], cells[cell + self.n_outputs() * stride] = total, magnitude
            cells[group], cells[stride + group] = len(entries), weight

    def is_implied(self, stat: int) -> bool:
        return stat == WEIGHT and not len(self.weights)

    def complete(self, cells: Array, stride: int, n_groups: int, n_slots: int) -> None:
        if not len(self.weights):
            for group in range(0, n_groups, LANES):
                store(cells, stride + group, load(cells, group))

    def corners(
        self, cells: Array, stride: int, cell: int, part: Lanes, start: Lanes, end: Lanes
    ) -> Corners:
        # A box: the block's positive terms come all first, or its negative ones do.
        own = load(cells, cell + 1) - load(cells, cell)
        magnitude = load(cells, cell + self.n_outputs() * stride + 1)
        least, most = part + (own - magnitude) * 0.5, part + (own + magnitude) * 0.5
        return (least, start), (most, start), (least, end), (most, end)


def _outputs(self: Target) -> int:
    return len(self.y)


class ClassesOfOutputs(Classes):
    n_outputs = _outputs


class NumbersOfOutputs(Numbers):
    n_outputs = _outputs
