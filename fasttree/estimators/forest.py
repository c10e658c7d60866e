"""Random forests: CART trees on bootstrap samples, with scikit-learn's parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fasttree.estimators.base import Classifier, Regressor, r_squared
from fasttree.estimators.cart import Cart, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.estimators.deployable import Deployable
from fasttree.estimators.parameters import FLAG, NONE, Allowed, draw_seed, integer, is_integer
from fasttree.estimators.readable import read_row
from fasttree.growth.bagging import Bags, grow_each, tree_seeds
from fasttree.inputs.examples import Examples
from fasttree.inputs.reading import read_like
from fasttree.inputs.schema import Schema
from fasttree.inputs.table import Table
from fasttree.inputs.training import read_examples
from fasttree.inputs.weights import weigh_classes
from fasttree.kernels.records import Array
from fasttree.pruning.path import apply_ccp_alpha
from fasttree.storage.errors import require
from fasttree.storage.grove import Grove
from fasttree.storage.model import Fit
from fasttree.storage.packed import PackedTree, pack
from fasttree.threads import Threads, count_threads
from fasttree.tree.ensemble import Member, likeliest
from fasttree.tree.tree import Tree

if TYPE_CHECKING:
    from fasttree.export.explanation import Explanation

_MIN_SHARED_CELLS = 20_000  # a smaller tree is mostly Python's work, which threads cannot share
_MOST_DRAWS = 2**53

_ALLOWED = {
    "n_estimators": integer(1),
    "bootstrap": FLAG,
    "oob_score": FLAG | Allowed("a function", callable),
    "warm_start": FLAG,
    "max_samples": integer(1)
    | Allowed(
        "a fraction above 0",
        lambda value: isinstance(value, float | np.floating) and 0 < float(value) < np.inf,
    )
    | NONE,
}


class Forest(Deployable):
    """What both forests do. The parameters that a tree has too are passed on to each."""

    n_estimators: int
    bootstrap: bool
    oob_score: Any
    max_samples: float | None
    warm_start: bool
    ccp_alpha: float
    random_state: Any
    categorical_features: Any
    n_jobs: int | None
    verbose: bool

    _tree_type: ClassVar[type[Cart]]
    _grove: Grove
    _bags: list[Bags]  # one for each call of `fit` that added trees

    _stored: ClassVar[Mapping[str, type]] = {
        "trees": list,
        "bags": list,
        "oob_score_": object,
        "oob_decision_function_": np.ndarray,
        "oob_prediction_": np.ndarray,
    }
    _rebuilt = ("_grove", "_bags")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, feature_names: Any = None) -> Self:
        """Grow the trees. If this fails or is interrupted, the estimator stays as it was.

        The arguments are those of a single tree's `fit`. With `bootstrap`, a row's weight is its
        chance of being drawn.
        """
        self._check_parameters()
        examples, classes = read_examples(
            X,
            y,
            sample_weight,
            regression=not self._is_classifier,
            class_weight=self._class_weight(),
            categorical_features=self.categorical_features,
            feature_names=feature_names,
        )
        packed, bags = self._to_extend(examples, classes)
        if len(packed) < self.n_estimators:
            bags = [*bags, self._draw_bags(examples, len(packed))]
            grove = self._grow(examples, classes, bags[-1], packed)
        else:
            grove = self._grove
        scores = {}
        if self.oob_score:
            scores = self._out_of_bag(examples, classes, grove, bags, len(y))
        self._set_fitted(
            grove.schema, classes, examples.y.shape[1], _grove=grove, _bags=bags, **scores
        )
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name, value in (("oob_score", self.oob_score), ("max_samples", self.max_samples)):
            if value and not self.bootstrap:
                raise ValueError(
                    f"{name}={value!r} needs rows to be drawn, but bootstrap is False. "
                    f"Set bootstrap=True, or leave {name} out."
                )

    def _balances_each_bag(self) -> bool:
        class_weight = getattr(self, "class_weight", None)
        return isinstance(class_weight, str) and class_weight == "balanced_subsample"

    def _class_weight(self) -> Any:
        """What applies to the whole table."""
        if self._balances_each_bag():
            return None if self.bootstrap else "balanced"
        return getattr(self, "class_weight", None)

    def _to_extend(
        self, examples: Examples, classes: tuple[Array, ...]
    ) -> tuple[list[PackedTree], list[Bags]]:
        """The trees that a warm start keeps, and their bags."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return [], []
        if self.n_estimators < len(self._grove):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={len(self._grove)} when warm_start is True."
            )
        learnt = _meanings(self._grove.schema, self._classes, self.n_outputs_)
        given = _meanings(examples.table.schema, classes, examples.y.shape[1])
        for part in (part for part in learnt if learnt[part] != given[part]):
            raise ValueError(
                f"warm_start adds trees to a forest, but the {part} differ from those that it "
                "was fitted on. Pass data with the same, or set warm_start=False."
            )
        return self._grove.packed, self._bags

    def _draw_bags(self, examples: Examples, n_grown: int) -> Bags:
        seeds = tree_seeds(draw_seed(self.random_state), n_grown, self.n_estimators)
        n_rows, weights = examples.table.n_rows, examples.weights
        if not self.bootstrap:
            return Bags(seeds, n_rows, None, None, examples.kept)
        weight = n_rows if weights is None else float(weights.sum())
        n_draws = self.max_samples or n_rows
        if not is_integer(n_draws):
            n_draws = max(1, float(n_draws) * weight)
        if n_draws > _MOST_DRAWS:
            raise ValueError(
                f"max_samples={self.max_samples!r} asks for {n_draws:.3g} draws; the limit is "
                "2**53. A fraction is of the total weight: give a number of rows instead."
            )
        chances = None if weights is None else weights / weight
        return Bags(seeds, n_rows, int(n_draws), chances, examples.kept)

    def _grow(
        self, examples: Examples, classes: tuple[Array, ...], bags: Bags, older: list[PackedTree]
    ) -> Grove:
        def grow(seed: int, own: Threads) -> tuple[PackedTree, Member]:
            repeats: Any = bags.repeats(seed)
            if self.bootstrap and self._balances_each_bag():
                repeats = weigh_classes("balanced", examples.y, classes, repeats.astype(float))
            tree = apply_ccp_alpha(grower.grow(repeats, seed, own), self.ccp_alpha)
            if older:
                tree = replace(tree, schema=older[0].schema)
            return pack(tree, lean=True), Member.of(tree)

        if self.bootstrap:
            examples = replace(examples, weights=None)
        is_small = examples.table.n_rows * len(examples.table.schema.types) < _MIN_SHARED_CELLS
        with Threads(1 if is_small else count_threads(self.n_jobs)) as threads:
            grower = self._new_tree(0)._grower(examples, threads, reused=True)
            grown = grow_each(grow, bags.seeds, threads, bool(self.verbose))
        packed, members = map(list, zip(*grown, strict=True))
        return Grove(older + packed, None if older else members)

    def _new_tree(self, seed: int | None) -> Cart:
        shared = (self._defaults.keys() & self._tree_type._defaults) - {"class_weight", "verbose"}
        parameters = {name: getattr(self, name) for name in shared} | {"random_state": seed}
        return self._tree_type(**parameters)

    def _out_of_bag(
        self,
        examples: Examples,
        classes: tuple[Array, ...],
        grove: Grove,
        all_bags: list[Bags],
        n_given: int,
    ) -> dict[str, Any]:
        if any(bags.n_rows != examples.table.n_rows for bags in all_bags):
            raise ValueError(
                "oob_score needs the rows that the earlier trees were grown on, but X has other "
                "rows. Pass the same, or set oob_score=False or warm_start=False."
            )
        is_in_bag = [np.packbits(bags.repeats(s) > 0) for bags in all_bags for s in bags.seeds]
        votes = grove.ensemble.average(examples.table, self.n_jobs, np.array(is_in_bag))
        has_votes = ~np.isnan(votes[:, 0])
        score = np.nan
        if has_votes.any():
            score = self._score_votes(votes[has_votes], examples.y[has_votes], classes)
        if examples.kept is not None:
            votes, of_kept = np.full((n_given, votes.shape[1]), np.nan), votes
            votes[examples.kept] = of_kept
        return {"oob_score_": score, **self._name_votes(votes, examples.class_sizes)}

    def _score_votes(self, votes: Array, y: Array, classes: tuple[Array, ...]) -> Any:
        raise NotImplementedError

    def _name_votes(self, votes: Array, class_sizes: tuple[int, ...]) -> dict[str, Array]:
        raise NotImplementedError

    def _results(self) -> dict[str, Any]:
        return {"trees": self._grove.packed, "bags": self._bags, **super()._results()}

    def _restore(self, fit: Fit) -> None:
        scores = dict(fit.results)
        packed, bags = scores.pop("trees"), scores.pop("bags")
        require(all(isinstance(tree, PackedTree) for tree in packed), "a tree is missing")
        require(sum(len(own.seeds) for own in bags) == len(packed), "its trees are miscounted")
        super()._restore(fit._replace(results=scores | {"_grove": Grove(packed), "_bags": bags}))

    def _voters(self) -> list[Tree]:
        return list(self._grove)

    def _read(self, X: Any) -> Table:
        self._check_fitted()
        return read_like(self._grove.schema, X)

    def _average(self, X: Any) -> Array:
        table = self._read(X)
        return self._grove.ensemble.average(table, self.n_jobs)

    def apply(self, X: Any) -> Array:
        """(rows, trees): the number of the node where each row ends in each tree."""
        table = self._read(X)
        return self._grove.ensemble.walker.ends(table, self._grove.node_at, self.n_jobs).T

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """The trees' decision paths side by side, and the column where each tree's nodes start."""
        from scipy.sparse import hstack

        table = self._read(X)
        paths = [estimator._paths(table) for estimator in self.estimators_]
        return hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    def explain(self, row: Any, *, label: Any = None, output: int = 0) -> Explanation:
        """Why a row gets its prediction: as for one tree, with contributions averaged over all."""
        from fasttree.export.explanation import explain_ensemble

        self._check_fitted()
        grove = self._grove
        table = read_row(grove.schema, row)
        return explain_ensemble(grove.ensemble, grove, self._classes, table, label, output)

    def to_shap(self) -> dict[str, Any]:
        """The forest as `shap.TreeExplainer` takes it. Every column must be numeric."""
        from fasttree.export.shap import to_shap

        self._check_fitted()
        return to_shap(self._grove)

    @property
    def estimator_(self) -> Cart:
        """An unfitted tree with the forest's parameters."""
        self._check_fitted()
        return self._new_tree(None)

    @property
    def estimators_(self) -> Sequence[Cart]:
        """The fitted trees. Each is unpacked when it is read; `list(...)` keeps them all."""
        self._check_fitted()
        seeds = np.concatenate([bags.seeds for bags in self._bags])
        return _Estimators(self._grove, self._new_tree(None), self._classes, seeds)

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that were drawn for each tree, in rising order."""
        self._check_fitted()
        return [bags.rows(seed) for bags in self._bags for seed in bags.seeds]

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in impurity, averaged over the trees."""
        self._check_fitted()
        return self._grove.importances.copy()

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __bool__(self) -> bool:
        return True  # otherwise `if model:` would ask an unfitted forest for its length


class _Estimators(Sequence[Cart]):
    def __init__(
        self, grove: Grove, template: Cart, classes: tuple[Array, ...], seeds: Array
    ) -> None:
        self._grove, self._template, self._classes, self._seeds = grove, template, classes, seeds

    def __len__(self) -> int:
        return len(self._grove)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        parameters = self._template.get_params() | {"random_state": int(self._seeds[index])}
        estimator = type(self._template)(**parameters)
        estimator._set_tree(self._grove[index], self._classes)
        return estimator

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f"<{len(self)} fitted {type(self._template).__name__} objects>"


def _meanings(schema: Schema, classes: tuple[Array, ...], n_outputs: int) -> dict[str, Any]:
    """What the numbers in a tree stand for."""
    return {
        "column names": schema.names,
        "column types": [(column.kind, column.unit) for column in schema.types],
        "categories": [column.codes for column in schema.types],
        "outputs": n_outputs,
        "classes": [own.tolist() for own in classes],
    }


class RandomForestClassifier(Forest, Classifier):
    """A random forest of exact CART trees, which averages their class probabilities.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt" or "log2", or None for all
        How many columns, drawn at each node, compete.
    bootstrap : bool
        Grow each tree on rows drawn with replacement, instead of on all.
    max_samples : int or float, optional
        How many to draw: a number, or a fraction of the total weight. By default, as many as
        there are rows.
    oob_score : bool or callable
        Score each row with the trees that did not draw it, by accuracy or `metric(y, predicted)`.
    random_state : int or NumPy generator, optional
        With an integer the forest is always the same, whatever `n_jobs` is.
    warm_start : bool
        Make `fit` add trees to the fitted ones, up to `n_estimators`.
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", optional
        Multiplies `sample_weight`. "balanced_subsample" balances the rows drawn for each tree.
    n_jobs : int, optional
        Threads; by default every core that the process may use.
    verbose : bool
        Show a progress bar.

    The other parameters are those of `DecisionTreeClassifier`.

    Attributes
    ----------
    estimators_, estimators_samples_, classes_, n_classes_, n_outputs_, n_features_in_,
    feature_names_in_, feature_importances_
        As in scikit-learn.
    oob_score_, oob_decision_function_
        With `oob_score`. A row that every tree drew has NaN, and is left out of the score.
    """

    _tree_type = DecisionTreeClassifier
    _allowed = DecisionTreeClassifier._allowed | _ALLOWED

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep(locals())

    _predict_shares = Forest._average

    def _predict_labels(self, X: Any) -> Array:
        table = self._read(X)
        return self._grove.ensemble.labels(table, self.n_jobs)

    def _score_votes(self, votes: Array, y: Array, classes: tuple[Array, ...]) -> Any:
        predicted = likeliest(votes, tuple(map(len, classes)))
        if not callable(self.oob_score):
            return float(np.mean((predicted == y).all(axis=1)))
        truth, guesses = (
            np.stack([own[at] for own, at in zip(classes, labels.T, strict=True)], axis=1)
            for labels in (y, predicted)
        )
        return self.oob_score(_flat(truth), _flat(guesses))

    def _name_votes(self, votes: Array, class_sizes: tuple[int, ...]) -> dict[str, Array]:
        shares = np.zeros((len(votes), max(class_sizes), len(class_sizes)))
        for output, own in enumerate(np.split(votes, np.cumsum(class_sizes[:-1], dtype=int), 1)):
            shares[:, : own.shape[1], output] = own
        return {"oob_decision_function_": _flat(shares)}


class RandomForestRegressor(Forest, Regressor):
    """A random forest of exact CART trees, which averages their predictions.

    The parameters are those of `RandomForestClassifier` and `DecisionTreeRegressor`. With
    `oob_score`, `oob_score_` is R² and `oob_prediction_` holds the predictions.
    """

    _tree_type = DecisionTreeRegressor
    _allowed = DecisionTreeRegressor._allowed | _ALLOWED

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep(locals())

    _predict_means = Forest._average

    def _score_votes(self, votes: Array, y: Array, classes: tuple[Array, ...]) -> Any:
        if callable(self.oob_score):
            return self.oob_score(_flat(y), _flat(votes))
        return r_squared(y, votes, None)

    def _name_votes(self, votes: Array, class_sizes: tuple[int, ...]) -> dict[str, Array]:
        return {"oob_prediction_": _flat(votes)}


def _flat(by_output: Array) -> Array:
    """Without the last axis, if there is only one output."""
    return by_output[..., 0] if by_output.shape[-1] == 1 else by_output
