"""The pruning methods by name."""

from __future__ import annotations

from fasttree import pruning
from fasttree.pruning.method import Method

METHODS: dict[str, type[Method]] = {
    "pessimistic": pruning.Pessimistic,
    "minimum_error": pruning.MinimumError,
    "cost_complexity": pruning.CostComplexity,
    "reduced_error": pruning.ReducedError,
    "error_based": pruning.ErrorBased,
    "critical_value": pruning.CriticalValue,
}


def read_method(value: object, parameter: str = "pruning") -> Method | None:
    """The method that a user's None, name or object stands for."""
    if value is None or isinstance(value, Method):
        return value
    if isinstance(value, str) and value in METHODS:
        return METHODS[value]()
    raise (ValueError if isinstance(value, str) else TypeError)(
        f"{parameter}={value!r} is not a pruning method. Use None, one of "
        f"{', '.join(map(repr, METHODS))}, or an object such as fasttree.pruning.ErrorBased()."
    )
