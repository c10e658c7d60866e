"""Encode a sparse matrix by its entries alone (see `fasttree.kernels.grow.splitters.sparse`)."""

from __future__ import annotations

import numpy as np

from fasttree.growth.encoding.dense import Encoding
from fasttree.growth.settings import Settings
from fasttree.inputs.table import SparseColumns, Table
from fasttree.kernels.encode.sparse import code_entries
from fasttree.kernels.encoded import CODE_PADDING, FEATURE
from fasttree.kernels.records import Array

MAX_DENSITY = 0.25  # above it, a code for every cell is as fast, and little larger


def suits_sparse(table: Table, settings: Settings) -> bool:
    """Whether the table is sparse enough, and the algorithm needs only each feature's best cut."""
    cells = table.cells
    return (
        isinstance(cells, SparseColumns)
        and not (cells.categorical or settings.is_dense)
        and cells.matrix.nnz <= MAX_DENSITY * table.n_rows * len(cells)
        and (settings.selection, settings.splitter, settings.missing) == ("gain", "best", "learn")
        and not settings.criterion.uses_medians
    )


def encode_sparse(table: Table, weights: Array) -> Encoding:
    assert isinstance(table.cells, SparseColumns)
    matrix, n_features = table.cells.csc, len(table.cells)
    is_stored = matrix.data != 0
    columns = np.repeat(np.arange(n_features, dtype=np.int32), np.diff(matrix.indptr))[is_stored]
    # Sort by column, then by each value's place among all the distinct values.
    distinct, places = np.unique(matrix.data[is_stored], return_inverse=True)
    order = np.argsort(columns.astype(np.int64) * len(distinct) + places)
    entries = matrix.indices[is_stored][order].astype(np.int64)
    starts = np.append(0, np.cumsum(np.bincount(columns, minlength=n_features)))
    features, ranks = np.zeros(n_features, FEATURE), np.empty(len(entries) + n_features)
    n_negative, n_known = int((distinct < 0).sum()), int((distinct == distinct).sum())
    total = float(weights.sum() if len(weights) else table.n_rows)
    places = places[order]
    code_entries(entries, starts, places, n_negative, n_known, weights, total, features, ranks)
    ranked = np.empty((0, table.n_rows + CODE_PADDING), np.int32)
    binned = np.empty(ranked.shape, np.uint8)
    return Encoding(features, ranked, binned, ranks, np.empty(0, np.int32), (entries, starts))
