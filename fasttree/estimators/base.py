"""scikit-learn's estimator protocol, without importing it."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from fasttree.estimators import parameters
from fasttree.estimators.metadata import RequestsMetadata
from fasttree.inputs.containers.alignment import check_aligned
from fasttree.inputs.schema import Schema
from fasttree.inputs.targets.weights import read_weights
from fasttree.inputs.targets.y import read_labels_like, read_numbers
from fasttree.kernels.records import Array


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


class Estimator(RequestsMetadata):
    """Parameters are the arguments of `__init__`, kept as given and checked by `fit`."""

    _allowed: ClassVar[Mapping[str, parameters.Allowed]] = parameters.SHARED
    _defaults: ClassVar[dict[str, Any]]
    _is_classifier: ClassVar[bool]
    _takes_several_outputs: ClassVar[bool] = True
    _schema: Schema
    _classes: tuple[Array, ...]  # of each output; empty in regression
    n_features_in_: int
    n_outputs_: int

    def __init_subclass__(cls) -> None:
        arguments = list(inspect.signature(cls.__init__).parameters.values())[1:]
        cls._defaults = {argument.name: argument.default for argument in arguments}

    def _keep(self, arguments: Mapping[str, Any]) -> None:
        """Store the parameters, given `locals()` of `__init__`."""
        vars(self).update(arguments)
        del vars(self)["self"]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, by name."""
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self, **values: Any) -> Self:
        """Change parameters for the next `fit`; `pruning__alpha` names a setting of `pruning`."""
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

    def _set_fitted(
        self, schema: Schema, classes: tuple[Array, ...], n_outputs: int, **fitted: Any
    ) -> None:
        """Replace all that an earlier fit left, in one step that Ctrl-C cannot divide."""
        fitted |= {
            "_schema": schema,
            "_classes": classes,
            "n_features_in_": len(schema.types),
            "n_outputs_": n_outputs,
        }
        mask = [] if schema.is_numeric else [column.kind == "category" for column in schema.types]
        fitted["is_categorical_"] = np.array(mask) if any(mask) else None
        if schema.names is not None:
            fitted["feature_names_in_"] = np.array(schema.names, object)
        if len(classes) == 1:
            fitted |= {"classes_": classes[0], "n_classes_": len(classes[0])}
        elif classes:
            fitted |= {"classes_": list(classes), "n_classes_": np.array(list(map(len, classes)))}
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | fitted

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


class Classifier(Estimator):
    """Turns class positions and shares, which a subclass predicts, into the user's terms."""

    _is_classifier = True
    classes_: Any

    def _predict_labels(self, X: Any) -> Array:
        """Positions among the classes: (rows,) for one output, else (rows, outputs)."""
        raise NotImplementedError

    def _predict_classes(self, X: Any) -> Array:
        """`predict`, for one output."""
        return self._classes[0].take(self._predict_labels(X))

    def _predict_shares(self, X: Any) -> Array:
        """(rows, classes of all outputs)."""
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row of `X`, or of one row given as a dict."""
        self._check_fitted()
        if self.n_outputs_ == 1:
            return self._predict_classes(X)
        labels = self._predict_labels(X)
        outputs = [own[at] for own, at in zip(self._classes, labels.T, strict=True)]
        # NumPy would make text of numbers beside text, and floats of integers beside floats.
        is_mixed = len({own.dtype.kind for own in outputs}) > 1
        return np.stack(outputs, axis=1, dtype=object if is_mixed else None)

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each of `classes_`; with several outputs, a list of them."""
        shares = self._predict_shares(X)
        if self.n_outputs_ == 1:
            return shares
        return np.split(shares, np.cumsum([len(own) for own in self._classes[:-1]]), axis=1)

    def predict_log_proba(self, X: Any) -> Any:
        """The natural logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else list(map(np.log, shares))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy: the weighted share of rows whose every output is predicted rightly."""
        check_aligned(X, y, sample_weight)
        predicted = self._predict_labels(X)
        truths = read_labels_like(self._classes, y, len(predicted))
        is_right = (predicted.reshape(truths.shape) == truths).all(axis=1)
        return float(np.average(is_right, weights=read_weights(sample_weight, len(is_right))))


class Regressor(Estimator):
    _is_classifier = False

    def _predict_means(self, X: Any) -> Array:
        """(rows, outputs)."""
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """The target of each row of `X`, or of one row given as a dict."""
        means = self._predict_means(X)
        return means[:, 0] if self.n_outputs_ == 1 else means

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the outputs. A constant target scores 1 if it is met, else 0."""
        check_aligned(X, y, sample_weight)
        predicted = self._predict_means(X)
        truth = read_numbers(y, len(predicted))
        return r_squared(truth, predicted, read_weights(sample_weight, len(predicted)))


def r_squared(truth: Array, predicted: Array, weights: Array | None) -> float:
    residual = np.average((truth - predicted) ** 2, axis=0, weights=weights)
    offsets = truth - truth[0]
    spread = np.average((offsets - np.average(offsets, 0, weights)) ** 2, 0, weights)
    unexplained = np.divide(residual, spread, out=np.sign(residual), where=spread > 0)
    return float(np.mean(1 - unexplained))
