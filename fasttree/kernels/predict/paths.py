"""The nodes that rows pass through."""

import numpy as np

from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.records import Array


@kernel
def trace(parents: Array, ends: Array, starts: Array, paths: Array) -> None:
    """Write the nodes from the root to `ends[row]` at `paths[starts[row]:]`."""
    for row in range(len(ends)):
        node = ends[row]
        for position in range(starts[row + 1] - 1, starts[row] - 1, -1):
            paths[np.uint64(position)] = node
            node = parents[np.uint64(node)]
