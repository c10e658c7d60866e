"""Feed a table to the kernels that walk a layout: in chunks, on threads, and without copying it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

from fasttree.inputs.table import Column, Table
from fasttree.kernels.predict.vote import add_spread_votes, add_votes
from fasttree.kernels.predict.walk import BLOCK, walk
from fasttree.kernels.records import Array
from fasttree.threads import Threads, count_threads
from fasttree.tree.layout import Layout
from fasttree.tree.scale import Scale
from fasttree.tree.votes import Ballot

# Is given some rows of a table as an array that `walk` reads, and which rows they are.
Work = Callable[[Array, slice], None]
Reader = Callable[[slice], Array]

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_ROWS_PER_CHUNK = 2**15
_CELLS_PER_CHUNK = 2**18  # that are converted, or that hold a chunk's class totals
_STEPS_PER_CHUNK = 2**27  # a fraction of a second, after which Ctrl-C is noticed
_ENDS_PER_CALL = 2**15
_ENDS_PER_THREAD = 2**15  # fewer are found sooner than a thread starts
_CELLS_WORTH_COMPILING = 2**22  # so many integers are read in place, by a kernel for their type
_CACHE_LINE = 64
_NOTHING_AHEAD = np.zeros(0, np.intp)


class Walker:
    """Sends rows down every tree of a layout."""

    def __init__(self, layout: Layout, scale: Scale) -> None:
        self.layout, self.scale = layout, scale
        self.can_spread = layout.junctions is not None and len(layout.junctions.parts) > 0
        self._floats = () if scale.ranked else _FLOATS
        self._chunk_rows = min(_ROWS_PER_CHUNK, BLOCK + _STEPS_PER_CHUNK // layout.most_steps)
        self._few_rows = min(self._chunk_rows, _ENDS_PER_THREAD // len(layout.roots))
        self._compiled: dict[Any, Callable[..., Any]] = {}

    def share_out(self, table: Table, work: Work, n_jobs: int | None, width: int = 1) -> None:
        """Call `work` on every chunk of a table. It needs `width` cells of scratch for a row."""
        cells, n_rows = table.cells, table.n_rows
        is_small = 0 < n_rows * width <= self._few_rows
        if is_small and isinstance(cells, np.ndarray) and cells.dtype in self._floats:
            return work(cells, slice(n_rows))
        new_reader, most_rows = self._reading(table)
        most_rows = min(most_rows, self._chunk_rows, 1 + _CELLS_PER_CHUNK // width)
        n_threads = n_rows * len(self.layout.roots) // _ENDS_PER_THREAD
        n_threads = min(n_threads, count_threads(n_jobs)) if n_threads > 1 else 1
        size = 1 + n_rows // (n_threads * (1 + n_rows // (n_threads * most_rows)))
        starts = iter(range(0, n_rows, size))

        def run(_: int) -> None:
            read = new_reader(size)
            for start in starts:  # shared, so that a thread that is held up does less
                if threads.stopping:
                    return
                rows = slice(start, min(start + size, n_rows))
                work(read(rows), rows)

        with Threads(n_threads) as threads:
            threads.map(run, range(n_threads))

    def _reading(self, table: Table) -> tuple[Callable[[int], Reader], int]:
        """What makes a thread's reader for chunks of some size, and the most that size may be."""
        cells = table.cells
        if isinstance(cells, np.ndarray) and self.scale.keeps(cells.dtype):
            is_large = cells.dtype.kind != "f" and cells.size >= _CELLS_WORTH_COMPILING
            if is_large or cells.dtype in self._floats:
                return lambda _: cells.__getitem__, _ROWS_PER_CHUNK
            most_rows = 1 + _CELLS_PER_CHUNK // cells.shape[1]
            return lambda _: lambda rows: cells[rows].astype(np.float64), most_rows
        # Each column of a chunk costs a call of NumPy, which needs some rows to be worth it.
        n_columns = 1 + len(self.layout.features)
        most_rows = max(_CELLS_PER_CHUNK // n_columns, min(2**13, 1 + 2**23 // n_columns))
        return partial(self._column_reader, table), most_rows

    def _column_reader(self, table: Table, size: int) -> Reader:
        columns = {feature: table.column(feature) for feature in self.layout.features.tolist()}
        # Unused columns are never touched. An odd length keeps the others in different cache sets.
        buffer = np.empty((len(table.schema.types), size | 1))

        def read(rows: slice) -> Array:
            chunk = buffer[:, : rows.stop - rows.start]
            for feature, (values, missing) in columns.items():
                self.scale.convert(feature, Column(values[rows], missing), chunk[feature])
            return chunk.T

        return read

    def find(self, values: Array, outcomes: Array, out: Array, roots: Array | None = None) -> int:
        """Run `walk` on a chunk, by default from every root."""
        steps, junctions, all_roots, _, _ = self.layout
        ahead = _NOTHING_AHEAD if len(values) <= BLOCK else self._bytes_ahead(values)
        lanes = np.empty((4, BLOCK), np.uint32)
        roots = all_roots if roots is None else roots
        arguments = steps, junctions, roots, outcomes, values, ahead, lanes, out
        compiled = self._compiled.get(values.dtype) or self._bind(values.dtype, walk, arguments, 4)
        n_spread: int = compiled(*arguments)
        return n_spread

    def _bytes_ahead(self, values: Array) -> Array:
        """Where the next block's used cells are, unless a row's walk would read only a few."""
        row_stride, column_stride = values.strides
        features = self.layout.features.astype(np.intp)
        if not len(features) or len(features) * values.itemsize > 4 * _CACHE_LINE:
            return _NOTHING_AHEAD
        first, size = BLOCK * row_stride, BLOCK * row_stride
        if 0 < column_stride <= row_stride <= 4 * _CACHE_LINE:
            return np.arange(first, first + size, _CACHE_LINE)
        if row_stride == values.itemsize:
            lines = np.arange(first, first + size, _CACHE_LINE)
            return np.add.outer(features * column_stride, lines).ravel()
        return _NOTHING_AHEAD

    def add_votes(self, values: Array, ballot: Ballot, totals: Array) -> None:
        """Add every tree's votes to a chunk's totals, in an order that no chunking changes."""
        roots, n_rows = self.layout.roots, len(values)
        n_at_once = 1 if self.can_spread else 1 + _ENDS_PER_CALL // n_rows
        for first in range(0, len(roots), n_at_once):
            some = roots[first : first + n_at_once]
            chosen = np.empty(len(some) * n_rows, np.intp)
            n_spread = self.find(values, ballot.choices, chosen, some)
            arguments = ballot.votes, chosen, totals
            (self._compiled.get("add") or self._bind("add", add_votes, arguments))(*arguments)
            if n_spread:
                self.add_spread_votes(values, ballot, np.flatnonzero(chosen < 0), totals, some[0])

    def add_spread_votes(
        self, values: Array, ballot: Ballot, rows: Array, totals: Array, root: int = 0
    ) -> None:
        """Add one tree's mixed votes to the totals of some rows of a chunk."""
        steps, junctions, _, _, most_steps = self.layout
        stack, parts = np.empty(most_steps, np.intp), np.empty(most_steps)
        arguments = steps, junctions, root, *ballot[:2], values, rows, stack, parts, totals
        key = "spread", values.dtype
        (self._compiled.get(key) or self._bind(key, add_spread_votes, arguments, 5))(*arguments)

    def _bind(
        self, key: Any, kernel: Any, arguments: tuple[Any, ...], any_layout: int | None = None
    ) -> Callable[..., Any]:
        """Keep a kernel's machine code for arguments like these, of which it then checks nothing.

        Finding their types anew takes longer than predicting a row. And one version serves the
        argument at `any_layout` whatever its strides and flags.
        """
        if hasattr(kernel, "compile"):  # unless the JIT is off
            types = [numba.typeof(argument) for argument in arguments]  # type: ignore[no-untyped-call]
            if any_layout is not None:
                types[any_layout] = types[any_layout].copy(layout="A", readonly=True)
            kernel = kernel.compile(tuple(types))
        self._compiled[key] = kernel
        return self._compiled[key]
