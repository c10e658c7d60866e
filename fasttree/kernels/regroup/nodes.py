"""Sort rows by the node that they are at, in one pass of a counting sort.

Each wanted node has a *group*, which is its index among them, and `cursors[group]` starts at its
first position. The rows of all other nodes are in one last group. Its cursor never moves, so they
overwrite one spare position, which saves a branch.
"""

import numpy as np

from fasttree.kernels.arrays import Int64s, Mutable, UInt8s, UInt16s, UInt32s
from fasttree.kernels.compiler.jit import kernel


@kernel
def regroup_rows(
    node_ids: UInt8s | UInt16s | UInt32s,
    group_of: Int64s,
    cursors: Mutable[Int64s],
    rows: Mutable[Int64s],
) -> None:
    """Write the rows to `rows`, group by group. `node_ids` says where each row is."""
    for row in range(len(node_ids)):
        group = group_of[node_ids[row]]
        position = cursors[np.uint64(group)]
        rows[np.uint64(position)] = row
        cursors[np.uint64(group)] = position + (group < len(cursors) - 1)
