"""Call the kernels that send the rows of a table down the trees of a layout."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.compiler.gathers import BLOCK
from fasttree.kernels.compiler.matching import bind
from fasttree.kernels.compiler.vectors import LANES
from fasttree.kernels.predict.vote import add_spread_votes, add_votes
from fasttree.kernels.predict.walk import STREAM_BYTES, walk
from fasttree.kernels.records import Array
from fasttree.predict.float_mapping import FloatMapping
from fasttree.predict.layout import ROUNDS, Layout
from fasttree.predict.leaf_values import LeafValues
from fasttree.predict.reader import TableReader

_ENDS_PER_CALL = 2**15
_ABSTAINS = np.iinfo(np.intp).min  # marks a vote that is left out; it is below every ~vote
_NO_STREAMS, _ONE_STREAM = np.zeros(0, np.intp), np.zeros(1, np.intp)


class Walker:
    """Sends rows down every tree of a layout."""

    def __init__(self, layout: Layout, mapping: FloatMapping) -> None:
        self.layout, self._n_features = layout, mapping.n_features
        self.n_trees = len(layout.roots) - 1
        self.can_spread = layout.fallbacks is not None and len(layout.fallbacks.fractions) > 0
        self._round, cost = int(ROUNDS[layout.costs.argmin()]), float(layout.costs.min())
        self.reader = TableReader(mapping, layout.features, cost, layout.most_steps)
        # This many bytes of a row can be prefetched while it walks down one tree.
        self._most_streamed = cost / self.n_trees * STREAM_BYTES / LANES
        self._compiled: dict[Any, Callable[..., Any]] = {}

    def look_up(self, table: Table, outcomes: Array, n_jobs: int | None) -> Array:
        """The entry of `outcomes` for the step where each row ends, if no row can be spread."""
        out = np.empty(table.n_rows, np.intp)
        if (values := self.reader.as_one_chunk(table, 1)) is not None:
            self.find(values, outcomes, out)
        else:
            self.reader.for_each_chunk(table, partial(self._find_rows, outcomes, out), n_jobs)
        return out

    def _find_rows(self, outcomes: Array, out: Array, values: Array, rows: slice) -> None:
        self.find(values, outcomes, out[rows])

    def ends(self, table: Table, node_at: Array, n_jobs: int | None) -> Array:
        """(trees, rows): the node where each row ends. A spread row takes the heaviest branch."""
        if self.n_trees == 1 and not self.can_spread:
            return self.look_up(table, node_at, n_jobs)[np.newaxis]
        out = np.empty((self.n_trees, table.n_rows), np.intp)

        def work(values: Array, rows: slice) -> None:
            for trees, ends, n_spread in self._find_by_trees(values, node_at):
                out[trees, rows] = np.maximum(ends, ~ends) if n_spread else ends

        self.reader.for_each_chunk(table, work, n_jobs)
        return out

    def find(self, values: Array, outcomes: Array, out: Array, roots: Array | None = None) -> int:
        """Run `walk` on a chunk, by default from every root. `outcomes` and `out` are intp."""
        n_rows, n_columns = values.shape
        steps, shift, tables, fallbacks, all_roots, features, _, _ = self._layout_for(n_columns)
        streams = _NO_STREAMS if n_rows <= BLOCK else self._streams(values, features)
        trees = steps, shift, tables, fallbacks, all_roots if roots is None else roots
        arguments = values, *trees, self._round, outcomes, streams, out
        compiled = self._compiled.get(values.dtype) or self._bind(values.dtype, walk, arguments)
        n_spread: int = compiled(*arguments)
        return n_spread

    def add_votes(
        self, values: Array, leaf_values: LeafValues, totals: Array, abstains: Array | None = None
    ) -> None:
        """Add every tree's votes to a chunk's totals, in an order that no chunking changes.

        `abstains[tree, row]` leaves a vote out.
        """
        for trees, found, n_spread in self._find_by_trees(values, leaf_values.choices):
            chosen = found if abstains is None else np.where(abstains[trees], _ABSTAINS, found)
            if not n_spread:
                self._add_chosen(chosen.ravel(), leaf_values, totals)
                continue
            for root, own in zip(self.layout.roots[trees], chosen, strict=True):
                spread = np.flatnonzero((own < 0) & (own != _ABSTAINS))
                self.add_spread_votes(values, leaf_values, spread, totals, root)
                self._add_chosen(own, leaf_values, totals)

    def _find_by_trees(self, values: Array, outcomes: Array) -> Iterator[tuple[slice, Array, int]]:
        """A few trees at a time: which, their outcomes as (trees, rows), and `find`'s count."""
        n_at_once = 1 + _ENDS_PER_CALL // len(values)
        for first in range(0, self.n_trees, n_at_once):
            end = min(first + n_at_once, self.n_trees)
            out = np.empty((end - first, len(values)), np.intp)
            n_spread = self.find(values, outcomes, out.ravel(), self.layout.roots[first : end + 1])
            yield slice(first, end), out, n_spread

    def _add_chosen(self, chosen: Array, leaf_values: LeafValues, totals: Array) -> None:
        arguments = chosen, leaf_values.votes, totals
        (self._compiled.get("add") or self._bind("add", add_votes, arguments))(*arguments)

    def add_spread_votes(
        self, values: Array, leaf_values: LeafValues, rows: Array, totals: Array, root: int = 0
    ) -> None:
        """For rows that one tree spreads, add the weighted votes of all the leaves they reach."""
        steps, shift, _, fallbacks, *_ = layout = self._layout_for(values.shape[1])
        tree = steps, shift, fallbacks, root, leaf_values.choices, leaf_values.votes
        stacks = np.empty(layout.most_steps, np.intp), np.empty(layout.most_steps)
        arguments = values, *tree, rows, *stacks, totals
        key = "spread", values.dtype
        (self._compiled.get(key) or self._bind(key, add_spread_votes, arguments))(*arguments)

    def _streams(self, values: Array, features: Array) -> Array:
        """Byte offsets from which `walk` prefetches in order; none if it could not keep up.

        A chunk that is stored by rows is one stream. One that is stored by columns has a stream
        for each column that a test reads.
        """
        row_stride, column_stride = values.strides
        if 0 < column_stride <= row_stride:
            streams = _ONE_STREAM
        elif row_stride == values.itemsize:
            streams = features * np.intp(column_stride)
        else:
            return _NO_STREAMS
        return streams if len(streams) * row_stride <= self._most_streamed else _NO_STREAMS

    def _layout_for(self, n_columns: int) -> Layout:
        return self.layout if n_columns == self._n_features else self._compact

    @cached_property
    def _compact(self) -> Layout:
        return self.layout.compacted()

    def _bind(self, key: Any, kernel: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """Keep a kernel's machine code for all later arguments like these."""
        self._compiled[key] = bind(kernel, arguments)
        return self._compiled[key]
