"""CART's rule: the highest gain wins."""

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.structs import NoFields
from fasttree.kernels.grow.groups import OpenNode, Options, Scratch, StoppingCriteria
from fasttree.kernels.grow.records import NO_FEATURE, NO_GAIN, TIE, WEIGHT, Feature
from fasttree.kernels.grow.search.scan import wins_tie
from fasttree.kernels.grow.work import Selection, Work


class HighestGain(NoFields, Selection):
    def prepare(self, node: OpenNode, stopping: StoppingCriteria) -> bool:
        node.state.tie = TIE * node.state.cost
        # Rounding must not decide whether a side that just meets the limit is allowed.
        node.state.min_weight = stopping.min_weight_leaf - TIE * node.totals[WEIGHT]
        return True

    def begin(self, node: OpenNode, scratch: Scratch, feature: Feature) -> None:
        """All features have the same limits."""

    def finish(self, work: Work, feature: Feature) -> None:
        """A gain is taken as it is."""

    def choose(self, node: OpenNode, options: Options) -> int:
        """A tie goes to the wider gap, and then to the first feature."""
        splits, drawn, top = node.splits, node.order[: node.state.n_drawn], NO_GAIN
        for turn in range(len(drawn)):
            top = max(top, splits[drawn[turn]].score)
        least, best = max(top - node.state.tie, 0.0), NO_FEATURE
        for turn in range(len(drawn)):
            index = drawn[turn]
            if splits[index].score >= least and (
                best == NO_FEATURE
                or wins_tie(options, splits[index].gap, splits[best].gap, index < best)
            ):
                best = index
        must_split = options.is_unlimited or node.task.depth == 0
        if best == NO_FEATURE and len(drawn) == len(splits) and must_split:
            return _best_by_chance(node)
        return best


@inline
def _best_by_chance(node: OpenNode) -> int:
    """The best of the splits that have a gain but no score, being no better than chance."""
    best, most = NO_FEATURE, NO_GAIN
    for index in range(len(node.splits)):
        if node.splits[index].gain > most:
            best, most = index, node.splits[index].gain + node.state.tie
    return best
