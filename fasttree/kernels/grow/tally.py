"""Add the open node's rows up into groups: the only loops of a search that touch every row.

Stats that the target leaves implied are not filled in until `cumulate`, or its `complete`.
"""

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.compiler.lanes import last, running_sum, splat
from fasttree.kernels.compiler.masks import MASK_BITS, lowest_bit, unequal_bits
from fasttree.kernels.compiler.vectors import LANES, load, store
from fasttree.kernels.encoded import CODE_SHIFT, POSITION
from fasttree.kernels.grow.sorting import count_lower
from fasttree.kernels.grow.work import Work, signed, unsigned
from fasttree.kernels.records import Array, Record


@inline
def stride_for(n_groups: int) -> int:
    """Whole vectors, and an odd number of them, which spreads the stats over the cache."""
    return (((n_groups + LANES - 1) >> 3) | 1) << 3


@inline
def clear(cells: Array, size: int) -> None:
    for index in range(0, size, LANES):
        store(cells, index, splat(0.0))


@inner
def cumulate(work: Work, cells: Array, stride: int, n_groups: int) -> None:
    """Make each group hold the sums of all groups up to it: the left side of the cut after it."""
    for stat in range(work.job.state[0].n_stats):
        if work.target.is_implied(stat):
            continue
        carried = splat(0.0)
        for index in range(stat * stride, stat * stride + n_groups, LANES):
            sums = running_sum(load(cells, index))
            store(cells, index, sums + carried)
            carried += last(sums)
    work.target.complete(cells, stride, n_groups, work.job.state[0].n_slots)


@inner
def tally_runs(work: Work, entries: Array, most_groups: int) -> None:
    """Tally each run of equal codes as a group of `fine`."""
    scratch, state, search = work.scratch, work.job.state[0], work.scratch.search[0]
    cells, stride = scratch.fine, stride_for(most_groups)
    clear(cells, state.n_stats * stride)
    group, previous = -1, -1
    for index in range(len(entries)):
        entry = entries[index]
        group += entry >> CODE_SHIFT != previous
        previous = entry >> CODE_SHIFT
        scratch.entries[unsigned(group)] = entry
        work.target.add(cells, stride, group, entry & POSITION)
    search.n_groups, search.stride = group + 1, stride


@inner
def tally_few(work: Work, feature: Record) -> None:
    """Tally a ranked feature's levels at a small node, in `fine`.

    A row's group is the number of rows below it, so equal codes leave some groups empty.
    """
    scratch, search, task = work.scratch, work.scratch.search[0], work.job.open[0]
    codes, start, end = work.sample.ranked[feature.index], task.start, task.end
    stride, n_groups = stride_for(end - start), 0
    clear(scratch.fine, work.job.state[0].n_stats * stride)
    for position in range(start, end):
        code = signed(codes[unsigned(position)])
        group = count_lower(codes, start, end, code)
        scratch.entries[unsigned(group)] = code << CODE_SHIFT | position
        work.target.add(scratch.fine, stride, group, position)
        n_groups = max(n_groups, group + 1)
    search.n_groups, search.stride = n_groups, stride


@inner
def tally_bins(work: Work, feature: Record) -> None:
    """Tally each code of a binned feature as a group of `fine`. Some groups may be empty."""
    scratch, search, task = work.scratch, work.scratch.search[0], work.job.open[0]
    codes = work.sample.binned[feature.index, task.start :]
    n_codes = feature.n_levels + feature.has_missing
    if n_codes > 2 * LANES and task.end - task.start < n_codes:
        _tally_present_codes(work, codes[: task.end - task.start], n_codes)
        return
    search.n_groups, search.stride = n_codes, stride_for(n_codes)
    add_rows(work, scratch.fine, codes, False)
    for code in range(n_codes):
        scratch.entries[code] = code << CODE_SHIFT


@inline
def add_rows(work: Work, cells: Array, groups: Array, is_for_bounds: bool) -> None:
    """Tally the node's row r in `groups[r]`, with the search's stride and number of groups.

    Where most are in one group they need no visit: that group is what is left over.
    """
    task, search, target = work.job.open[0], work.scratch.search[0], work.target
    start, n_rows, stride = task.start, task.end - task.start, search.stride
    n_stats = work.job.state[0].n_stats + (target.n_bound_stats() if is_for_bounds else 0)
    clear(cells, n_stats * stride + LANES)
    common = _likely_common(groups, n_rows)
    if common < 0:
        # From four places in turn: in ordered data each row would wait for the sum of the last.
        quarter = n_rows >> 2
        for first in range(quarter):
            for turn in range(4):
                row = first + turn * quarter
                _add(work, cells, stride, signed(groups[unsigned(row)]), start + row, is_for_bounds)
        for row in range(4 * quarter, n_rows):
            _add(work, cells, stride, signed(groups[unsigned(row)]), start + row, is_for_bounds)
        return
    for first in range(0, n_rows, MASK_BITS):
        others = unequal_bits(groups, first, common, n_rows - first)
        while others:
            row = first + lowest_bit(others)
            others &= others - 1
            _add(work, cells, stride, signed(groups[unsigned(row)]), start + row, is_for_bounds)
    for stat in range(n_stats):
        if target.is_implied(stat):
            continue
        sums = splat(0.0)
        for index in range(stat * stride, stat * stride + search.n_groups, LANES):
            sums += load(cells, index)
        cells[unsigned(stat * stride + common)] = work.job.totals[stat] - last(running_sum(sums))


@inline
def _likely_common(groups: Array, n_rows: int) -> int:
    """The group with a clear majority of nine rows, by Boyer and Moore's vote; else -1."""
    common, lead = 0, 0
    for eighth in range(9):
        group = signed(groups[unsigned((n_rows - 1) * eighth >> 3)])
        common = common if lead else group
        lead += 1 if group == common else -1
    return common if lead >= 3 else -1


@inline
def _add(
    work: Work, cells: Array, stride: int, group: int, position: int, is_for_bounds: bool
) -> None:
    work.target.add(cells, stride, group, position)
    if is_for_bounds:
        work.target.add_for_bounds(cells, stride, group, position)


@inline
def _tally_present_codes(work: Work, codes: Array, n_codes: int) -> None:
    """In a small node most codes are absent, and get no group."""
    scratch, start = work.scratch, work.job.open[0].start
    seen, group_of = scratch.seen, scratch.group_of
    for row in range(len(codes)):
        seen[codes[row]] = 1
    n_groups = 0
    for first in range(0, n_codes, MASK_BITS):
        present = unequal_bits(seen, first, 0, MASK_BITS)
        while present:
            code = first + lowest_bit(present)
            present &= present - 1
            seen[unsigned(code)], group_of[unsigned(code)] = 0, n_groups
            scratch.entries[unsigned(n_groups)] = code << CODE_SHIFT
            n_groups += 1
    stride = stride_for(n_groups)
    clear(scratch.fine, work.job.state[0].n_stats * stride)
    for row in range(len(codes)):
        work.target.add(scratch.fine, stride, signed(group_of[codes[row]]), start + row)
    scratch.search[0].n_groups, scratch.search[0].stride = n_groups, stride
