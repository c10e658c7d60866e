"""Error-based pruning with subtree raising, on a draft of the tree that is edited in place.

The training rows walk down the tree. On the way back each node stays, becomes a leaf, or is
replaced by its heaviest child. A raised subtree has gained rows, so it is walked again: its
nodes are recounted, and its empty branches that now have rows become leaves. Records that
outgrow their place move to the end of their array; `Tree.cut` drops what is left behind.

C5.0 grows the branches of some raised tests anew. The pass then *sows* their rows for its caller,
and leaves the nodes above unsettled. The next pass visits only those, and what has been grown.

Where no row is spread, at a node or above it, its branches have no rows or records in common. The
pass then offers to *fork*: parts of it, each with frames of its own, may run at the same time.
"""

from math import inf, log2
from typing import Annotated, NamedTuple

import numpy as np

from fasttree.kernels.arrays import Int32s, Mutable, Of
from fasttree.kernels.compiler.jit import inline, inner, kernel
from fasttree.kernels.compiler.structs import by_reference
from fasttree.kernels.prune.estimate import SLACK, TOLERANCE, Confidence, estimate
from fasttree.kernels.prune.refinements import (
    REGROWN_BELOW,
    SCREENING_MARGIN,
    Refinements,
    child_to_raise,
)
from fasttree.kernels.prune.tally import Tally, add, clear, judge, tally_node
from fasttree.kernels.prune.walk import (
    NO_NODE,
    Entries,
    Walk,
    descend,
    end_of_branch,
    group,
    is_spread,
    skip_branches,
    start_frame,
    swap,
)
from fasttree.kernels.records import Array, Record, record

ROWS_PER_CALL = 1 << 23  # then return to Python, which can hear Ctrl-C

# What is known of a node once it is pruned.
SUBTREE = record(
    estimate=np.float64,  # summed over its leaves
    pooling=np.float64,  # the part of that which comes of pooling its own light branches
    start=np.int32,  # of its entries
    end=np.int32,
    spreads=np.bool_,  # whether a row goes down several branches, here or below
    is_settled=np.bool_,
    is_reached=np.bool_,  # by the rows of a trial of pooling
    sows=np.bool_,  # whether its children are to be grown anew
    is_regrown=np.bool_,  # here or above; nothing is regrown twice, so that the passes end
)

# Where a part of the pass stands between calls.
PROGRESS = record(
    height=np.int64,  # of the current frame; -1 when the part is done
    floor=np.int64,  # the frame whose branches the part ends with; -1 if it settles the root
    raised_at=np.int64,  # frames from this height on are recounted; their number if none is
    least_shared=np.int64,  # rows, on each side of a fork
    middle=np.int64,  # the entry at which the last call offers to fork; else 0
    n_sown=np.int64,  # by the last call
    is_entered=np.bool_,  # whether the current frame's rows are grouped
    lacks_room=np.bool_,
)

# A range of free records in each array that grows, which one call at a time may fill.
ROOM = record(
    next_node=np.int64,
    next_level=np.int64,
    next_count=np.int64,
    end_node=np.int64,
    end_level=np.int64,
    end_count=np.int64,
)


class Pass(NamedTuple):
    labels: Int32s  # (rows,)
    tally: Tally
    pool: Tally
    sown: Mutable[Entries]  # with the node in place of the branch
    subtrees: Mutable[Annotated[Array, Of(SUBTREE)]]  # beside `Walk.nodes`
    progress: Mutable[Annotated[Array, Of(PROGRESS)]]  # (1,)
    room: Mutable[Annotated[Array, Of(ROOM)]]  # (1,)
    confidence: Confidence
    refinements: Refinements
    is_gini: bool  # the impurity that recounted nodes get; else entropy


@kernel
def prune_and_raise(walk: Walk, work: Pass, margin: int) -> None:
    """Go on until done, or for a while, or to a fork, or until fewer than `margin` records fit."""
    _advance(by_reference(walk), by_reference(work), margin)


@inline
def _advance(walk: Walk, work: Pass, margin: int) -> None:
    progress, room, n_rows = work.progress[0], work.room[0], 0
    progress.middle = progress.n_sown = 0
    while progress.height >= 0 and n_rows < ROWS_PER_CALL:
        progress.lacks_room = margin > min(
            room.end_node - room.next_node,
            room.end_level - room.next_level,
            room.end_count - room.next_count,
        )
        may_sow = work.refinements.regrows * len(walk.spare)
        if progress.lacks_room or progress.n_sown + may_sow > len(work.sown):
            return
        height = progress.height
        frame = walk.frames[height]
        node = walk.nodes[frame.node]
        if not progress.is_entered:
            n_rows += frame.end - frame.start
            if not _enter(walk, work, height):
                progress.height, progress.is_entered = height - 1, True
                continue
            n_empty = group(walk, height) if node.n_children else 0
            if n_empty:
                _open_branches(walk, room, node, n_empty)
                continue
        progress.middle = _find_fork(walk, height, progress.least_shared) if node.n_children else 0
        if progress.middle:
            progress.is_entered = True
            return
        progress.is_entered = False
        if node.n_children and descend(walk, height, 0.0, 1.0):
            progress.height += 1
        elif height == progress.floor:
            progress.height = -1
        elif _settle(walk, work, height):
            progress.height, progress.is_entered = height - 1, True
            if progress.raised_at == height:
                progress.raised_at = len(walk.frames)
        else:
            progress.raised_at = min(progress.raised_at, height)


@inline
def _find_fork(walk: Walk, height: int, least: int) -> int:
    """A border between a node's remaining branches with `least` rows on each side, or 0."""
    frame = walk.frames[height]
    if frame.end - frame.cursor < 2 * least:
        return 0
    for above in range(height + 1):
        if walk.frames[above].n_spread:
            return 0
    last = frame.cursor + least - 1
    middle = end_of_branch(walk.entries, walk.entries[last].branch, last, frame.end)
    return middle if frame.end - middle >= least else 0


@inline
def _enter(walk: Walk, work: Pass, height: int) -> bool:
    """Bring a node up to date with its rows. Return whether this pass has to settle it."""
    frame, progress = walk.frames[height], work.progress[0]
    node, subtree = walk.nodes[frame.node], work.subtrees[frame.node]
    parent = work.subtrees[walk.frames[max(height - 1, 0)].node]
    subtree.start, subtree.end = frame.start, frame.end
    subtree.is_regrown |= parent.is_regrown
    if height < progress.raised_at:
        return not subtree.is_settled
    is_sown = parent.sows and height > 0
    if is_sown:
        node.n_children, node.depth = 0, height
    subtree.is_settled = False
    _recount(walk, work, height)
    if not is_sown or node.errors == 0:
        return True
    for position in range(frame.start, frame.end):
        work.sown[progress.n_sown] = walk.entries[position]
        work.sown[progress.n_sown].branch = frame.node
        progress.n_sown += 1
    return False


@inline
def _settle(walk: Walk, work: Pass, height: int) -> bool:
    """Decide on a node whose children are pruned. Return False if one of them was raised."""
    frame = walk.frames[height]
    node, subtree = walk.nodes[frame.node], work.subtrees[frame.node]
    as_leaf = _estimate(work, node.weight, node.errors, node.label)
    subtree.estimate, subtree.spreads, subtree.sows = as_leaf, False, False
    subtree.is_settled = True
    if node.n_children == 0:
        return True

    as_is, impurity, spreads = 0.0, 0.0, frame.n_spread > 0
    for child in range(node.first_child, node.first_child + node.n_children):
        subtree.is_settled &= work.subtrees[child].is_settled
        as_is += work.subtrees[child].estimate
        spreads |= work.subtrees[child].spreads
        impurity += walk.nodes[child].impurity * (walk.nodes[child].weight / node.weight)
    if not subtree.is_settled:
        return True
    subtree.pooling = _pooling(walk, work, height, False, True)
    as_is += subtree.pooling
    heaviest = child_to_raise(walk, node, work.refinements)
    raised = inf
    if heaviest != NO_NODE:
        raised = _try_raising(walk, work, height, heaviest, as_is + SLACK)

    if as_leaf <= min(as_is, raised) + SLACK:
        node.n_children = 0
        _recount(walk, work, height)
    elif raised <= as_is + SLACK:
        if work.refinements.regrows and not subtree.is_regrown:
            is_minor = walk.nodes[heaviest].weight < REGROWN_BELOW * node.weight
            subtree.sows = subtree.is_regrown = is_minor
        walk.nodes[frame.node] = walk.nodes[heaviest]
        return False
    else:
        subtree.estimate, subtree.spreads = as_is, spreads
        if height >= work.progress[0].raised_at or work.refinements.regrows:
            node.gain = max(0.0, node.impurity - impurity)
    return True


@inline
def _estimate(work: Pass, weight: float, errors: float, label: int) -> float:
    return estimate(weight, errors, work.confidence) * float(work.refinements.error_weights[label])


@inner
def _estimate_tally(work: Pass, tally: Tally, n_met: int) -> float:
    """The estimate for a leaf with the rows of a tally, which is then cleared."""
    weight, errors, label = judge(tally, n_met, work.refinements.costs)
    clear(tally, n_met)
    return _estimate(work, weight, errors, label)


@inline
def _try_raising(walk: Walk, work: Pass, height: int, child: int, limit: float) -> float:
    """The estimate for the subtree of `child` if it got all of its parent's rows.

    Where no row is spread, the child's own rows stay where they are, and only its siblings' need
    to walk. They are the lighter part, which keeps a deep tree from costing rows x depth**2.
    Otherwise the new rows shift the shares of the spread ones, though little in a large node,
    which C5.0's pass therefore screens as if they did not.
    """
    frame = walk.frames[height]
    if not (frame.n_spread or work.subtrees[child].spreads):
        return _estimate_raised(walk, work, height, child, limit, True)
    if frame.end - frame.start >= work.refinements.least_screened:
        node, doubtful = walk.nodes[frame.node], limit + SCREENING_MARGIN
        lacking = max(1 - walk.nodes[child].weight / node.weight, TOLERANCE)
        for position in range(frame.end - frame.n_spread, frame.end):
            walk.entries[position].weight *= lacking
        rough = _estimate_raised(walk, work, height, child, doubtful, True)
        for position in range(frame.start, frame.end if frame.n_spread else frame.start):
            entry = walk.entries[position]
            if is_spread(walk, node, entry.row):
                entry.weight /= lacking
        if rough > doubtful:
            return rough
    return _estimate_raised(walk, work, height, child, limit, False)


@inner
def _estimate_raised(
    walk: Walk, work: Pass, height: int, child: int, limit: float, keeps_own: bool
) -> float:
    """More rows never lower an estimate, so the walk gives up once the total exceeds `limit`."""
    frame, subtree = walk.frames[height], work.subtrees[child]
    total, end = 0.0, frame.end
    if keeps_own:
        n_own = subtree.end - subtree.start - frame.n_spread
        for offset in range(min(n_own, frame.end - subtree.start - n_own)):
            swap(walk, subtree.start + offset, frame.end - 1 - offset)
        total, end = subtree.estimate, frame.end - n_own

    top = height + 1
    start_frame(walk.frames[top], child, frame.start, end)
    total += _group_on_trial(walk, work, top, keeps_own)
    while top > height:
        if total > limit:
            skip_branches(walk, top)
        if not descend(walk, top, 1.0 * keeps_own, 1.0):
            top -= 1
            continue
        reached, n_met = walk.frames[top + 1].node, 0
        if reached != NO_NODE and walk.nodes[reached].n_children:
            top += 1
            total += _group_on_trial(walk, work, top, keeps_own)
            continue
        if keeps_own and reached != NO_NODE:
            n_met = tally_node(work.tally, walk.nodes, walk.counts, reached)
            total -= work.subtrees[reached].estimate
        total += _estimate_tally(work, work.tally, _tally_rows(walk, work, top + 1, n_met))
    return total


@inner
def _group_on_trial(walk: Walk, work: Pass, height: int, keeps_own: bool) -> float:
    """`group` the rows that a node would get, and return how they change its `pooling`."""
    frame, n_light = walk.frames[height], group(walk, height)
    node = walk.nodes[frame.node]
    for child in range(node.first_child, node.first_child + node.n_children):
        n_light += _may_be_light(walk, work, child, keeps_own)
    if n_light < 2 or work.refinements.least_branch == 0:
        return 0.0
    change = _pooling(walk, work, height, True, keeps_own)
    if frame.n_spread:
        group(walk, height)
    else:
        frame.branch, frame.cursor = 0, frame.start
    return change - keeps_own * float(work.subtrees[frame.node].pooling)


@inline
def _may_be_light(walk: Walk, work: Pass, child: int, keeps_own: bool) -> bool:
    """A branch only gains rows in a trial, but it may lose some of its share of the spread ones."""
    return bool(walk.nodes[child].weight < work.refinements.least_branch * (2 - keeps_own))


@inner
def _pooling(walk: Walk, work: Pass, height: int, has_rows: bool, keeps_own: bool) -> float:
    """The estimate for a node's light branches as one leaf, less their estimates apart.

    The branches have the frame's rows, which are used up, or their own, or both.
    """
    node, least = walk.nodes[walk.frames[height].node], work.refinements.least_branch - TOLERANCE
    apart, n_pooled, child = 0.0, 0, node.first_child
    while least > 0:
        has_rows = has_rows and descend(walk, height, 1.0 * keeps_own, 1.0)
        if has_rows:
            reached = walk.frames[height + 1].node
        elif keeps_own and child < node.first_child + node.n_children:
            reached, child = child, child + 1
        else:
            break
        if reached != NO_NODE and not _may_be_light(walk, work, reached, keeps_own):
            continue
        n_met = 0
        if keeps_own and reached != NO_NODE:
            subtree = work.subtrees[reached]
            was_reached, subtree.is_reached = subtree.is_reached, has_rows
            if was_reached or walk.nodes[reached].n_children:
                continue
            n_met = tally_node(work.tally, walk.nodes, walk.counts, reached)
        if has_rows:
            n_met = _tally_rows(walk, work, height + 1, n_met)
        if judge(work.tally, n_met, work.refinements.costs)[0] >= least:
            clear(work.tally, n_met)
            continue
        for label in work.tally.met[:n_met]:
            n_pooled = add(work.pool, n_pooled, label, work.tally.sums[label])
        apart += _estimate_tally(work, work.tally, n_met)
    return _estimate_tally(work, work.pool, n_pooled) - apart if n_pooled else 0.0


@inline
def _tally_rows(walk: Walk, work: Pass, height: int, n_met: int) -> int:
    """Add a frame's rows to the tally, and return its number of classes."""
    frame, tally = walk.frames[height], work.tally
    for position in range(frame.start, frame.end):
        entry = walk.entries[position]
        n_met = add(tally, n_met, work.labels[entry.row], entry.weight)
    return n_met


@inner
def _recount(walk: Walk, work: Pass, height: int) -> None:
    """Describe a node by the rows of its frame."""
    frame, room = walk.frames[height], work.room[0]
    sums, met = work.tally.sums, work.tally.met
    node = walk.nodes[frame.node]
    n_met = _tally_rows(walk, work, height, 0)
    node.weight, node.errors, node.label = judge(work.tally, n_met, work.refinements.costs)
    node.n_rows, node.impurity = frame.end - frame.start, 0.0
    for index in range(n_met):
        share = sums[met[index]] / node.weight
        node.impurity += share * (1 - share if work.is_gini else -log2(share))
    if node.n_children == 0:
        if n_met > node.n_counts:
            node.first_count = room.next_count
            room.next_count += n_met
        node.n_counts = n_met
        for index in range(n_met):
            count = walk.counts[node.first_count + index]
            count.label, count.weight = met[index], sums[met[index]]
    clear(work.tally, n_met)


@inline
def _open_branches(walk: Walk, room: Record, node: Record, n_empty: int) -> None:
    """Give a leaf to each empty branch that `group` found rows for, keeping categories in order."""
    levels, test, n_old = walk.levels, walk.tests[node.first_test], node.n_children
    # By old branch, stored or empty: 0 if it has no rows, -1 if it has, then its new number + 1.
    numbers, first_child, last = walk.sizes, room.next_node, n_old
    for index in range(n_old + n_empty):
        numbers[walk.taken[index + 1]] = -1
        last = max(last, walk.taken[index + 1])

    listed, end, first_level = test.first_level, test.first_level + test.n_levels, room.next_level
    n_codes = max(last - n_old, levels[end - 1].code + 1) if test.n_levels else 0
    for code in range(n_codes):
        branch = n_old + 1 + code
        if listed < end and levels[listed].code == code:
            branch = levels[listed].branch
            listed += 1
        if numbers[branch]:
            level = levels[room.next_level]
            level.code, level.branch = code, _move(walk, room, node, branch, first_child)
            room.next_level += 1
    for branch in range(n_old):
        _move(walk, room, node, branch, first_child)
    if node.missing >= 0 or numbers[n_old]:
        branch = node.missing if node.missing >= 0 else n_old
        node.missing = _move(walk, room, node, branch, first_child)

    for index in range(n_old + n_empty):
        numbers[walk.taken[index + 1]] = 0
    test.first_level, test.n_levels = first_level, room.next_level - first_level
    node.first_child, node.n_children = first_child, room.next_node - first_child


@inline
def _move(walk: Walk, room: Record, node: Record, branch: int, first_child: int) -> int:
    """The new number of a branch. The first call for it appends its child, or a blank leaf."""
    if walk.sizes[branch] < 0:
        if branch < node.n_children:
            walk.nodes[room.next_node] = walk.nodes[node.first_child + branch]
        room.next_node += 1
        walk.sizes[branch] = room.next_node - first_child
    return int(walk.sizes[branch]) - 1
