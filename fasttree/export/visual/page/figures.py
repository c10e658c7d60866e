"""The figures of the page, each said in words.

A classifier's figure is always the rate of one class, the view's label. A regression's is the mean
or median of its first output.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from fasttree.explain.segment_table import Segments
from fasttree.export.literals import counted, percent, rounded
from fasttree.export.node_stats import NodeStats
from fasttree.export.view import Branch, TreeView
from fasttree.tree.tree import Tree


class Figure(NamedTuple):
    """The rate or the mean of some held-out rows. A segment also has a 95% interval."""

    rows: int = 0
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


class HeldOut:
    """The figures of held-out rows at every node, summed up from their segments."""

    def __init__(self, tree: Tree, segments: Segments) -> None:
        columns = segments.figures
        self.notes = segments.notes[1:]  # the first gives the overall figure
        own = (columns[name].tolist() for name in ("rows", "observed", "low", "high"))
        self._ending = dict(zip(columns["node"].tolist(), map(Figure, *own), strict=True))
        sums, shares = np.zeros((tree.node_count, 3)), columns["share"]
        totals = shares * np.nan_to_num(columns["observed"])
        sums[columns["node"]] = np.column_stack([columns["rows"], shares, totals])
        parents = tree.nodes["parent"].tolist()
        for node in range(tree.node_count - 1, 0, -1):  # children come after their parent
            sums[parents[node]] += sums[node]
        self._sums, self._is_leaf = sums, tree.is_leaf

    def at(self, node: int, is_empty: bool = False) -> Figure:
        """The rows that pass a node; or for its empty branch, only those that end at it."""
        if is_empty or self._is_leaf[node]:
            return self._ending.get(node, Figure())
        rows, share, total = self._sums[node].tolist()
        return Figure(round(rows), total / share) if share else Figure()


class Figures:
    """Writes the sentences about one view's branches."""

    def __init__(self, view: TreeView, has_medians: bool, segments: Segments | None) -> None:
        self.view, self.stats, self.has_medians = view, view.stats, has_medians
        self.held_out = None if segments is None else HeldOut(view.tree, segments)
        self.event = f"\u201c{self.stats.label_text}\u201d" if self.stats.classes else ""
        self.number = percent if self.event else self.stats.number_text
        # Most nodes of a large tree have few rows, so the same sentences come up again and again.
        self._sentence, self._remarks = cache(self._write_sentence), cache(self._write_remarks)

    def value(self, stats: NodeStats) -> float:
        """The training rows' own rate, mean or median."""
        value = stats.prediction if stats.observed is None else stats.observed
        value = stats.confidence if self.event else value
        return float(value[0] if isinstance(value, tuple) else value)

    def training_text(self, stats: NodeStats) -> str:
        return self._sentence(self.value(stats), stats.rows, self.has_medians)

    def held_out_text(self, figure: Figure) -> str:
        return self._sentence(figure.value, figure.rows, False)

    def details(self, branch: Branch, held_out: Figure | None = None) -> str:
        """What else there is to say about a branch, a sentence to a line."""
        sentences = [self._remarks(branch.stats), self.view.surrogate_text(branch)]
        if held_out and np.isfinite(held_out.low):
            low, high = self.number(held_out.low), self.number(held_out.high)
            noun = "rate" if self.event else "average"
            sentences.append(
                f"With 95% confidence, the {noun} in such rows is between {low} and {high}."
            )
        return "\n".join(filter(None, sentences))

    def key(self) -> Iterator[str]:
        """The sentences that say what the figures are, and which rows they come from."""
        (root,) = self.stats.at(np.array([0]))
        if self.event:
            yield f"Every rate on this page is the share of rows that are {self.event}."
        else:
            output = "first of the values" if self.view.tree.n_outputs > 1 else "value"
            yield f"The figures on this page are about the {output} that the tree predicts."
        if cause := self.stats.adjustment:
            yield f"The predictions allow for {cause}, but the figures are the rows' own."
        if self.stats.is_weighted:
            yield "Each training row counts by its weight."
        yield f"Training rows are those that the tree learned from: {self.training_text(root)}."
        if self.held_out is None:
            yield "All figures come from them, so on new rows expect the leaves to differ less."
        else:
            yield (
                "Held-out rows were kept aside to test it: "
                f"{self.held_out_text(self.held_out.at(0))}. "
                "They are the better guide to what will happen with new rows."
            )
            yield from self.held_out.notes

    def _write_sentence(self, value: float, rows: float, is_median: bool) -> str:
        if not rows:
            return "no rows"
        number, count = self.number(value), counted(rows, "row", "rows")
        if self.event:
            return f"{number} of {count} {'is' if rows == 1 else 'are'} {self.event}"
        return f"{number} is the {'median' if is_median else 'average'} of {count}"

    def _write_remarks(self, stats: NodeStats) -> str:
        if not stats.weight:
            return "No training row came here, so the prediction is that of the line above."
        cause, grouping, remarks = self.stats.adjustment, self.stats.grouping, []
        if self.stats.is_weighted:
            remarks.append(
                f"These training rows weigh {rounded(stats.weight, 3, grouping)} in all."
            )
        if stats.adjusted is not None:
            remarks.append(
                f"The model predicts by a rate of {percent(stats.adjusted)} with {cause}."
            )
        if stats.observed is not None:
            remarks.append(f"The prediction differs from the rows' own value because of {cause}.")
        if stats.deviation:
            deviation = rounded(stats.deviation, 3, grouping)
            remarks.append(f"A training row is typically {deviation} from the average.")
        return "\n".join(remarks)
