"""The rows that reach a tree's nodes, whole or in part."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.kernels.explain.branches import find_branches
from fasttree.kernels.records import SPREAD, STOP, Array
from fasttree.predict.tree_model import TreeModel
from fasttree.pruning.walk import TableValues
from fasttree.tree.ranges import positions_in
from fasttree.tree.tree import Tree


class Arrivals(NamedTuple):
    """Row `rows[i]` reaches node `nodes[i]` with `shares[i]` of its weight."""

    nodes: Array
    rows: Array
    shares: Array

    @classmethod
    def at_root(cls, n_rows: int) -> Arrivals:
        return cls(np.zeros(n_rows, np.int64), np.arange(n_rows), np.ones(n_rows))

    def where(self, which: Array) -> Arrivals:
        return Arrivals(*(part[which] for part in self))

    def weights(self, examples: Examples) -> Array:
        return self.shares * (1 if examples.weights is None else examples.weights[self.rows])

    def repeats(self, examples: Examples) -> Array:
        """The share of each of the examples, as `Grower.grow` takes it. There is one node."""
        return np.bincount(self.rows, self.shares, len(examples.y))


class Router:
    """Takes some examples down a tree, a level at a time."""

    def __init__(self, tree: Tree, examples: Examples) -> None:
        model = TreeModel(tree)
        self.tree, self.examples, self._is_leaf = tree, examples, tree.is_leaf
        self._tests, self._values = model.tests, TableValues(examples.table).read(model)

    def root(self) -> Arrivals:
        return Arrivals.at_root(len(self.examples.y))

    def levels(self, arrivals: Arrivals) -> Iterator[Arrivals]:
        """These arrivals, and those at each level below them."""
        while len(arrivals.rows):
            yield arrivals
            arrivals = self.descend(arrivals)

    def at(self, node: int) -> Arrivals:
        path = [node]
        while path[-1]:
            path.append(self.tree.nodes["parent"][path[-1]])
        arrivals = self.root()
        for step in reversed(path[:-1]):
            arrivals = self.descend(arrivals)
            arrivals = arrivals.where(arrivals.nodes == step)
        return arrivals

    def reaching_leaves(self) -> Arrivals:
        """At the root, the rows that take no empty branch, and so end in leaves."""
        root, splits = self.root(), self.tree.nodes[~self._is_leaf]
        if STOP not in splits["missing"] and STOP not in splits["absent"]:
            return root
        is_kept = np.ones(len(root.rows), np.bool_)
        for level in self.levels(root):
            inner, branches = self._branches(level)
            is_kept[inner.rows[branches == STOP]] = False
        return root.where(is_kept)

    def descend(self, arrivals: Arrivals) -> Arrivals:
        """The arrivals at the children. A row is spread as the others are, as in growth."""
        inner, branches = self._branches(arrivals)
        nodes, whole = self.tree.nodes, inner.where(branches >= 0)
        whole = whole._replace(nodes=nodes["first_child"][whole.nodes] + branches[branches >= 0])
        spread = inner.where(branches == SPREAD)
        if not len(spread.rows):
            return whole
        parents, weights = nodes["parent"], whole.weights(self.examples)
        known = np.bincount(whole.nodes, weights, len(nodes))
        in_all = np.bincount(parents[whole.nodes], weights, len(nodes))
        sizes = nodes["n_children"][spread.nodes]
        children = positions_in(nodes["first_child"][spread.nodes].astype(np.int64), sizes)
        parents = parents[children]
        shares = nodes["weight"][children] / nodes["weight"][parents]  # where all rows are spread
        np.divide(known[children], in_all[parents], out=shares, where=in_all[parents] > 0)
        parts = Arrivals(children, spread.rows.repeat(sizes), spread.shares.repeat(sizes) * shares)
        parts = parts.where(parts.shares > 0)
        return Arrivals(*map(np.concatenate, zip(whole, parts, strict=True)))

    def _branches(self, arrivals: Arrivals) -> tuple[Arrivals, Array]:
        """The arrivals at inner nodes, and where each goes."""
        inner, tree = arrivals.where(~self._is_leaf[arrivals.nodes]), self.tree
        branches = np.empty(len(inner.rows), np.int64)
        routing = tree.nodes, self._tests, tree.levels, self._values
        find_branches(*routing, inner.nodes, inner.rows, branches)
        return inner, branches
