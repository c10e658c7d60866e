"""C5.0: a tree or a rule set, or several of either that are boosted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fasttree.c50.boosting import boost
from fasttree.c50.learner import Learner
from fasttree.c50.votes import BoostedEnsemble
from fasttree.c50.winnowing import winnow
from fasttree.estimators import parameters
from fasttree.estimators.base import with_parameters
from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.parameters import FLAG, N_TREES, SHARED, Allowed, number
from fasttree.estimators.steerable import SteerableTree
from fasttree.estimators.tasks import Classifier
from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.criteria.logarithmic import ENTROPY
from fasttree.kernels.records import Array
from fasttree.predict.costs import tree_model
from fasttree.predict.model import Model
from fasttree.predict.rule_ensemble import RuleEnsemble
from fasttree.storage.errors import require
from fasttree.storage.packed import pack
from fasttree.storage.rule_sets import checked
from fasttree.threads import Threads
from fasttree.tree.rule_set import RuleSet

if TYPE_CHECKING:
    from fasttree.steering.branches import Branch
    from fasttree.tree.tree import Tree


@documented_like(parameters)
@with_parameters
class C50Classifier(SteerableTree, Classifier):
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
    min_cases : float
        The weight that two branches of a split should have.
    confidence : float
        Between 0 and 1; less prunes harder.

    Attributes
    ----------
    tree_ : Tree
        The tree, if the model is one tree. Rules and boosted trees have none.
    estimators_ : list of C50Classifier
        A model for each trial that was kept.
    costs_ : ndarray of shape (classes, classes)
        By true and then by predicted class, if errors differ in cost.
    winnowed_ : ndarray of bool
        With `winnow`: for each column, whether it was dropped.

    Examples
    --------
    >>> import pandas as pd
    >>> from fasttree import C50Classifier
    >>> days = pd.DataFrame({"sky": ["sun", "cloud", "rain"] * 4})
    >>> model = C50Classifier(rules=True).fit(days, ["walk", "walk", "stay"] * 4)
    >>> model.predict({"sky": "rain"}).tolist()
    ['stay']
    >>> model.get_n_leaves()
    2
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
    _stored: ClassVar = SteerableTree._stored | {
        **dict.fromkeys(("trees", "rule_sets"), list),
        "winnowed_": np.ndarray,
    }

    trials: int = 1
    rules: bool = False
    subsets: bool = True
    winnow: bool = False
    costs: Mapping[Any, Any] | None = None
    min_cases: float = 2
    confidence: float = 0.25
    max_depth: int | None = None
    min_samples_split: float = 2
    min_impurity: float | None = None
    min_gain: float | None = None
    categorical_features: Any = "from_dtype"
    correct_for_chance: bool = True
    n_jobs: int | None = None
    verbose: bool = False

    def _settings(self, examples: Examples) -> Settings:
        return Settings(
            selection="c50",
            categories="groups" if self.subsets else "branches",
            missing="spread",
            min_cases=float(self.min_cases),
            **self._shared_settings(examples),
        )

    def _learn(self, examples: Examples, classes: tuple[Array, ...], threads: Threads) -> None:
        costs = self._read_costs(classes)
        fitted = {} if costs is None else {"costs_": costs}
        learner = Learner(examples, self._settings(examples), threads, self.confidence, costs)
        if self.winnow:
            is_kept = winnow(learner)
            learner = learner.with_selection(
                is_allowed=learner.grower.selection.is_allowed & is_kept
            )
            fitted["winnowed_"] = ~is_kept
        trials = boost(learner, int(self.trials), bool(self.rules))
        self._set_fitted(_ensemble_of(trials, costs), classes, **fitted)

    def _grower(self, examples: Examples, threads: Threads) -> Grower:
        return self._learner(examples, self._settings(examples), threads).grower

    def _regrow(
        self, branches: list[Branch], examples: Examples, grower: Grower, threads: Threads
    ) -> list[Tree]:
        if not branches:
            return []
        learner = self._learner(examples, branches[0].settings, threads)  # All have one depth.
        return [learner.learn(branch.repeats) for branch in branches]

    def _learner(self, examples: Examples, settings: Settings, threads: Threads) -> Learner:
        """One with the fitted costs, which leaves out the columns that were winnowed."""
        learner = Learner(examples, settings, threads, self.confidence, vars(self).get("costs_"))
        is_kept = ~vars(self).get("winnowed_", np.False_)
        return learner.with_selection(is_allowed=learner.grower.selection.is_allowed & is_kept)

    @property
    def estimators_(self) -> list[Self]:
        """A fitted model for each trial."""
        trials, kept = self._fitted_model().members, self._inherited()
        models = [self._unfitted_with(trials=1) for _ in range(len(trials))]
        for model, trial in zip(models, trials, strict=True):
            model._set_fitted(_ensemble_of([trial], kept.get("costs_")), self._classes, **kept)
        return models

    def get_n_leaves(self) -> int:
        """The size of the model.

        Returns
        -------
        int
            The leaves that hold training rows, or the rules, summed over the trials.
        """
        return sum(member.n_leaves for member in self._fitted_model().members)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in impurity, or of the rows that the rules cover."""
        return self._fitted_model().importances.copy()

    def _restore(self, classes: tuple[Array, ...], results: dict[str, Any]) -> None:
        require(len(classes) == 1, "its outputs are miscounted")
        costs = self._stored_costs(classes, results)
        model: Model
        if "trees" in results:
            model = BoostedEnsemble(results.pop("trees"), costs)
        elif "rule_sets" in results:
            model = RuleEnsemble(list(map(checked, results.pop("rule_sets"))))
        else:
            model = tree_model(results.pop("tree_"), costs)
        self._set_fitted(model, classes, **results)


def _ensemble_of(trials: list[Any], costs: Array | None) -> Model:
    """The model that some boosted trees or rule sets make, or that one alone makes."""
    if isinstance(trials[0], RuleSet):
        return RuleEnsemble(trials)
    if len(trials) == 1:
        return tree_model(trials[0], costs)
    return BoostedEnsemble(list(map(pack, trials)), costs)
