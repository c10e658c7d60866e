"""Trees that vote: the average of a vector from the node where a row ends in each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.predict.vote import choose_labels
from fasttree.kernels.records import STOP, Array
from fasttree.kernels.tree.arrange import TIED_CLASSES
from fasttree.predict.layout import Layout, join_layouts, lay_out
from fasttree.predict.leaf_values import LeafValues, join_leaf_values, leaf_values_of
from fasttree.predict.scale import Scale
from fasttree.predict.walker import Walker
from fasttree.tree.ranges import join_records
from fasttree.tree.tree import Tree


class Member(NamedTuple):
    """What an ensemble keeps of a tree, which is a small part of it."""

    layout: Layout
    ballot: LeafValues  # by step
    scale: Scale

    @classmethod
    def of(cls, tree: Tree, ballot: LeafValues | None = None, scale: Scale | None = None) -> Member:
        """By default, a node votes with its class shares or its means."""
        scale = scale or Scale(tree.schema, tree.tests)
        layout, node_at = lay_out(tree, scale)
        return cls(layout, (ballot or leaf_values_of(tree)).at(node_at), scale)


class Ensemble:
    """Predicts with all its trees in one pass over a table."""

    def __init__(self, walker: Walker, ballot: LeafValues, class_sizes: tuple[int, ...]) -> None:
        self.walker, self.ballot, self.class_sizes = walker, ballot, class_sizes

    @classmethod
    def of(
        cls, trees: Sequence[Tree], vote: Callable[[Tree], LeafValues] = leaf_values_of
    ) -> Ensemble:
        """The ensemble of trees with one schema. It looks at one at a time, and keeps none."""
        return cls.join([Member.of(tree, vote(tree)) for tree in trees], trees, vote)

    @classmethod
    def join(
        cls,
        members: Sequence[Member],
        trees: Sequence[Tree],
        vote: Callable[[Tree], LeafValues] = leaf_values_of,
    ) -> Ensemble:
        """`of`, for a caller that has made the trees' members already."""
        first = trees[0]
        scale = max((member.scale for member in members), key=lambda scale: scale.has_large_cuts)
        if any(member.scale.ranked for member in members):  # ranks must count every tree's cuts
            scale = Scale(first.schema, join_records([tree.tests for tree in trees]))
            members = [Member.of(tree, vote(tree), scale) for tree in trees]
        layouts, ballots, _ = zip(*members, strict=True)
        layout = join_layouts(layouts)
        return cls(
            Walker(layout, scale), _folded(join_leaf_values(ballots), layout), first.class_sizes
        )

    @property
    def n_trees(self) -> int:
        return self.walker.n_trees

    def average(self, table: Table, n_jobs: int | None = None, bags: Array | None = None) -> Array:
        """The mean vote for each row: (rows, classes of all outputs), or (rows, outputs).

        `bags` holds a packed bit for each tree and row: if set, that tree does not vote on that
        row. A row with no vote gets NaN.
        """
        out = np.empty((table.n_rows, self.ballot.width))

        def work(values: Array, rows: slice) -> None:
            totals = out[rows]
            totals.fill(0)
            abstains = None if bags is None else _unpacked(bags, rows)
            self.walker.add_votes(values, self.ballot, totals, abstains)
            if abstains is not None:
                n_votes = self.n_trees - abstains.sum(axis=0)
                totals /= np.where(n_votes, n_votes, np.nan)[:, np.newaxis]
            elif self.n_trees > 1:
                totals /= self.n_trees

        self.walker.share_out(table, work, n_jobs)
        return out

    def labels(self, table: Table, n_jobs: int | None = None) -> Array:
        """The class with most votes, as a position: (rows,), or (rows, outputs) for several."""
        out = np.empty((table.n_rows, len(self.class_sizes)), np.intp)

        def work(values: Array, rows: slice) -> None:
            totals = np.zeros((len(values), self.ballot.width))
            self.walker.add_votes(values, self.ballot, totals)
            out[rows] = likeliest(totals, self.class_sizes)

        self.walker.share_out(table, work, n_jobs, self.ballot.width)
        return out if len(self.class_sizes) > 1 else out[:, 0]


def _folded(ballot: LeafValues, layout: Layout) -> LeafValues:
    """Move the choices into the steps, if rows end only in leaves."""
    nodes = None if layout.junctions is None else layout.junctions.nodes
    if nodes is not None and ((nodes["missing"] == STOP) | (nodes["absent"] == STOP)).any():
        return ballot
    steps = layout.steps[:-1]
    steps["bits"] |= ballot.choices * (steps["word"] >> layout.shift == 0)
    return ballot._replace(choices=np.zeros(0, np.intp))


def _unpacked(bags: Array, rows: slice) -> Array:
    bits = np.unpackbits(bags[:, rows.start // 8 : rows.stop // 8 + 1], axis=1).view(np.bool_)
    return bits[:, rows.start % 8 :][:, : rows.stop - rows.start]


def likeliest(totals: Array, class_sizes: tuple[int, ...]) -> Array:
    """(rows, outputs): the class with the largest total. Ties go to the first."""
    labels = np.empty((len(class_sizes), len(totals)), np.intp)
    start = 0
    for size, out in zip(class_sizes, labels, strict=True):
        own = np.ascontiguousarray(totals[:, start : start + size])
        choose_labels(own, 1 - TIED_CLASSES, out)
        start += size
    return labels.T
