"""What every estimator with one tree does."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Self

from fasttree.estimators.base import Classifier, Regressor
from fasttree.estimators.deployable import DeployableTree
from fasttree.estimators.parameters import count_rows, read_limit
from fasttree.estimators.pruned import Prunable
from fasttree.estimators.readable import Readable
from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.inputs.reading import read_like
from fasttree.inputs.table import Table
from fasttree.inputs.training import read_examples
from fasttree.kernels.records import Array
from fasttree.predict.tree_model import TreeModel
from fasttree.threads import Threads, count_threads
from fasttree.tree.tree import Tree


class SingleTree(Prunable, Readable, DeployableTree):
    """An algorithm is a subclass that lists its parameters and turns them into `Settings`."""

    _cuts_ordered_categories: ClassVar[bool] = False

    max_depth: int | None
    min_samples_split: float
    min_impurity: float | None
    min_gain: float | None
    categorical_features: Any
    n_jobs: int | None
    verbose: bool

    tree_: Tree
    _router: TreeModel

    def fit(self, X: Any, y: Any, sample_weight: Any = None, feature_names: Any = None) -> Self:
        """Grow the tree. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, list of rows, data frame or sparse matrix
            NaN, None, NaT and null are missing values.
        y : array-like of shape (rows,) or (rows, outputs)
        sample_weight : array-like of shape (rows,), optional
            Weight k acts as k copies of a row, and weight 0 as no row.
        feature_names : sequence of str, optional
            Names for columns that have none.
        """
        self._check_parameters()
        examples, classes = read_examples(
            X,
            y,
            sample_weight,
            regression=not self._is_classifier,
            class_weight=getattr(self, "class_weight", None),
            categorical_features=self.categorical_features,
            feature_names=feature_names,
            several_outputs=self._takes_several_outputs,
            keeps_order=self._cuts_ordered_categories,
            n_jobs=self.n_jobs,
        )
        if self._counts_weights:
            examples = examples.as_counts()
        with Threads(count_threads(self.n_jobs)) as threads:
            self._learn(examples, classes, threads)
        return self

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

    def _grower(self, examples: Examples, threads: Threads, reused: bool) -> Grower:
        return Grower(examples, self._settings(examples), threads, reused)

    def _set_tree(self, tree: Tree, classes: tuple[Array, ...], **fitted: Any) -> None:
        self._set_fitted(
            tree.schema, classes, tree.n_outputs, tree_=tree, _router=TreeModel(tree), **fitted
        )

    def _read(self, X: Any) -> Table:
        self._check_fitted()
        return read_like(self.tree_.schema, X, self.n_jobs)

    def apply(self, X: Any) -> Array:
        """The number of the node in `tree_` where each row ends."""
        table = self._read(X)
        return self._router.apply(table, self.n_jobs)

    def decision_path(self, X: Any) -> Any:
        """A SciPy CSR matrix of rows by nodes, with a 1 for each node that a row passes."""
        table = self._read(X)
        return self._router.decision_path(table, self.n_jobs)

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        self._check_fitted()
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves. A category's branch counts even if no training row took it."""
        self._check_fitted()
        return self.tree_.n_leaves + self.tree_.n_empty_branches

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in impurity over all splits."""
        self._check_fitted()
        return self.tree_.compute_feature_importances()


class TreeClassifier(SingleTree, Classifier):
    def _predict_labels(self, X: Any) -> Array:
        table = self._read(X)
        return self._router.labels(table, self.n_jobs)

    def _predict_classes(self, X: Any) -> Array:
        table = read_like(self.tree_.schema, X, self.n_jobs)
        return self._router.labels(table, self.n_jobs, self._classes[0])

    def _predict_shares(self, X: Any) -> Array:
        table = self._read(X)
        return self._router.shares(table, self.n_jobs)


class TreeRegressor(SingleTree, Regressor):
    def _predict_means(self, X: Any) -> Array:
        table = self._read(X)
        return self._router.means(table, self.n_jobs)
