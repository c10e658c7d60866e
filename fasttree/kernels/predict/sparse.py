"""Make a few rows of a sparse matrix dense."""

import numpy as np

from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.records import Array


@kernel
def scatter(starts: Array, features: Array, data: Array | None, places: Array, out: Array) -> None:
    """Write the entries of some CSR rows, or else zeros, to `out[row, places[feature]]`."""
    for row in range(len(starts) - 1):
        cells = out[row]
        for entry in range(starts[row], starts[row + 1]):
            place = places[np.uint64(features[np.uint64(entry)])]
            cells[place] = 0.0 if data is None else data[np.uint64(entry)]
