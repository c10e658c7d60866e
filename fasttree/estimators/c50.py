"""C5.0: a tree or a rule set, or several of either that are boosted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fasttree.c50.boosting import boost
from fasttree.c50.costs import labelled, read_costs, router_of, weighed
from fasttree.c50.learner import Learner
from fasttree.c50.votes import BoostedEnsemble, voter
from fasttree.c50.winnowing import winnow
from fasttree.estimators.parameters import FLAG, N_TREES, SHARED, Allowed, number
from fasttree.estimators.readable import read_row
from fasttree.estimators.single_tree import TreeClassifier
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.inputs.reading import read_like
from fasttree.kernels.grow.criteria.logarithmic import ENTROPY
from fasttree.kernels.records import Array
from fasttree.predict.rule_ensemble import RuleEnsemble
from fasttree.pruning.method import Method
from fasttree.storage.errors import require
from fasttree.storage.model import Fit
from fasttree.storage.packed import PackedTree, pack
from fasttree.storage.packed_forest import PackedForest
from fasttree.storage.rule_sets import checked
from fasttree.threads import Threads
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree

if TYPE_CHECKING:
    from onnx import ModelProto

    from fasttree.explain.explanation import Explanation
    from fasttree.export.predictor import Predictor
    from fasttree.export.text.rules import Rules


class NoSingleTreeError(ValueError, AttributeError):
    """Something that only one tree has was asked of a rule set, or of boosted trees."""


class C50Classifier(TreeClassifier):
    """Quinlan's C5.0: a small pruned tree, or rules made from it, and boosting of either.

    A tree shares a row with a missing value among its branches; a rule does not cover it. Weights
    are counts of cases, and are scaled up if they average under 1.

    Parameters
    ----------
    trials : int
        Boost up to this many trees or rule sets. It stops early where they get too good or too
        bad, and with fewer than three the first is used alone.
    rules : bool
        Make overlapping rules that vote, with a default class.
    subsets : bool
        Let categories share a branch.
    winnow : bool
        First drop the columns that a tree on half of the rows does as well without.
    costs : dict, optional
        What an error costs where that is not 1: `{true: {predicted: cost}}`, or
        `{(true, predicted): cost}`. `predict` then aims at the least cost.
    min_cases : float
        The weight that two branches of a split should have.
    confidence : float
        Between 0 and 1; less prunes harder.

    The other parameters are those of `DecisionTreeClassifier`.

    Attributes
    ----------
    tree_
        The tree, of a model that is just one.
    estimators_ : list of C50Classifier
        A model for each trial that was kept.
    costs_ : ndarray of shape (classes, classes)
        By true and then by predicted class, if errors differ in cost.
    winnowed_ : ndarray of bool
        With `winnow`: for each column, whether it was dropped.
    """

    _takes_several_outputs = False
    _criterion = ENTROPY
    _counts_weights = True
    _allowed = SHARED | {
        "trials": N_TREES,
        "confidence": Allowed(
            "a number between 0 and 1", lambda value: number(0).accepts(value) and 0 < value < 1
        ),
        **dict.fromkeys(("rules", "subsets", "winnow"), FLAG),
    }
    _stored: ClassVar[Mapping[str, type]] = {
        "trees": list,
        "rule_sets": list,
        "costs_": np.ndarray,
        "winnowed_": np.ndarray,
    }
    _rebuilt = ("_trials", "_voting")

    trials: int
    rules: bool
    subsets: bool
    winnow: bool
    costs: Any
    min_cases: float
    confidence: float
    _trials: Sequence[Any]  # trees, or rule sets
    _voting: BoostedEnsemble | RuleEnsemble | None  # None for one tree, which has a router

    def __init__(
        self,
        *,
        trials: int = 1,
        rules: bool = False,
        subsets: bool = True,
        winnow: bool = False,
        costs: Mapping[Any, Any] | None = None,
        min_cases: float = 2,
        confidence: float = 0.25,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_impurity: float | None = None,
        min_gain: float | None = None,
        categorical_features: Any = "from_dtype",
        correct_for_chance: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    # Fitting.

    def _settings(self, examples: Examples) -> Settings:
        return Settings(
            selection="c50",
            categories="groups" if self.subsets else "branches",
            missing="spread",
            min_cases=float(self.min_cases),
            **self._shared_settings(examples),
        )

    def _learn(self, examples: Examples, classes: tuple[Array, ...], threads: Threads) -> None:
        costs = read_costs(self.costs, classes[0])
        fitted = {} if costs is None else {"costs_": costs}
        learner = Learner(examples, self._settings(examples), threads, self.confidence, costs)
        if self.winnow:
            is_kept = winnow(learner)
            learner = learner.with_selection(
                is_allowed=learner.grower.selection.is_allowed & is_kept
            )
            fitted["winnowed_"] = ~is_kept
        models = boost(learner, int(self.trials), bool(self.rules))
        is_grove = len(models) > 1 and not self.rules
        self._set_trials(
            PackedForest(list(map(pack, models))) if is_grove else models, classes, **fitted
        )

    def _set_trials(self, trials: Sequence[Any], classes: tuple[Array, ...], **fitted: Any) -> None:
        costs = fitted.get("costs_")
        voting: BoostedEnsemble | RuleEnsemble | None = None
        if isinstance(trials, PackedForest):
            schema, voting = trials.schema, BoostedEnsemble(trials, costs)
        elif isinstance(trials[0], RuleSet):
            schema, voting = trials[0].tree.schema, RuleEnsemble(trials)
        else:
            [tree] = trials
            schema, fitted["tree_"], fitted["_router"] = tree.schema, tree, router_of(tree, costs)
        self._set_fitted(schema, classes, 1, _trials=trials, _voting=voting, **fitted)

    def _set_tree(self, tree: Tree, classes: tuple[Array, ...], **fitted: Any) -> None:
        self._set_trials([labelled(tree, fitted.get("costs_"))], classes, **fitted)

    def _learnt(self) -> dict[str, Array]:
        return {name: vars(self)[name] for name in ("costs_", "winnowed_") if name in vars(self)}

    def prune(
        self, method: str | Method | None, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A new model with the tree pruned further; see `DecisionTreeClassifier.prune`."""
        model = super().prune(method, X, y, sample_weight)
        table = {name: value for name, value in vars(model).items() if name == "pruning_table_"}
        model._set_tree(model.tree_, self._classes, **self._learnt(), **table)
        return model

    # Predicting.

    def _predict_labels(self, X: Any) -> Array:
        self._check_fitted()
        table = read_like(self._schema, X, self.n_jobs)
        return (self._voting or self._router).labels(table, self.n_jobs)

    def _predict_classes(self, X: Any) -> Array:
        if self._voting is None:
            return super()._predict_classes(X)
        return self._classes[0].take(self._predict_labels(X))

    def _predict_shares(self, X: Any) -> Array:
        self._check_fitted()
        if self._voting is None:
            return super()._predict_shares(X)
        return self._voting.average(read_like(self._schema, X, self.n_jobs), self.n_jobs)

    # What it is made of.

    def __getattr__(self, name: str) -> Any:
        """Everything that needs one tree reads `tree_`, so this is where the others refuse."""
        if name != "tree_" or vars(self).get("_voting") is None:
            return object.__getattribute__(self, name)
        if isinstance(self._voting, RuleEnsemble):
            raise NoSingleTreeError(
                "This model is made of rules, not of a tree. Read it with to_text() or "
                "explain(), or fit with rules=False."
            )
        raise NoSingleTreeError(
            f"This model has {len(self._trials)} boosted trees, not one. Use one of estimators_, "
            "read them all with to_text(), or fit with trials=1."
        )

    @property
    def estimators_(self) -> list[Self]:
        """A fitted model for each trial."""
        self._check_fitted()
        models = [self._unfitted_with(trials=1) for _ in range(len(self._trials))]
        for model, trial in zip(models, self._trials, strict=True):
            model._set_trials([trial], self._classes, **self._learnt())
        return models

    def get_n_leaves(self) -> int:
        """The leaves that hold training rows, or the rules, summed over the trials."""
        self._check_fitted()
        if isinstance(self._voting, RuleEnsemble):
            return sum(len(rule_set.rules) - 1 for rule_set in self._trials)
        return sum(tree.n_leaves for tree in self._trials)

    def get_depth(self) -> int:
        """The most splits above any leaf, or the most conditions in any rule."""
        self._check_fitted()
        if isinstance(self._voting, RuleEnsemble):
            return max(int(rule_set.rules["n_conditions"].max()) for rule_set in self._trials)
        return max(int(tree.max_depth) for tree in self._trials)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in impurity, or of the rows that the rules cover."""
        self._check_fitted()
        total = sum(trial.compute_feature_importances() for trial in self._trials)
        return np.asarray(total / (np.sum(total) or 1))

    # Reading.

    def to_text(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> str:
        """The indented tree or the table of rules, of each trial in turn.

        The parameters are those of `DecisionTreeClassifier.to_text`. Of a rule set, `max_leaves`
        shows the rules that cover most rows, and `max_depth` changes nothing.
        """
        self._check_fitted()
        if self._voting is None:
            return super().to_text(max_depth, max_leaves=max_leaves, exact=exact)
        if len(self._trials) == 1:
            return str(self.to_rules(max_depth, max_leaves=max_leaves, exact=exact))
        return "\n\n".join(
            f"Trial {number}\n{model.to_text(max_depth, max_leaves=max_leaves, exact=exact)}"
            for number, model in enumerate(self.estimators_, 1)
        )

    def to_rules(
        self, max_depth: int | None = None, *, max_leaves: int | None = None, exact: bool = False
    ) -> Rules:
        """The rule set with each rule's cover, confidence and lift; of a tree, a rule per leaf."""
        from fasttree.export.text.rule_sets import to_rules

        self._check_fitted()
        if not isinstance(self._voting, RuleEnsemble):
            return super().to_rules(max_depth, max_leaves=max_leaves, exact=exact)
        if len(self._trials) > 1:
            raise NoSingleTreeError(
                f"This model has {len(self._trials)} boosted rule sets, not one. Use one of "
                "estimators_, or read them all with to_text()."
            )
        return to_rules(self._trials[0], self._classes[0], max_leaves, exact)

    def explain(self, row: Any, *, label: Any = None, output: int = 0) -> Explanation:
        """Why a row gets its prediction: its path, the rules that it meets, or the trees' mean.

        The parameters are those of `DecisionTreeClassifier.explain`.
        """
        from fasttree.explain import explanation
        from fasttree.export.text import rule_sets

        self._check_fitted()
        if self._voting is None:
            return super().explain(row, label=label, output=output)
        table, classes = read_row(self._schema, row), self._classes
        if isinstance(self._voting, RuleEnsemble):
            return rule_sets.explain(self._voting, classes[0], table, label, output)
        return explanation.explain_ensemble(
            self._voting, self._voters(), classes, table, label, output
        )

    def _repr_html_(self) -> str | None:
        if vars(self).get("_voting") is None:
            return super()._repr_html_()
        return self.to_rules()._repr_html_() if len(self._trials) == 1 else None

    # Saving and exporting.

    def _results(self) -> dict[str, Any]:
        results = super()._results()
        if isinstance(self._trials, PackedForest):
            results["trees"] = self._trials.packed
        elif self._voting is not None:
            results["rule_sets"] = list(self._trials)
        return results

    def _restore(self, fit: Fit) -> None:
        results, size = dict(fit.results), len(fit.classes[0])
        costs = results.get("costs_", np.ones((size, size)))
        require(fit.n_outputs == 1, "its outputs are miscounted")
        is_usable = costs.shape == (size, size) and costs.dtype == np.float64 and costs.max() > 0
        require(is_usable and ((costs >= 0) & (costs < np.inf)).all(), "its costs are impossible")
        trials: Sequence[Any]
        if "trees" in results:
            trials = PackedForest(results.pop("trees"))
            require(all(isinstance(one, PackedTree) for one in trials.packed), "a tree is missing")
        elif "rule_sets" in results:
            trials = list(map(checked, results.pop("rule_sets")))
        else:
            trials = [results.pop("tree_")]
        self._set_trials(trials, fit.classes, **results)

    def _voters(self) -> list[Tree]:
        if self._voting is None:
            return [self.tree_]
        return [voter(tree, vars(self).get("costs_")) for tree in self._trials]

    def _predictor(self) -> Predictor:
        predictor, costs = super()._predictor(), vars(self).get("costs_")
        if costs is None or self._voting is not None:  # votes have the costs in them
            return predictor
        return predictor._replace(deciders=[weighed(self.tree_, costs)])

    def to_sql(self, dialect: str = "duckdb", output: str = "prediction") -> Any:
        """An SQL expression over the model's columns; see `DecisionTreeClassifier.to_sql`."""
        if not isinstance(vars(self).get("_voting"), RuleEnsemble):
            return super().to_sql(dialect, output)
        from fasttree.export.sql.rule_sets import to_sql

        return to_sql(self._trials, self._classes[0], dialect, output)

    def to_python(self) -> str:
        """The source of a module with `predict(row: dict)`, which needs no package."""
        if not isinstance(vars(self).get("_voting"), RuleEnsemble):
            return super().to_python()
        from fasttree.export.code.rules_as_python import to_python

        return to_python(self._trials, self._classes[0])

    def to_onnx(self) -> ModelProto:
        """Refuses any model with a test: ONNX has neither shared rows nor overlapping rules."""
        if isinstance(vars(self).get("_voting"), RuleEnsemble):
            raise ValueError("ONNX's tree operator has no rule sets. Use to_sql() or to_python().")
        return super().to_onnx()
