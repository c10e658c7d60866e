"""How the features' splits compete. CART's rule is here; see also `random_cuts` and `ratios`.

A policy has these methods:

shares_bar        whether one feature's gain rules out the lesser cuts of another
stops             whether the open node is a leaf for a reason of the algorithm's own
prepare           called before a numeric feature is tallied
begin, finish     called around the scan of one feature, to set its limits and adjust its gain
search_tiny       set its cut without a tally, if the node is small enough; say whether it was
search_ranked     set the cut of a numeric feature with many values
raise_bar         note a gain that some cut of the feature reaches
follow            called once the codes of a ranked feature have moved
parts             whether a cut may lie between two entries; `parts_all_levels` if any may
tie, gap          how near two gains must be to tie, and what decides between them
choose            the feature to split, or NO_FEATURE
"""

from fasttree.kernels.compiler.structs import NoFields, struct
from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.buckets import search_buckets
from fasttree.kernels.grow.numeric import search_levels
from fasttree.kernels.grow.scan import wins_tie
from fasttree.kernels.grow.sorting import FEW_ROWS
from fasttree.kernels.grow.tally import tally_few
from fasttree.kernels.grow.tiny import is_tiny, search_sets
from fasttree.kernels.grow.work import NO_GAIN, TIE, WEIGHT, Work
from fasttree.kernels.records import Record

NO_FEATURE = -1


@struct
class Policy:
    """What a policy does unless it says otherwise."""

    def shares_bar(self) -> bool:
        return False

    def stops(self, work: Work) -> bool:
        return False

    def finish(self, work: Work, feature: Record) -> None:
        pass

    def prepare(self, work: Work, feature: Record) -> None:
        pass

    def search_tiny(self, work: Work, feature: Record) -> bool:
        return False

    def search_ranked(self, work: Work, feature: Record) -> None:
        if work.job.open[0].end - work.job.open[0].start > FEW_ROWS:
            search_buckets(work, feature)
        else:
            tally_few(work, feature)
            search_levels(work, feature)

    def follow(self, work: Work, feature: Record) -> None:
        pass

    def raise_bar(self, work: Work, gain: float) -> None:
        search = work.scratch.search[0]
        search.bar = max(search.bar, gain)

    def parts_all_levels(self, feature: int) -> bool:
        return True

    def parts(self, work: Work, feature: int, low: int, high: int) -> bool:
        return bool((low ^ high) >> CODE_SHIFT != 0)

    def tie(self, work: Work) -> float:
        return TIE * float(work.job.state[0].cost)

    def gap(self, work: Work, feature: Record, low: int, high: int) -> float:
        return 0.0


@struct
class HighestGain(Policy):
    """CART: the highest gain wins, so one bar serves all the features."""

    def shares_bar(self) -> bool:
        return True

    def begin(self, work: Work) -> None:
        # Rounding must not decide whether a side that just meets the limit is allowed.
        slack = TIE * work.job.totals[WEIGHT]
        work.scratch.search[0].min_weight = work.rules.min_weight_leaf - slack

    def raise_bar(self, work: Work, gain: float) -> None:
        """Threads that share the node race here, harmlessly: any bar that they leave is reached."""
        search, state = work.scratch.search[0], work.job.state[0]
        search.bar = state.bar = max(search.bar, state.bar, gain)

    def gap(self, work: Work, feature: Record, low: int, high: int) -> float:
        """The distance between two codes' mid-ranks; none from the missing values."""
        if high == feature.missing_code or feature.is_categorical:
            return 0.0
        ranks, first, shift = work.sample.ranks, feature.first_level, feature.is_ranked
        if first >= len(ranks):
            return (high - low) / 2
        return float(ranks[first + (high >> shift)] - ranks[first + (low >> shift)])

    def choose(self, work: Work) -> int:
        cuts, drawn = work.job.cuts, work.job.order[: work.job.state[0].n_drawn]
        top = NO_GAIN
        for index in range(len(drawn)):
            top = max(top, cuts[drawn[index]].top)
        least, best = max(top - self.tie(work), 0.0), NO_FEATURE
        for index in range(len(drawn)):
            feature = drawn[index]
            if cuts[feature].top >= least and (
                best == NO_FEATURE
                or wins_tie(work, cuts[feature].gap, cuts[best].gap, feature < best)
            ):
                best = feature
        if best == NO_FEATURE and len(drawn) == len(cuts):
            return self.last_resort(work)
        return best

    def last_resort(self, work: Work) -> int:
        """The best split that is no better than chance, for a tree that must have one."""
        cuts, best, most = work.job.cuts, NO_FEATURE, NO_GAIN
        if work.rules.is_unlimited or work.job.open[0].depth == 0:
            for feature in range(len(cuts)):
                if cuts[feature].gain > most:
                    best, most = feature, cuts[feature].gain + self.tie(work)
        return best


@struct
class BestCut(NoFields, HighestGain):
    def search_tiny(self, work: Work, feature: Record) -> bool:
        if not is_tiny(work) or feature.has_missing or work.constraint.binds(work):
            return False
        search_sets(work, feature)
        return True
