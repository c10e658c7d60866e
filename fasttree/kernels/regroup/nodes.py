"""Give each of many nodes a range of positions, in one pass however many they are.

A node's *turn* is its number among them, and `cursors[turn]` starts at its first position. The rows
of all other nodes share a last turn, which overwrites one spare position instead of branching.
"""

import numpy as np

from fasttree.kernels.arrays import Int64s, Mutable, UInt8s, UInt16s, UInt32s
from fasttree.kernels.compiler.jit import kernel


@kernel
def regroup_rows(
    places: UInt8s | UInt16s | UInt32s,
    turn_of: Int64s,
    cursors: Mutable[Int64s],
    rows: Mutable[Int64s],
) -> None:
    """Set the row at each position."""
    for row in range(len(places)):
        turn = turn_of[places[row]]
        position = cursors[np.uint64(turn)]
        rows[np.uint64(position)] = row
        cursors[np.uint64(turn)] = position + (turn < len(cursors) - 1)
