"""Feed a table to the kernels that walk a layout: in chunks, on threads, and without copying it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from math import isqrt
from typing import Any

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.compiler.gathers import BLOCK
from fasttree.kernels.compiler.matching import bind
from fasttree.kernels.compiler.vectors import LANES
from fasttree.kernels.predict.vote import add_spread_votes, add_votes
from fasttree.kernels.predict.walk import STREAM_BYTES, walk
from fasttree.kernels.records import Array
from fasttree.predict.layout import ROUNDS, Layout
from fasttree.predict.leaf_values import LeafValues
from fasttree.predict.reader import CELLS_IN_CACHE, FLOATS, chunks_of
from fasttree.predict.scale import Scale
from fasttree.threads import Threads, count_threads, take_from

Work = Callable[[Array, slice], None]  # is given a chunk's values, and which rows they are

_ROWS_PER_CHUNK = 2**16
_STEPS_PER_CHUNK = 2**27  # a fraction of a second, after which Ctrl-C is noticed
_ENDS_PER_CALL = 2**15
_STEPS_PER_START = 2**16  # take as long as starting a thread
_SLOWEST_STEP = 4  # so many times as long, where each cell comes from memory
_ABSTAINS = np.iinfo(np.intp).min  # below any ~vote
_NO_STREAMS, _ONE_STREAM = np.zeros(0, np.intp), np.zeros(1, np.intp)


class Walker:
    """Sends rows down every tree of a layout."""

    def __init__(self, layout: Layout, scale: Scale) -> None:
        self.layout, self.scale = layout, scale
        self.n_trees = len(layout.roots) - 1
        self.can_spread = layout.junctions is not None and len(layout.junctions.parts) > 0
        self._floats = () if scale.ranked else FLOATS
        self._chunk_rows = min(_ROWS_PER_CHUNK, BLOCK + _STEPS_PER_CHUNK // layout.most_steps)
        self._round, cost = int(ROUNDS[layout.costs.argmin()]), float(layout.costs.min())
        self._most_streamed = cost / self.n_trees * STREAM_BYTES / LANES  # bytes of a row
        # Reading eight cells takes about as long as a step.
        reading = min(scale.n_features / 8, (_SLOWEST_STEP - 1) * cost)
        self._rows_per_start = _STEPS_PER_START / (cost + reading)
        self._few_rows = min(self._chunk_rows, int(2 * self._rows_per_start))
        self._compiled: dict[Any, Callable[..., Any]] = {}

    def share_out(self, table: Table, work: Work, n_jobs: int | None, width: int = 1) -> None:
        """Call `work` on every chunk of a table. It needs `width` cells of scratch for a row."""
        n_rows = table.n_rows
        if (values := self._as_one_chunk(table, width)) is not None:
            return work(values, slice(0, n_rows))
        new_reader, most_rows = chunks_of(table, self.scale, self.layout.features)
        most_rows = min(most_rows, self._chunk_rows, max(BLOCK, CELLS_IN_CACHE // width))
        # Threads start one after another, so the best number grows as the root of the work.
        n_threads = min(n_rows, isqrt(int(n_rows / self._rows_per_start)))
        n_threads = min(n_threads, count_threads(n_jobs)) if n_threads > 1 else 1
        size = 1 + n_rows // (n_threads * (1 + n_rows // (n_threads * most_rows)))
        starts = deque(range(0, n_rows, size))

        def run(_: int) -> None:
            read = new_reader(size)
            for start in take_from(starts):  # shared, so that a thread that is held up does less
                if threads.stopping:
                    return
                rows = slice(start, min(start + size, n_rows))
                work(read(rows), rows)

        with Threads(n_threads) as threads:
            threads.map(run, range(n_threads))

    def look_up(self, table: Table, outcomes: Array, n_jobs: int | None) -> Array:
        """Each row's outcome, which may be any 64 bits, in one tree that spreads no row."""
        out = np.empty(table.n_rows, np.intp)
        if (values := self._as_one_chunk(table, 1)) is not None:
            self.find(values, outcomes, out)
        else:
            self.share_out(table, partial(self._find_rows, outcomes, out), n_jobs)
        return out

    def _find_rows(self, outcomes: Array, out: Array, values: Array, rows: slice) -> None:
        self.find(values, outcomes, out[rows])

    def ends(self, table: Table, node_at: Array, n_jobs: int | None) -> Array:
        """(trees, rows): the node where each row ends, following the weight where it is spread."""
        if self.n_trees == 1 and not self.can_spread:
            return self.look_up(table, node_at, n_jobs)[np.newaxis]
        out = np.empty((self.n_trees, table.n_rows), np.intp)

        def work(values: Array, rows: slice) -> None:
            for trees, ends, n_spread in self._find_by_trees(values, node_at):
                out[trees, rows] = np.maximum(ends, ~ends) if n_spread else ends

        self.share_out(table, work, n_jobs)
        return out

    def find(self, values: Array, outcomes: Array, out: Array, roots: Array | None = None) -> int:
        """Run `walk` on a chunk, by default from every root. `outcomes` and `out` are intp."""
        n_rows, n_columns = values.shape
        steps, shift, tables, junctions, all_roots, features, _, _ = self._layout_for(n_columns)
        streams = _NO_STREAMS if n_rows <= BLOCK else self._streams(values, features)
        trees = steps, shift, tables, junctions, all_roots if roots is None else roots
        arguments = values, *trees, self._round, outcomes, streams, out
        compiled = self._compiled.get(values.dtype) or self._bind(values.dtype, walk, arguments)
        n_spread: int = compiled(*arguments)
        return n_spread

    def add_votes(
        self, values: Array, ballot: LeafValues, totals: Array, abstains: Array | None = None
    ) -> None:
        """Add every tree's votes to a chunk's totals, in an order that no chunking changes.

        `abstains[tree, row]` leaves a vote out.
        """
        for trees, found, n_spread in self._find_by_trees(values, ballot.choices):
            chosen = found if abstains is None else np.where(abstains[trees], _ABSTAINS, found)
            if not n_spread:
                self._add_chosen(chosen.ravel(), ballot, totals)
                continue
            for root, own in zip(self.layout.roots[trees], chosen, strict=True):
                spread = np.flatnonzero((own < 0) & (own != _ABSTAINS))
                self.add_spread_votes(values, ballot, spread, totals, root)
                self._add_chosen(own, ballot, totals)

    def _find_by_trees(self, values: Array, outcomes: Array) -> Iterator[tuple[slice, Array, int]]:
        """A few trees at a time: which, their outcomes as (trees, rows), and `find`'s count."""
        n_at_once = 1 + _ENDS_PER_CALL // len(values)
        for first in range(0, self.n_trees, n_at_once):
            end = min(first + n_at_once, self.n_trees)
            out = np.empty((end - first, len(values)), np.intp)
            n_spread = self.find(values, outcomes, out.ravel(), self.layout.roots[first : end + 1])
            yield slice(first, end), out, n_spread

    def _add_chosen(self, chosen: Array, ballot: LeafValues, totals: Array) -> None:
        arguments = chosen, ballot.votes, totals
        (self._compiled.get("add") or self._bind("add", add_votes, arguments))(*arguments)

    def add_spread_votes(
        self, values: Array, ballot: LeafValues, rows: Array, totals: Array, root: int = 0
    ) -> None:
        """Add one tree's mixed votes to the totals of some rows of a chunk."""
        steps, shift, _, junctions, *_ = layout = self._layout_for(values.shape[1])
        stack, parts = np.empty(layout.most_steps, np.intp), np.empty(layout.most_steps)
        arguments = values, steps, shift, junctions, root, *ballot[:2], rows, stack, parts, totals
        key = "spread", values.dtype
        (self._compiled.get(key) or self._bind(key, add_spread_votes, arguments))(*arguments)

    def _as_one_chunk(self, table: Table, width: int) -> Array | None:
        """A table's cells, if they are one array and too few to share out."""
        cells = table.cells
        if 0 < table.n_rows * width <= self._few_rows and isinstance(cells, np.ndarray):
            if cells.dtype in self._floats:
                return cells
            if cells.size <= CELLS_IN_CACHE and self.scale.keeps(cells.dtype):
                return cells.astype(np.float64)
        return None

    def _streams(self, values: Array, features: Array) -> Array:
        """The whole chunk, or each column in use, if the walk leaves time to fetch all of it."""
        row_stride, column_stride = values.strides
        if 0 < column_stride <= row_stride:
            streams = _ONE_STREAM
        elif row_stride == values.itemsize:
            streams = features * np.intp(column_stride)
        else:
            return _NO_STREAMS
        return streams if len(streams) * row_stride <= self._most_streamed else _NO_STREAMS

    def _layout_for(self, n_columns: int) -> Layout:
        return self.layout if n_columns == self.scale.n_features else self._compact

    @cached_property
    def _compact(self) -> Layout:
        return self.layout.compacted()

    def _bind(self, key: Any, kernel: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """Keep a kernel's machine code for all later arguments like these."""
        self._compiled[key] = bind(kernel, arguments)
        return self._compiled[key]
