"""Score held-out rows at every node that they reach, as if it were a leaf."""

from math import log
from typing import NamedTuple

from fasttree.kernels.arrays import Floats, Int32s, Matrix, Mutable
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.compiler.structs import by_reference
from fasttree.kernels.losses import BRIER, ERRORS, POISSON, SQUARED_ERROR
from fasttree.kernels.prune.histogram import ClassHistogram, add_node, clear
from fasttree.kernels.prune.walk import NO_NODE, Walk, descend, group
from fasttree.kernels.records import Array, Record

# A case of weight w and loss l adds w*l, w*w*l and (w*l)**2: enough for a mean and its error.
N_MOMENTS = 3


class Scoring(NamedTuple):
    """What the rows are scored against. The arrays of the other kind of tree are empty."""

    loss: int
    unit: float  # losses are divided by this, so that their squares are in range
    weights: Floats  # (rows,): of one of the row's cases
    labels: Matrix[Int32s]  # (rows, outputs), numbered as in the counts; negative if unknown
    targets: Matrix[Floats]  # (rows, outputs)
    means: Matrix[Floats]  # (nodes, outputs)
    costs: Matrix[Floats]  # [true class, predicted class]; if empty, every error costs 1


@kernel
def score_nodes(
    walk: Walk,
    scoring: Scoring,
    histogram: ClassHistogram,
    reached: Mutable[Matrix[Floats]],
    ended: Mutable[Matrix[Floats]],
) -> None:
    """Add the moments of the rows that reach each node, and of those that take an empty branch."""
    _score_nodes(by_reference(walk), by_reference(scoring), by_reference(histogram), reached, ended)


@inline
def _score_nodes(
    walk: Walk, scoring: Scoring, histogram: ClassHistogram, reached: Array, ended: Array
) -> None:
    depth = 0
    while depth >= 0:
        frame = walk.frames[depth]
        node = walk.nodes[frame.node]
        if node.n_children:
            group(walk, depth)
        _score(walk, scoring, histogram, frame, reached[frame.node], ended[frame.node])
        if node.n_children == 0:
            depth -= 1
        while depth >= 0:
            if not descend(walk, depth, 1.0, 0.0):
                depth -= 1
            elif walk.frames[depth + 1].node != NO_NODE:
                depth += 1
                break


@inline
def _score(
    walk: Walk,
    scoring: Scoring,
    histogram: ClassHistogram,
    frame: Record,
    reached: Array,
    ended: Array,
) -> None:
    node, n_present, squares = walk.nodes[frame.node], 0, 0.0
    if scoring.loss == BRIER:
        n_present = add_node(histogram, walk.nodes, walk.counts, frame.node)
        for label in histogram.present[:n_present]:
            histogram.sums[label] /= node.weight
            squares += histogram.sums[label] * histogram.sums[label]
    for position in range(frame.start, frame.end):
        entry = walk.entries[position]
        if scoring.loss == ERRORS:
            truth = scoring.labels[entry.row, 0]
            has_cost = len(scoring.costs) > 0 and truth >= 0
            loss = scoring.costs[truth, node.label] if has_cost else 1.0 * (truth != node.label)
        elif scoring.loss == BRIER:
            loss = _brier(scoring.labels[entry.row], histogram.sums, squares)
        else:
            loss = _deviation(scoring.targets[entry.row], scoring.means[frame.node], scoring.loss)
        loss /= scoring.unit
        _add_moments(reached, entry.weight, scoring.weights[entry.row], loss)
        if 0 < node.n_children <= entry.branch:
            _add_moments(ended, entry.weight, scoring.weights[entry.row], loss)
    clear(histogram, n_present)


@inline
def _brier(labels: Array, shares: Array, squares: float) -> float:
    """The squared distance of the class shares from the truth, averaged over the outputs."""
    total = squares
    for label in labels:
        total += 1 - 2 * shares[label] if label >= 0 else 1
    return total / len(labels)


@inline
def _deviation(targets: Array, means: Array, loss: int) -> float:
    total = 0.0
    for output in range(len(targets)):
        target, mean = targets[output], means[output]
        if loss == POISSON:  # half the deviance
            total += mean - target + (target * log(target / mean) if target > 0 else 0.0)
        else:
            error = target - mean
            total += error * error if loss == SQUARED_ERROR else abs(error)
    return total / len(targets)


@inline
def _add_moments(moments: Array, fraction: float, whole: float, loss: float) -> None:
    """Add a weight of `fraction`, from cases that each weigh `whole`."""
    moments[0] += fraction * loss
    moments[1] += fraction * whole * loss
    moments[2] += fraction * whole * loss * loss
