"""What every estimator with one tree does."""

from __future__ import annotations

import copy
import math
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fasttree.collector import collector_paused
from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.estimator import Estimator
from fasttree.estimators.parameters import count_rows, is_integer, read_limit
from fasttree.estimators.pruned import PruningPath, check_not_larger
from fasttree.estimators.tasks import Classifier
from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.inputs.training import read_examples_like
from fasttree.kernels.grow.criteria.criterion import Criterion
from fasttree.kernels.records import Array
from fasttree.predict.costs import labelled_by_cost, read_costs, tree_model
from fasttree.predict.model import WrongModelError
from fasttree.pruning.costs import CostWeights
from fasttree.pruning.data import PruningData
from fasttree.pruning.method import Method, Pruned
from fasttree.pruning.names import read_method
from fasttree.pruning.path import Path, apply_ccp_alpha
from fasttree.storage.errors import require
from fasttree.threads import Threads, count_threads
from fasttree.tree.tree import Tree

if TYPE_CHECKING:  # a program that only predicts does not wait for the formats to load
    from fasttree.export.node_stats import TreeStats
    from fasttree.export.text.rules import Rules
    from fasttree.export.view import TreeView
    from fasttree.tree.rule_set import RuleSet


def _check_paired(method: str, X: Any, y: Any, *extras: Any) -> None:
    if (X is None) != (y is None) or (X is None and any(one is not None for one in extras)):
        raise ValueError(f"{method} got no {'X' if X is None else 'y'}. Give X and y, or neither.")


class SingleTree(Estimator):
    """An algorithm is a subclass that lists its parameters and turns them into `Settings`.

    Attributes
    ----------
    tree_ : Tree
        The fitted tree, with scikit-learn's arrays such as `children_left` and `threshold`.
    pruning_table_ : ndarray of records
        If pruning cross-validated: the subtrees that it compared.
    """

    _stored: ClassVar = Estimator._stored | {
        "tree_": Tree,
        **dict.fromkeys(("pruning_table_", "costs_"), np.ndarray),
    }
    _takes_groups = True
    _counts_weights: ClassVar[bool] = False  # whether growth reads weights as counts of cases

    max_depth: int | None
    min_samples_split: float
    min_impurity: float | None
    min_gain: float | None
    pruning_table_: Array

    @property
    def tree_(self) -> Tree:
        """The fitted tree. A rule set or a boosted model has none."""
        return self._fitted_model().single().tree

    @property
    def _criterion(self) -> Criterion:
        raise NotImplementedError

    def _fit(self, examples: Examples, classes: tuple[Array, ...]) -> None:
        examples = examples.as_counts() if self._counts_weights else examples
        with Threads(count_threads(self.n_jobs)) as threads:
            self._learn(examples, classes, threads)

    def _learn(self, examples: Examples, classes: tuple[Array, ...], threads: Threads) -> None:
        """Grow the tree, and apply `pruning` and then `ccp_alpha` if the estimator has them."""
        costs = self._read_costs(classes)
        weights = CostWeights.of(costs, examples)
        examples = weights.weigh(examples)
        method = read_method(getattr(self, "pruning", None))
        if method is None:
            pruned = Pruned(Grower(examples, self._settings(examples), threads).grow())
        else:
            method._check(examples.class_sizes)
            pruned = method._grow(self._data(examples, self._settings(examples), threads, weights))
        tree = apply_ccp_alpha(pruned.tree, getattr(self, "ccp_alpha", 0.0))
        fitted = {} if costs is None else {"costs_": costs}
        self._set_tree(weights.restored(tree), classes, pruned.table, **fitted)

    def _read_costs(self, classes: tuple[Array, ...]) -> Array | None:
        """The matrix for the parameter `costs`; None if there is none, or all errors cost alike."""
        if (costs := getattr(self, "costs", None)) is None:
            return None
        if len(classes) > 1:
            raise ValueError(
                f"costs needs one output, but y has {len(classes)}. Fit a model for each."
            )
        return read_costs(costs, classes[0])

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

    def _set_tree(
        self, tree: Tree, classes: tuple[Array, ...], table: Array | None = None, **fitted: Any
    ) -> None:
        """Become fitted with a tree, and with the table of its cross-validation if it has one.

        If `costs_` is among the `fitted` attributes, each node gets its least costly class.
        """
        if table is not None:
            fitted["pruning_table_"] = table
        costs = fitted.get("costs_")
        self._set_fitted(tree_model(labelled_by_cost(tree, costs), costs), classes, **fitted)

    def _inherited(self) -> dict[str, Any]:
        """The fitted attributes that a model which is made from this one keeps."""
        names = "costs_", "winnowed_", "target_name_"
        return {name: vars(self)[name] for name in names if name in vars(self)}

    def _restore(self, classes: tuple[Array, ...], results: dict[str, Any]) -> None:
        model = tree_model(results.pop("tree_"), self._stored_costs(classes, results))
        self._set_fitted(model, classes, **results)

    @staticmethod
    def _stored_costs(classes: tuple[Array, ...], results: dict[str, Any]) -> Array | None:
        """The `costs_` of a model file, checked."""
        costs: Array | None = results.get("costs_")
        if costs is not None:
            fits = len(classes) == 1 and costs.shape == (len(classes[0]),) * 2
            is_usable = fits and costs.dtype == np.float64 and costs.max() > 0
            is_usable = is_usable and bool(((costs >= 0) & (costs < np.inf)).all())
            require(is_usable, "its costs are impossible")
        return costs

    def _cost_weights(self) -> CostWeights:
        return CostWeights.of(vars(self).get("costs_"), self.tree_)

    def _data(
        self, examples: Examples, settings: Settings, threads: Threads, weights: CostWeights
    ) -> PruningData:
        state: Any = getattr(self, "random_state", None)
        seed = int(state) % 2**32 if is_integer(state) else 0
        is_constrained = getattr(self, "monotonic_cst", None) is not None
        return PruningData(examples, settings, threads, seed, is_constrained, weights.costs)

    def prune(
        self,
        method: str | Method | None,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
    ) -> Self:
        """A new model with a pruned copy of the tree. Only cross-validation grows anything.

        Parameters
        ----------
        method : str or object from `fasttree.pruning`
            It becomes the new model's `pruning`. None gives a plain copy.
        X : table, optional
            Held-out rows for `ReducedError` and for `CriticalValue` without a value. The training
            rows for `CostComplexity` to cross-validate, and for `ErrorBased` to raise subtrees.
        y : array-like, optional
            The targets of those rows.
        sample_weight : array-like, optional
            Their weights.
        groups : array-like, optional
            Their groups, which cross-validation does not divide.

        Returns
        -------
        estimator
            A fitted model of the same class. This one is not changed.

        Raises
        ------
        ValueError
            If the tree is already pruned, and the same method is now set to keep more of it.

        Examples
        --------
        >>> from fasttree import DecisionTreeClassifier
        >>> from fasttree.pruning import CostComplexity
        >>> full = DecisionTreeClassifier().fit([[0], [1], [2], [3], [4]], [0, 0, 1, 1, 2])
        >>> full.get_n_leaves(), full.prune(CostComplexity(n_leaves=2)).get_n_leaves()
        (3, 2)
        """
        self._check_fitted()
        chosen = read_method(method, "method")
        _check_paired("prune", X, y, sample_weight, groups)
        if chosen is None:
            return copy.copy(self)
        chosen._check(self.tree_.class_sizes)
        self._check_parameters()
        by_cost = self._cost_weights()
        with Threads(count_threads(self.n_jobs)) as threads:
            data = None
            if X is not None:
                extras = sample_weight, self._class_weight(), groups
                examples = read_examples_like(self.tree_.schema, self._classes, X, y, *extras)
                examples = examples.as_counts() if self._counts_weights else examples
                # Held-out rows are only scored, so they need not be fit to grow a tree on.
                is_training = chosen._rows_needed == "training"
                settings = self._settings(examples) if is_training else Settings(self._criterion)
                data = self._data(by_cost.weigh(examples), settings, threads, by_cost)
            pruned = chosen._prune(by_cost.altered(self.tree_), data)
        if pruned.tree.node_count == self.tree_.node_count:
            check_not_larger(self, chosen)
        model = self._unfitted_with(pruning=method)
        model._set_tree(
            by_cost.restored(pruned.tree), self._classes, pruned.table, **self._inherited()
        )
        return model

    @documented_like(Estimator.fit)
    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> PruningPath:
        """Fit a copy with `ccp_alpha=0`, and list the trees that raising `ccp_alpha` would leave.

        Returns
        -------
        PruningPath
            `ccp_alphas`, each listed once, from 0 up to the one that leaves only the root; and
            `impurities`, each tree's sum over its leaves of impurity times share of all weight.
        """
        model = self._unfitted_with(ccp_alpha=0.0).fit(X, y, sample_weight, groups=groups)
        path = Path(model._cost_weights().altered(model.tree_), "impurity")
        return PruningPath(ccp_alphas=path.values, impurities=path.losses)

    def _unfitted_with(self, **changes: Any) -> Self:
        """An estimator like this one, but for those of the `changes` that are its parameters."""
        parameters = self.get_params().items()
        return type(self)(**{name: changes.get(name, value) for name, value in parameters})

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
        return self._cost_weights().altered(self.tree_).compute_feature_importances()

    @collector_paused()
    def to_text(
        self,
        max_depth: int | None = None,
        *,
        max_leaves: int | None = None,
        exact: bool = False,
        label: Any = None,
        node_numbers: bool = False,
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
        label : class, optional
            Show this class's rate at every node of a tree, in place of the predicted class's.
            With several outputs, it is a class of the first.
        node_numbers : bool
            Show the number of each node of a tree, as `apply` gives it.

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
            str(self._rules_of(member, max_leaves, exact, label, node_numbers))
            if model.rule_sets
            else to_text(self._view(max_depth, max_leaves, exact, label, node_numbers, member))
            for member in model.members
        ]
        numbered = (f"Trial {number}\n{text}" for number, text in enumerate(texts, 1))
        return "\n\n".join(numbered if len(texts) > 1 else texts)

    @collector_paused()
    @documented_like(to_text)
    def to_rules(
        self,
        max_depth: int | None = None,
        *,
        max_leaves: int | None = None,
        exact: bool = False,
        label: Any = None,
        node_numbers: bool = False,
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
            return self._rules_of(rule_sets[0], max_leaves, exact, label, node_numbers)
        return to_rules(self._view(max_depth, max_leaves, exact, label, node_numbers))

    @collector_paused()
    @documented_like(to_text)
    def to_svg(
        self,
        max_depth: int | None = None,
        *,
        max_leaves: int | None = None,
        exact: bool = False,
        label: Any = None,
        node_numbers: bool = False,
    ) -> str:
        """A picture of the tree.

        Returns
        -------
        str
            SVG source.
        """
        from fasttree.export.visual.svg import to_svg

        return to_svg(self._view(max_depth, max_leaves, exact, label, node_numbers))

    @collector_paused()
    @documented_like(to_text)
    def to_dot(
        self,
        max_depth: int | None = None,
        *,
        max_leaves: int | None = None,
        exact: bool = False,
        label: Any = None,
        node_numbers: bool = False,
    ) -> str:
        """The tree as a graph for Graphviz.

        Returns
        -------
        str
            DOT source.
        """
        from fasttree.export.visual.dot import to_dot

        return to_dot(self._view(max_depth, max_leaves, exact, label, node_numbers))

    @collector_paused()
    @documented_like(to_text)
    def to_html(
        self,
        max_depth: int | None = None,
        *,
        max_leaves: int | None = None,
        exact: bool = False,
        label: Any = None,
        node_numbers: bool = False,
        title: str = "Decision tree",
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> str:
        """A page that explains the tree in words, with a picture, a folding tree and the rules.

        Parameters
        ----------
        label : class, optional
            The class whose rate the page gives throughout. By default it is the rarest.
        node_numbers : bool
            Number the nodes of the picture too. The folding tree and the rules always have numbers.
        title : str
            The page's heading.
        X : table, optional
            Held-out rows. Their figures stand beside the training rows', with a gains chart.
        y : array-like, optional
            The targets of those rows.
        sample_weight : array-like, optional
            Their weights.

        Returns
        -------
        str
            Self-contained HTML, to be saved as UTF-8.
        """
        from fasttree.export.node_stats import rarest_class
        from fasttree.export.visual.page.document import to_html

        _check_paired("to_html", X, y, sample_weight)
        label = rarest_class(self.tree_, self._classes) if label is None else label
        view = self._view(max_depth, max_leaves, exact, label, node_numbers, grouping=",")
        segments = None if X is None else self.segments(X, y, sample_weight, label=label)
        table = getattr(self, "pruning_table_", None)
        return to_html(view, title, repr(self), self._criterion.uses_medians, table, segments)

    @documented_like(to_text)
    def plot(
        self,
        ax: Any = None,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        exact: bool = False,
        label: Any = None,
        node_numbers: bool = False,
    ) -> Any:
        """Draw the picture of `to_svg` with matplotlib. Needs the extra `fasttree[plot]`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes, to which the picture is scaled. By default, a new figure of its own size.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from fasttree.export.visual.plot import plot

        return plot(self._view(max_depth, max_leaves, exact, label, node_numbers), ax)

    def _repr_html_(self) -> str | None:
        from fasttree.export.visual.svg import overview, to_svg

        if not self.__sklearn_is_fitted__() or len(self._model.members) > 1:
            return None
        if self._model.rule_sets:
            return self.to_rules()._repr_html_()
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
            f"<p><code>{escape(repr(self))}</code></p>{to_svg(overview(self._stats()))}</div>"
        )

    def _has_variances(self) -> bool:
        return self._criterion.is_variance

    def _stats(self, tree: Tree | None = None, label: Any = None, grouping: str = "") -> TreeStats:
        from fasttree.export.node_stats import TreeStats

        return TreeStats(tree or self.tree_, self._classes, self._has_variances(), label, grouping)

    def _view(
        self,
        max_depth: int | None,
        max_leaves: int | None,
        exact: bool,
        label: Any = None,
        node_numbers: bool = False,
        tree: Tree | None = None,
        grouping: str = "",
    ) -> TreeView:
        from fasttree.export.view import TreeView

        stats = self._stats(tree, label, grouping)
        return TreeView(stats, max_depth, max_leaves, exact, node_numbers)

    def _rules_of(
        self, rule_set: RuleSet, most: int | None, exact: bool, label: Any, node_numbers: bool
    ) -> Rules:
        from fasttree.export.text.rules import rule_set_to_rules

        if label is not None or node_numbers:
            raise WrongModelError(
                f"{'node_numbers' if label is None else 'label'} applies to a tree, and this model "
                "is rules. Leave it out; segments(X, y) gives each rule's number and rate."
            )
        return rule_set_to_rules(rule_set, self._classes[0], most, exact)
