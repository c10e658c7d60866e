"""The methods that examine and steer a fitted tree. `fasttree.steering` does the work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.estimator import Estimator
from fasttree.estimators.parameters import is_integer
from fasttree.estimators.single_tree import SingleTree
from fasttree.growth.grower import Grower
from fasttree.inputs.examples import Examples
from fasttree.inputs.training import read_examples_like
from fasttree.pruning.costs import CostWeights
from fasttree.pruning.names import read_method
from fasttree.threads import Threads, count_threads
from fasttree.tree.tree import Tree

if TYPE_CHECKING:  # a program that only predicts does not wait for these to load
    from fasttree.steering.branches import Branch
    from fasttree.steering.candidates import Candidates, NodeSearch


class SteerableTree(SingleTree):
    """An algorithm that does more than grow and prune overrides `_grower` or `_regrow`."""

    @documented_like(Estimator.fit)
    def splits_at(self, node: int, X: Any, y: Any, sample_weight: Any = None) -> Candidates:
        """Each column's best split of the rows at a node, by the model's own criterion.

        Class weights, costs, constraints and the least size of a leaf count as they do in `fit`.
        The rules that stop growth do not, so a leaf has candidates too.

        Parameters
        ----------
        node : int
            A node's number, as `apply` gives it. The root is 0.
        X : table
            The training rows, or others. Those that reach the node are searched.

        Returns
        -------
        Candidates
            A sequence with an entry for each column, best first, that prints as a table. Its
            `to_records()` has `feature`, `split`, `at`, `score`, `gain`, `impurity`,
            `split_information`, `rows` and `is_used`.

        Examples
        --------
        >>> from fasttree import DecisionTreeClassifier
        >>> X, y = [[20, 1], [30, 0], [50, 1], [60, 1]], ["no", "no", "yes", "yes"]
        >>> model = DecisionTreeClassifier().fit(X, y, feature_names=["age", "cars"])
        >>> model.splits_at(0, X, y)
        column    gain  Gini after  split
           age  0.5000      0.0000  age <= 40 | age > 40
          cars  0.1667      0.3333  cars <= 0 | cars > 0
        """
        from fasttree.steering.arguments import read_node, rows_at

        node = read_node(self.tree_, node)
        examples = self._read_examples(X, y, sample_weight, self._class_weight())
        with Threads(count_threads(self.n_jobs)) as threads:
            search = self._node_search(examples, threads)
            return search.candidates([rows_at(self.tree_, node, examples)])[0]

    @documented_like(splits_at)
    def to_steps(self, X: Any, y: Any, max_depth: int = 3, *, sample_weight: Any = None) -> str:
        """The textbook's working: at each node its impurity, every column's score and the winner.

        Parameters
        ----------
        X : table
            The training rows, which the model does not keep.
        max_depth : int
            How many levels of splits to work out.

        Returns
        -------
        str
            A paragraph for each node, depth first.
        """
        from fasttree.steering.steps import to_steps

        stats = self._stats()
        if not (is_integer(max_depth) and max_depth >= 0):
            raise ValueError(f"max_depth must be an integer from 0; got {max_depth!r}.")
        examples = self._read_examples(X, y, sample_weight, self._class_weight())
        with Threads(count_threads(self.n_jobs)) as threads:
            return to_steps(self._node_search(examples, threads), stats, examples, int(max_depth))

    @documented_like(splits_at)
    def refit_leaves(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A new model with the same splits, and the counts and leaf values of these rows.

        A leaf that gets no row takes its parent's values. `monotonic_cst` still holds.

        Parameters
        ----------
        X : table
            Any rows. Those that take a branch which had no training rows are left out.

        Returns
        -------
        estimator
            A fitted model of the same class, without class weights or costs.

        Examples
        --------
        >>> from fasttree import DecisionTreeRegressor
        >>> model = DecisionTreeRegressor().fit([[1], [9]], [10, 90])
        >>> model.refit_leaves([[2], [3], [8]], [20, 30, 70]).predict([[1], [9]]).tolist()
        [25.0, 70.0]
        """
        from fasttree.steering.recounting import refit

        tree, examples = self.tree_, self._read_examples(X, y, sample_weight)
        (tree,) = refit([tree], examples, self._settings(examples))
        model, kept = self._unfitted_with(class_weight=None, costs=None), self._inherited()
        kept.pop("costs_", None)
        model._set_tree(tree, self._classes, **kept)
        return model

    @documented_like(splits_at)
    def collapse(self, node: int) -> Self:
        """A new model in which a node is a leaf.

        Returns
        -------
        estimator
            A fitted model of the same class. Its nodes are numbered anew.

        Examples
        --------
        >>> from fasttree import DecisionTreeRegressor
        >>> model = DecisionTreeRegressor().fit([[1], [2], [9]], [10, 20, 90])
        >>> model.collapse(1).predict([[1], [2], [9]]).tolist()
        [15.0, 15.0, 90.0]
        """
        from fasttree.steering.arguments import read_node

        tree = self.tree_
        return self._with_tree(tree.cut(np.arange(tree.node_count) == read_node(tree, node)))

    @documented_like(Estimator.fit, splits_at)
    def resplit(
        self,
        node: int,
        X: Any,
        y: Any,
        feature: str | int,
        at: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
    ) -> Self:
        """A new model that splits a node on a given column, and regrows what lies below it.

        Each branch is grown and pruned with the model's own settings, within the depth and the
        leaves that the rest of the tree leaves over. The split itself stays, whatever they say.

        Parameters
        ----------
        X : table
            The training rows; after `refit_leaves`, the rows that it was given.
        feature : str or int
            The column's name or position.
        at : value or list of categories, optional
            The highest value, or the categories, of the first of two branches. By default the
            column's best split.

        Returns
        -------
        estimator
            A fitted model of the same class. Its nodes are numbered anew.

        Examples
        --------
        >>> from fasttree import DecisionTreeClassifier
        >>> X, y = [[17, 9], [30, 0], [50, 8], [60, 9]], ["no", "no", "yes", "yes"]
        >>> model = DecisionTreeClassifier().fit(X, y, feature_names=["age", "income"])
        >>> print(model.resplit(0, X, y, "age", at=18).to_text(max_depth=1).splitlines()[1])
        |-- age <= 18 -> no (1 row, 100%)
        """
        from fasttree.steering.arguments import read_feature, read_node
        from fasttree.steering.resplitting import as_training_rows, resplit

        tree, method = self.tree_, read_method(getattr(self, "pruning", None))
        node, position = read_node(tree, node), read_feature(tree.schema, feature)
        examples = self._read_examples(X, y, sample_weight, self._class_weight(), groups)
        examples = as_training_rows(tree, node, examples, self._criterion, method)
        by_cost = CostWeights.of(vars(self).get("costs_"), examples)
        with Threads(count_threads(self.n_jobs)) as threads:
            search = self._node_search(examples, threads)

            def regrow(branches: list[Branch]) -> list[Tree]:
                return self._regrow(branches, examples, search.grower, threads)

            tree = resplit(tree, node, position, at, examples, search, by_cost, method, regrow)
        return self._with_tree(tree)

    def _grower(self, examples: Examples, threads: Threads) -> Grower:
        """A `reused` grower that searches a node as `fit` does."""
        examples = CostWeights.of(vars(self).get("costs_"), examples).weigh(examples)
        return Grower(examples, self._settings(examples), threads, reused=True)

    def _regrow(
        self, branches: list[Branch], examples: Examples, grower: Grower, threads: Threads
    ) -> list[Tree]:
        """A pruned subtree for each branch, with the rows' own counts. `grower` is `_grower`'s."""
        from fasttree.steering.branches import regrow

        by_cost = CostWeights.of(vars(self).get("costs_"), examples)
        data = self._data(grower.examples, grower.settings, threads, by_cost)
        pruning = read_method(getattr(self, "pruning", None)), getattr(self, "ccp_alpha", 0.0)
        return [by_cost.restored(regrow(grower, branch, data, *pruning)) for branch in branches]

    def _node_search(self, examples: Examples, threads: Threads) -> NodeSearch:
        from fasttree.steering.candidates import NodeSearch

        return NodeSearch(self._cost_weights().altered(self.tree_), self._grower(examples, threads))

    def _read_examples(
        self, X: Any, y: Any, sample_weight: Any, class_weight: Any = None, groups: Any = None
    ) -> Examples:
        """Rows that must suit the model's columns and classes."""
        from fasttree.steering.arguments import check_targets

        self._check_parameters()
        extras = sample_weight, class_weight, groups
        examples = read_examples_like(self._schema, self._classes, X, y, *extras)
        check_targets(examples, self.n_outputs_)
        return examples.as_counts() if self._counts_weights else examples

    def _with_tree(self, tree: Tree) -> Self:
        model = self._unfitted_with()
        model._set_tree(tree, self._classes, **self._inherited())
        return model
