"""Features that list only their rows other than zero (see `storage`), for time and memory by entry.

The lists name rows, not positions, and are never partitioned: a search picks the open node's
entries out. So that small nodes need not read whole lists, each thread keeps, for each feature, a
stack of such picks, each at most half as long as the one below it:

    views[starts[f] : starts[f] + view_ends[f]]    [entries, start << 32 | end, length] [...] ...

A view serves every node whose positions lie in its start to end.
"""

from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.encoded import CODE_SHIFT, POSITION, RANKED_MISSING
from fasttree.kernels.grow.blocks import begin_entries, pass_over, scan_range
from fasttree.kernels.grow.work import Work, signed, unsigned
from fasttree.kernels.records import Array, Record

_MIN_SAVING = 16  # entries, for a view to be worth keeping


@struct
class Sparse(NamedTuple):
    entries: Array  # code << 32 | row, by feature and then by rising code; zero's is `zero_code`
    starts: Array  # by feature, and one more
    position_of: Array  # by row; -1 for one that is not in the sample

    def search(self, work: Work, feature: Record) -> bool:
        scratch, task = work.scratch, work.job.open[0]
        n_picked = _pick(work, feature)
        has_zeros = n_picked < task.end - task.start
        entries = scratch.picked[: n_picked + has_zeros]
        if n_picked == 0 or not (has_zeros or (entries[0] ^ entries[-1]) >> CODE_SHIFT):
            return False
        n_below = _insert_zero(work, feature, n_picked) if has_zeros else 0
        n_known = len(entries)
        while entries[n_known - 1] >> CODE_SHIFT == RANKED_MISSING:
            n_known -= 1
        begin_entries(work, entries, n_known)
        if n_below:
            scan_range(work, entries, 0, n_below)
        if has_zeros:  # what lies left of the remaining entries is the node without them
            for stat in range(work.job.state[0].n_stats):
                scratch.passed[stat] = 0.0
            pass_over(work, entries[n_below:])
            for stat in range(work.job.state[0].n_stats):
                scratch.passed[stat] = work.job.totals[stat] - scratch.passed[stat]
        scan_range(work, entries, n_below, n_known)
        return True

    def mark(self, work: Work, feature: Record, low: int, fallback: int) -> int:
        branches, task, n_missing = work.sample.branches, work.job.open[0], 0
        for position in range(task.start, task.end):
            branches[unsigned(position)] = feature.zero_code > low
        for entry in work.scratch.picked[: _pick(work, feature)]:
            is_missing = entry >> CODE_SHIFT == RANKED_MISSING
            branches[entry & POSITION] = fallback if is_missing else entry >> CODE_SHIFT > low
            n_missing += is_missing
        return n_missing

    def follow(self, work: Work) -> None:
        moved_from = work.sample.moved_from[work.job.open[0].start :]
        for index in range(work.job.state[0].n_moves):
            self.position_of[work.sample.rows[moved_from[index]]] = moved_from[index]

    def partition(self, work: Work, first: int, end: int) -> None:
        pass


@inner
def _pick(work: Work, feature: Record) -> int:
    """Put the open node's entries, with positions, in `picked`; return how many."""
    storage, scratch, task = work.storage, work.scratch, work.job.open[0]
    first, end = storage.starts[feature.index], storage.starts[feature.index + 1]
    views, top, picked = scratch.views[first:end], scratch.view_ends[feature.index], scratch.picked
    while top and not (
        views[top - 2] >> CODE_SHIFT <= task.start and task.end <= views[top - 2] & POSITION
    ):
        top -= views[top - 1] + 2
    source = views[top - 2 - views[top - 1] : top - 2] if top else storage.entries[first:end]
    n_picked, start, n_rows = 0, task.start, unsigned(task.end - task.start)
    for index in range(len(source)):
        position = storage.position_of[source[index] & POSITION]
        picked[unsigned(n_picked)] = source[index] & ~POSITION | position
        n_picked += unsigned(position - start) < n_rows
    if n_picked and 2 * n_picked + _MIN_SAVING <= len(source) and top + n_picked + 2 <= len(views):
        for index in range(n_picked):
            entry = picked[index]
            views[top + index] = entry & ~POSITION | work.sample.rows[entry & POSITION]
        top += n_picked + 2
        views[top - 2], views[top - 1] = task.start << CODE_SHIFT | task.end, n_picked
    scratch.view_ends[feature.index] = top
    return n_picked


@inline
def _insert_zero(work: Work, feature: Record, n_picked: int) -> int:
    """Put one row that is zero among the picked, to stand for all; return its place."""
    entries, is_taken, start = work.scratch.picked, work.scratch.floats, work.job.open[0].start
    for offset in range(n_picked + 1):
        is_taken[offset] = 0.0
    for index in range(n_picked):
        is_taken[unsigned(min((entries[index] & POSITION) - start, n_picked + 1))] = 1.0
    offset, place = 0, n_picked
    while is_taken[offset]:
        offset += 1
    while place and entries[place - 1] >> CODE_SHIFT > feature.zero_code:
        entries[place] = entries[place - 1]
        place -= 1
    entries[place] = signed(feature.zero_code) << CODE_SHIFT | start + offset
    return place
