"""How a categorical feature splits. The best subset is in `subsets`.

`divide` reads the feature's levels from `fine`, sets its cut, and leaves the branch of each level
that is present in `branch_of`. It is called again for the feature that wins.
"""

from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.lanes import lane_numbers, last, running_sum, splat
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.compiler.vectors import LANES, load, where
from fasttree.kernels.encoded import CODE_SHIFT
from fasttree.kernels.grow.chance import chance_gain, has_many_levels
from fasttree.kernels.grow.numeric import has_missing_group, set_missing_aside
from fasttree.kernels.grow.sorting import sort_rows
from fasttree.kernels.grow.tally import tally_bins, tally_runs
from fasttree.kernels.grow.work import FIRST_SLOT, NO_GAIN, WEIGHT, Work
from fasttree.kernels.records import STOP, UNDECIDED, Record


@struct
class NoCategories(NamedTuple):
    """For a table of numbers, which so compiles none of this."""

    def search_categories(self, work: Work, feature: Record) -> None:
        pass

    def absent(self) -> int:
        return UNDECIDED


@inner
def search_categories(work: Work, feature: Record) -> None:
    task, search = work.job.open[0], work.scratch.search[0]
    if feature.is_ranked:
        sort_rows(work, feature)
        entries = work.scratch.picked[: task.end - task.start]
        tally_runs(work, entries, min(len(entries), feature.n_levels + 1))
    else:
        tally_bins(work, feature)
    work.target.complete(
        work.scratch.fine, search.stride, search.n_groups, work.job.state[0].n_slots
    )
    if not feature.is_ranked:
        _drop_empty_groups(work)
    set_missing_aside(work, work.scratch.fine, has_missing_group(work, feature))
    work.categories.divide(work, work.job.cuts[work.scratch.search[0].feature])


@inline
def _drop_empty_groups(work: Work) -> None:
    cells, entries, search = work.scratch.fine, work.scratch.entries, work.scratch.search[0]
    n_kept = 0
    for group in range(search.n_groups):
        if cells[group] > 0:
            for stat in range(work.job.state[0].n_stats):
                cells[stat * search.stride + n_kept] = cells[stat * search.stride + group]
            entries[n_kept] = entries[group]
            n_kept += 1
    search.n_groups = n_kept


@inline
def gain_of_groups(work: Work) -> float:
    """The gain from giving each group of `fine` a branch; NO_GAIN if chance explains it all."""
    cells, whole, search = work.scratch.fine, work.scratch.whole, work.scratch.search[0]
    gains = splat(0.0)
    for group in range(0, search.n_groups, LANES):
        weight, gain = load(cells, search.stride + group), splat(0.0)
        for stat in range(FIRST_SLOT, work.job.state[0].n_stats):
            part = load(cells, stat * search.stride + group)
            gain += work.impurity.of_branch(part, weight, whole[stat], whole[WEIGHT])
        gains += where(lane_numbers() < search.n_groups - group, gain, 0.0)
    total = max(last(running_sum(gains)), 0.0)
    if not has_many_levels(work, search.feature):
        return total
    excess = total - chance_gain(work, search.n_groups, False)
    return excess if excess > work.policy.tie(work) else NO_GAIN


@struct
class Branches(NamedTuple):
    """A branch for each category. Those absent at the node are empty, and cost no storage."""

    def search_categories(self, work: Work, feature: Record) -> None:
        search_categories(work, feature)

    def absent(self) -> int:
        return STOP

    def divide(self, work: Work, cut: Record) -> None:
        scratch, search = work.scratch, work.scratch.search[0]
        n_heavy = 0
        for group in range(search.n_groups):
            scratch.branch_of[scratch.entries[group] >> CODE_SHIFT] = group
            n_heavy += scratch.fine[search.stride + group] >= search.min_weight
        cut.n_branches, cut.missing = search.n_groups, UNDECIDED
        if n_heavy >= 2:
            cut.gain = cut.top = gain_of_groups(work)
