"""The part of a tree that is shown, branch by branch. Every readable format walks it."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from functools import cache, cached_property
from numbers import Integral
from typing import NamedTuple

import numpy as np

from fasttree.export.conditions import Condition, Interval, Missing, Split, both, split_at
from fasttree.export.literals import counted
from fasttree.export.outcomes import Outcome, Outcomes
from fasttree.export.wording import Wording, has_values
from fasttree.kernels.records import SPREAD, Array
from fasttree.tree.tree import Tree

ROOT_TEXT = "all rows"
SHARED_NOTE = "A row without a tested value is shared among the branches, by their training rows."
SURROGATE_NOTE = "A row without a tested value is placed by surrogate splits on other columns."


class Branch(NamedTuple):
    """A node, and the way into it."""

    node: int  # for an empty branch its parent, where such rows end
    parent: int  # the place of the parent among the branches; -1 at the root
    depth: int
    is_last: bool  # of its siblings
    condition: Condition | None  # None at the root
    path: dict[int, Condition]  # the merged condition of each feature down to here
    is_empty: bool = False  # no training row took it


class Outline:
    """A tree down to `max_depth` and `max_leaves`, opened first where most impurity is left."""

    def __init__(
        self,
        outcomes: Outcomes,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        exact: bool = False,
    ) -> None:
        check_limit("max_depth", max_depth, 0)
        check_limit("max_leaves", max_leaves, 1)
        self.outcomes, self.tree = outcomes, outcomes.tree
        self.max_depth, self.max_leaves = max_depth, max_leaves
        self.wording = Wording(self.tree.schema, exact)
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
        self._open = set(np.flatnonzero(is_open).tolist())
        self._folded = set(np.flatnonzero(is_shown & ~is_open & ~self.tree.is_leaf).tolist())
        self._outcomes = dict(zip(self.nodes.tolist(), outcomes.at(self.nodes), strict=True))

    def __iter__(self) -> Iterator[Branch]:
        stack = [Branch(0, -1, 0, True, None, {})]
        place = 0
        while stack:
            branch = stack.pop()
            yield branch
            if self.is_open(branch):
                stack += reversed(self._children(branch, place))
            place += 1

    def is_open(self, branch: Branch) -> bool:
        return branch.node in self._open and not branch.is_empty

    def outcome(self, branch: Branch) -> Outcome:
        outcome = self._outcomes[branch.node]
        return outcome._replace(rows=0, weight=0.0) if branch.is_empty else outcome

    def condition_text(self, branch: Branch) -> str:
        return ROOT_TEXT if branch.condition is None else self.wording.condition(branch.condition)

    def prediction_text(self, branch: Branch) -> str:
        return self._prediction_text(self._outcomes[branch.node].prediction)

    def evidence_text(self, branch: Branch) -> str:
        text = self._evidence_text(self.outcome(branch))
        if branch.node in self._folded:
            text += f"; {counted(self._n_leaves[branch.node], 'leaf', 'leaves')} folded"
        return text

    def summary_text(self, branch: Branch) -> str:
        """An inner node's evidence, which says itself what it is evidence of."""
        return self._evidence_text(self.outcome(branch), self.prediction_text(branch))

    def surrogate_text(self, branch: Branch) -> str:
        if not self.is_open(branch) or self.tree.nodes["n_tests"][branch.node] < 2:
            return ""
        return self.wording.surrogates(split_at(self.tree, branch.node))

    def notes(self) -> list[str]:
        """Where missing values go, if the conditions cannot say it."""
        nodes = self.tree.nodes
        splits = np.fromiter(self._open, np.intp)
        features = self.tree.feature[splits].tolist()
        splits = splits[np.fromiter(map(self.wording.names_missing, features), np.bool_)]
        found = {
            SHARED_NOTE: nodes["missing"][splits] == SPREAD,
            SURROGATE_NOTE: nodes["n_tests"][splits] > 1,
        }
        return [note for note, applies in found.items() if applies.any()]

    def _children(self, parent: Branch, place: int) -> list[Branch]:
        split = split_at(self.tree, parent.node)
        ways = list(zip(split.children, split.conditions(), strict=True))
        if stop := self._empty_branch(parent, split):
            ways.append((parent.node, stop))
        children = []
        for index, (node, condition) in enumerate(ways, 1):
            merged = _narrowed(parent, condition)
            # A branch keeps its own cut, but names no category or gap that cannot reach it.
            shown = condition if isinstance(condition, Interval) else merged
            if shown.missing != merged.missing:
                shown = shown._replace(missing=merged.missing)
            path = {**parent.path, condition.feature: merged}
            is_last, is_empty = index == len(ways), node == parent.node
            children.append(Branch(node, place, parent.depth + 1, is_last, shown, path, is_empty))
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
