"""The methods that show a fitted tree to a person."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree.collector import collector_paused
from fasttree.estimators.base import Estimator
from fasttree.inputs.reading import read_like
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import SparseColumns, Table
from fasttree.predict.tree_model import TreeModel
from fasttree.tree.tree import Tree

if TYPE_CHECKING:  # a program that only predicts does not wait for the formats to load
    from fasttree.explain.explanation import Explanation
    from fasttree.export.node_stats import TreeStats
    from fasttree.export.text.rules import Rules
    from fasttree.export.view import TreeView


class Readable(Estimator):
    """Text, rules, pictures and explanations of an estimator with one tree."""

    tree_: Tree
    _criterion: Any
    _router: TreeModel

    @collector_paused()
    def to_text(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> str:
        """The indented tree.

        Parameters
        ----------
        max_depth : int, optional
            Fold what lies below this depth.
        max_leaves : int, optional
            Fold down to this many leaves, keeping open the nodes with most weighted impurity.
        exact : bool, default=False
            Give every digit of a cut, every category of a list and the missing side of every
            split. Otherwise a cut has the fewest digits that select the same training rows, and
            the missing side is named for the columns that had missing values.
        """
        from fasttree.export.text.tree import to_text

        return to_text(self._outline(max_depth, max_leaves, exact))

    @collector_paused()
    def to_rules(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> Rules:
        """A rule for each leaf, with one condition for each column. Parameters as in `to_text`.

        Returns
        -------
        Rules
            A sequence that prints as a table. Its `to_records()` gives a dict for each rule.
        """
        from fasttree.export.text.rules import to_rules

        return to_rules(self._outline(max_depth, max_leaves, exact))

    @collector_paused()
    def to_svg(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> str:
        """A picture of the tree, as SVG source. Parameters as in `to_text`."""
        from fasttree.export.visual.svg import to_svg

        return to_svg(self._outline(max_depth, max_leaves, exact))

    @collector_paused()
    def to_dot(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> str:
        """The tree as Graphviz source. Parameters as in `to_text`."""
        from fasttree.export.visual.dot import to_dot

        return to_dot(self._outline(max_depth, max_leaves, exact))

    @collector_paused()
    def to_html(
        self,
        max_depth: int | None = None,
        *,
        max_leaves: int | None = None,
        exact: bool = False,
        title: str = "Decision tree",
    ) -> str:
        """A self-contained page, to be saved as UTF-8. Other parameters as in `to_text`.

        It has a picture, the importances, the cross-validation curve if there is one, a folding
        tree and the rules.
        """
        from fasttree.export.visual.page import to_html

        outline = self._outline(max_depth, max_leaves, exact)
        return to_html(outline, title, repr(self), getattr(self, "pruning_table_", None))

    def explain(self, row: Any, *, label: Any = None, output: int = 0) -> Explanation:
        """Why a row gets its prediction.

        Parameters
        ----------
        row : dict, sequence, pandas.Series or a table of one row
        label : optional
            The class whose probability to explain; by default the predicted one.
        output : int, default=0
            Which of several outputs to explain.

        Returns
        -------
        Explanation
            The path as `steps`, and `contributions` by column that lead from the `baseline` to
            the row's `value`. It prints as text.
        """
        from fasttree.explain.explanation import explain

        outcomes = self._outcomes()
        return explain(self._router, outcomes, read_row(self.tree_.schema, row), label, output)

    def _repr_html_(self) -> str | None:
        from fasttree.export.visual.svg import overview

        if not self.__sklearn_is_fitted__():
            return None
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
            f"<p><code>{escape(repr(self))}</code></p>{overview(self._outcomes())}</div>"
        )

    def _outcomes(self) -> TreeStats:
        from fasttree.export.node_stats import TreeStats

        self._check_fitted()
        return TreeStats(self.tree_, self._classes, self._criterion.is_variance)

    def _outline(self, max_depth: int | None, max_leaves: int | None, exact: bool) -> TreeView:
        from fasttree.export.view import TreeView

        return TreeView(self._outcomes(), max_depth, max_leaves, exact)


def read_row(schema: Schema, row: Any) -> Table:
    """The one row that `explain` is given."""
    table = read_like(schema, _as_table(row, schema.names is not None))
    if table.n_rows != 1:
        raise ValueError(f"explain takes one row, but got {table.n_rows}. Call it for each.")
    if isinstance(table.cells, SparseColumns) and not table.cells.categorical:
        return Table(schema, 1, table.cells.matrix.toarray())  # once, not column by column
    return table


def _as_table(row: Any, has_names: bool) -> Any:
    if isinstance(row, Mapping):
        return row
    if isinstance(row, np.ndarray):
        return row[np.newaxis] if row.ndim == 1 else row
    if isinstance(row, list | tuple):
        return row if row and isinstance(row[0], list | tuple | Mapping | np.ndarray) else [row]
    if getattr(row, "ndim", None) == 1 and hasattr(row, "items"):  # a pandas row
        is_named = has_names and list(row.index) != list(range(len(row)))
        return {str(name): value for name, value in row.items()} if is_named else [list(row)]
    return row
