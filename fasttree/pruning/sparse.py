"""A sparse table's values for a walk down a tree, which are never made dense."""

from __future__ import annotations

import numpy as np

from fasttree.inputs.table import Column, SparseColumns
from fasttree.kernels.prune.sparse import SparseValues
from fasttree.predict.scale import Scale


def sparse_values(cells: SparseColumns, scale: Scale) -> SparseValues:
    """What `TreeModel.values` would hold."""
    matrix, n_rows = cells.csc, cells.matrix.shape[0]
    # Among codes and ranks a zero is not a zero, so those columns follow the others in full.
    full = sorted({*cells.categorical, *scale.ranked})
    n_stored = matrix.indptr[-1]
    rows = np.empty(n_stored + len(full) * n_rows, np.int32)
    data = np.empty(len(rows))
    starts, ends = matrix.indptr[:-1].astype(np.intp), matrix.indptr[1:].astype(np.intp)
    rows[:n_stored] = matrix.indices[:n_stored]
    scale.convert(None, Column(matrix.data[:n_stored]), data[:n_stored])
    for feature, start in zip(full, range(n_stored, len(rows), n_rows), strict=True):
        end = start + n_rows
        starts[feature], ends[feature], rows[start:end] = start, end, np.arange(n_rows)
        scale.convert(feature, cells[feature], data[start:end])
    return SparseValues(starts, ends, rows, data)
