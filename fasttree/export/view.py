"""The part of a tree that is shown, branch by branch. Every readable format walks it."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from numbers import Integral
from typing import NamedTuple, cast

import numpy as np

from fasttree.export.condition_text import ConditionFormatter, has_values
from fasttree.export.literals import counted
from fasttree.export.node_stats import NodeStats, TreeStats
from fasttree.kernels.records import SPREAD, Array
from fasttree.tree.conditions import (
    Condition,
    Cut,
    Interval,
    Missing,
    Split,
    both,
    cut_of,
    split_at,
)
from fasttree.tree.tree import Tree

ROOT_TEXT = "all rows"
SHARED_NOTE = "A row without a tested value is shared among the branches, by their training rows."
SURROGATE_NOTE = "A row without a tested value is placed by surrogate splits on other columns."

BareCut = tuple[int, tuple[str, str]]  # a split's first child, and its two branches in words


class Branch(NamedTuple):
    """A node, and the way into it."""

    node: int  # for an empty branch its parent, where such rows end
    parent: int  # the place of the parent among the branches; -1 at the root
    depth: int
    is_last: bool  # of its siblings
    is_open: bool
    outcome: NodeStats
    condition: Condition | str  # in words at the root, and after a bare cut
    path: dict[int, Condition]  # the merged condition of each feature down to here, if not in words
    is_empty: bool = False  # no training row took it


class TreeView:
    """A tree down to `max_depth` and `max_leaves`, opened first where most impurity is left."""

    def __init__(
        self,
        outcomes: TreeStats,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        exact: bool = False,
    ) -> None:
        check_limit("max_depth", max_depth, 0)
        check_limit("max_leaves", max_leaves, 1)
        self.outcomes, self.tree = outcomes, outcomes.tree
        self.max_depth, self.max_leaves = max_depth, max_leaves
        self.wording = ConditionFormatter(self.tree.schema, exact)
        # Most nodes of a large tree are small, and so alike.
        self._prediction_text = cache(outcomes.prediction_text)
        self._evidence_text = cache(outcomes.evidence_text)
        is_open = ~self.tree.is_leaf
        if max_depth is not None:
            is_open &= self.tree.nodes["depth"] < max_depth
        if max_leaves is not None:
            is_open = _open_impurest(self.tree, is_open, max_leaves)
        is_shown = is_open[self.tree.nodes["parent"]]
        is_shown[0] = True
        self.nodes = np.flatnonzero(is_shown)
        self._splits = np.flatnonzero(is_open)
        self._features = self.tree.feature[self._splits]
        self._open = set(self._splits.tolist())
        self._folded = set(np.flatnonzero(is_shown & ~is_open & ~self.tree.is_leaf).tolist())
        self._with_surrogates = set(np.flatnonzero(self.tree.nodes["n_tests"] > 1).tolist())
        self._outcomes = dict(zip(self.nodes.tolist(), outcomes.at(self.nodes), strict=True))

    def __iter__(self) -> Iterator[Branch]:
        return self._walk(self._bare_cuts)

    def with_paths(self) -> Iterator[Branch]:
        """The branches with every condition in their paths, which takes twice as long."""
        return self._walk({})

    def condition_text(self, branch: Branch) -> str:
        condition = branch.condition
        return condition if isinstance(condition, str) else self.wording.condition(condition)

    def prediction_text(self, branch: Branch) -> str:
        return self._prediction_text(branch.outcome.prediction)

    def evidence_text(self, branch: Branch) -> str:
        text = self._evidence_text(branch.outcome)
        if branch.node in self._folded:
            text += f"; {counted(self._n_leaves[branch.node], 'leaf', 'leaves')} folded"
        return text

    def summary_text(self, branch: Branch) -> str:
        """An inner node's evidence, which says itself what it is evidence of."""
        outcome = branch.outcome
        return self._evidence_text(outcome, self._prediction_text(outcome.prediction))

    def surrogate_text(self, branch: Branch) -> str:
        if branch.is_open and branch.node in self._with_surrogates:
            return self.wording.surrogates(split_at(self.tree, branch.node))
        return ""

    def notes(self) -> list[str]:
        """Where missing values go, if the conditions cannot say it."""
        nodes = self.tree.nodes
        splits = self._splits[self._holds(self.wording.names_missing)[self._features]]
        found = {
            SHARED_NOTE: nodes["missing"][splits] == SPREAD,
            SURROGATE_NOTE: nodes["n_tests"][splits] > 1,
        }
        return [note for note, applies in found.items() if applies.any()]

    def _walk(self, bare_cuts: Mapping[int, BareCut]) -> Iterator[Branch]:
        opened, outcomes = self._open, self._outcomes
        stack = [Branch(0, -1, 0, True, 0 in opened, outcomes[0], ROOT_TEXT, {})]
        place = 0
        while stack:
            branch = stack.pop()
            yield branch
            if branch.node in bare_cuts:
                first, (below, above) = bare_cuts[branch.node]
                depth, path = branch.depth + 1, branch.path
                for node, text in ((first + 1, above), (first, below)):
                    is_last, is_open, outcome = node > first, node in opened, outcomes[node]
                    stack.append(Branch(node, place, depth, is_last, is_open, outcome, text, path))
            elif branch.is_open:
                stack += reversed(self._children(branch, place))
            place += 1

    @cached_property
    def _bare_cuts(self) -> dict[int, BareCut]:
        """By node, the splits that read the same whatever lies above them: most, in most trees."""
        tree, splits, features = self.tree, self._splits, self._features
        is_bare = self._holds(self.wording.is_bare)
        parts_missing = (tree.nodes["n_children"][splits] > 2) | (
            tree.of_splits("threshold")[splits] == np.inf
        )
        is_bare[features[parts_missing]] = False
        splits = splits[is_bare[features]]
        records = tree.tests.take(tree.nodes["first_test"][splits]).tolist()
        tested = tree.feature[splits].tolist()
        cuts = map(cut_of, records, map(tree.schema.types.__getitem__, tested))
        sides = map(self.wording.sides, tested, cast(Iterator[Cut], cuts))
        firsts = tree.nodes["first_child"][splits].tolist()
        return dict(zip(splits.tolist(), zip(firsts, sides, strict=True), strict=True))

    def _holds(self, ask: Callable[[int], bool]) -> Array:
        """The answer for each feature."""
        return np.fromiter(map(ask, range(self.tree.n_features)), np.bool_)

    def _children(self, parent: Branch, place: int) -> list[Branch]:
        split = split_at(self.tree, parent.node)
        ways = list(zip(split.children, split.conditions(), strict=True))
        if stop := self._empty_branch(parent, split):
            ways.append((parent.node, stop))
        children, depth, last = [], parent.depth + 1, ways[-1][0]
        for node, condition in ways:
            merged = _narrowed(parent, condition)
            # A branch keeps its own cut, but names no category or gap that cannot reach it.
            shown = condition if isinstance(condition, Interval) else merged
            if shown.missing != merged.missing:
                shown = shown._replace(missing=merged.missing)
            path = {**parent.path, condition.feature: merged}
            outcome, is_open = self._outcomes[node], node in self._open
            if is_empty := node == parent.node:
                outcome, is_open = outcome._replace(rows=0, weight=0.0), False
            children.append(
                Branch(node, place, depth, node == last, is_open, outcome, shown, path, is_empty)
            )
        return children

    def _empty_branch(self, parent: Branch, split: Split) -> Condition | None:
        """What ends at the split, if a row worth naming can get there."""
        stop = split.stop_condition()
        if stop is None:
            return None
        merged = _narrowed(parent, stop)
        takes_missing = merged.missing is Missing.YES and self.wording.names_missing(stop.feature)
        return stop if takes_missing or has_values(self.tree.schema, merged) else None

    @cached_property
    def _n_leaves(self) -> list[int]:
        counts: list[int] = self.tree.is_leaf.astype(int).tolist()
        parents = self.tree.nodes["parent"].tolist()
        for node in range(len(counts) - 1, 0, -1):
            counts[parents[node]] += counts[node]
        return counts


def _narrowed(parent: Branch, condition: Condition) -> Condition:
    earlier = parent.path.get(condition.feature)
    return condition if earlier is None else both(earlier, condition)


def _open_impurest(tree: Tree, may_open: Array, max_leaves: int) -> Array:
    is_open = np.zeros_like(may_open)
    n_children, first_child = tree.nodes["n_children"], tree.nodes["first_child"]
    shares = tree.nodes["weight"] / tree.nodes["weight"][0]
    priorities = -shares * tree.nodes["impurity"]
    ends, n_ends = [(0.0, 0)], 1
    while ends:
        _, node = heapq.heappop(ends)
        if may_open[node] and n_ends + int(n_children[node]) - 1 <= max_leaves:
            is_open[node] = True
            n_ends += int(n_children[node]) - 1
            for child in range(first_child[node], first_child[node] + n_children[node]):
                heapq.heappush(ends, (priorities[child], child))
    return is_open


def check_limit(name: str, limit: object, least: int) -> None:
    if limit is None:
        return
    message = f"{name} must be None or a whole number of at least {least}, not {limit!r}."
    if isinstance(limit, bool) or not isinstance(limit, Integral):
        raise TypeError(message)
    if int(limit) < least:
        raise ValueError(message)
