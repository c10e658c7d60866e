"""Turn the winning cut into a test, a branch for every row, and children on the stack."""

import math

from fasttree.kernels.compiler.jit import inline, inner
from fasttree.kernels.encoded import CODE_SHIFT, POSITION
from fasttree.kernels.grow.draws import mix
from fasttree.kernels.grow.partition import move, plan_moves
from fasttree.kernels.grow.work import Work, signed, unsigned
from fasttree.kernels.records import SPREAD, Record


@inline
def decide(work: Work, index: int) -> None:
    """Give the open node the test of a feature's cut, and each of its rows a branch."""
    job, state, task = work.job, work.job.state[0], work.job.open[0]
    node, cut, feature = job.nodes[task.node], job.cuts[index], work.sample.features[index]
    node.gain, node.n_children = cut.gain / node.weight, cut.n_branches
    if feature.is_categorical:
        work.scratch.search[0].feature = index
        work.categories.search_categories(work, feature)
        node.absent = work.categories.absent()
    add_test(work, node, index, cut.low, cut.high)
    fallback = work.missing.fallback(cut)
    state.n_missing = work.storage.mark(work, feature, cut.low >> CODE_SHIFT, fallback)


@inline
def add_test(work: Work, node: Record, index: int, low: int, high: int) -> Record:
    """A numeric test between two entries, or a categorical one from `entries` and `branch_of`."""
    job, state, scratch = work.job, work.job.state[0], work.scratch
    test, feature = job.tests[state.n_tests], work.sample.features[index]
    state.n_tests += 1
    node.n_tests += 1
    test.feature, test.flipped, test.first_level, test.n_levels = index, 0, state.n_levels, 0
    test.threshold = math.nan
    test.cut = test.lower = test.upper = 0
    if feature.is_categorical:
        test.n_levels = scratch.search[0].n_groups
        for group in range(test.n_levels):
            level = job.levels[state.n_levels + group]
            level.code = scratch.entries[group] >> CODE_SHIFT
            level.branch = scratch.branch_of[level.code]
        state.n_levels += test.n_levels
    elif high >> CODE_SHIFT == feature.missing_code:
        test.threshold = math.inf
    else:
        test.threshold = 0.0
        test.lower, test.upper = _row_of(work, feature, low), _row_of(work, feature, high)
    return test


@inline
def _row_of(work: Work, feature: Record, entry: int) -> int:
    if feature.is_ranked:
        return int(work.sample.rows[entry & POSITION])
    return int(work.sample.examples[feature.first_level + (entry >> CODE_SHIFT)])


@inline
def code_at(work: Work, feature: Record, position: int) -> int:
    if feature.is_ranked:
        return int(signed(work.sample.ranked[unsigned(feature.index), unsigned(position)]))
    return int(signed(work.sample.binned[unsigned(feature.index), unsigned(position)]))


@inner
def divide_rows(work: Work) -> None:
    """Move the rows to their branches, and put the children on the stack."""
    job, state, task = work.job, work.job.state[0], work.job.open[0]
    node, ends = job.nodes[task.node], job.range_ends
    work.missing.place(work, node, job.cuts[job.tests[node.first_test].feature], state.n_missing)
    state.n_ranges = node.n_children + (node.missing == SPREAD and state.n_missing > 0)
    plan_moves(work, state.n_ranges)
    move(work, work.sample.rows)
    work.storage.follow(work)
    for output in range(work.target.n_outputs()):
        move(work, work.target.y[output])
    if len(work.sample.weights):
        move(work, work.sample.weights)
    node.first_child = state.n_nodes
    priority = min(task.priority, node.gain * node.weight)
    if len(job.priorities):
        job.priorities[task.node] = priority
    children = job.tasks[state.n_tasks : state.n_tasks + node.n_children]
    are_leaves = True
    for branch in range(len(children)):
        children[-1 - branch] = task  # the first is on top, so records come in the tree's order
        child = children[-1 - branch]
        child.start, child.end = ends[branch - 1] if branch else task.start, ends[branch]
        child.shared_start, child.shared_end = ends[len(children) - 1], task.end
        child.node, child.depth = state.n_nodes + branch, task.depth + 1
        child.seed = mix(task.seed + unsigned(branch + 1))
        child.priority = priority
        are_leaves &= must_be_leaf(work, child)
    work.missing.share_out(work, children)
    work.constraint.descend(work, children)
    state.n_nodes += len(children)
    state.n_tasks += len(children)
    state.n_waiting += ends[len(children) - 1] - task.start
    if are_leaves and state.n_ranges == len(children):
        state.n_ranges = 0


@inline
def must_be_leaf(work: Work, task: Record) -> bool:
    rules, n_rows = work.rules, task.end - task.start
    return bool(
        task.depth >= rules.max_depth
        or n_rows < max(rules.min_rows_split, 2 * rules.min_rows_leaf)
        or work.target.is_pure(task.start, task.end)
    )
