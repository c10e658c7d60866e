"""ID3: a branch for each category."""

from __future__ import annotations

from typing import Any, cast

from fasttree.estimators import parameters
from fasttree.estimators.base import with_parameters
from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.parameters import SHARED, one_of
from fasttree.estimators.steerable import SteerableTree
from fasttree.estimators.tasks import Classifier
from fasttree.growth.settings import Settings
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.criteria import criterion_named
from fasttree.kernels.grow.criteria.criterion import Criterion


@documented_like(parameters)
@with_parameters
class ID3Classifier(SteerableTree, Classifier):
    """Quinlan's ID3.

    A categorical column gets a branch for each value, and so is used once on a path; a numeric
    one gets a binary cut. Missing values have a branch of their own. A branch that no training
    row took predicts as its parent does.

    Parameters
    ----------
    criterion : {"entropy", "gain_ratio", "smoothed_gain_ratio", "gini"}
        What ranks the columns: information gain; gain over split information, among columns of
        at least average gain; gain over split information plus its mean; or Gini gain.

    Examples
    --------
    >>> import pandas as pd
    >>> from fasttree import ID3Classifier
    >>> days = pd.DataFrame({"sky": ["sun", "cloud", "rain"] * 4})
    >>> model = ID3Classifier().fit(days, ["walk", "walk", "stay"] * 4)
    >>> model.predict({"sky": "rain"}).tolist()
    ['stay']
    >>> model.get_n_leaves()
    3
    """

    _allowed = SHARED | {
        "criterion": one_of("entropy", "gain_ratio", "smoothed_gain_ratio", "gini")
    }
    _takes_several_outputs = False

    criterion: str = "entropy"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_impurity: float | None = None
    min_gain: float | None = None
    pruning: Any = None
    categorical_features: Any = "from_dtype"
    n_jobs: int | None = None
    verbose: bool = False

    @property
    def _criterion(self) -> Criterion:
        """A gain ratio is made of gains in entropy."""
        return criterion_named("entropy" if self.criterion.endswith("ratio") else self.criterion)

    def _settings(self, examples: Examples) -> Settings:
        return Settings(
            selection="id3" if self.criterion in ("entropy", "gini") else cast(Any, self.criterion),
            categories="branches",
            missing="branch",
            **self._shared_settings(examples),
        )
