"""A tree as lists of "if this, then that", nested no deeper than a parser allows.

A node's deepest child is left for last and simply continues its parent's list, so a chain of 3,000
nodes is one flat list, and a tree with n leaves nests at most log2(n) deep. Where that is still too
much, a nested list is merged into the outer one with its condition put before each of its own.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from fasttree.export.conditions import Split, split_at
from fasttree.export.formulas import Formulas
from fasttree.kernels.records import SPREAD, STOP
from fasttree.tree.layout import parts_of
from fasttree.tree.tree import Tree


class Case(NamedTuple):
    """The first case of a list whose formulas all hold gives the result. The last has none."""

    formulas: tuple[str, ...]
    result: str | list[Case]


class Decisions:
    """One tree in one language. Each formula is written once, however many lists use it."""

    def __init__(self, tree: Tree, formulas: Formulas) -> None:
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

    def outcomes(self, node: int) -> list[int]:
        """What can happen at an inner node. Last come those that take the most words to tell."""
        split = self.splits[node]
        outcomes = [*range(len(split.children)), *[STOP] * self.can_happen(node, STOP)]
        return [outcome for outcome in outcomes if outcome != split.missing] + [split.missing]

    def formula(self, node: int, outcome: int) -> str:
        if (node, outcome) not in self._written:
            self._written[node, outcome] = self.formulas.outcome(self.splits[node], outcome)
        return self._written[node, outcome]

    def cases(
        self, results: Mapping[int, str], nesting: int, default: str = "", if_spread: str = ""
    ) -> str | list[Case]:
        """The result of the node where a row ends, in lists at most `nesting` deep.

        A node that `results` lacks gives `default`, as must all below it.
        """
        plan = _Plan(self, results, default, if_spread)
        return plan.fixed(0) or plan.cases(0, (), nesting)


class _Plan:
    """Results are never empty, so an empty one stands for "it depends"."""

    def __init__(
        self, decisions: Decisions, results: Mapping[int, str], default: str, if_spread: str
    ) -> None:
        self.decisions, self.results = decisions, results
        self.default, self.if_spread = default, if_spread
        self.agreed: dict[int, str] = {}  # the one result of an inner node's whole subtree
        self.nesting: dict[int, int] = {}  # how deep the lists of any other inner node are
        for node in sorted(results.keys() & decisions.splits.keys(), reverse=True):
            self._measure(node)

    def fixed(self, node: int) -> str:
        if node in self.nesting:
            return ""
        return self.agreed.get(node) or self.results.get(node, self.default)

    def cases(self, node: int, path: tuple[str, ...], nesting: int) -> list[Case]:
        """This recurs only into children that are not the deepest, so at most log2(n) times."""
        cases: list[Case] = []
        while True:
            children = self.decisions.splits[node].children
            outcomes = self.decisions.outcomes(node)
            depths = [self.nesting.get(children[one], 0) if one >= 0 else 0 for one in outcomes]
            last = max(reversed(range(len(outcomes))), key=depths.__getitem__)
            for outcome, depth in zip(outcomes, depths, strict=True):
                if outcome == outcomes[last]:
                    continue
                formulas = (*path, self.decisions.formula(node, outcome))
                if not depth:
                    cases.append(Case(formulas, self._result(node, outcome)))
                elif depth < nesting:
                    cases.append(Case(formulas, self.cases(children[outcome], (), nesting - 1)))
                else:
                    cases += self.cases(children[outcome], formulas, nesting)
            if not depths[last]:
                return [*cases, Case(path, self._result(node, outcomes[last]))]
            node = children[outcomes[last]]

    def _measure(self, node: int) -> None:
        first, *others = [self._result(node, outcome) for outcome in self.decisions.outcomes(node)]
        if first and all(other == first for other in others):
            self.agreed[node] = first
            return
        children = self.decisions.splits[node].children
        *_, second, deepest = sorted([0, *(self.nesting.get(child, 0) for child in children)])
        self.nesting[node] = max(deepest, second + 1)

    def _result(self, node: int, outcome: int) -> str:
        if outcome >= 0:
            return self.fixed(self.decisions.splits[node].children[outcome])
        return self.if_spread if outcome == SPREAD else self.results[node]
