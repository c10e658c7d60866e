"""scikit-learn's estimator protocol, without importing it."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from fasttree.estimators import parameters
from fasttree.estimators.docstrings import documented_like

Class = TypeVar("Class", bound=type["BaseEstimator"])

# The arguments that scikit-learn's metadata routing can pass to each method.
_METADATA = {"fit": ("sample_weight", "feature_names"), "score": ("sample_weight",)}


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


class BaseEstimator:
    """Parameters are the arguments of `__init__`, kept as given and checked by `fit`."""

    _allowed: ClassVar[Mapping[str, parameters.Allowed]] = parameters.SHARED
    _declared: ClassVar[type] = object  # the dataclass that `with_parameters` has made
    _defaults: ClassVar[dict[str, Any]]
    _is_classifier: ClassVar[bool]
    _takes_several_outputs: ClassVar[bool] = True
    _takes_groups: ClassVar[bool] = False
    _metadata_request: Any  # once a request is set; scikit-learn's `clone` copies it by this name

    def __init_subclass__(cls) -> None:
        arguments = list(inspect.signature(cls.__init__).parameters.values())[1:]
        cls._defaults = {argument.name: argument.default for argument in arguments}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's parameters.

        Parameters
        ----------
        deep : bool
            Ignored, since no parameter is itself an estimator.

        Returns
        -------
        dict
            Each parameter's value, by name.
        """
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self, **values: Any) -> Self:
        """Change parameters for the next `fit`.

        Parameters
        ----------
        **values
            New values, by name. A name such as `pruning__alpha` reaches a setting of `pruning`.

        Returns
        -------
        self
        """
        changed = self.get_params()
        settings: dict[str, dict[str, Any]] = {}
        for path, value in values.items():
            name, _, setting = path.partition("__")
            if name not in changed:
                raise ValueError(
                    f"Invalid parameter {name!r} for estimator {type(self).__name__}. "
                    f"Valid parameters are: {sorted(changed)}."
                )
            if setting:
                settings.setdefault(name, {})[setting] = value
            else:
                changed[name] = value
        for name, own in settings.items():
            if not own.keys() <= getattr(changed[name], "__dataclass_fields__", {}).keys():
                raise ValueError(
                    f"Invalid parameter: {name}={changed[name]!r} does not have the settings "
                    f"{list(own)}. Only the objects of fasttree.pruning have settings."
                )
            changed[name] = dataclasses.replace(changed[name], **own)
        vars(self).update(changed)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults
        given = {name: repr(value) for name, value in self.get_params().items()}
        changed = [f"{name}={text}" for name, text in given.items() if text != repr(defaults[name])]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _check_parameters(self) -> None:
        given, defaults = vars(self), self._defaults.items()
        changed = {name: given[name] for name, default in defaults if given[name] is not default}
        parameters.check(type(self).__name__, changed, self._allowed)

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            sklearn = sys.modules.get("sklearn.exceptions")
            raise (sklearn.NotFittedError if sklearn else NotFittedError)(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        several = self._takes_several_outputs
        return Tags(
            estimator_type="classifier" if self._is_classifier else "regressor",
            target_tags=TargetTags(required=True, multi_output=several),
            classifier_tags=ClassifierTags(multi_label=several) if self._is_classifier else None,
            regressor_tags=None if self._is_classifier else RegressorTags(),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )

    def get_metadata_routing(self) -> Any:
        """The arguments that `fit` and `score` request from scikit-learn's tools.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        from sklearn.utils import metadata_routing as routing

        if hasattr(self, "_metadata_request"):
            return routing.get_routing_for_object(self._metadata_request)
        owner = type(self).__name__
        requests = routing.MetadataRequest(owner)
        for method, names in _METADATA.items():
            request = getattr(requests, method)
            request.requests.update(dict.fromkeys(names))  # unset: an error if they are passed
            if hasattr(request, "add_auto_request"):  # from 1.10, trees take weights unasked
                request.add_auto_request("sample_weight")
        if self._takes_groups:  # groups that matter to an outer split matter to pruning too
            requests.fit.add_request(param="groups", alias=True)
        return requests

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Say whether scikit-learn's tools pass `sample_weight`, `feature_names` or `groups` on.

        A single tree requests `groups` by default.

        Parameters
        ----------
        **aliases : bool, str or None
            For each argument: True to pass it on, False not to, None to make passing it an error,
            or the name under which the tool is given it.

        Returns
        -------
        self
        """
        return self._request("fit", aliases)

    @documented_like(set_fit_request)
    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Say whether scikit-learn's tools pass `sample_weight` on to `score`.

        Returns
        -------
        self
        """
        return self._request("score", aliases)

    def _request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs metadata routing. "
                "Call sklearn.set_config(enable_metadata_routing=True) first."
            )
        requests = self.get_metadata_routing()
        known = _METADATA[method] + ("groups",) * (self._takes_groups and method == "fit")
        for name, alias in aliases.items():
            if name not in known:
                raise TypeError(f"{method} takes no {name!r}; request one of {known}.")
            if alias is not UNCHANGED:
                getattr(requests, method).add_request(param=name, alias=alias)
        self._metadata_request = requests
        return self


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(dataclasses.field,))
def with_parameters(cls: Class) -> Class:
    """Write an estimator's `__init__` from its annotated attributes, as `dataclass` would.

    A subclass may change a parameter's default, or leave it out with `field(init=False)`. The
    estimator does not become a dataclass, since Dask would rebuild one without its fitted state.
    """
    kept = {*inspect.get_annotations(cls), "__annotations__", "__doc__", "__module__"}
    body = {name: value for name, value in vars(cls).items() if name in kept}
    declared: Any = type(cls.__name__, (cls._declared,), body)
    cls._declared = dataclasses.dataclass(declared, repr=False, eq=False, kw_only=True)
    for name in body.keys() & {field.name for field in dataclasses.fields(declared)}:
        delattr(cls, name)
    cls.__init__ = declared.__init__  # type: ignore[method-assign]
    cls.__init_subclass__()  # It reads the defaults from the new signature.
    return cls
