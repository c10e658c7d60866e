"""Choose the rules that, with their exceptions, describe the training rows in the fewest bits."""

from math import log2
from typing import NamedTuple

from fasttree.kernels.arrays import Bools, Floats, Int32s, Int64s, Matrix, Mutable, UInt64s
from fasttree.kernels.compiler.jit import inline, inner, kernel
from fasttree.kernels.compiler.masks import lowest_bit
from fasttree.kernels.records import Array
from fasttree.kernels.rules.bitsets import NONE, ONE, WORD, sum_weights
from fasttree.kernels.rules.simplify import THEORY_WEIGHT, Candidates, Covers

MIN_SAVING = 1e-6  # in bits. Without it, rounding could toggle a rule for ever.


class Voting(NamedTuple):
    """Candidates, and how those that are chosen vote on the training rows."""

    candidates: Candidates
    bounds: Int64s  # where each one's cover starts, and the last one's ends
    covers: Covers
    strengths: Int32s  # by candidate: whole numbers, so that a vote is taken back exactly
    is_chosen: Mutable[Bools]
    labels: Int32s  # by row
    weights: Floats
    votes: Mutable[Matrix[Int32s]]  # (rows, classes)
    is_right: Mutable[Bools]  # by row; false where no rule votes
    bits_per_error: float


@kernel
def choose_first(voting: Voting, order: Int64s, least: float, covered: Mutable[UInt64s]) -> None:
    """Class by class in `order`, choose the rules whose new rows are more right than wrong."""
    label = -1
    for index in order:
        rule = voting.candidates[index]
        for word in range(len(covered) if rule.label != label else 0):
            covered[word] = NONE
        label, surplus = rule.label, 0.0
        for cover in voting.covers[voting.bounds[index] : voting.bounds[index + 1]]:
            new = cover.bits & ~covered[cover.word]
            weight, errors = sum_weights(new, cover.word, voting.labels, voting.weights, label)
            surplus += weight - 2 * errors
        if surplus > least:
            _toggle(voting, index, True)
            for cover in voting.covers[voting.bounds[index] : voting.bounds[index + 1]]:
                covered[cover.word] |= cover.bits


@kernel
def try_toggles(voting: Voting, order: Int64s, applies: bool, savings: Mutable[Floats]) -> None:
    """Set the bits that adding or removing each rule in `order` saves; do so if it `applies`."""
    n_chosen = 0
    for is_chosen in voting.is_chosen:
        n_chosen += int(is_chosen)
    for index in order:
        rule, sign = voting.candidates[index], -1 if voting.is_chosen[index] else 1
        theory = rule.bits + log2(rule.n_conditions) - log2(n_chosen + (sign > 0))
        corrected = _toggle(voting, index, False)
        savings[index] = corrected * voting.bits_per_error - sign * THEORY_WEIGHT * theory
        if applies and savings[index] > MIN_SAVING:
            _toggle(voting, index, True)
            n_chosen += sign


@kernel
def weigh_covers(
    voting: Voting,
    chosen: Int64s,
    weights: Floats,
    totals: Mutable[Floats],
    errors: Mutable[Floats],
) -> None:
    """Add the weight of each chosen rule's rows to its total, and of the wrong ones to `errors`."""
    for place, index in enumerate(chosen):
        label = voting.candidates[index].label
        for cover in voting.covers[voting.bounds[index] : voting.bounds[index + 1]]:
            weight, wrong = sum_weights(cover.bits, cover.word, voting.labels, weights, label)
            totals[place] += weight
            errors[place] += wrong


@inner
def _toggle(voting: Voting, index: int, applies: bool) -> float:
    """The weight that adding or removing a rule puts right, less what it puts wrong."""
    label, votes, corrected = voting.candidates[index].label, voting.votes, 0.0
    change = voting.strengths[index] * (-1 if voting.is_chosen[index] else 1)
    for cover in voting.covers[voting.bounds[index] : voting.bounds[index + 1]]:
        bits = cover.bits
        while bits:
            row = cover.word * WORD + lowest_bit(bits)
            bits &= bits - ONE
            own, was_right = voting.labels[row], voting.is_right[row]
            if applies:
                votes[row, label] += change
            if was_right == ((own == label) == (change > 0)):
                continue  # The change can only confirm the row's outcome.
            is_right = _winner(votes[row], label, 0 if applies else change) == own
            corrected += voting.weights[row] * (int(is_right) - int(was_right))
            if applies:
                voting.is_right[row] = is_right
    voting.is_chosen[index] ^= applies
    return corrected


@inline
def _winner(votes: Array, changed: int, change: int) -> int:
    winner, most = -1, 0
    for label in range(len(votes)):
        vote = votes[label] + change * (label == changed)
        if vote > most:
            winner, most = label, vote
    return winner
