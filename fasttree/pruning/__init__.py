"""Ways to make a grown tree smaller, for the estimators' `pruning=` and `prune`."""

from fasttree.pruning.cost_complexity import CostComplexity
from fasttree.pruning.critical_value import CriticalValue
from fasttree.pruning.error_based import ErrorBased
from fasttree.pruning.from_counts import MinimumError, Pessimistic
from fasttree.pruning.reduced_error import ReducedError

__all__ = [
    "CostComplexity",
    "CriticalValue",
    "ErrorBased",
    "MinimumError",
    "Pessimistic",
    "ReducedError",
]
