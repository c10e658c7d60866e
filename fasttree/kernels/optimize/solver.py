"""The recursion of a search for a whole tree, and its entry from Python.

`solve` calls `try_feature`, which calls it back through `search.solver` for each side of a cut.
The records that they share are described in groups.py.
"""

import math
from typing import Annotated

from fasttree.kernels.arrays import Mutable, Of
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.compiler.structs import NoFields, by_reference
from fasttree.kernels.grow.groups import StoppingCriteria
from fasttree.kernels.grow.records import NO_FEATURE
from fasttree.kernels.grow.work import Impurity, Work
from fasttree.kernels.optimize.cuts import NO_CUT, try_feature
from fasttree.kernels.optimize.greedy import choose_greedily, complete_frame
from fasttree.kernels.optimize.groups import (
    FRAME,
    Choice,
    Choices,
    Effort,
    Problem,
    Search,
    Shared,
    Solver,
    Stack,
)
from fasttree.kernels.optimize.ranges import best_stump, may_split, open_frame, work_for
from fasttree.kernels.optimize.trials import cost_to_beat, try_split
from fasttree.kernels.records import Array

# The tasks that Python can ask for. Each takes a choice, and leaves in it the split that it found.
SOLVE = 0  # Find the best tree.
TRY_FEATURE = 1  # Find the best tree that splits on the choice's feature first.
TRY_CHOICE = 2  # Complete the sides of the choice greedily.
TRY_GREEDY = 3  # The same, for the split that the guide likes best.
RATE_FEATURE = 4  # Only find the feature's gain by the guide. Its cost is that, negated.


class Recursion(NoFields, Solver):
    def solve(self, search: Search, level: int) -> float:
        frame, best, problem = search.stack.frames[level], search.stack.best[level], search.problem
        frame.max_leaves = min(frame.max_leaves, 1 << frame.max_depth)
        # The frame still holds the last result at this level. That node had nearly the same rows,
        # so its split is a good first try.
        likely = best[0].feature if frame.n_nodes > 1 else NO_FEATURE
        likely_cut = best[0].cut
        frame.cost = open_frame(search, work_for(search, frame), level)
        best[0].feature, frame.n_nodes = NO_FEATURE, 1
        if not may_split(search, frame, frame.cost):
            return float(min(frame.cost, frame.upper))
        frame.cost = best_stump(search, work_for(search, frame), frame.cost, best[0])
        if best[0].feature != NO_FEATURE:
            best[1].feature = best[2].feature = NO_FEATURE
            frame.n_nodes = 3
        if likely == NO_FEATURE:
            likely, likely_cut = best[0].feature, best[0].cut
        if frame.max_leaves <= 2:
            return float(min(frame.cost, frame.upper))
        # Turn -1 is the likely feature's. Any tree beyond a stump pays for three leaves.
        for turn in range(-1, len(problem.features)):
            index = likely if turn < 0 else problem.features[turn]
            is_new = index != NO_FEATURE and (turn < 0 or index != likely)
            if is_new and cost_to_beat(search, level) > 3 * problem.penalty:
                try_feature(search, level, index, likely_cut if turn < 0 else NO_CUT)
        return float(min(frame.cost, frame.upper))

    def complete(self, search: Search, level: int) -> int:
        return complete_frame(search, level)

    def start(self, search: Search, how: int, choice: Choice) -> None:
        stack, frame, node = search.stack, search.stack.frames[0], search.by_guide.node
        if how == SOLVE:
            search.solver.solve(search, 0)
            return
        frame.cost, stack.best[0, 0].feature, frame.n_nodes = math.inf, NO_FEATURE, 1
        if not may_split(search, frame, open_frame(search, search.by_guide, 0)):
            return
        trial = stack.trial[0, 0]
        trial.feature, trial.cut, trial.missing = choice.feature, choice.cut, choice.missing
        if how == TRY_FEATURE:
            try_feature(search, 0, choice.feature, NO_CUT)
        elif how == RATE_FEATURE:
            choose_greedily(search, choice.feature, choice.feature + 1, trial)
            frame.cost = -node.splits[choice.feature].score
        else:
            if how == TRY_GREEDY:
                choose_greedily(search, 0, len(node.order), trial)
            if trial.feature != NO_FEATURE:
                try_split(search, 0, 0, 0.0)  # No other cut is to be ruled out: no margin.


@kernel
def run_tasks(
    solver: Solver,
    work: Work,
    guide: Impurity,
    relaxed: StoppingCriteria,
    groups: tuple[Problem, Effort, Stack, Shared],
    how: int,
    choices: Choices,
    results: Mutable[Annotated[Array, Of(FRAME)]],
) -> None:
    """Do a task for each choice. Each starts from a frame in `results`, and overwrites it."""
    variants = _with(work, work.impurity, relaxed), _with(work, guide, work.stopping)
    problem, effort, stack, shared = groups
    search = by_reference(Search(solver, work, *variants, problem, effort, stack, shared))
    for index in range(len(choices)):
        stack.frames[0] = results[index]
        solver.start(search, how, choices[index])
        choices[index], results[index] = stack.best[0, 0], stack.frames[0]


@inline
def _with(work: Work, impurity: Impurity, stopping: StoppingCriteria) -> Work:
    algorithm = work.target, impurity, work.splitter, work.selection, work.categories, work.missing
    return Work(
        *algorithm, stopping, work.options, work.sample, work.node, work.subtree, work.scratch
    )
