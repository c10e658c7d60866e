"""A forest's out-of-bag attributes, made from the votes of the trees that did not draw each row."""

import warnings
from typing import Any

import numpy as np

from fasttree.estimators.tasks import r_squared
from fasttree.inputs.cases import Cases
from fasttree.inputs.examples import Examples
from fasttree.kernels.records import Array
from fasttree.predict.model import likeliest


def out_of_bag_results(
    votes: Array, examples: Examples, classes: tuple[Array, ...], n_given: int, metric: Any
) -> dict[str, Any]:
    """The score counts each row once for each of its cases. `n_given` includes dropped rows."""
    scored = np.arange(len(votes)).repeat(Cases(examples).per_row * ~np.isnan(votes[:, 0]))
    score = _score(votes[scored], examples.y[scored], classes, metric) if len(scored) else np.nan
    if examples.kept is not None:
        votes, of_kept = np.full((n_given, votes.shape[1]), np.nan), votes
        votes[examples.kept] = of_kept
    if not classes:
        return {"oob_score_": score, "oob_prediction_": _flat(votes)}
    sizes = examples.class_sizes
    probabilities = np.zeros((len(votes), max(sizes), len(sizes)))
    for output, own in enumerate(np.split(votes, np.cumsum(sizes[:-1], dtype=int), 1)):
        probabilities[:, : own.shape[1], output] = own
    return {"oob_score_": score, "oob_decision_function_": _flat(probabilities)}


def _score(votes: Array, y: Array, classes: tuple[Array, ...], metric: Any) -> Any:
    """What `metric` says, if it is a function; otherwise accuracy or R²."""
    if not classes:
        return metric(_flat(y), _flat(votes)) if callable(metric) else r_squared(y, votes, None)
    predicted = likeliest(votes, tuple(map(len, classes)))
    if not callable(metric):
        return float(np.mean((predicted == y).all(axis=1)))
    truth, guesses = (
        np.stack([own[at] for own, at in zip(classes, labels.T, strict=True)], axis=1)
        for labels in (y, predicted)
    )
    return metric(_flat(truth), _flat(guesses))


def warn_of_unscored_rows(scores: dict[str, Any], n_rows: int, stacklevel: int) -> None:
    """`n_rows` are those with weight. The warning starts as scikit-learn's does."""
    [votes] = (value for name, value in scores.items() if name != "oob_score_")
    n_scored = np.count_nonzero(~np.isnan(votes.reshape(len(votes), -1)[:, 0]))
    if n_scored < n_rows:
        warnings.warn(
            "Some inputs do not have OOB scores, since every tree drew them: oob_score_ is from "
            f"{n_scored:,} of {n_rows:,} rows. Raise n_estimators, or lower max_samples.",
            stacklevel=stacklevel,
        )


def _flat(by_output: Array) -> Array:
    """Without the last axis, if there is only one output."""
    return by_output[..., 0] if by_output.shape[-1] == 1 else by_output
