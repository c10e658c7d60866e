"""C4.5, as Weka's J48 builds it."""

from __future__ import annotations

from typing import Any

from fasttree.estimators import parameters
from fasttree.estimators.base import with_parameters
from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.steerable import SteerableTree
from fasttree.estimators.tasks import Classifier
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.criteria.logarithmic import ENTROPY


@documented_like(parameters)
@with_parameters
class C45Classifier(SteerableTree, Classifier):
    """Quinlan's C4.5, as J48 builds it.

    Splits are chosen by gain ratio, and numeric cuts pay for the choice of their place. A row
    with a missing value goes down every branch with a share of its weight, in fitting and in
    predicting. Weights are counts of cases, and are scaled up if they average under 1.

    Parameters
    ----------
    min_cases : float
        The weight that at least two branches of a split must have.
    pruning : str or object from `fasttree.pruning`, or None
        Splits that correct no training error are removed even with None.

    Examples
    --------
    >>> import pandas as pd
    >>> from fasttree import C45Classifier
    >>> days = pd.DataFrame({"sky": ["sun", "cloud", "rain"] * 4})
    >>> model = C45Classifier().fit(days, ["walk", "walk", "stay"] * 4)
    >>> model.predict({"sky": "rain"}).tolist()
    ['stay']
    >>> model.get_n_leaves()
    3
    """

    _takes_several_outputs = False
    _criterion = ENTROPY
    _counts_weights = True

    min_cases: float = 2
    pruning: Any = "error_based"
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
            selection="c45",
            categories="branches",
            missing="spread",
            min_cases=float(self.min_cases),
            **self._shared_settings(examples),
        )
