"""Lay the encoded rows out for one tree to grow on."""

from __future__ import annotations

import numpy as np

from fasttree.growth.encoding import Encoding
from fasttree.growth.sources import CELLS_PER_TASK
from fasttree.kernels.encode.select import select_rows
from fasttree.kernels.encoded import CODE_PADDING
from fasttree.kernels.grow.work import Sample, Work
from fasttree.kernels.records import Array
from fasttree.threads import Threads, shares
from fasttree.tree.ranges import positions_in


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
    rows = rows.astype(np.int32, copy=False)
    ranked = np.empty((len(encoding.ranked), len(rows) + CODE_PADDING), np.int32)
    binned = np.empty((len(encoding.binned), len(rows) + CODE_PADDING), np.uint8)

    def copy(part: tuple[int, int]) -> None:
        select_rows(features[slice(*part)], encoding.ranked, encoding.binned, rows, ranked, binned)

    n_tasks = max(threads.count, len(features) * len(rows) // (10 * CELLS_PER_TASK))
    threads.map(copy, shares(len(features), n_tasks))
    return ranked, binned


def _lengthened(array: Array, extra: int) -> Array:
    """A copy with `extra` zeros at the end of each row, whose pages cost nothing until used."""
    longer = np.zeros((*array.shape[:-1], array.shape[-1] + extra), array.dtype)
    longer[..., : array.shape[-1]] = array
    return longer


def with_more_positions(work: Work, extra: int) -> Work:
    sample, y = work.sample, _lengthened(work.target.y, extra)
    by_position = sample.ranked, sample.binned, sample.rows, sample.weights
    return _on(work, y, new_sample(sample, *(_lengthened(array, extra) for array in by_position)))


def with_own_rows(work: Work, tasks: Array) -> Work:
    """Copy the tasks' rows, each followed by those that it shares, and point the tasks there."""
    starts = np.column_stack([tasks["start"], tasks["shared_start"]]).ravel()
    sizes = np.column_stack([tasks["end"], tasks["shared_end"]]).ravel() - starts
    places, ends, sample = positions_in(starts, sizes), sizes.cumsum(), work.sample
    tasks["start"] = tasks["home"] = ends[::2] - sizes[::2]
    tasks["end"] = tasks["shared_start"] = ends[::2]
    tasks["shared_end"], tasks["free"] = ends[1::2], len(places)
    codes = select(sample, sample.features, places, Threads(1))
    own = new_sample(sample, *codes, sample.rows[places], sample.weights[places])
    return _on(work, work.target.y.take(places, axis=1), own)


def _on(work: Work, y: Array, sample: Sample) -> Work:
    target = type(work.target)(y, np.empty(y.shape, work.target.terms.dtype), sample.weights)
    return work._replace(sample=sample, target=target)
