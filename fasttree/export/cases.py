"""A tree as lists of "if this, then that", nested no deeper than a parser allows.

A node's deepest child is left for last and simply continues its parent's list, so a chain of 3,000
nodes is one flat list, and a tree with n leaves nests at most log2(n) deep. Where that is still too
much, a nested list is merged into the outer one with its condition put before each of its own.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from fasttree.export.language import Language
from fasttree.kernels.records import SPREAD, STOP
from fasttree.predict.layout import parts_of
from fasttree.tree.conditions import Split, split_at
from fasttree.tree.tree import Tree


class Case(NamedTuple):
    """The first case of a list whose formulas all hold gives the result. The last has none."""

    formulas: tuple[str, ...]
    result: str | list[Case]


class TreeCases:
    """One tree in one language. Each formula is written once, however many lists use it."""

    def __init__(self, tree: Tree, formulas: Language) -> None:
        self.tree, self.formulas = tree, formulas
        self._written: dict[tuple[int, int], str] = {}

    @cached_property
    def splits(self) -> dict[int, Split]:
        return {
            node: split_at(self.tree, node) for node in (~self.tree.is_leaf).nonzero()[0].tolist()
        }

    @cached_property
    def spreads(self) -> bool:
        return bool((self.tree.nodes["missing"] == SPREAD).any())

    @cached_property
    def parts(self) -> list[float]:
        """How much each node gets of a row that is spread at its parent."""
        return list(parts_of(self.tree).tolist())

    def can_happen(self, node: int, outcome: int) -> bool:
        split = self.splits[node]
        if outcome == STOP == split.absent and split.stop_condition():
            return True
        return outcome >= 0 or outcome == split.missing

    def outcomes(self, node: int) -> tuple[int, ...]:
        """What can happen at an inner node. Last come those that take the most words to tell."""
        split = self.splits[node]
        return _in_order(len(split.children), self.can_happen(node, STOP), split.missing)

    def formula(self, node: int, outcome: int) -> str:
        key = node, outcome
        if (text := self._written.get(key)) is None:
            text = self._written[key] = self.formulas.outcome(self.splits[node], outcome)
        return text

    def cases(
        self, results: Mapping[int, str], nesting: int, default: str = "", if_spread: str = ""
    ) -> str | list[Case]:
        """The result of the node where a row ends, in lists at most `nesting` deep.

        A node that `results` lacks gives `default`, as must all below it.
        """
        plan = _Plan(self, results, default, if_spread)
        root = plan.end(0)
        return root if isinstance(root, str) else plan.cases(root, (), nesting)


@lru_cache(maxsize=256)
def _in_order(n_branches: int, can_stop: bool, missing: int) -> tuple[int, ...]:
    outcomes = [*range(n_branches), *[STOP] * can_stop]
    return *(outcome for outcome in outcomes if outcome != missing), missing


class _Plan:
    """Which nodes need a list of cases, and in what order."""

    def __init__(
        self, decisions: TreeCases, results: Mapping[int, str], default: str, if_spread: str
    ) -> None:
        self.decisions, self.default, self.if_spread = decisions, default, if_spread
        self.results = dict(results)  # a subtree that has only one gives it to its root
        self.nesting: dict[int, int] = {}  # how deep the lists of any other inner node are
        # Each outcome of those, with its result or the node that goes on. The deepest is last.
        self.ways: dict[int, list[tuple[int, str | int]]] = {}
        for node in sorted(results.keys() & decisions.splits.keys(), reverse=True):
            self._measure(node)

    def end(self, node: int) -> str | int:
        """The node's result, or the node itself if that depends on the row."""
        return node if node in self.nesting else self.results.get(node, self.default)

    def cases(self, end: str | int, path: tuple[str, ...], nesting: int) -> list[Case]:
        """This recurs only into children that are not the deepest, so at most log2(n) times."""
        cases: list[Case] = []
        while not isinstance(end, str):
            node = end
            *others, (_, end) = self.ways[node]
            for outcome, other in others:
                formulas = (*path, self.decisions.formula(node, outcome))
                if isinstance(other, str):
                    cases.append(Case(formulas, other))
                elif self.nesting[other] < nesting:
                    cases.append(Case(formulas, self.cases(other, (), nesting - 1)))
                else:
                    cases += self.cases(other, formulas, nesting)
        cases.append(Case(path, end))
        return cases

    def _measure(self, node: int) -> None:
        children = self.decisions.splits[node].children
        ways: list[tuple[int, str | int]] = []
        second = deepest = last = 0
        for outcome in self.decisions.outcomes(node):
            if outcome >= 0:
                end, depth = self.end(children[outcome]), self.nesting.get(children[outcome], 0)
            else:
                end, depth = self.if_spread if outcome == SPREAD else self.results[node], 0
            if depth >= deepest:
                second, deepest, last = deepest, depth, len(ways)
            elif depth > second:
                second = depth
            ways.append((outcome, end))
        if isinstance(end, str) and not deepest and all(other == end for _, other in ways):
            self.results[node] = end
            return
        ways.append(ways.pop(last))
        self.ways[node], self.nesting[node] = ways, max(deepest, second + 1)
