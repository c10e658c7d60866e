"""Classification. A histogram has a channel for the weight of each class that is at the node."""

import numpy as np

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.lanes import splat
from fasttree.kernels.compiler.masks import MASK_BITS, lowest_bit, unequal_bits
from fasttree.kernels.compiler.structs import NoFields
from fasttree.kernels.compiler.vectors import LANES, load, store
from fasttree.kernels.encoded import POSITION
from fasttree.kernels.grow.groups import OpenNode, Sample, Scratch
from fasttree.kernels.grow.records import (
    FIRST_SUM,
    ROWS,
    WEIGHT,
    Histogram,
    Keys,
    Task,
    signed,
    unsigned,
)
from fasttree.kernels.grow.search.sorting import count_equal
from fasttree.kernels.grow.targets.histograms import HistogramBuilder, weighted_mean
from fasttree.kernels.grow.work import Work

_UNIT_VECTORS = np.eye(FIRST_SUM + LANES, LANES, -FIRST_SUM).ravel()  # by channel


class Classes(NoFields, HistogramBuilder):
    def summarise(self, work: Work) -> None:
        sample, node, weight = work.sample, work.node, 0.0
        _count_classes(sample, node, work.scratch)
        _list_classes(node, work.scratch)
        weights = node.totals[FIRST_SUM : node.n_channels]
        for index in range(len(weights)):
            weight += weights[index]
        node.totals[WEIGHT] = weight = weight / self.n_outputs(sample)
        node.state.cost = work.impurity.cost_of_classes(weights, weight)
        _assign_channels(sample, node, work.scratch)

    def centre(self, sample: Sample, scratch: Scratch, task: Task) -> float:
        return weighted_mean(sample, sample.labels[0], task)

    def add(
        self, sample: Sample, histogram: Histogram, stride: int, bin: int, position: int
    ) -> None:
        weight = sample.weight_at(position)
        for output in range(self.n_outputs(sample)):
            channel = signed(sample.channels[output, unsigned(position)])
            histogram[unsigned(channel * stride + bin)] += weight
        if len(sample.weights):
            histogram[unsigned(bin)] += 1.0

    def add_block(
        self, sample: Sample, node: OpenNode, scratch: Scratch, stride: int, bin: int, keys: Keys
    ) -> None:
        histogram, n_classes = scratch.candidates, node.n_channels - FIRST_SUM
        if n_classes > LANES or self.n_outputs(sample) > 1:
            for index in range(len(keys)):
                self.add(sample, histogram, stride, bin, keys[index] & POSITION)
            return
        # Each class has a lane. Two sums take turns, so that neither waits for the last addition.
        sums = others = splat(0.0)
        for index in range(len(keys)):
            position = keys[index] & POSITION
            own = load(_UNIT_VECTORS, signed(sample.channels[0, position]) * LANES)
            own = own * sample.weights[position] if len(sample.weights) else own
            sums, others = others, sums + own
        store(scratch.gains, 0, sums + others)
        for lane in range(n_classes):
            histogram[unsigned((FIRST_SUM + lane) * stride + bin)] = scratch.gains[lane]
        histogram[unsigned(bin)] = len(keys)

    def is_implied(self, sample: Sample, channel: int) -> bool:
        return channel == WEIGHT or (channel == ROWS and not len(sample.weights))

    def complete(
        self, sample: Sample, node: OpenNode, histogram: Histogram, stride: int, n_bins: int
    ) -> None:
        n_channels = node.n_channels
        for first in range(0, n_bins, LANES):
            weight = splat(0.0)
            for channel in range(FIRST_SUM, n_channels):
                weight += load(histogram, channel * stride + first)
            weight = weight / self.n_outputs(sample)
            store(histogram, stride + first, weight)
            if not len(sample.weights):
                store(histogram, first, weight)


class ClassesOfOutputs(Classes):
    """The labels are numbered on through all the outputs."""

    def n_outputs(self, sample: Sample) -> int:
        return len(sample.labels)


@inline
def _count_classes(sample: Sample, node: OpenNode, scratch: Scratch) -> None:
    """Add the node's rows to `class_sums`, and mark their labels in `is_seen`."""
    sums, is_seen, start = scratch.class_sums, scratch.is_seen, node.task.start
    for output in range(len(sample.labels)):
        labels = sample.labels[output, start : node.task.end]
        if not len(sample.weights) and len(node.classes) <= min(LANES, len(labels) >> 6):
            for label in range(len(node.classes)):  # A few passes in vectors are quicker.
                sums[label * LANES] += count_equal(labels, label)
                is_seen[label] = 1
            continue
        # Rows take turns at several sums for each class, so that none waits for the last.
        for row in range(len(labels)):
            sums[unsigned(labels[row] * LANES + row % LANES)] += sample.weight_at(start + row)
            is_seen[unsigned(labels[row])] = 1


@inline
def _list_classes(node: OpenNode, scratch: Scratch) -> None:
    """Give each class that was counted a channel and its total. Absent ones take almost no time."""
    sums, is_seen, n_present = scratch.class_sums, scratch.is_seen, 0
    for first in range(0, len(node.classes), MASK_BITS):
        marked = unequal_bits(is_seen, first, 0, MASK_BITS)
        while marked:
            label, total = first + lowest_bit(marked), 0.0
            marked &= marked - 1
            for lane in range(LANES):
                total += sums[unsigned(label * LANES + lane)]
            store(sums, label * LANES, splat(0.0))
            is_seen[label], scratch.channel_of[label] = 0, FIRST_SUM + n_present
            node.classes[n_present], node.totals[FIRST_SUM + n_present] = label, total
            n_present += total > 0
    node.state.n_channels = FIRST_SUM + n_present


@inline
def _assign_channels(sample: Sample, node: OpenNode, scratch: Scratch) -> None:
    start, end = node.task.start, node.task.end
    for output in range(len(sample.labels)):
        labels, channels = sample.labels[output, start:end], sample.channels[output, start:]
        if node.n_channels == FIRST_SUM + len(node.classes):  # Large nodes need no slow lookup.
            for row in range(len(labels)):
                channels[row] = FIRST_SUM + labels[row]
        else:
            for row in range(len(labels)):
                channels[row] = scratch.channel_of[unsigned(labels[row])]
