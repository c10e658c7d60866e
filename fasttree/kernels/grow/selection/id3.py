"""ID3's rule: the highest gain or gain ratio wins, and missing values are a branch."""

import math
from typing import NamedTuple

from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.groups import OpenNode, Options, Scratch, StoppingCriteria
from fasttree.kernels.grow.records import NO_FEATURE, NO_GAIN, TIE, WEIGHT, Feature, signed
from fasttree.kernels.grow.selection.information import BELOW_AVERAGE, split_information
from fasttree.kernels.grow.work import Selection, Work
from fasttree.kernels.records import UNDECIDED

BY_GAIN, BY_RATIO, BY_SMOOTHED_RATIO = range(3)


class _Ranking(NamedTuple):
    ranking: int


class Id3(_Ranking, Selection):
    def prepare(self, node: OpenNode, stopping: StoppingCriteria) -> bool:
        node.state.tie, node.state.min_weight = TIE * node.state.cost, -math.inf
        return True

    def begin(self, node: OpenNode, scratch: Scratch, feature: Feature) -> None:
        """Other features' gains rule nothing out if this one's is going to be adjusted."""
        if self.ranking != BY_GAIN or scratch.search.n_missing:
            scratch.search.best_gain = NO_GAIN

    def finish(self, work: Work, feature: Feature) -> None:
        """The search left out the rows with no value. Their branch adds to the gain."""
        node, scratch = work.node, work.scratch
        split = node.splits[scratch.search.feature]
        if scratch.search.n_missing:
            if split.gain == NO_GAIN:  # The other rows all have one value.
                split.gain, split.n_branches, split.missing = 0.0, 1, UNDECIDED
                split.left_weight = split.whole_weight
                split.low = signed(feature.missing_code - 1) << CODE_SHIFT
                split.high = signed(feature.missing_code) << CODE_SHIFT
            split.gain = split.score = split.gain + work.impurity.gain_of_missing(node, scratch)
        if split.gain != NO_GAIN:
            split.split_information = split_information(node, scratch, feature)

    def choose(self, node: OpenNode, options: Options) -> int:
        splits, weight = node.splits, node.totals[WEIGHT]
        n_valid, gains, information = 0, 0.0, 0.0
        for index in range(len(splits)):
            if splits[index].gain != NO_GAIN:
                n_valid += 1
                gains += splits[index].gain
                information += splits[index].split_information
        n_valid = max(n_valid, 1)
        least = gains / n_valid - BELOW_AVERAGE * weight if self.ranking == BY_RATIO else 0.0
        smoothing = information / n_valid if self.ranking == BY_SMOOTHED_RATIO else 0.0
        best, most = NO_FEATURE, NO_GAIN
        for index in range(len(splits)):
            score = splits[index].gain
            if score == NO_GAIN or score < least:
                continue
            if self.ranking != BY_GAIN:
                score *= weight / max(splits[index].split_information + smoothing, 1e-300)
            if best == NO_FEATURE or score > most + TIE * max(node.state.cost, most):
                best, most = index, score
        return best
