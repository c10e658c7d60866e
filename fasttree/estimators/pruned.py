"""Pruning, as the estimators with one tree offer it."""

from __future__ import annotations

import copy
from typing import Any, ClassVar, Self

from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.estimator import Estimator
from fasttree.estimators.parameters import is_integer
from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.inputs.training import read_examples_like
from fasttree.kernels.grow.criteria.criterion import Criterion
from fasttree.kernels.records import Array
from fasttree.pruning.cost_complexity import CostComplexity
from fasttree.pruning.data import PruningData
from fasttree.pruning.method import Method, Pruned
from fasttree.pruning.names import read_method
from fasttree.pruning.path import Path, apply_ccp_alpha
from fasttree.threads import Threads, count_threads
from fasttree.tree.tree import Tree


class PruningPath(dict[str, Array]):
    """`ccp_alphas` and `impurities`, as keys and as attributes, like scikit-learn's result."""

    @property
    def ccp_alphas(self) -> Array:
        return self["ccp_alphas"]

    @property
    def impurities(self) -> Array:
        return self["impurities"]


class Prunable(Estimator):
    """Applies `pruning` and then `ccp_alpha`, for an estimator that has them."""

    _counts_weights: ClassVar[bool] = False  # whether growth reads weights as counts of cases
    pruning_table_: Array

    @property
    def tree_(self) -> Tree:
        """The fitted tree. A rule set or a boosted model has none."""
        return self._fitted_model().single().tree

    @property
    def _criterion(self) -> Criterion:
        raise NotImplementedError

    def _settings(self, examples: Examples) -> Settings:
        raise NotImplementedError

    def _set_tree(self, tree: Tree, classes: tuple[Array, ...], **fitted: Any) -> None:
        raise NotImplementedError

    def _grow(self, examples: Examples, threads: Threads) -> Pruned:
        method = read_method(getattr(self, "pruning", None))
        if method is None:
            pruned = Pruned(Grower(examples, self._settings(examples), threads).grow())
        else:
            method._check(examples.class_sizes)
            pruned = method._grow(self._data(examples, self._settings(examples), threads))
        return pruned._replace(tree=apply_ccp_alpha(pruned.tree, getattr(self, "ccp_alpha", 0.0)))

    def _set_pruned(self, pruned: Pruned, classes: tuple[Array, ...]) -> None:
        table = {} if pruned.table is None else {"pruning_table_": pruned.table}
        self._set_tree(pruned.tree, classes, **table)

    def _data(self, examples: Examples, settings: Settings, threads: Threads) -> PruningData:
        state: Any = getattr(self, "random_state", None)
        seed = int(state) % 2**32 if is_integer(state) else 0
        is_constrained = getattr(self, "monotonic_cst", None) is not None
        return PruningData(examples, settings, threads, seed, is_constrained)

    def prune(
        self, method: str | Method | None, X: Any = None, y: Any = None, sample_weight: Any = None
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
        if (X is None) != (y is None) or (X is None and sample_weight is not None):
            raise ValueError(f"prune got no {'X' if X is None else 'y'}. Give X and y, or neither.")
        if chosen is None:
            return copy.copy(self)
        chosen._check(self.tree_.class_sizes)
        self._check_parameters()
        with Threads(count_threads(self.n_jobs)) as threads:
            data = None
            if X is not None:
                weights = sample_weight, getattr(self, "class_weight", None)
                examples = read_examples_like(self.tree_.schema, self._classes, X, y, *weights)
                examples = examples.as_counts() if self._counts_weights else examples
                # Held-out rows are only scored, so they need not be fit to grow a tree on.
                is_training = chosen._rows_needed == "training"
                settings = self._settings(examples) if is_training else Settings(self._criterion)
                data = self._data(examples, settings, threads)
            pruned = chosen._prune(self.tree_, data)
        if pruned.tree.node_count == self.tree_.node_count:
            self._check_not_larger(chosen)
        model = self._unfitted_with(pruning=method)
        model._set_pruned(pruned, self._classes)
        return model

    def _check_not_larger(self, method: Method) -> None:
        """A method that cuts nothing may be asking for branches that an earlier one removed."""
        pruning, alpha = getattr(self, "pruning", None), getattr(self, "ccp_alpha", 0.0)
        table = vars(self).get("pruning_table_")
        # Only cross-validation makes a table, and not every estimator has a `pruning` to show it.
        earlier = read_method(pruning) if table is None else CostComplexity()
        steps = [(earlier, table), (CostComplexity(alpha) if alpha else None, None)]
        for step, own_table in steps:
            fitted = Pruned(self.tree_, own_table)
            if isinstance(step, type(method)) and method._may_keep_more(step, fitted):
                raise ValueError(
                    f"This tree is already pruned, so {method!r} cannot have the branches that it "
                    "might keep. Prune a model that was fitted without pruning or ccp_alpha, or "
                    "fit again with this method as pruning."
                )

    @documented_like(Estimator.fit)
    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> PruningPath:
        """Fit a copy with `ccp_alpha=0`, and list the trees that raising `ccp_alpha` would leave.

        Returns
        -------
        PruningPath
            `ccp_alphas`, each listed once, from 0 up to the one that leaves only the root; and
            `impurities`, each tree's sum over its leaves of impurity times share of all weight.
        """
        tree = self._unfitted_with(ccp_alpha=0.0).fit(X, y, sample_weight).tree_
        path = Path(tree, "impurity")
        return PruningPath(ccp_alphas=path.values, impurities=path.losses)

    def _unfitted_with(self, **changes: Any) -> Self:
        """An estimator like this one, but for those of the `changes` that are its parameters."""
        parameters = self.get_params().items()
        return type(self)(**{name: changes.get(name, value) for name, value in parameters})
