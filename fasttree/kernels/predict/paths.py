"""The nodes that rows pass through."""

import numpy as np

from fasttree.kernels.arrays import Int32s, Int64s, Mutable
from fasttree.kernels.compiler.jit import kernel


@kernel
def write_paths(parents: Int32s, ends: Int64s, starts: Int64s, paths: Mutable[Int32s]) -> None:
    """Write the nodes from the root to `ends[row]` at `paths[starts[row]:]`."""
    for row in range(len(ends)):
        node = ends[row]
        for position in range(starts[row + 1] - 1, starts[row] - 1, -1):
            paths[np.uint64(position)] = node
            node = parents[np.uint64(node)]
