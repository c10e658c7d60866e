"""C4.5's rule, as J48 has it: the best gain ratio among the splits of at least average gain."""

import math
from typing import NamedTuple

from fasttree.kernels.arrays import Bools
from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.grow.groups import OpenNode, Options, Scratch, StoppingCriteria
from fasttree.kernels.grow.records import FIRST_SUM, NO_FEATURE, NO_GAIN, WEIGHT, Feature
from fasttree.kernels.grow.selection.information import BELOW_AVERAGE, EQUAL, split_information
from fasttree.kernels.grow.work import Selection, Work

MAX_MIN_CASES = 25.0


class _C45(NamedTuple):
    min_cases: float
    is_averaged: Bools  # by feature: false for one with so many categories that its gain misleads


class C45(_C45, Selection):
    def prepare(self, node: OpenNode, stopping: StoppingCriteria) -> bool:
        weight = node.totals[WEIGHT]
        node.state.tie = EQUAL * weight
        return not (weight < 2 * self.min_cases - EQUAL or weight - majority_weight(node) < EQUAL)

    def begin(self, node: OpenNode, scratch: Scratch, feature: Feature) -> None:
        set_min_cases(node, scratch, feature, self.min_cases)

    def finish(self, work: Work, feature: Feature) -> None:
        """A numeric cut pays the bits that name it among all that were possible."""
        node, search = work.node, work.scratch.search
        split = node.splits[search.feature]
        if split.gain != NO_GAIN and not feature.is_categorical:
            split.gain -= math.log2(search.n_cuts)
            if split.gain < node.state.tie:
                split.gain = NO_GAIN
        if split.gain != NO_GAIN:
            split.split_information = split_information(node, work.scratch, feature)

    def choose(self, node: OpenNode, options: Options) -> int:
        splits, n_averaged, gains = node.splits, 0, 0.0
        for index in range(len(splits)):
            if splits[index].gain != NO_GAIN and self.is_averaged[index]:
                n_averaged += 1
                gains += splits[index].gain
        if n_averaged == 0:
            return NO_FEATURE
        least = max(gains / n_averaged - BELOW_AVERAGE * node.totals[WEIGHT], 0.0)
        best, most = NO_FEATURE, 0.0
        for index in range(len(splits)):
            split = splits[index]
            if split.gain >= least and split.gain > (most + EQUAL) * split.split_information:
                best, most = index, split.gain / split.split_information
        return best


@inline
def majority_weight(node: OpenNode) -> float:
    most = 0.0
    for channel in range(FIRST_SUM, node.n_channels):
        most = max(most, node.totals[channel])
    return most


@inline
def set_min_cases(node: OpenNode, scratch: Scratch, feature: Feature, min_cases: float) -> None:
    """Each side of a numeric cut also needs a tenth of the average class's weight, up to 25."""
    tenth = 0.1 * scratch.whole[WEIGHT] / len(node.classes)
    if tenth > min_cases + EQUAL and not feature.is_categorical:
        min_cases = min(tenth, MAX_MIN_CASES)
    scratch.search.min_weight, scratch.search.best_gain = min_cases - EQUAL, NO_GAIN
