"""Make a few rows of a sparse matrix dense."""

from fasttree.kernels.jit import kernel
from fasttree.kernels.records import Array


@kernel
def scatter(starts: Array, features: Array, data: Array, places: Array, out: Array) -> None:
    """Write the entries of some CSR rows to `out[places[feature], row]`."""
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            out[places[features[entry]], row] = data[entry]
