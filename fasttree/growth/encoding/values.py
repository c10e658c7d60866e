"""The values behind the codes, for the algorithms whose cuts depend on more than order."""

from __future__ import annotations

import numpy as np

from fasttree.growth.encoding.dense import Encoding
from fasttree.growth.settings import Settings
from fasttree.inputs.table import Table
from fasttree.kernels.encoded import RANKED_MISSING
from fasttree.kernels.grow.groups import Sample
from fasttree.kernels.records import Array
from fasttree.threads import Threads

LEAST_DISTANCE = 1e-5
_UNUSED = np.empty(0)


def least_distance(ordered: Array) -> float:
    """C4.5 cuts only between values further apart. A column of tiny values must still split."""
    finite = ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]
    if not len(finite):
        return 0.0
    return min(LEAST_DISTANCE, float(finite[-1]) / 1000 - float(finite[0]) / 1000)


class FeatureValues:
    """It needs no codes, so it outlives an encoding that growth has used up."""

    def __init__(
        self, encoding: Encoding, table: Table, settings: Settings, threads: Threads
    ) -> None:
        self.features, self.examples, self.table = encoding.features, encoding.examples, table
        self._ordered: dict[int, Array] = {}
        self.by_level = self.min_distances = _UNUSED
        if settings.counts_cuts or settings.splitter == "random":
            self.by_level = self._by_level(threads, binned_only=not settings.counts_cuts)
        if settings.counts_cuts:
            self.min_distances = self._min_distances(threads)

    def ordered(self, index: int) -> Array:
        """A numeric feature's values, rising, by level. A ranked one's may repeat."""
        if index not in self._ordered:
            self._ordered[index] = self._sort(index)
        return self._ordered[index]

    def count_gaps(self, index: int) -> int:
        """Between a numeric feature's distinct values."""
        ordered = self.ordered(index)
        return int(np.count_nonzero(ordered[1:] != ordered[:-1]))

    def _sort(self, index: int) -> Array:
        feature, column = self.features[index], self.table.column(index)
        if not feature.is_ranked:
            return np.asarray(
                column.values[self.examples[feature.first_level :][: feature.n_levels]]
            )
        return np.sort(
            column.values[~column.is_missing()] if feature.has_missing else column.values
        )

    def _by_level(self, threads: Threads, binned_only: bool) -> Array:
        """All those as floats."""
        is_wanted = self.features["is_categorical"] == 0
        is_wanted &= (self.features["is_ranked"] == 0) | (not binned_only)
        n_ranked = 0 if binned_only else np.count_nonzero(self.features["is_ranked"])
        values = np.empty(len(self.examples) + n_ranked * self.table.n_rows)

        def fill(index: int) -> None:
            own = self.ordered(index)
            values[self.features[index].first_level :][: len(own)] = _measured(own, own)

        threads.map(fill, np.flatnonzero(is_wanted).tolist())
        return values

    def by_position(self, sample: Sample, threads: Threads) -> Array:
        """The ranked features' values as floats, laid out like their codes."""
        values, n_rows = np.empty(sample.ranked.shape), len(sample.rows)

        def fill(index: int) -> None:
            feature, column = self.features[index], self.table.column(index)
            own, known = values[feature.index, :n_rows], column.values
            if feature.has_missing:
                known = known[~column.is_missing()]
            own[:] = _measured(column.values[sample.rows], known)
            own[sample.ranked[feature.index, :n_rows] == RANKED_MISSING] = np.nan

        is_wanted = self.features["is_ranked"] > self.features["is_categorical"]
        threads.map(fill, np.flatnonzero(is_wanted).tolist())
        return values

    def _min_distances(self, threads: Threads) -> Array:
        """Each feature's `least_distance`, or -1 where that parts all its values."""

        def measure(index: int) -> float:
            if self.table.schema.types[index].storage != "float64":
                return -1.0
            ordered = self.ordered(index).astype(np.float64, copy=False)
            lows, highs, distance = ordered[:-1], ordered[1:], least_distance(ordered)
            return distance if ((lows < highs) & (lows + distance >= highs)).any() else -1.0

        return np.array(threads.map(measure, range(len(self.features))))


def _measured(values: Array, known: Array) -> Array:
    """Integers count from their column's least, so that large ones stay apart as floats."""
    if values.dtype.kind == "f" or not len(known):
        return values
    return np.asarray(values.astype(np.uint64) - known.min(keepdims=True).astype(np.uint64))
