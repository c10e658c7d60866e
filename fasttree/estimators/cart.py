"""CART: binary splits, with scikit-learn's parameters."""

from __future__ import annotations

from typing import Any

from fasttree.estimators.monotonic import read_directions
from fasttree.estimators.parameters import (
    SHARED,
    count_features,
    count_rows,
    draw_seed,
    one_of,
    read_limit,
)
from fasttree.estimators.single_tree import SingleTree, TreeClassifier, TreeRegressor
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.criteria import criterion_named, criterion_names
from fasttree.kernels.grow.criteria.criterion import Criterion


def _check_criterion(criterion: Criterion, examples: Examples) -> None:
    y = examples.y
    if criterion.needs_positive_sums and (y.min() < 0 or not y.any()):
        raise ValueError(
            f"criterion={criterion.name!r} needs y that is never negative and not always zero, "
            f"but it runs from {y.min()} to {y.max()}. Use 'squared_error'."
        )


class Cart(SingleTree):
    _cuts_ordered_categories = True

    criterion: str
    splitter: Any
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: float | str | None
    random_state: Any
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    monotonic_cst: Any
    missing: Any

    @property
    def _criterion(self) -> Criterion:
        return criterion_named(self.criterion)

    def _settings(self, examples: Examples) -> Settings:
        _check_criterion(self._criterion, examples)
        n_features = len(examples.table.schema.types)
        max_features = count_features(self.max_features, n_features)
        is_random = max_features < n_features or self.splitter == "random"
        return Settings(
            missing=self.missing,
            splitter=self.splitter,
            monotonic=read_directions(self.monotonic_cst, examples),
            max_leaves=read_limit(self.max_leaf_nodes),
            max_features=max_features,
            min_rows_leaf=count_rows(self.min_samples_leaf, examples.table.n_rows),
            min_weight_fraction_leaf=float(self.min_weight_fraction_leaf),
            min_impurity_decrease=float(self.min_impurity_decrease),
            seed=draw_seed(self.random_state) if is_random else 0,
            **self._shared_settings(examples),
        )

    def to_shap(self) -> dict[str, Any]:
        """The tree as `shap.TreeExplainer` takes it. Every column must be numeric."""
        from fasttree.export.shap import to_shap

        self._check_fitted()
        return to_shap([self.tree_])

    @property
    def max_features_(self) -> int:
        """The number of columns that `max_features` stands for."""
        self._check_fitted()
        return count_features(self.max_features, self.n_features_in_)


class DecisionTreeClassifier(Cart, TreeClassifier):
    """An exact CART classification tree.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
        The impurity to reduce. The last two are the same, in bits.
    splitter : {"best", "random"}
        Try every cut of a numeric column, or one drawn evenly from its range at the node.
    max_depth : int, optional
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node that splits, and in a leaf; or a fraction of all rows.
    min_weight_fraction_leaf : float
        The least share of all weight in a leaf.
    max_features : int, float, "sqrt" or "log2", optional
        How many columns, drawn at each node, compete. More are drawn while none can split.
    random_state : int or NumPy generator, optional
        Matters only with `max_features` or `splitter="random"`.
    max_leaf_nodes : int, optional
        Keep this many leaves, always splitting the one that gains most.
    min_impurity_decrease : float
        The least fall in impurity, times the node's share of all weight, that a split must bring.
    class_weight : dict, list of dicts or "balanced", optional
        Multiplies `sample_weight`.
    ccp_alpha : float
        scikit-learn's cost-complexity parameter.
    monotonic_cst : sequence or dict of {1, -1, 0}, optional
        By position or name: the second class's probability may only rise, or fall, with a column.
    categorical_features : "from_dtype", or names, positions or a mask
        Columns to treat as categories, besides those of text or category type.
    correct_for_chance : bool
        Let a categorical column with many levels compete only on what it gains beyond chance, so
        that names and postcodes do not take the tree over. False gives the plain search.
    missing : {"learn", "surrogate"}
        Send missing values to the side that gains more, or by the most alike other columns.
    min_impurity : float, optional
        A node at or below this impurity is a leaf.
    min_gain : float, optional
        A split must lower its node's impurity by more than this.
    pruning : str or object from `fasttree.pruning`, optional
    n_jobs : int, optional
        Threads; by default every core that the process may use. It never changes the tree.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    tree_, classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, max_features_,
    feature_importances_
        As in scikit-learn.
    """

    _allowed = SHARED | {"criterion": one_of(*criterion_names(is_regression=False))}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        correct_for_chance: bool = True,
        missing: str = "learn",
        min_impurity: float | None = None,
        min_gain: float | None = None,
        pruning: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())


class DecisionTreeRegressor(Cart, TreeRegressor):
    """An exact CART regression tree.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}
        The loss to reduce. Leaves predict the mean, or with "absolute_error" the median.
    monotonic_cst : sequence or dict of {1, -1, 0}, optional
        By position or name: the prediction may only rise, or fall, with a column.

    The other parameters are those of `DecisionTreeClassifier`.
    """

    _allowed = SHARED | {"criterion": one_of(*criterion_names(is_regression=True))}

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        correct_for_chance: bool = True,
        missing: str = "learn",
        min_impurity: float | None = None,
        min_gain: float | None = None,
        pruning: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())
