"""The grower's loop, and the kernels' one entry from Python.

A node goes through six steps, and one call takes node after node through them all. It halts at a
large node, for Python to call the other steps one by one and share some out by feature.
"""

import math

from fasttree.kernels.compiler.jit import inline, inner, kernel
from fasttree.kernels.compiler.structs import by_reference
from fasttree.kernels.grow.draws import draw_feature
from fasttree.kernels.grow.policies import NO_FEATURE
from fasttree.kernels.grow.scan import least_of_interest
from fasttree.kernels.grow.split import decide, divide_rows, must_be_leaf
from fasttree.kernels.grow.work import (
    FIRST_SLOT,
    MAX_TESTS,
    NEVER,
    NO_GAIN,
    NOISE,
    ROWS,
    SLACK,
    TIE,
    WEIGHT,
    Work,
)
from fasttree.kernels.records import STOP, UNDECIDED, Record

OPEN = 1  # take a node from the stack, and sum it up
SEARCH = 2  # find the best cut of each feature in order[first:last]
DECIDE = 4  # choose among the cuts, and give each row a branch; or make a leaf
MIMIC = 8  # if surrogates are wanted, find that of features first to last
DIVIDE = 16  # move the rows, and stack the children
PARTITION = 32  # move the codes of features first to last
ALL_STEPS = 63

# Why a call ended.
PAUSED = 0  # the steps, the stack or the budget are at an end
NO_ROOM = 1  # the job's arrays must be enlarged
SPARE_TASKS = 2  # an idle thread could take `n_spare` of them
LARGE_NODE = 3  # it is open

CELLS_PER_CALL = 20_000_000  # then Python gets a turn, and so does Ctrl-C


@kernel
def advance(work: Work, steps: int, first: int, last: int) -> int:
    """Take the job on by these steps, and say why it halts."""
    return _advance(by_reference(work), steps, first, last)


@inline
def _advance(work: Work, steps: int, first: int, last: int) -> int:
    state, task, pace = work.job.state[0], work.job.open[0], work.scratch.pace[0]
    search, budget = work.scratch.search[0], float(CELLS_PER_CALL)
    search.n_terms = 0
    while True:
        if steps & OPEN:
            if pace.n_idle > 0 and _find_spare_tasks(work):
                pace.n_idle -= 1  # at once, or every other thread would halt for the same one
                return SPARE_TASKS
            if not _has_room(work):
                return NO_ROOM
            _open(work)
            most_rows = min(pace.most_rows, pace.least_shared if pace.n_idle > 0 else math.inf)
            if state.is_splitting and task.end - task.start > most_rows:
                return LARGE_NODE
        if state.is_splitting and steps & SEARCH:
            _search(work, first, min(last, state.n_drawn))
        if steps & DECIDE:
            best = work.policy.choose(work) if state.is_splitting else NO_FEATURE
            while best == NO_FEATURE and state.is_splitting and state.n_drawn < len(work.job.order):
                draw_feature(work)
                _search(work, state.n_drawn - 1, state.n_drawn)
                is_last = state.n_drawn == len(work.job.order)
                if is_last or work.job.cuts[work.job.order[state.n_drawn - 1]].top != NO_GAIN:
                    best = work.policy.choose(work)
            _conclude(work, best)
        if state.is_splitting and steps & MIMIC:
            work.missing.mimic(work, first, last)
        if state.is_splitting and steps & DIVIDE:
            divide_rows(work)
        if state.n_ranges and steps & PARTITION:
            work.storage.partition(work, first, last)
        budget -= (task.end - task.start) * work.rules.cells_per_row + 16 * state.n_drawn
        if steps != ALL_STEPS or state.n_tasks == 0 or budget < search.n_terms:
            return PAUSED


@inline
def _find_spare_tasks(work: Work) -> bool:
    """Cut the stack's rows in two as evenly as can be, if each part is then worth a thread."""
    state, smaller = work.job.state[0], work.scratch.pace[0].least_handed
    state.n_spare = n_rows = 0
    for index in range(state.n_tasks - 1):
        if state.n_waiting - n_rows < smaller:
            break
        n_rows += work.job.tasks[index].end - work.job.tasks[index].start
        if min(n_rows, state.n_waiting - n_rows) >= smaller:
            smaller, state.n_spare = min(n_rows, state.n_waiting - n_rows), index + 1
    return bool(state.n_spare)


@inline
def _has_room(work: Work) -> bool:
    job, state, rules = work.job, work.job.state[0], work.rules
    task = job.tasks[state.n_tasks - 1]
    n_rows = task.end - task.start + task.shared_end - task.shared_start
    n_branches, n_levels = min(rules.max_branches, n_rows), min(rules.max_levels, n_rows)
    return bool(
        state.n_nodes + n_branches <= len(job.nodes)
        and state.n_tasks + n_branches <= len(job.tasks)
        and state.n_tests + MAX_TESTS <= len(job.tests)
        and state.n_levels + MAX_TESTS * n_levels <= len(job.levels)
        and state.n_counts + len(job.labels) <= len(job.counts)
        and task.free <= len(work.sample.rows)
    )


@inner
def _open(work: Work) -> None:
    job, state, rules = work.job, work.job.state[0], work.rules
    state.n_tasks -= 1
    job.open[0] = job.tasks[state.n_tasks]
    task = job.open[0]
    state.n_waiting -= task.end - task.start
    work.missing.gather(work, task)
    state.bar = NO_GAIN
    job.totals[ROWS] = task.end - task.start
    work.target.summarise(work, task)
    node = job.nodes[task.node]
    node.n_rows, node.weight = task.end - task.start, job.totals[WEIGHT]
    node.depth, node.first_test, node.first_count = task.depth, state.n_tests, state.n_counts
    node.missing, node.absent = STOP, UNDECIDED
    node.impurity = state.cost / node.weight
    state.n_ranges, state.slack = 0, max(SLACK * state.cost, 4 * work.policy.tie(work))
    if work.target.is_additive():
        for stat in range(FIRST_SLOT, FIRST_SLOT + state.n_slots):
            state.slack += NOISE * abs(job.totals[stat])
    state.is_splitting = not (
        must_be_leaf(work, task)
        or node.impurity <= rules.min_impurity * (1 + TIE)
        or state.cost < rules.min_priority
        or work.policy.stops(work)
    )
    if not state.is_splitting:
        return
    order, constant_from, depth = job.order, job.constant_from, task.depth
    for index in range(len(order)):  # a feature constant from this depth was so in another subtree
        order[index] = index
        constant_from[index] = constant_from[index] if constant_from[index] < depth else NEVER
    state.n_drawn = 0 if rules.max_features < len(job.order) else len(job.order)
    while state.n_drawn < rules.max_features:
        draw_feature(work)


@inner
def _search(work: Work, first: int, last: int) -> None:
    """A feature that needs much sorting is put off, since a later one may raise the bar past it."""
    job, search, depth = work.job, work.scratch.search[0], work.job.open[0].depth
    search.bar, search.n_put_off, search.has_set_gains = NO_GAIN, 0, False
    for is_first_round in (True, False):
        for turn in range(first, last if is_first_round or search.n_put_off else first):
            search.feature = index = job.order[turn]
            cut, feature = job.cuts[index], work.sample.features[index]
            if not is_first_round and cut.promise < least_of_interest(work, search.bar):
                continue
            cut.gain = cut.top = cut.promise = NO_GAIN
            cut.gap = 0.0
            if job.constant_from[index] < depth:
                continue
            search.may_put_off = is_first_round and turn < last - 1 and work.policy.shares_bar()
            if _search_feature(work, feature):
                work.policy.finish(work, feature)
            else:
                job.constant_from[index] = depth


@inline
def _search_feature(work: Work, feature: Record) -> bool:
    """If gains creep up by less than a tie, the bar could sway the cut: search again, top known."""
    search = work.scratch.search[0]
    while True:
        search.is_tie_unsure = False
        varies = bool(work.storage.search(work, feature))
        if not (search.is_tie_unsure and work.policy.shares_bar()):
            return varies
        work.job.cuts[search.feature].gain, search.may_put_off = NO_GAIN, False


@inner
def _conclude(work: Work, best: int) -> None:
    state, task, rules = work.job.state[0], work.job.open[0], work.rules
    node = work.job.nodes[task.node]
    gain, tie = work.job.cuts[best].gain, TIE * state.cost
    state.is_splitting = (
        best != NO_FEATURE
        and gain - tie > rules.min_gain * node.weight
        and gain + tie >= max(rules.min_weighted_gain, rules.min_priority)
    )
    if state.is_splitting:
        decide(work, best)
    if rules.is_best_first or not state.is_splitting:
        work.target.write_counts(work, node)
    work.constraint.clip(work, node)
