"""Regression. A histogram has a channel for each output, which sums weight times target.

A histogram for upper bounds has a second channel for each output, which sums the magnitudes.
"""

from fasttree.kernels.compiler.structs import NoFields
from fasttree.kernels.compiler.vectors import LANES, load, store
from fasttree.kernels.encoded import POSITION
from fasttree.kernels.grow.groups import OpenNode, Sample, Scratch
from fasttree.kernels.grow.records import FIRST_SUM, WEIGHT, Histogram, Keys, Task, unsigned
from fasttree.kernels.grow.targets.histograms import HistogramBuilder, weighted_mean
from fasttree.kernels.grow.work import Work


class Numbers(NoFields, HistogramBuilder):
    def summarise(self, work: Work) -> None:
        sample, node, state = work.sample, work.node, work.node.state
        state.n_channels, state.cost = FIRST_SUM + self.n_outputs(sample), 0.0
        state.n_bound_channels = self.n_outputs(sample)
        for output in range(self.n_outputs(sample)):
            mean = weighted_mean(sample, sample.targets[output], node.task)
            work.subtree.means[node.task.node, output] = mean
            state.cost += max(work.impurity.sum_targets(sample, node, output, mean), 0.0)

    def centre(self, sample: Sample, scratch: Scratch, task: Task) -> float:
        return weighted_mean(sample, sample.targets[0], task)

    def add(
        self, sample: Sample, histogram: Histogram, stride: int, bin: int, position: int
    ) -> None:
        histogram[unsigned(bin)] += 1.0
        if len(sample.weights):
            histogram[unsigned(stride + bin)] += sample.weights[unsigned(position)]
        for output in range(self.n_outputs(sample)):
            term = sample.terms[output, unsigned(position)]
            histogram[unsigned((FIRST_SUM + output) * stride + bin)] += term

    def add_for_bounds(
        self, sample: Sample, histogram: Histogram, stride: int, bin: int, position: int
    ) -> None:
        for output in range(self.n_outputs(sample)):
            cell = (FIRST_SUM + self.n_outputs(sample) + output) * stride + bin
            histogram[unsigned(cell)] += abs(sample.terms[output, unsigned(position)])

    def add_block(
        self, sample: Sample, node: OpenNode, scratch: Scratch, stride: int, bin: int, keys: Keys
    ) -> None:
        histogram = scratch.candidates
        for output in range(self.n_outputs(sample)):
            terms, weight, total, magnitude = sample.terms[output], 0.0, 0.0, 0.0
            for index in range(len(keys)):
                position = keys[index] & POSITION
                weight += sample.weights[position] if len(sample.weights) else 0.0
                total, magnitude = total + terms[position], magnitude + abs(terms[position])
            cell = (FIRST_SUM + output) * stride + bin
            histogram[cell], histogram[cell + self.n_outputs(sample) * stride] = total, magnitude
            histogram[bin], histogram[stride + bin] = len(keys), weight

    def is_implied(self, sample: Sample, channel: int) -> bool:
        return channel == WEIGHT and not len(sample.weights)

    def complete(
        self, sample: Sample, node: OpenNode, histogram: Histogram, stride: int, n_bins: int
    ) -> None:
        if not len(sample.weights):
            for first in range(0, n_bins, LANES):
                store(histogram, stride + first, load(histogram, first))


class NumbersOfOutputs(Numbers):
    def n_outputs(self, sample: Sample) -> int:
        return len(sample.targets)
