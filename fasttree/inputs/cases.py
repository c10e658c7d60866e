"""The cases that rows stand for, which are what is held out to test a tree.

A row is usually one case, however heavy: were a survey's row shared between two folds, a tree
would be tested on what it had learnt. But a row of a table of counts stands for many cases, and
holding it out whole would hide the commonest label of its X from the tree that is tested on it.
Where rows have groups, a whole group is one case.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from fasttree.inputs.distinct import factorize, factorize_objects
from fasttree.inputs.examples import Examples
from fasttree.inputs.table import SparseColumns, Table
from fasttree.kernels.records import Array

MOST_CASES = 2**22  # more are held out in bundles, which bounds the time and the memory

# A table without repeated rows was aggregated if chance alone would have made this many repeats,
# or, in a small table, this many for each row.
_MIN_REPEATS = 10
_MIN_REPEATS_PER_ROW = 0.02


class NoFoldsError(ValueError):
    """The rows cannot be divided into some to learn from and some to test on."""


class Cases:
    """The cases of some examples, in the order of their rows or groups."""

    def __init__(self, examples: Examples) -> None:
        self.groups, self.y = examples.groups, examples.y
        self.counts = None if self.groups else read_counts(examples)
        self.per_row: Array = np.broadcast_to(1, len(self.y))
        if self.groups:
            if not self.groups.codes.any():
                raise NoFoldsError(
                    "groups has one label in all the rows with a weight, so no group can be held "
                    "out. Give two groups or more, or leave groups out."
                )
            labels = self.y[:, 0] if examples.class_sizes else np.zeros(len(self.y), np.intp)
            self.y = self.groups.rarest(labels)[:, np.newaxis]
        if self.counts is not None:
            bundle = max(1.0, self.counts.sum() / MOST_CASES)
            self.per_row = np.ceil(self.counts / bundle).astype(np.intp)
            self.y = self.y.repeat(self.per_row, axis=0)

    def __len__(self) -> int:
        return len(self.y)

    def repeats(self, is_marked: Array) -> Array:
        """The share of each row's cases that are marked, as `Grower.grow` takes it."""
        if self.groups:
            return np.asarray(is_marked[self.groups.codes])
        if self.counts is None:
            return is_marked
        starts = self.per_row.cumsum() - self.per_row
        return np.asarray(np.add.reduceat(is_marked, starts, dtype=np.intp) / self.per_row)


def read_counts(examples: Examples) -> Array | None:
    """Each row's number of cases if this is a table of counts, else None.

    Such a table has whole weights, and lists an X with several labels but never twice with one.
    """
    counts = examples.sample_weight
    if counts is None or (counts != np.rint(counts)).any() or counts.max() == 1:
        return None
    xs = number_rows(examples.table)
    if not (n_same_x := _count_equal_pairs(xs)):
        return None
    ys = np.zeros(len(counts), np.int32)
    for output in examples.y.T:
        ys = _number_pairs(ys, output)
    if _count_equal_pairs(_number_pairs(xs, ys)):
        return None
    # A survey has no repeated rows either if its X, or its y, seldom repeats.
    n_rows = len(counts)
    by_chance = n_same_x * _count_equal_pairs(ys) / (n_rows * (n_rows - 1) / 2)
    return counts if by_chance >= min(_MIN_REPEATS, _MIN_REPEATS_PER_ROW * n_rows) else None


def number_rows(table: Table) -> Array:
    """A number for each row, which only equal rows share."""
    if isinstance(table.cells, SparseColumns):
        matrix = table.cells.matrix.tocsr(copy=True)
        matrix.eliminate_zeros()
        entries = (
            matrix.indices[start:end].tobytes() + matrix.data[start:end].tobytes()
            for start, end in pairwise(matrix.indptr.tolist())
        )
        return factorize_objects(np.fromiter(entries, object, table.n_rows))[1]
    numbers = np.zeros(table.n_rows, np.int32)
    for feature in range(len(table.schema.types)):
        numbers = _number_pairs(numbers, table.column(feature).values)
        if numbers.max() == table.n_rows - 1:  # no two rows are equal
            break
    return numbers


def _number_pairs(numbers: Array, values: Array) -> Array:
    distinct, codes = factorize(values)
    return factorize(numbers.astype(np.int64) * len(distinct) + codes)[1]


def _count_equal_pairs(numbers: Array) -> int:
    sizes = np.bincount(numbers)
    return int(sizes @ (sizes - 1)) // 2
