"""Estimate a learner's error on rows that it has not seen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from fasttree.cli.output.console import count, figure, table
from fasttree.cli.reading.dataset import Dataset

FOLDS = 5
ENOUGH_ROWS = 10_000  # with more, one fold is enough to test on


def estimate_error(
    estimator: Any, data: Dataset, n_folds: int | None, seed: int, verbose: bool
) -> str:
    """A paragraph on the error of the whole procedure, and on that of a constant guess.

    Pruning is repeated within each fold: the loss that chose a tree's size flatters that tree.
    """
    n_rows = len(data.target)
    is_one_fold = n_folds is None and n_rows > ENOUGH_ROWS
    n_folds = min(n_folds or FOLDS, n_rows)
    folds = _assign_folds(data, n_folds, seed)
    errors: list[tuple[pl.Series, pl.Series]] = []
    for fold in _shown(range(1 if is_one_fold else n_folds), verbose):
        is_tested = folds == fold
        model = type(estimator)(**estimator.get_params(deep=False))
        known, actual = data.target.filter(~is_tested), data.target.filter(is_tested)
        model.fit(data.features.filter(~is_tested), known)
        predicted = pl.Series(model.predict(data.features.filter(is_tested)), dtype=_dtype(data))
        if data.is_regression:
            actual = actual.cast(pl.Float64)
            errors.append((predicted - actual, actual - known.mean()))
        else:
            errors.append((predicted != actual, actual != commonest(data.target)))
    ours, baseline = (pl.concat(part).to_numpy() for part in zip(*errors, strict=True))
    how = (
        f"{count(len(ours), 'row')} held out" if is_one_fold else f"{n_folds}-fold cross-validation"
    )
    rows = _residuals(ours, baseline) if data.is_regression else _mistakes(ours, baseline, data)
    return f"Expected error on new rows ({how})\n{table(rows, '<' * len(rows[0]))}"


def commonest(labels: pl.Series) -> Any:
    return labels.mode().sort()[0]


def _dtype(data: Dataset) -> pl.DataType:
    return pl.Float64() if data.is_regression else data.target.dtype


def _assign_folds(data: Dataset, n_folds: int, seed: int) -> pl.Series:
    """Each row's fold: random, with every class spread evenly."""
    order = np.random.default_rng(seed).permutation(len(data.target))
    if not data.is_regression:
        classes = data.target.unique().sort()
        codes = data.target.replace_strict(classes, range(len(classes))).shrink_dtype().to_numpy()
        order = order[np.argsort(codes[order], kind="stable")]
    folds = np.empty(len(order), np.int32)
    folds[order] = np.arange(len(order)) % n_folds
    return pl.Series(folds)


def _mistakes(ours: Any, baseline: Any, data: Dataset) -> list[tuple[str, ...]]:
    # Half of Wilson's 95% interval, which unlike the usual one is not 0 after no mistakes.
    rate, n, z = ours.mean(), len(ours), 1.96
    middle = (rate + z * z / (2 * n)) / (1 + z * z / n)
    half = z * np.sqrt(rate * (1 - rate) / n + (z / (2 * n)) ** 2) / (1 + z * z / n)
    interval = f"(95% interval {max(middle - half, 0):.1%} to {middle + half:.1%})"
    return [
        ("this model", f"{rate:5.1%} wrong", interval),
        (f"always {str(commonest(data.target))!r}", f"{baseline.mean():5.1%} wrong", ""),
    ]


def _residuals(ours: Any, baseline: Any) -> list[tuple[str, ...]]:
    return [
        (name, f"RMSE {figure(np.sqrt(np.mean(e**2)))}", f"MAE {figure(np.mean(np.abs(e)))}")
        for name, e in (("this model", ours), ("always the mean", baseline))
    ]


def _shown(folds: range, is_shown: bool) -> Iterable[int]:
    if not is_shown:
        yield from folds
        return
    from tqdm import tqdm

    yield from tqdm(folds, "estimating the error", unit="fold", leave=False)
