"""Whatever users pass as y, as class positions or as numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.inputs.distinct import factorize
from fasttree.kernels.records import Array


def read_labels(y: Any, n_rows: int) -> tuple[Array, tuple[Array, ...]]:
    """(rows, outputs) positions in the sorted classes of each output, and those classes."""
    classes, codes = zip(*map(factorize, _outputs(y, n_rows).T), strict=True)
    return np.stack(codes, axis=1), classes


def read_numbers(y: Any, n_rows: int) -> Array:
    """(rows, outputs) finite regression targets."""
    return np.ascontiguousarray(_outputs(y, n_rows), np.float64)


def _outputs(y: Any, n_rows: int) -> Array:
    outputs = np.asarray(y)
    if outputs.shape[:1] != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but y has shape {outputs.shape}.")
    if outputs.dtype.kind == "f" and not np.isfinite(outputs).all():
        raise ValueError("y must be finite.")
    return outputs.reshape(n_rows, -1)
