"""Add up what the nodes that rows end in have to say."""

from typing import NamedTuple

import numpy as np

from fasttree.kernels.arrays import Floats, Int32s, Int64s, Matrix, Mutable, NumberMatrix
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.predict.steps import LOOKUP, Junctions, Steps, feature_in, outcome_at
from fasttree.kernels.records import SPREAD, STOP, Array
from fasttree.kernels.routing import branch_of


class Votes(NamedTuple):
    """Numbered vectors, one after another: in full, or with `starts` only their non-zeros."""

    weights: Floats
    starts: Int32s  # of each vote in `weights`, and the end of the last; or empty
    labels: Int32s  # the position of each weight in its vector; or empty


@inline
def _add(votes: Votes, vote: int, part: float, totals: Array, row: int) -> None:
    width = totals.shape[1]
    if len(votes.starts):
        for index in range(votes.starts[vote], votes.starts[vote + 1]):
            totals[row, votes.labels[index]] += part * votes.weights[index]
    elif width == 1:
        totals[row, 0] += part * votes.weights[vote]
    else:
        for label in range(width):
            totals[row, label] += part * votes.weights[np.uint64(vote * width + label)]


@kernel
def add_votes(chosen: Int64s, votes: Votes, totals: Mutable[Matrix[Floats]]) -> None:
    """Add to each row the votes that `walk` chose for it, tree by tree, except those below 0."""
    n_rows = len(totals)
    for start in range(0, len(chosen), n_rows):
        for row in range(n_rows):
            vote = chosen[np.uint64(start + row)]
            if vote >= 0:
                _add(votes, vote, 1.0, totals, row)


@kernel
def add_spread_votes(
    values: NumberMatrix,
    steps: Steps,
    shift: int,
    junctions: Junctions,
    root: int,
    outcomes: Int64s,
    votes: Votes,
    rows: Int64s,
    stack: Mutable[Int64s],
    parts: Mutable[Floats],
    totals: Mutable[Matrix[Floats]],
) -> None:
    """Add to these `rows` the vote of every node of one tree that a part of them ends in."""
    for row in rows:
        stack[0], parts[0], height = root, 1.0, 1
        while height:
            height -= 1
            at, part = _past_cuts(steps, shift, values, row, stack[height]), parts[height]
            if junctions.at_step[at] < 0:
                _add(votes, outcome_at(steps, outcomes, at), part, totals, row)
                continue
            node = junctions.nodes[junctions.at_step[at]]
            first = at + node.first_child
            branch = branch_of(node, junctions.tests, junctions.levels, values, row)
            if branch == STOP:
                _add(votes, outcome_at(steps, outcomes, at), part, totals, row)
            elif branch == SPREAD:
                for child in range(first, first + node.n_children):
                    stack[height], parts[height] = child, part * junctions.parts[child]
                    height += 1
            else:
                stack[height] = first + branch
                height += 1


@inline
def _past_cuts(steps: Array, shift: int, values: NumberMatrix, row: int, at: int) -> int:
    """Where a row first needs more than a cut. In a tree that spreads, all splits are junctions."""
    while True:
        step = steps[np.uint64(at)]
        word = np.int64(step.word)
        value = np.float64(values[row, feature_in(word, shift)])
        if word & LOOKUP or word >> shift == 0 or value != value:
            return at
        at += int(word >> shift) - int(value <= step.threshold)


@kernel
def choose_labels(totals: Matrix[Floats], tie: float, labels: Mutable[Int64s]) -> None:
    """Set each row's label to the first whose total is within a factor `tie` of the largest."""
    for row in range(len(totals)):
        most = 0.0
        for label in range(totals.shape[1]):
            most = max(most, totals[row, label])
        first = 0
        for label in range(totals.shape[1] - 1, -1, -1):
            first = label if totals[row, label] >= most * tie else first
        labels[row] = first
