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
    """A copy of the rising `rows`; with None, the encoding's own arrays, which growth shuffles."""
    lists, codes, n_rows = encoding.lists, encoding.codes, encoding.lists.shape[1]
    if rows is None:
        rows = np.arange(n_rows, dtype=np.int32)
    else:
        if encoding.sparse is None:
            lists, codes = _select(encoding, rows, threads)
        rows = rows.astype(np.int32)
    return new_sample(encoding, lists, codes, rows, weights)


def new_sample(
    encoding: Encoding, lists: Array, codes: Array, rows: Array, weights: Array
) -> Sample:
    branches, destinations, moved_from, moved_to = np.empty((4, len(rows) + 1), np.uint32)
    return Sample(
        encoding.features,
        lists,
        codes,
        encoding.ranks,
        encoding.examples,
        rows,
        weights,
        branches,
        destinations,
        moved_from,
        moved_to,
    )


def positions(encoding: Encoding, rows: Array) -> Array:
    """Each row's place in `rows`, or -1."""
    position_of = np.full(encoding.lists.shape[1], -1, np.int32)
    position_of[rows] = np.arange(len(rows))
    return position_of


def _select(encoding: Encoding, rows: Array, threads: Threads) -> tuple[Array, Array]:
    position_of = positions(encoding, rows)
    lists = np.empty((len(encoding.lists), len(rows) + 1), np.int64)
    codes = np.empty((len(encoding.codes), len(rows) + CODE_PADDING), np.uint8)

    def select(part: tuple[int, int]) -> None:
        features = encoding.features[slice(*part)]
        select_rows(features, encoding.lists, encoding.codes, rows, position_of, lists, codes)

    n_features = len(encoding.features)
    n_tasks = max(threads.count, n_features * len(position_of) // (10 * CELLS_PER_TASK))
    threads.map(select, shares(n_features, n_tasks))
    return lists, codes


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
