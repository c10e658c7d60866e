"""What a tree keeps so that it can still show its training rows as they were."""

from __future__ import annotations

from typing import NamedTuple

from fasttree.kernels.records import Array


class Adjustments(NamedTuple):
    """What it takes to undo the effect of class weights and constraints on counts and means.

    Prediction never reads it. With several outputs a row's class weight is a product of factors,
    which cannot be divided out of one output's counts, so those trees keep `own_weights` too.
    """

    class_factors: Array | None = None  # by class: what `class_weight` multiplied its rows by
    own_weights: Array | None = None  # (nodes, classes): the counts without those factors
    unclipped: Array | None = None  # by node: its value, or second class's share, unconstrained

    def at(self, nodes: Array) -> Adjustments:
        """The same for a tree that is made of these nodes."""
        factors, *by_node = self
        return Adjustments(factors, *(None if part is None else part[nodes] for part in by_node))


UNADJUSTED = Adjustments()
