"""What every estimator with one tree does."""

from __future__ import annotations

import math
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fasttree.collector import collector_paused
from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.estimator import Estimator
from fasttree.estimators.parameters import count_rows, read_limit
from fasttree.estimators.pruned import Prunable
from fasttree.estimators.tasks import Classifier
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.kernels.records import Array
from fasttree.predict.model import WrongModelError
from fasttree.predict.tree_model import TreeModel
from fasttree.threads import Threads, count_threads
from fasttree.tree.tree import Tree

if TYPE_CHECKING:  # a program that only predicts does not wait for the formats to load
    from fasttree.export.node_stats import TreeStats
    from fasttree.export.text.rules import Rules
    from fasttree.export.view import TreeView
    from fasttree.tree.rule_set import RuleSet


class SingleTree(Prunable):
    """An algorithm is a subclass that lists its parameters and turns them into `Settings`.

    Attributes
    ----------
    tree_ : Tree
        The fitted tree, with scikit-learn's arrays such as `children_left` and `threshold`.
    pruning_table_ : ndarray of records
        If pruning cross-validated: the subtrees that it compared.
    """

    _stored: ClassVar = Estimator._stored | {"tree_": Tree, "pruning_table_": np.ndarray}

    max_depth: int | None
    min_samples_split: float
    min_impurity: float | None
    min_gain: float | None

    def _fit(self, examples: Examples, classes: tuple[Array, ...]) -> None:
        with Threads(count_threads(self.n_jobs)) as threads:
            self._learn(
                examples.as_counts() if self._counts_weights else examples, classes, threads
            )

    def _learn(self, examples: Examples, classes: tuple[Array, ...], threads: Threads) -> None:
        self._set_pruned(self._grow(examples, threads), classes)

    def _settings(self, examples: Examples) -> Settings:
        raise NotImplementedError

    def _shared_settings(self, examples: Examples) -> dict[str, Any]:
        return {
            "criterion": self._criterion,
            "max_depth": read_limit(self.max_depth),
            "min_rows_split": count_rows(self.min_samples_split, examples.table.n_rows),
            "min_impurity": -math.inf if self.min_impurity is None else float(self.min_impurity),
            "min_gain": -math.inf if self.min_gain is None else float(self.min_gain),
            "corrects_for_chance": bool(getattr(self, "correct_for_chance", False)),
            "verbose": bool(self.verbose),
        }

    def _set_tree(self, tree: Tree, classes: tuple[Array, ...], **fitted: Any) -> None:
        self._set_fitted(TreeModel(tree), classes, **fitted)

    def _restore(self, classes: tuple[Array, ...], results: dict[str, Any]) -> None:
        self._set_tree(results.pop("tree_"), classes, **results)

    @documented_like(Classifier.predict)
    def apply(self, X: Any) -> Array:
        """The node where each row ends.

        Returns
        -------
        ndarray of shape (rows,)
            Numbers of nodes in `tree_`. A row that is shared among branches takes the heaviest.
        """
        return self._fitted_model().single().apply(self._read(X), self.n_jobs)

    @documented_like(Classifier.predict)
    def decision_path(self, X: Any) -> Any:
        """The nodes that each row passes, from the root to the one that `apply` gives.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (rows, nodes)
            1 where a row passes a node.
        """
        return self._fitted_model().single().decision_path(self._read(X), self.n_jobs)

    def get_depth(self) -> int:
        """The depth of the model.

        Returns
        -------
        int
            The most splits between a root and a leaf, or the most conditions in a rule.
        """
        return max(int(member.max_depth) for member in self._fitted_model().members)

    def get_n_leaves(self) -> int:
        """The size of the tree.

        Returns
        -------
        int
            The number of leaves. A category's branch counts even if no training row took it.
        """
        return self.tree_.n_leaves + self.tree_.n_empty_branches

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in impurity over all splits."""
        return self.tree_.compute_feature_importances()

    @collector_paused()
    def to_text(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> str:
        """The model as text.

        Parameters
        ----------
        max_depth : int, optional
            Fold what lies below this depth. It does not change a rule set.
        max_leaves : int, optional
            Fold down to this many leaves, keeping open the nodes with most weighted impurity. Of
            a rule set, show this many of the rules that cover most rows.
        exact : bool
            Give every digit of a cut, every category of a list and the missing side of every
            split. Otherwise a cut has the fewest digits that select the same training rows, and
            the missing side is named for the columns that had missing values.

        Returns
        -------
        str
            The indented tree or the table of rules; of a boosted model, that of each trial.

        Examples
        --------
        >>> from fasttree import DecisionTreeClassifier
        >>> X, y = [[20], [30], [50], [60]], ["no", "no", "yes", "yes"]
        >>> print(DecisionTreeClassifier().fit(X, y, feature_names=["age"]).to_text())
        all rows (4 rows, 50% no)
        |-- age <= 40 -> no (2 rows, 100%)
        `-- age > 40 -> yes (2 rows, 100%)
        """
        from fasttree.export.text.tree import to_text

        model = self._fitted_model()
        texts = [
            str(self._rules_of(member, max_leaves, exact))
            if model.rule_sets
            else to_text(self._view(max_depth, max_leaves, exact, member))
            for member in model.members
        ]
        numbered = (f"Trial {number}\n{text}" for number, text in enumerate(texts, 1))
        return "\n\n".join(numbered if len(texts) > 1 else texts)

    @collector_paused()
    @documented_like(to_text)
    def to_rules(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> Rules:
        """A rule for each leaf, with one condition for each column; or the rules of a rule set.

        Returns
        -------
        Rules
            A sequence that prints as a table. Its `to_records()` gives a dict for each rule.
        """
        from fasttree.export.text.rules import to_rules

        rule_sets = self._fitted_model().rule_sets
        if len(rule_sets) > 1:
            raise WrongModelError(
                f"This model has {len(rule_sets)} boosted rule sets, not one. Use one of "
                "estimators_, or read them all with to_text()."
            )
        if rule_sets:
            return self._rules_of(rule_sets[0], max_leaves, exact)
        return to_rules(self._view(max_depth, max_leaves, exact))

    @collector_paused()
    @documented_like(to_text)
    def to_svg(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> str:
        """A picture of the tree.

        Returns
        -------
        str
            SVG source.
        """
        from fasttree.export.visual.svg import to_svg

        return to_svg(self._view(max_depth, max_leaves, exact))

    @collector_paused()
    @documented_like(to_text)
    def to_dot(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> str:
        """The tree as a graph for Graphviz.

        Returns
        -------
        str
            DOT source.
        """
        from fasttree.export.visual.dot import to_dot

        return to_dot(self._view(max_depth, max_leaves, exact))

    @collector_paused()
    @documented_like(to_text)
    def to_html(
        self,
        max_depth: int | None = None,
        *,
        max_leaves: int | None = None,
        exact: bool = False,
        title: str = "Decision tree",
    ) -> str:
        """A page with a picture, the importances, any pruning curve, a folding tree and the rules.

        Parameters
        ----------
        title : str
            The page's heading.

        Returns
        -------
        str
            Self-contained HTML, to be saved as UTF-8.
        """
        from fasttree.export.visual.page import to_html

        view = self._view(max_depth, max_leaves, exact)
        return to_html(view, title, repr(self), getattr(self, "pruning_table_", None))

    def _repr_html_(self) -> str | None:
        from fasttree.export.visual.svg import overview

        if not self.__sklearn_is_fitted__() or len(self._model.members) > 1:
            return None
        if self._model.rule_sets:
            return self.to_rules()._repr_html_()
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
            f"<p><code>{escape(repr(self))}</code></p>{overview(self._stats())}</div>"
        )

    def _has_variances(self) -> bool:
        return self._criterion.is_variance

    def _stats(self, tree: Tree | None = None) -> TreeStats:
        from fasttree.export.node_stats import TreeStats

        return TreeStats(tree or self.tree_, self._classes, self._has_variances())

    def _view(
        self, max_depth: int | None, max_leaves: int | None, exact: bool, tree: Tree | None = None
    ) -> TreeView:
        from fasttree.export.view import TreeView

        return TreeView(self._stats(tree), max_depth, max_leaves, exact)

    def _rules_of(self, rule_set: RuleSet, most: int | None, exact: bool) -> Rules:
        from fasttree.export.text.rule_sets import to_rules

        return to_rules(rule_set, self._classes[0], most, exact)
