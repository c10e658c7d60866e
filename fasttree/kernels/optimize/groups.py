"""What a search for a whole tree reads and writes.

A tree's *cost* is its loss plus a penalty for each leaf. The recursion keeps a *frame* for each
level, which describes one subproblem: a range of rows, and limits on the tree to be built on it.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Annotated, NamedTuple

import numpy as np

from fasttree.kernels.arrays import Floats, Int32s, Int64s, Matrix, Mutable, Of
from fasttree.kernels.compiler.interfaces import Interface
from fasttree.kernels.grow.work import Work
from fasttree.kernels.records import Array, Record, record

MAX_BISECTIONS = 128  # of one feature's cuts that can be under way at once

# A node of a tree that is being considered. A tree lists its nodes in preorder.
CHOICE = record(
    cut=np.int64,  # the highest code that goes left; for categories, a mask of those that go right
    feature=np.int32,  # NO_FEATURE in a leaf
    missing=np.int32,  # the branch of the rows with no value
)

FRAME = record(
    # What is asked.
    start=np.int64,
    end=np.int64,
    max_depth=np.int64,
    max_leaves=np.int64,
    lower=np.float64,  # no tree costs less
    upper=np.float64,  # a tree that costs this much is of no use
    is_relaxed=np.int64,  # leaves may be of any size, which gives lower bounds
    # The best tree so far.
    cost=np.float64,
    n_nodes=np.int64,
    n_left_rows=np.int64,
    left_leaves=np.int64,  # how many each side has, if they were completed greedily
    right_leaves=np.int64,
    # The split that is being tried.
    left_cost=np.float64,  # lower bounds, which are exact if the split is of use
    right_cost=np.float64,
    n_trial_nodes=np.int64,
    trial_left_leaves=np.int64,
    trial_right_leaves=np.int64,
)

# A cut that has been tried, with lower bounds on the costs of its sides.
TRIED = record(
    left_cost=np.float64,
    right_cost=np.float64,
    index=np.int64,
    last_open=np.int64,  # the highest lower cut that is not yet ruled out
)

Choice = Annotated[Record, Of(CHOICE)]
Frame = Annotated[Record, Of(FRAME)]
Choices = Mutable[Annotated[Array, Of(CHOICE)]]


class Problem(NamedTuple):
    """Costs are in the units of the sample's weights and targets."""

    penalty: float  # for each leaf
    tie: float  # a tree must cost this much less than another to be better
    max_change: float  # the most that one more unit of weight can add to a cost
    counts_leaves: bool  # whether `max_leaves` can bind before `max_depth` does
    features: Int64s  # those whose splits are tried; the others have too many levels


class Effort(NamedTuple):
    """How thoroughly splits are tried."""

    is_greedy: bool  # their sides are completed greedily, and not solved
    resolution: float  # cuts are tried about this far apart, as a share of the weight; 0 for all
    refines: bool  # and then ever closer to the best so far
    max_subset_levels: int  # a categorical feature with more is not parted in every way


class Stack(NamedTuple):
    """One thread's buffers. A matrix has a line for each level of the recursion."""

    frames: Mutable[Annotated[Array, Of(FRAME)]]
    best: Matrix[Choices]  # the best tree so far
    trial: Matrix[Choices]  # the tree that is being put together
    codes: Mutable[Matrix[Int32s]]  # a feature's distinct codes in the range, rising,
    weights: Mutable[Matrix[Floats]]  # and the weight of the rows at or below each
    tried: Mutable[Matrix[Annotated[Array, Of(TRIED)]]]
    costs: Mutable[Matrix[Floats]]  # of a greedy tree, by its number of leaves less one
    left_costs: Mutable[Matrix[Floats]]


class Shared(NamedTuple):
    """What the threads of a search tell one another, and Python. Their races are harmless."""

    is_stopped: Mutable[Int64s]  # one flag
    costs: Mutable[Floats]  # by feature: the best tree that splits on it first; empty if unshared
    progress: Mutable[Floats]  # by feature: the share of its cuts that is done


class Solver(Interface):
    """numba's own recursion cannot be stored, so these call themselves through their table."""

    @abstractmethod
    def solve(self, search: Search, level: int) -> float:
        """Find the best tree for a frame. Return its cost, or `upper` if that is no lower."""

    @abstractmethod
    def complete(self, search: Search, level: int) -> int:
        """Set `costs` for the best prunings of a frame's greedy tree, and return how many."""

    @abstractmethod
    def start(self, search: Search, how: int, choice: Choice) -> None:
        """Do one task on the first frame (see `solver`)."""


class Search(NamedTuple):
    """The three works share all their arrays."""

    solver: Solver
    by_loss: Work
    relaxed: Work  # the same, with no least size of a leaf
    by_guide: Work  # the same, with the impurity that greedy trees are grown by
    problem: Problem
    effort: Effort
    stack: Stack
    shared: Shared
