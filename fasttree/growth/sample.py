"""Lay the encoded rows out for one tree to grow on."""

from __future__ import annotations

import numpy as np

from fasttree.growth.encoding import CELLS_PER_TASK, Encoding
from fasttree.kernels.encode.select import select_rows
from fasttree.kernels.encoded import CODE_PADDING
from fasttree.kernels.grow.work import Sample
from fasttree.kernels.records import Array
from fasttree.threads import Threads, shares


def sample_of(encoding: Encoding, rows: Array | None, weights: Array, threads: Threads) -> Sample:
    """A copy of some `rows`; with None, the encoding's own arrays, which growth shuffles."""
    ranked, binned = encoding.ranked, encoding.binned
    if rows is None:
        rows = np.arange(encoding.n_rows, dtype=np.int32)
    elif encoding.sparse is None:
        ranked, binned = select(encoding, encoding.features, rows, threads)
    return new_sample(encoding, ranked, binned, rows.astype(np.int32, copy=False), weights)


def new_sample(
    encoding: Encoding | Sample, ranked: Array, binned: Array, rows: Array, weights: Array
) -> Sample:
    branches, moved_from, moved_to = np.empty((3, len(rows) + CODE_PADDING), np.uint32)
    tables = encoding.ranks, encoding.examples
    return Sample(
        encoding.features, ranked, binned, *tables, rows, weights, branches, moved_from, moved_to
    )


def positions(encoding: Encoding, rows: Array) -> Array:
    """Each row's place in `rows`, or -1."""
    position_of = np.full(encoding.n_rows, -1, np.int32)
    position_of[rows] = np.arange(len(rows))
    return position_of


def select(
    encoding: Encoding | Sample, features: Array, rows: Array, threads: Threads
) -> tuple[Array, Array]:
    """The ranked and binned codes of some rows. Other features' are untouched, and so free."""
    ranked = np.empty((len(encoding.ranked), len(rows) + CODE_PADDING), np.int32)
    binned = np.empty((len(encoding.binned), len(rows) + CODE_PADDING), np.uint8)

    def copy(part: tuple[int, int]) -> None:
        select_rows(features[slice(*part)], encoding.ranked, encoding.binned, rows, ranked, binned)

    n_tasks = max(threads.count, len(features) * len(rows) // (10 * CELLS_PER_TASK))
    threads.map(copy, shares(len(features), n_tasks))
    return ranked, binned


def lengthened(array: Array, extra: int, axis: int = -1) -> Array:
    """A copy with `extra` zeros at the end of an axis."""
    shape = list(array.shape)
    shape[axis] += extra
    longer = np.zeros(shape, array.dtype)
    longer[tuple(map(slice, array.shape))] = array
    return longer


def with_more_positions(sample: Sample, extra: int) -> Sample:
    by_level = ("features", "ranks", "examples")
    arrays = sample._asdict().items()
    return sample._replace(
        **{name: lengthened(array, extra) for name, array in arrays if name not in by_level}
    )
