"""Saving, loading and pickling, which all go through the model file."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import fasttree
from fasttree.pruning.method import Method
from fasttree.storage import container
from fasttree.storage.atomic import write_atomically
from fasttree.storage.errors import require
from fasttree.storage.model import Fit, State, from_bytes, reporting_damage, to_bytes

if TYPE_CHECKING:
    from fasttree.estimators.estimator import Estimator

# The dataclasses and named tuples that a file may hold, and where each is found. Files name them
# and their fields, so neither may be renamed.
RECORDS = {
    "Bags": "fasttree.growth.bagging",
    "CostComplexity": "fasttree.pruning",
    "CriticalValue": "fasttree.pruning",
    "ErrorBased": "fasttree.pruning",
    "MinimumError": "fasttree.pruning",
    "Pessimistic": "fasttree.pruning",
    "ReducedError": "fasttree.pruning",
    "RuleSet": "fasttree.tree.rule_set",
    "SavedSplitter": "fasttree.pruning.splitters",
}

# What `_set_fitted` derives from the file's contents, so that a pickle need not hold it.
_REBUILT = {
    *("_model", "_bags", "_schema", "_classes", "classes_", "n_classes_"),
    *("n_features_in_", "n_outputs_", "feature_names_in_", "is_categorical_"),
}


def save(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    name = type(estimator).__name__
    if _public_class(name) is not type(estimator):
        raise TypeError(
            f"A model file cannot hold {name}, since it holds no code and {name} is not one of "
            "fasttree's own classes. Pickle the model instead."
        )
    state = _state(estimator)
    if isinstance(method := state.parameters.get("pruning"), Method):
        state = state._replace(parameters={**state.parameters, "pruning": method._without_code()})
    write_atomically(path, to_bytes(state, RECORDS))


def to_pickle(estimator: Estimator) -> dict[str, Any]:
    """The model file's bytes, the values that it cannot hold, and the users' own attributes."""
    state = _state(estimator)
    others: list[Any] = []
    known = {*state.parameters, *estimator._stored, *_REBUILT}
    attributes = {name: value for name, value in vars(estimator).items() if name not in known}
    return {"file": to_bytes(state, RECORDS, others), "others": others, "attributes": attributes}


def from_pickle(estimator: Estimator, pickled: dict[str, Any]) -> None:
    _set_state(estimator, from_bytes(pickled["file"], RECORDS, pickled["others"]))
    vars(estimator).update(pickled["attributes"])


def _state(estimator: Estimator) -> State:
    fit = None
    if estimator.__sklearn_is_fitted__():
        fit = Fit(estimator._schema, estimator._classes, estimator.n_outputs_, estimator._results())
    return State(type(estimator).__name__, estimator.get_params(deep=False), fit)


def _set_state(estimator: Estimator, state: State) -> None:
    """A parameter that is newer than the file takes its default."""
    vars(estimator).update(estimator._defaults | state.parameters)
    if state.fit is None:
        return
    require(bool(state.fit.classes) == estimator._is_classifier, "its classes are misplaced")
    for name, value in state.fit.results.items():
        is_expected = isinstance(value, estimator._stored.get(name, ()))
        require(is_expected, f"its {name} is of the wrong type")
    with reporting_damage():
        estimator._restore(state.fit.classes, dict(state.fit.results))


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote, in this or any earlier release.

    Nothing in the file is run, and every index in it is checked before it is used.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        Of the class that was saved, with its parameters, and fitted if it was.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model file, or has a newer format than this release reads.

    Examples
    --------
    >>> import fasttree
    >>> fasttree.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"]).save("model.ftree")
    >>> fasttree.load("model.ftree").predict([[2]]).tolist()
    ['yes']
    """
    state = from_bytes(container.read(path), RECORDS)
    cls = _public_class(state.estimator)
    require(cls, f"it holds an unknown estimator, {state.estimator!r:.60}")
    require(state.parameters.keys() <= cls._defaults.keys(), "it holds an unknown parameter")
    model = object.__new__(cls)
    _set_state(model, state)
    return model


def _public_class(name: str) -> Any:
    found = getattr(fasttree, name) if name in fasttree.__all__ else None
    return found if isinstance(found, type) else None
