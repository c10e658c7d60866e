"""Estimate a learner's error on rows that it has not seen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from fasttree.cli.output.console import count, figure, table
from fasttree.cli.reading.dataset import Dataset
from fasttree.kernels.records import Array
from fasttree.pruning.folds import assign_folds

FOLDS = 5
ENOUGH_ROWS = 10_000  # with more, one fold is enough to test on


def estimate_error(
    estimator: Any, data: Dataset, n_folds: int | None, seed: int, verbose: bool
) -> str:
    """A paragraph on the error of the whole procedure, and on that of a constant guess.

    Pruning is repeated within each fold: the loss that chose a tree's size is too optimistic.
    """
    features, target, labels = data.features, data.target, None
    is_one_fold = n_folds is None and len(target) > ENOUGH_ROWS
    n_folds = min(n_folds or FOLDS, len(target))
    if not data.is_regression:
        classes, commonest = target.unique().sort(), target.mode().sort()[0]
        labels = target.replace_strict(classes, range(len(classes))).shrink_dtype().to_numpy()
    folds = assign_folds(n_folds, np.random.default_rng(seed).permutation(len(target)), labels)
    tested: Iterable[int] = range(1 if is_one_fold else n_folds)
    if verbose:
        from tqdm import tqdm

        tested = tqdm(tested, "estimating the error", unit="fold", leave=False)
    errors = []  # of the model and of the constant guess, for each fold
    for fold in tested:
        is_tested = pl.Series(folds == fold)
        known, actual = target.filter(~is_tested), target.filter(is_tested)
        model = type(estimator)(**estimator.get_params(deep=False))
        model.fit(features.filter(~is_tested), known)
        predicted = model.predict(features.filter(is_tested))
        if data.is_regression:
            actual = actual.cast(pl.Float64)
            errors.append((pl.Series(predicted) - actual, actual - known.mean()))
        else:
            errors.append((pl.Series(predicted, dtype=target.dtype) != actual, actual != commonest))
    ours, baseline = (pl.concat(part).to_numpy() for part in zip(*errors, strict=True))
    held_out = f"{count(len(ours), 'row')} held out"
    how = held_out if is_one_fold else f"{n_folds}-fold cross-validation"
    rows = _residuals(ours, baseline) if labels is None else _mistakes(ours, baseline, commonest)
    return f"Expected error on new rows ({how})\n{table(rows, '<<<')}"


def _mistakes(ours: Array, baseline: Array, commonest: object) -> list[tuple[str, ...]]:
    # Wilson's 95% interval. Unlike the normal approximation, it has a width after no mistakes.
    rate, n, z = ours.mean(), len(ours), 1.96
    middle = (rate + z * z / (2 * n)) / (1 + z * z / n)
    half = z * np.sqrt(rate * (1 - rate) / n + (z / (2 * n)) ** 2) / (1 + z * z / n)
    interval = f"(95% interval {max(middle - half, 0):.1%} to {middle + half:.1%})"
    return [
        ("this model", f"{rate:5.1%} wrong", interval),
        (f"always {str(commonest)!r}", f"{baseline.mean():5.1%} wrong", ""),
    ]


def _residuals(ours: Array, baseline: Array) -> list[tuple[str, ...]]:
    return [
        (name, f"RMSE {figure(np.sqrt(np.mean(e**2)))}", f"MAE {figure(np.abs(e).mean())}")
        for name, e in (("this model", ours), ("always the mean", baseline))
    ]
