"""Give each of many nodes a range of positions, in one pass however many they are.

A node's *turn* is its number among them, and `cursors[turn]` starts at its first position. The rows
of all other nodes share a last turn, which overwrites one spare position instead of branching.
"""

import numpy as np

from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.records import Array


@kernel
def regroup_rows(places: Array, turn_of: Array, cursors: Array, rows: Array) -> None:
    """Set the row at each position."""
    for row in range(len(places)):
        turn = turn_of[places[row]]
        position = cursors[np.uint64(turn)]
        rows[np.uint64(position)] = row
        cursors[np.uint64(turn)] = position + (turn < len(cursors) - 1)
