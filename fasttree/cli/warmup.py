"""`fasttree warmup`: fill numba's cache by using each algorithm on each common kind of table.

Kernels are compiled for the kind of target, for the width of a column's cells, and for whether a
table has categories and missing values.
"""

from __future__ import annotations

import pickle
from argparse import Namespace
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

import fasttree
from fasttree.cli.arguments import ALGORITHMS
from fasttree.cli.console import note
from fasttree.cli.learners import CLASSIFIERS, REGRESSORS, SELF_PRUNED

_N_ROWS = 400


def run(options: Namespace) -> None:
    for algorithm in options.algorithm or ALGORITHMS:
        start = perf_counter()
        for estimator, y in _jobs(algorithm):
            for X in _tables():
                _use(estimator, X, y)
        note(f"{algorithm} is ready ({perf_counter() - start:.0f} s).")


def _jobs(algorithm: str) -> Iterator[tuple[Any, Any]]:
    rows = np.arange(_N_ROWS)
    settings: list[dict[str, Any]] = [{}]
    if algorithm in SELF_PRUNED:
        settings.append({"pruning": "cost_complexity"})
    if algorithm == "c50":
        settings += [{"trials": 3}, {"rules": True}]
    if algorithm == "forest":
        settings = [{"n_estimators": 2}]
    for own in settings:
        for n_classes in (2, 5):
            yield getattr(fasttree, CLASSIFIERS[algorithm])(**own), rows * n_classes // _N_ROWS
        if algorithm in REGRESSORS:
            yield getattr(fasttree, REGRESSORS[algorithm])(**own), rows / 2


def _tables() -> Iterator[Any]:
    noisy = np.arange(_N_ROWS)[:, np.newaxis] + np.random.default_rng(0).normal(0, 40, (_N_ROWS, 2))
    many, few = pl.Series(noisy[:, 0]), pl.Series(noisy[:, 1] // 100)
    widths = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Float32, pl.Float64)
    numbers = pl.DataFrame(
        [few.cast(width).alias(f"few {width}") for width in widths]
        + [(many / 5).cast(width).alias(f"many {width}") for width in widths]
    )
    mixed = numbers.with_columns(few=few.cast(pl.String), many=(many // 10).cast(pl.String))
    yield from (noisy, noisy.astype(np.float32))
    for table in (numbers, mixed):
        yield table
        yield table.shift(10)  # with missing values


def _use(estimator: Any, X: Any, y: Any) -> None:
    model = pickle.loads(pickle.dumps(estimator.fit(X, y)))  # as saving and loading do
    model.predict(X)
    if hasattr(model, "classes_"):
        model.predict_proba(X)
    if hasattr(model, "to_text"):
        model.to_text()
