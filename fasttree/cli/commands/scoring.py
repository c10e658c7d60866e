"""What `predict` and `evaluate` share: a model, and a file of new rows to feed it."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import polars as pl

import fasttree


def load_model(options: Namespace) -> Any:
    model = fasttree.load(options.model)
    if getattr(model, "n_outputs_", None) != 1:
        raise ValueError(f"{options.model} is not fitted to one target. Use it from Python.")
    return model.set_params(n_jobs=options.jobs, verbose=False)


def with_progress(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The batches, counted on a terminal once they take long."""
    if not sys.stderr.isatty():
        yield from batches
        return
    from tqdm import tqdm

    with tqdm(unit=" rows", unit_scale=True, delay=1, leave=False) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))
