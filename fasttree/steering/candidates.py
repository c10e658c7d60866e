"""Each column's best split of a node's rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, overload

import numpy as np

from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.literals import printable, rounded
from fasttree.export.text.predicates import cut_value
from fasttree.export.text.table import html_table, or_blank, text_table
from fasttree.growth.grower import Grower
from fasttree.growth.one_node import OneNode
from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Table
from fasttree.kernels.grow.criteria.criterion import Criterion
from fasttree.kernels.grow.records import NO_GAIN, TIE
from fasttree.kernels.records import Record
from fasttree.steering.constraints import Bounds, bounds_at
from fasttree.steering.routing import Arrivals
from fasttree.threads import Threads
from fasttree.tree.conditions import CategoryTest, categories_of, split_at
from fasttree.tree.tree import Tree

_IMPURITIES = {"gini": "Gini", "log_loss": "entropy", "poisson": "half deviance"}
_RATIOS = {
    **dict.fromkeys(("gain_ratio", "c45", "c50"), "gain ratio"),
    "smoothed_gain_ratio": "smoothed ratio",
}


class Candidate(NamedTuple):
    """One column's best split of the rows at a node.

    Attributes
    ----------
    feature : str
        The column's name.
    split : str
        The conditions of its branches. Empty if the column has no split that the model allows.
    at : value or tuple
        As `resplit` takes it: the cut, or the categories of the first branch. None if the split
        has no cut, or divides the categories among more than two branches.
    score : float
        What the columns compete with: the gain, less any correction for chance, or a gain ratio.
    gain : float
        The fall in impurity per unit of the node's weight. C4.5 and C5.0 take a cut's price off.
    impurity : float
        The mean impurity of the branches, by weight.
    split_information : float or None
        The denominator of a gain ratio, in bits.
    rows : tuple of int
        The number of rows in each branch. A row that is shared among them counts in each.
    is_used : bool
        Whether the tree splits the node on this column.
    """

    feature: str
    split: str
    at: Any
    score: float
    gain: float
    impurity: float | None
    split_information: float | None
    rows: tuple[int, ...]
    is_used: bool


@dataclass(frozen=True, repr=False)
class Candidates(Sequence[Candidate]):
    """A `Candidate` for each column, best first. It prints as a table."""

    candidates: tuple[Candidate, ...]
    score_name: str  # for the table's headings
    impurity_name: str

    def to_records(self) -> list[dict[str, Any]]:
        """A dict for each column, as `pandas.DataFrame` takes them."""
        return [candidate._asdict() for candidate in self.candidates]

    def __len__(self) -> int:
        return len(self.candidates)

    @overload
    def __getitem__(self, index: int) -> Candidate: ...
    @overload
    def __getitem__(self, index: slice) -> Candidates: ...
    def __getitem__(self, index: int | slice) -> Candidate | Candidates:
        if isinstance(index, slice):
            return replace(self, candidates=self.candidates[index])
        return self.candidates[index]

    def __repr__(self) -> str:
        return text_table(self._columns(), ())

    def _repr_html_(self) -> str:
        return html_table(self._columns(), ())

    def _columns(self) -> list[list[str]]:
        headings = {"gain": "gain", "impurity": f"{self.impurity_name} after"}
        if self.score_name in _RATIOS.values():
            headings["split_information"] = "split information"
        if len(headings) > 2 or any(one.score != one.gain for one in self):
            headings["score"] = self.score_name
        text = or_blank(figure_text)
        figures = [
            [heading, *(text(getattr(one, field) if one.split else None) for one in self)]
            for field, heading in headings.items()
        ]
        names = ["column", *(printable(one.feature) for one in self)]
        return [names, *figures, ["split", *(one.split or "(none)" for one in self)]]


def figure_text(figure: float) -> str:
    """Four decimals, as textbooks have them, where that suits the number's size."""
    return f"{figure:.4f}" if figure == 0 or 0.001 <= figure < 100 else rounded(figure, 4, ",")


class NodeSearch:
    """Searches nodes of a tree with the model's grower, which must be `reused`.

    In one search of all the columns, each is given up as soon as another beats it. So each
    column is searched by a grower of its own.
    """

    def __init__(self, tree: Tree, grower: Grower) -> None:
        self.tree, self.grower = tree, grower
        self.formatter = ConditionFormatter(tree.schema)

    def bounds(self, node: int) -> Bounds:
        return bounds_at(self.tree, node, self.grower.settings.monotonic)

    def stump(
        self, feature: int, own: Grower, arrivals: Arrivals, bounds: Bounds
    ) -> tuple[Tree, Record] | None:
        """`OneNode.split_on` by a column's `own` grower, in terms of the whole table."""
        found = OneNode(own, arrivals.rows, arrivals.shares, bounds).split_on(0)
        if found is None:
            return None
        tests = found[0].tests.copy()
        tests["feature"] = feature
        return replace(found[0], schema=self.tree.schema, tests=tests), found[1]

    def grower_of(self, feature: int, **changes: Any) -> Grower:
        """A grower of one column. `changes` are to the settings."""
        whole, schema = self.grower.examples, self.tree.schema
        column = Table(
            Schema((schema.types[feature],)), len(whole.y), [whole.table.column(feature)]
        )
        examples = Examples(column, whole.y, whole.class_sizes, whole.weights)
        direction = self.grower.settings.monotonic[feature : feature + 1]
        settings = replace(self.grower.settings, monotonic=direction, **changes)
        own = Grower(examples, settings, Threads(1), reused=True)
        own.plan = own.plan._replace(case_weight=self.grower.plan.case_weight)
        return own

    def candidates(self, arrivals: Sequence[Arrivals]) -> list[Candidates]:
        """The table of each of some nodes, from the rows that reach it."""
        nodes = [int(at.nodes[0]) for at in arrivals]
        bounds = list(map(self.bounds, nodes))

        def search(feature: int) -> list[Candidate]:
            own = self.grower_of(feature)
            return [
                self._describe(feature, node, self.stump(feature, own, at, within))
                for node, at, within in zip(nodes, arrivals, bounds, strict=True)
            ]

        by_feature = self.grower.threads.map(search, range(self.tree.n_features))
        return list(map(self._ranked, zip(*by_feature, strict=True), arrivals, bounds))

    def _describe(self, feature: int, node: int, best: tuple[Tree, Record] | None) -> Candidate:
        name, record = self.tree.schema.name(feature), self.tree.nodes[node]
        is_used = bool(record.n_tests and self.tree.tests[record.first_test].feature == feature)
        if best is None:
            return Candidate(name, "", None, 0.0, 0.0, None, None, (), is_used)
        (stump, split), settings = best, self.grower.settings
        gain, branches = float(stump.nodes["gain"][0]), stump.nodes[1:]
        score, information = gain, None
        if settings.selection in _RATIOS:
            information = float(split.split_information / stump.nodes["weight"][0])
            information *= self.grower.plan.units.weight
        elif (
            settings.selection == "gain" and abs(split.score - split.gain) > 1000 * TIE * split.gain
        ):
            score = 0.0 if split.score == NO_GAIN else gain * float(split.score / split.gain)
        impurity = float(np.average(branches["impurity"], weights=branches["weight"]))
        text, rows = self.formatter.branches(split_at(stump, 0)), tuple(branches["n_rows"].tolist())
        return Candidate(
            name, text, _place(stump), score, gain, impurity, information, rows, is_used
        )

    def _ranked(self, candidates: Sequence[Candidate], at: Arrivals, bounds: Bounds) -> Candidates:
        """The algorithm's choice comes first, since more than the score may decide it."""
        settings = self.grower.settings
        if settings.selection in _RATIOS:
            known = [one.split_information for one in candidates if one.split_information]
            is_smoothed = settings.selection == "smoothed_gain_ratio"
            smoothing = sum(known) / len(known) if known and is_smoothed else 0.0
            candidates = [
                one._replace(score=one.gain / (one.split_information + smoothing))
                if one.split_information
                else one
                for one in candidates
            ]
        choice = OneNode(self.grower, at.rows, at.shares, bounds).choice()
        keys = [(i != choice, not one.split, -one.score, i) for i, one in enumerate(candidates)]
        ranked = tuple(candidates[key[-1]] for key in sorted(keys))
        score_name = _RATIOS.get(settings.selection, "beyond chance")
        return Candidates(ranked, score_name, impurity_name(settings.criterion))


def impurity_name(criterion: Criterion) -> str:
    return _IMPURITIES.get(criterion.name, criterion.name.replace("_", " "))


def _place(stump: Tree) -> Any:
    test = split_at(stump, 0).tests[0]
    if isinstance(test, CategoryTest):
        is_binary = sum(map(bool, test.codes)) == 2
        return tuple(categories_of(test.column, test.codes[0])) if is_binary else None
    if test.cut is not None and test.cut.column.is_ordered:
        return categories_of(test.cut.column, [int(test.cut.number)])[0]
    return test.cut and cut_value(test.cut)
