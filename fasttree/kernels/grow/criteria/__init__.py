"""How the sums in a histogram become a gain (see `work.Impurity`), and the list of criteria."""

from fasttree.kernels.grow.criteria.criterion import Criterion
from fasttree.kernels.grow.criteria.logarithmic import ENTROPY, LOG_LOSS, POISSON
from fasttree.kernels.grow.criteria.quadratic import ABSOLUTE_ERROR, GINI, SQUARED_ERROR

CRITERIA = (GINI, ENTROPY, LOG_LOSS, SQUARED_ERROR, ABSOLUTE_ERROR, POISSON)


def criterion_named(name: str) -> Criterion:
    for criterion in CRITERIA:
        if criterion.name == name:
            return criterion
    raise ValueError(f"There is no criterion {name!r}. Use one of {[c.name for c in CRITERIA]}.")


def criterion_names(is_regression: bool) -> list[str]:
    return [criterion.name for criterion in CRITERIA if criterion.is_regression == is_regression]
