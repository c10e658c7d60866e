"""`sample_weight` and `class_weight`, as one weight per row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fasttree.inputs.arrays import mask_of
from fasttree.kernels.records import Array


def read_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Finite float64 weights, none below zero and not all zero. They may be the user's array."""
    if sample_weight is None:
        return None
    weights = _as_floats(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows. "
            "Pass one weight for each row."
        )
    _check_total(weights, "sample_weight")
    return np.ascontiguousarray(weights)


def weigh_classes(
    class_weight: Any, y: Array, classes: Sequence[Array], weights: Array | None
) -> tuple[Array | None, Array | None]:
    """`weights` times the weight of each row's class in every output. Label -1 weighs 1.

    The second result is `Examples.class_factors`. There a class of weight 0 has the factor 1.
    """
    if class_weight is None:
        return weights, None
    product = np.ones(len(y)) if weights is None else weights.copy()
    settings, by_class = _by_output(class_weight, len(classes)), []
    for setting, labels, known in zip(settings, y.T, classes, strict=True):
        with np.errstate(over="ignore", invalid="ignore"):  # `_check_total` reports both
            if isinstance(setting, Mapping):
                factors = _listed(setting, known)
            else:
                factors = _balanced(np.bincount(labels + 1, weights, len(known) + 1)[1:])
            product *= np.append(factors, 1.0)[labels]
        by_class.append(np.where(factors > 0, factors, 1.0))
    _check_total(product, "class_weight" if weights is None else "sample_weight * class_weight")
    return product, np.concatenate(by_class)


def _by_output(class_weight: Any, n_outputs: int) -> Sequence[Any]:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [class_weight] * n_outputs
    settings = class_weight if isinstance(class_weight, list | tuple) else [class_weight]
    if len(settings) != n_outputs or not all(isinstance(one, Mapping) for one in settings):
        dicts = "a dict" if n_outputs == 1 else f"a list of {n_outputs} dicts (one per output)"
        raise ValueError(
            f"class_weight must be None, 'balanced' or {dicts} from label to weight; "
            f"got {class_weight!r}."
        )
    return settings


def _balanced(totals: Array) -> Array:
    """Factors that give every class the same total, except those that have no weight."""
    present = totals > 0
    share = totals.sum() / max(present.sum(), 1)
    factors: Array = np.divide(share, totals, out=np.zeros(len(totals)), where=present)
    return factors


def _listed(by_label: Mapping[Any, Any], classes: Array) -> Array:
    labels = classes.tolist()
    if classes.dtype.kind in "mM":  # keys may be NumPy's times or Python's
        labels = [time if time in by_label else time.item() for time in classes]
    # A fold may lack a class, so an unknown key is an error only if some class has no key.
    unknown = by_label.keys() - set(labels)
    unlisted = [label for label in labels if label not in by_label]
    if unknown and unlisted:
        raise ValueError(
            f"class_weight names {min(unknown, key=repr)!r}, which is not a label in y, and not "
            f"{unlisted[0]!r}, which is. Use the labels as keys."
        )
    factors = _as_floats([by_label.get(label, 1.0) for label in labels], "class_weight")
    if factors.ndim != 1:
        raise ValueError(f"class_weight must give each label one number; got {by_label!r}.")
    return factors


def _as_floats(given: Any, parameter: str) -> Array:
    try:
        weights = np.asarray(given)
        if weights.dtype.kind not in "biufO":
            raise TypeError(f"got values of type {weights.dtype}")
        weights = weights.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{parameter} must hold numbers, with none missing: {error}.") from None
    if (is_masked := mask_of(given)) is not None:
        weights = np.where(is_masked, np.nan, weights)
    if weights.size and not (weights.min() >= 0 and weights.max() < np.inf):
        bad = weights[~((weights >= 0) & (weights < np.inf))]
        raise ValueError(
            f"{parameter} must be finite and not negative, but {len(bad)} of its values "
            f"are not, such as {bad[0]}. Use 0 to leave rows out."
        )
    return weights


def _check_total(weights: Array, parameter: str) -> None:
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise ValueError(f"{parameter} is zero for every row. Give some row a weight above zero.")
    if not total < np.inf:
        raise ValueError(f"{parameter} sums to more than a float can hold. Scale the weights down.")
