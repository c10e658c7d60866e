"""Estimate a learner's error on rows that it has not seen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from fasttree.cli.commands.learners import fit_on
from fasttree.cli.output.console import count, figure, table
from fasttree.cli.reading.dataset import Dataset
from fasttree.explain.intervals import clustered_size, wilson_interval
from fasttree.inputs.groups import Groups
from fasttree.kernels.records import Array
from fasttree.pruning.folds import assign_blocks, assign_folds

FOLDS = 5
ENOUGH_CASES = 10_000  # with more rows, or more groups, one fold is enough to test on


def estimate_error(
    estimator: Any, data: Dataset, n_folds: int | None, seed: int, verbose: bool
) -> str:
    """A paragraph on the error of the whole procedure, and on that of a constant guess.

    Pruning is repeated within each fold: the loss that chose a tree's size is too optimistic.
    """
    target, grouping = data.target, data.grouping
    is_time = grouping is not None and grouping.is_time
    folds, tested, how = _folds(data, n_folds, seed)
    shown: Iterable[int] = tested
    if verbose:
        from tqdm import tqdm

        shown = tqdm(tested, "estimating the error", unit="fold", leave=False)
    commonest = None if data.is_regression else target.mode().sort()[0]
    errors = []  # of the model and of the constant guess, for each fold
    for fold in shown:
        known = data.filter(folds < fold if is_time else folds != fold)
        features, actual, *_ = data.filter(folds == fold)
        model = type(estimator)(**estimator.get_params(deep=False))
        predicted = fit_on(model, known).predict(features)
        if data.is_regression:
            actual = actual.cast(pl.Float64)
            errors.append((pl.Series(predicted) - actual, actual - known.target.mean()))
        else:
            errors.append((pl.Series(predicted, dtype=target.dtype) != actual, actual != commonest))
    ours, baseline = (pl.concat(part).to_numpy() for part in zip(*errors, strict=True))
    if data.is_regression:
        rows = _residuals(ours, baseline)
    else:
        if is_time:  # periods differ by more than chance, so an interval would mislead
            spread = (
                f"(by period: {', '.join(f'{own.to_numpy().mean():.1%}' for own, _ in errors)})"
            )
        elif grouping:
            groups = np.concatenate([grouping.codes[folds == fold] for fold in tested])
            spread = _interval(ours, clustered_size(ours, groups))
        else:
            spread = _interval(ours, len(ours))
        rows = [
            ("this model", f"{ours.mean():5.1%} wrong", spread),
            (f"always {str(commonest)!r}", f"{baseline.mean():5.1%} wrong", ""),
        ]
    subject = "later rows" if is_time else "new groups" if grouping else "new rows"
    return f"Expected error on {subject} ({how})\n{table(rows, '<<<')}"


def _folds(data: Dataset, n_folds: int | None, seed: int) -> tuple[Array, range, str]:
    """Each row's fold, the folds to test, and a phrase for them."""
    target, labels = data.target, None
    groups = data.grouping and Groups(data.grouping.codes, data.grouping.is_time)
    if groups and groups.are_periods:
        blocks = assign_blocks((n_folds or FOLDS) + 1, groups.sizes)
        how = f"{count(int(blocks[-1]), 'period')}, each predicted from the earlier ones"
        return blocks[groups.codes], range(1, blocks[-1] + 1), how
    if not data.is_regression:
        classes = target.unique().sort()
        labels = target.replace_strict(classes, range(len(classes))).shrink_dtype().to_numpy()
    order = np.random.default_rng(seed).permutation(len(groups.sizes if groups else target))
    if groups:
        order, labels = groups.by_size(order), None if labels is None else groups.rarest(labels)
    is_one_fold = n_folds is None and len(order) > ENOUGH_CASES
    n_folds = min(n_folds or FOLDS, len(order))
    folds = assign_folds(n_folds, order, labels)
    how = f"{n_folds}-fold cross-validation"
    if is_one_fold:
        how = f"{count(int(np.sum(folds == 0)), 'group' if groups else 'row')} held out"
    return folds[groups.codes] if groups else folds, range(1 if is_one_fold else n_folds), how


def _interval(is_wrong: Array, size: float) -> str:
    low, high = wilson_interval(np.asarray(is_wrong.mean()), np.asarray(size))
    return f"(95% interval {low:.1%} to {high:.1%})"


def _residuals(ours: Array, baseline: Array) -> list[tuple[str, ...]]:
    return [
        (name, f"RMSE {figure(np.sqrt(np.mean(e**2)))}", f"MAE {figure(np.abs(e).mean())}")
        for name, e in (("this model", ours), ("always the mean", baseline))
    ]
