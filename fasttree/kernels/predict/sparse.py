"""Make a few rows of a sparse matrix dense."""

import numpy as np

from fasttree.kernels.arrays import Float32s, Floats, Int32s, Int64s, Matrix, Mutable, UInt32s
from fasttree.kernels.compiler.jit import kernel


@kernel
def scatter(
    starts: Int64s,
    features: Int32s | Int64s,
    data: Floats | Float32s,
    positions: UInt32s,
    out: Mutable[Matrix[Floats]],
) -> None:
    """Write the entries of CSR rows to `out[row, positions[feature]]`, or without `data`, zeros."""
    for row in range(len(starts) - 1):
        cells = out[row]
        for entry in range(starts[row], starts[row + 1]):
            position = positions[np.uint64(features[np.uint64(entry)])]
            cells[position] = data[np.uint64(entry)] if len(data) else 0.0
