"""Give a tree's nodes the figures of other rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import ColumnType, Schema
from fasttree.inputs.table import Table
from fasttree.kernels.grow.criteria.criterion import Criterion
from fasttree.kernels.records import Array
from fasttree.pruning.subtrees import sum_children, sum_leaves
from fasttree.steering.constraints import constrained
from fasttree.steering.routing import Arrivals, Router
from fasttree.threads import Threads
from fasttree.tree.adjustments import UNADJUSTED
from fasttree.tree.ranges import join_records, positions_in, starts_of
from fasttree.tree.tree import Tree

# A leaf needs some weight to hold class shares. This fraction of the root's changes no sum.
_EMPTY_LEAF = 1e-100
_FIGURES = ("weight", "n_rows", "impurity")


def refit(trees: Iterable[Tree], examples: Examples, settings: Settings) -> Iterator[Tree]:
    """Each tree with the figures of these examples, and still within its constraints."""
    counter = Counter(examples, settings.criterion)
    return (constrained(counter.recount(tree), settings.monotonic) for tree in trees)


class Counter:
    """Sums up sets of rows as the grower does a node's: weight, impurity, classes or values."""

    def __init__(self, examples: Examples, criterion: Criterion) -> None:
        n_rows = len(examples.y)
        blank = Table(Schema((ColumnType("float"),)), n_rows, np.zeros((n_rows, 1)))
        targets = Examples(blank, examples.y, examples.class_sizes, examples.weights)
        self.examples = examples
        self._grower = Grower(targets, Settings(criterion, max_depth=1), Threads(1), reused=True)

    def summarise(self, arrivals: Arrivals) -> tuple[Array, Tree]:
        """The nodes that are reached, and a tree whose root has a leaf for each of them."""
        arrivals = arrivals.where(np.argsort(arrivals.nodes, kind="stable"))
        ends = 1 + np.flatnonzero(np.diff(arrivals.nodes, append=-1))
        weights, depths = arrivals.weights(self.examples), np.ones(len(ends), np.int64)
        return arrivals.nodes[ends - 1], self._grower.regrow(arrivals.rows, ends, depths, weights)

    def recount(self, tree: Tree, start: Arrivals | None = None) -> Tree:
        """The tree with the figures of the rows at its root; by default, of all that reach a leaf.

        A node that gets no row has its parent's class shares or values.
        """
        router = Router(tree, self.examples)
        start = router.reaching_leaves() if start is None else start
        if not len(start.rows):
            raise ValueError(
                "No row of X reaches a leaf, since each takes a branch that had no training rows. "
                "Give rows like those that the model was fitted on."
            )
        nodes, means, counts = tree.nodes.copy(), np.zeros(tree.means.shape), []
        nodes["n_rows"], n_counts = 0, 0
        for level in router.levels(start):
            reached, found = self.summarise(level)
            for field in (*_FIGURES, "n_counts"):
                nodes[field][reached] = found.nodes[field][1:]
            nodes["first_count"][reached] = n_counts + found.nodes["first_count"][1:]
            means[reached], n_counts = found.means[1:], n_counts + len(found.counts)
            counts.append(found.counts)
        is_empty, sources = nodes["n_rows"] == 0, np.arange(len(nodes))
        while is_empty[sources].any():
            sources = np.where(is_empty[sources], nodes["parent"][sources], sources)
        of_empty = _EMPTY_LEAF * nodes["weight"][0] * sum_leaves(tree, np.ones(len(nodes)))
        nodes["weight"][is_empty] = np.maximum(of_empty[is_empty], np.finfo(float).tiny)
        nodes["impurity"], sizes = nodes["impurity"][sources], nodes["n_counts"][sources]
        own = join_records(counts)[positions_in(nodes["first_count"][sources], sizes)]
        own["weight"] *= (nodes["weight"] / nodes["weight"][sources]).repeat(sizes)
        nodes["first_count"], nodes["n_counts"] = starts_of(sizes), sizes
        with np.errstate(over="ignore", invalid="ignore"):  # with targets beyond 1e154
            shares = nodes["weight"] / nodes["weight"][nodes["parent"]]
            fall = nodes["impurity"] - sum_children(tree, shares * nodes["impurity"])
        nodes["gain"] = np.where(fall > 0, fall, 0)
        changes = {"counts": own, "means": means[sources], "adjustments": UNADJUSTED}
        return tree.draft(nodes=nodes, **changes).cut()
