"""The best cuts of a sparse matrix, in time and memory that go by its entries other than zero.

Each feature has a sorted list of entries, which pack a code above a row. The lists are never
partitioned: a search picks the open node's entries out. So that small nodes need not read whole
lists, each thread keeps a stack of such picks, or *views*, for each feature. Each view is at most
half as long as the one below it, and serves every node whose positions lie in its range:

    views[starts[f] : starts[f] + view_ends[f]]    [entries, start << 32 | end, length] [...] ...
"""

from typing import NamedTuple

from fasttree.kernels.arrays import Int32s, Int64s, Mutable
from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.vectors import LANES
from fasttree.kernels.encoded import CODE_SHIFT, POSITION, RANKED_MISSING
from fasttree.kernels.grow.groups import Scratch
from fasttree.kernels.grow.records import Feature, Keys, signed, unsigned
from fasttree.kernels.grow.search.blocks import begin_sorted_search, scan_sorted
from fasttree.kernels.grow.splitters.features import FeatureLoop
from fasttree.kernels.grow.work import Work

_MIN_SAVING = 16  # A view is kept only if it saves reading so many entries.


class _Lists(NamedTuple):
    entries: Mutable[Int64s]  # by feature, and then by rising code
    starts: Int64s  # by feature, and one more
    position_of: Mutable[Int32s]  # by row; -1 for one that is not in the sample


class SparseSplitter(_Lists, FeatureLoop):
    def search_feature(self, work: Work, feature: Feature) -> bool:
        node, scratch = work.node, work.scratch
        n_entries = _pick(self, work, feature)
        has_zeros = n_entries < node.n_rows
        keys = scratch.keys[: n_entries + has_zeros]
        if n_entries == 0 or not (has_zeros or (keys[0] ^ keys[-1]) >> CODE_SHIFT):
            return False
        n_negative = _insert_zero(scratch, feature, node.task.start, n_entries) if has_zeros else 0
        n_known = len(keys)
        while keys[n_known - 1] >> CODE_SHIFT == RANKED_MISSING:
            n_known -= 1
        begin_sorted_search(work, keys, n_known)
        if n_negative:
            scan_sorted(work, keys, 0, n_negative)
        if has_zeros:
            _pass_all_but(work, keys[n_negative:])
        scan_sorted(work, keys, n_negative, n_known)
        return True

    def assign_branches(self, work: Work, feature: Feature, low: int, fallback: int) -> int:
        branches, task, n_missing = work.sample.branches, work.node.task, 0
        for position in range(task.start, task.end):
            branches[unsigned(position)] = feature.zero_code > low
        for key in work.scratch.keys[: _pick(self, work, feature)]:
            is_missing = key >> CODE_SHIFT == RANKED_MISSING
            branches[key & POSITION] = fallback if is_missing else key >> CODE_SHIFT > low
            n_missing += is_missing
        return n_missing

    def partition(self, work: Work, first: int, last: int) -> None:
        """No codes move, but the rows' new positions are noted, along with the first feature."""
        moved_from = work.sample.moved_from[work.node.task.start :]
        for index in range(work.node.state.n_moves if first == 0 else 0):
            self.position_of[work.sample.rows[moved_from[index]]] = moved_from[index]


@inner
def _pick(lists: _Lists, work: Work, feature: Feature) -> int:
    """Put the keys of the open node's entries in `keys`, and return how many."""
    scratch, task = work.scratch, work.node.task
    first, end = lists.starts[feature.index], lists.starts[feature.index + 1]
    views, top, keys = scratch.views[first:end], scratch.view_ends[feature.index], scratch.keys
    while top and not (
        views[top - 2] >> CODE_SHIFT <= task.start and task.end <= views[top - 2] & POSITION
    ):
        top -= views[top - 1] + 2
    source = views[top - 2 - views[top - 1] : top - 2] if top else lists.entries[first:end]
    n_keys, start, n_rows = 0, task.start, unsigned(task.end - task.start)
    for index in range(len(source)):
        position = lists.position_of[source[index] & POSITION]
        keys[unsigned(n_keys)] = source[index] & ~POSITION | position
        n_keys += unsigned(position - start) < n_rows
    if n_keys and 2 * n_keys + _MIN_SAVING <= len(source) and top + n_keys + 2 <= len(views):
        for index in range(n_keys):
            views[top + index] = keys[index] & ~POSITION | work.sample.rows[keys[index] & POSITION]
        top += n_keys + 2
        views[top - 2], views[top - 1] = task.start << CODE_SHIFT | task.end, n_keys
    scratch.view_ends[feature.index] = top
    return n_keys


@inline
def _insert_zero(scratch: Scratch, feature: Feature, start: int, n_keys: int) -> int:
    """Put the key of one row that is zero among `keys`, to stand for all. Return its place."""
    keys, is_taken = scratch.keys, scratch.floats
    for offset in range(n_keys + 1):  # One of the node's first n_keys + 1 rows must be zero.
        is_taken[offset] = 0.0
    for index in range(n_keys):
        is_taken[unsigned(min((keys[index] & POSITION) - start, n_keys + 1))] = 1.0
    offset, place = 0, n_keys
    while is_taken[offset]:
        offset += 1
    while place and keys[place - 1] >> CODE_SHIFT > feature.zero_code:
        keys[place] = keys[place - 1]
        place -= 1
    keys[place] = signed(feature.zero_code) << CODE_SHIFT | start + offset
    return place


@inline
def _pass_all_but(work: Work, keys: Keys) -> None:
    """Set `passed` to all the node's other rows, so that the zeros need never be read."""
    sample, node, scratch = work.sample, work.node, work.scratch
    work.target.build_from_blocks(sample, node, scratch, keys, len(keys), LANES)
    work.target.complete(sample, node, scratch.candidates, LANES, 2)
    for channel in range(node.n_channels):
        scratch.passed[channel] = node.totals[channel] - scratch.candidates[channel * LANES + 1]
