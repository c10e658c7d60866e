"""Fit a forest: CART trees on bootstrap samples, scored on the rows that they did not draw."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np

from fasttree.estimators.fitted_forest import FittedForest
from fasttree.estimators.parameters import draw_seed, is_integer
from fasttree.growth.bagging import Bags, grow_batches, tree_seeds
from fasttree.growth.class_factors import noting_class_factors
from fasttree.inputs.cases import Cases, read_counts
from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import Schema
from fasttree.inputs.targets.weights import weigh_classes
from fasttree.inputs.training import read_examples
from fasttree.kernels.records import Array
from fasttree.predict.ensemble import Member
from fasttree.predict.stack import stacked
from fasttree.pruning.path import apply_ccp_alpha
from fasttree.storage.packed import PackedTree, pack
from fasttree.storage.packed_forest import PackedForest
from fasttree.threads import Threads, count_threads
from fasttree.tree.tree import Tree

_MIN_SHARED_CELLS = 20_000  # a smaller tree is mostly Python's work, which threads cannot share
_ROWS_PER_BATCH = 20_000  # of the trees that are laid out together
_FEW_DRAWS = 10
_MOST_DRAWS = 2**53


class Forest(FittedForest):
    """How both forests grow. The parameters that a tree has too are passed on to each."""

    n_estimators: int
    bootstrap: bool
    oob_score: Any
    max_samples: float | None
    warm_start: bool
    ccp_alpha: float
    random_state: Any
    categorical_features: Any
    verbose: bool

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
            keeps_order=self._keeps_order(),
            n_jobs=self.n_jobs,
        )
        packed, bags = self._to_extend(examples, classes)
        if packed:
            self._warn_of_warm_start(len(packed))
        if len(packed) < self.n_estimators:
            bags = [*bags, self._draw_bags(examples, len(packed))]
            grove = self._grow(examples, classes, bags[-1], packed)
        else:
            grove = self._grove
        scores = {}
        if self.oob_score:
            n_given = examples.table.n_rows + examples.n_dropped
            scores = self._out_of_bag(examples, classes, grove, bags, n_given)
            warn_of_unscored_rows(scores, examples.table.n_rows, stacklevel=3)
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

    def _keeps_order(self) -> bool:
        """A forest that learnt all its categories as nominal is extended in the same way."""
        is_extended = self.warm_start and self.__sklearn_is_fitted__()
        return not is_extended or bool(self._schema.n_ordered_categories.any())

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

    def _warn_of_warm_start(self, n_grown: int) -> None:
        """The first words are scikit-learn's, which users' filters match."""
        class_weight = getattr(self, "class_weight", None)
        if n_grown == self.n_estimators:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees. "
                f"Raise n_estimators above {n_grown}, or set warm_start=False.",
                stacklevel=3,
            )
        elif isinstance(class_weight, str):
            warnings.warn(
                f"class_weight presets such as {class_weight!r} weigh the classes by the rows of "
                "each fit. If warm_start gets other rows each time, give the weights as a dict.",
                stacklevel=3,
            )

    def _draw_bags(self, examples: Examples, n_grown: int) -> Bags:
        seeds = tree_seeds(draw_seed(self.random_state), n_grown, self.n_estimators)
        n_rows, weights = examples.table.n_rows, examples.weights
        if not self.bootstrap:
            return Bags(seeds, n_rows, None, None, examples.kept)
        weight = n_rows if weights is None else float(weights.sum())
        counts = None if self.max_samples else read_counts(examples)
        n_cases = n_rows if counts is None else int(min(counts.sum(), _MOST_DRAWS))
        n_draws = self.max_samples or n_cases
        if not is_integer(n_draws):
            n_draws = max(1, float(n_draws) * weight)
            if n_draws < _FEW_DRAWS and 2 * weight < n_rows:
                warnings.warn(
                    f"max_samples={self.max_samples!r} is a fraction of the total weight, "
                    f"{weight:.3g}, so each tree gets only {int(n_draws)} of {n_rows:,} rows. "
                    "Give a number of rows instead.",
                    stacklevel=3,
                )
        if n_draws > _MOST_DRAWS:
            raise ValueError(
                f"max_samples={self.max_samples!r} asks for more than 2**53 draws. Give a smaller "
                "number of rows; a fraction is of the total weight."
            )
        chances = None if weights is None else weights / weight
        return Bags(seeds, n_rows, int(n_draws), chances, examples.kept)

    def _grow(
        self, examples: Examples, classes: tuple[Array, ...], bags: Bags, older: list[PackedTree]
    ) -> PackedForest:
        def grow(seed: int, own: Threads) -> Tree:
            repeats: Any = bags.repeats(seed)
            if self.bootstrap and self._balances_each_bag():
                repeats, factors = weigh_classes("balanced", examples.y, classes, repeats * 1.0)
                balanced = replace(examples, class_factors=factors)
                tree = noting_class_factors(grower.grow(repeats, seed, own), balanced, repeats)
            else:
                tree = grower.grow(repeats, seed, own)
            tree = apply_ccp_alpha(tree, self.ccp_alpha)
            return replace(tree, schema=older[0].schema) if older else tree

        def finish(trees: list[Tree]) -> tuple[list[PackedTree], Member]:
            return [pack(tree, lean=True) for tree in trees], Member.of(stacked(trees))

        if self.bootstrap:
            examples = replace(examples, weights=None)
        with self._threads(examples) as threads:
            grower = self._new_tree(0)._grower(examples, threads, reused=True)
            most = max(1, _ROWS_PER_BATCH // bags.n_rows)
            grown = grow_batches(grow, finish, bags.seeds, most, threads, bool(self.verbose))
        packed, members = zip(*grown, strict=True)
        return PackedForest([*chain(older, *packed)], None if older else members)

    def _threads(self, examples: Examples) -> Threads:
        is_small = examples.table.n_rows * len(examples.table.schema.types) < _MIN_SHARED_CELLS
        return Threads(1 if is_small else count_threads(self.n_jobs))

    def _out_of_bag(
        self,
        examples: Examples,
        classes: tuple[Array, ...],
        grove: PackedForest,
        all_bags: list[Bags],
        n_given: int,
    ) -> dict[str, Any]:
        if any(bags.n_rows != examples.table.n_rows for bags in all_bags):
            raise ValueError(
                "oob_score needs the rows that the earlier trees were grown on, but X has other "
                "rows. Pass the same, or set oob_score=False or warm_start=False."
            )
        cases = Cases(examples)
        with self._threads(examples) as threads:
            is_in_bag = [
                bits
                for bags in all_bags
                for bits in threads.map(
                    partial(bags.bits, counts=cases.counts), bags.seeds.tolist()
                )
            ]
        votes = grove.ensemble.average(examples.table, self.n_jobs, np.array(is_in_bag))
        has_votes = ~np.isnan(votes[:, 0])
        score = np.nan
        if has_votes.any():
            score = self._score_votes(
                votes[has_votes], examples.y[has_votes], classes, cases.per_row[has_votes]
            )
        if examples.kept is not None:
            votes, of_kept = np.full((n_given, votes.shape[1]), np.nan), votes
            votes[examples.kept] = of_kept
        return {"oob_score_": score, **self._name_votes(votes, examples.class_sizes)}

    def _score_votes(
        self, votes: Array, y: Array, classes: tuple[Array, ...], n_cases: Array
    ) -> Any:
        """The score, with each row counting as its number of cases."""
        raise NotImplementedError

    def _name_votes(self, votes: Array, class_sizes: tuple[int, ...]) -> dict[str, Array]:
        raise NotImplementedError


def warn_of_unscored_rows(scores: dict[str, Any], n_rows: int, stacklevel: int) -> None:
    """`n_rows` are those with weight. The first words are scikit-learn's, as above."""
    [votes] = (value for name, value in scores.items() if name != "oob_score_")
    n_scored = np.count_nonzero(~np.isnan(votes.reshape(len(votes), -1)[:, 0]))
    if n_scored < n_rows:
        warnings.warn(
            "Some inputs do not have OOB scores, since every tree drew them: oob_score_ is from "
            f"{n_scored:,} of {n_rows:,} rows. Raise n_estimators, or lower max_samples.",
            stacklevel=stacklevel,
        )


def _meanings(schema: Schema, classes: tuple[Array, ...], n_outputs: int) -> dict[str, Any]:
    """What the numbers in a tree stand for."""
    return {
        "column names": schema.names,
        "column types": [(column.kind, column.unit, column.is_ordered) for column in schema.types],
        "categories": [column.codes for column in schema.types],
        "outputs": n_outputs,
        "classes": [own.tolist() for own in classes],
    }
