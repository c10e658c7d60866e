"""Saving, loading and pickling, which all go through the model file."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import fasttree
from fasttree.estimators.base import Estimator
from fasttree.storage import container
from fasttree.storage.atomic import write_atomically
from fasttree.storage.errors import require
from fasttree.storage.model import Fit, State, from_bytes, reporting_damage, to_bytes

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
}

_SET_BY_EVERY_FIT = (
    *("_schema", "_classes", "classes_", "n_classes_"),
    *("n_features_in_", "n_outputs_", "feature_names_in_", "is_categorical_"),
)


class Storable(Estimator):
    """An estimator whose parameters, columns and classes are saved, with what it declares.

    A class declares only what it adds to its bases:

    _stored   the attributes to save where a fit has set them, with the type of each. They may be
              trees, packed trees, arrays, `RECORDS`, plain values, or lists and dicts of these.
              Files hold these names, so they never change.
    _rebuilt  the attributes that `_restore` makes again. Cached properties need no mention.
    """

    # The command line notes which column it learnt, so that it can find it to evaluate.
    _stored: ClassVar[Mapping[str, type]] = {"target_name_": str}
    _rebuilt: ClassVar[tuple[str, ...]] = _SET_BY_EVERY_FIT

    def _results(self) -> dict[str, Any]:
        """What to save under the names in `_stored`: by default, the attributes of those names."""
        return {name: vars(self)[name] for name in self._declared("_stored") if name in vars(self)}

    def _restore(self, fit: Fit) -> None:
        """Become fitted. Trees have been checked; `require` all else that a kernel will trust."""
        self._set_fitted(fit.schema, fit.classes, fit.n_outputs, **fit.results)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `fasttree.load` opens, in this or any later release.

        The file holds arrays and JSON, and no code. A file already at `path` is replaced only once
        the new one is complete.
        """
        name = type(self).__name__
        if _public_class(name) is not type(self):
            raise TypeError(
                f"A model file cannot hold {name}, since it holds no code and {name} is not one of "
                "fasttree's own classes. Pickle the model instead."
            )
        write_atomically(path, to_bytes(self._state(), RECORDS))

    def __getstate__(self) -> dict[str, Any]:
        """The model file's bytes, and whatever else users have put in the estimator."""
        state = self._state()
        others: list[Any] = []
        known = {*state.parameters, *self._declared("_stored"), *self._declared("_rebuilt")}
        attributes = {
            name: value
            for name, value in vars(self).items()
            if name not in known
            and not isinstance(inspect.getattr_static(type(self), name, None), cached_property)
        }
        file = to_bytes(state, RECORDS, others)
        return {"file": file, "others": others, "attributes": attributes}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        self._set_state(from_bytes(pickled["file"], RECORDS, pickled["others"]))
        vars(self).update(pickled["attributes"])

    def __copy__(self) -> Self:
        """A shallow copy need not go through the file."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def _state(self) -> State:
        fit = None
        if self.__sklearn_is_fitted__():
            fit = Fit(self._schema, self._classes, self.n_outputs_, self._results())
        return State(type(self).__name__, self.get_params(deep=False), fit)

    def _set_state(self, state: State) -> None:
        """A parameter that is newer than the file takes its default."""
        vars(self).update(self._defaults | state.parameters)
        if state.fit is None:
            return
        require(bool(state.fit.classes) == self._is_classifier, "its classes are misplaced")
        types = self._declared("_stored")
        for name, value in state.fit.results.items():
            require(isinstance(value, types.get(name, ())), f"its {name} is of the wrong type")
        with reporting_damage():
            self._restore(state.fit)

    @classmethod
    def _declared(cls, declaration: str) -> dict[str, Any]:
        """`_stored` or `_rebuilt`, gathered from the class and its bases."""
        gathered: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            own = vars(base).get(declaration, {})
            gathered |= own if isinstance(own, Mapping) else dict.fromkeys(own)
        return gathered


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote, in this or any earlier release.

    Nothing in the file is run, and every index in it is checked before it is used.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model file, or has a newer format than this release reads.
    """
    state = from_bytes(container.read(path), RECORDS)
    cls = _public_class(state.estimator)
    require(cls, f"it holds an unknown estimator, {state.estimator!r:.60}")
    require(state.parameters.keys() <= cls._defaults.keys(), "it holds an unknown parameter")
    model = object.__new__(cls)
    model._set_state(state)
    return model


def _public_class(name: str) -> Any:
    found = getattr(fasttree, name) if name in fasttree.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Storable) else None
