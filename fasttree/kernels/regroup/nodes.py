"""Give each of many nodes a range of positions, in one pass however many they are.

A node's *turn* is its number among them, and `cursors[turn]` starts at its first position. The rows
of all other nodes share a last turn, which overwrites one spare position instead of branching.
"""

import numpy as np

from fasttree.kernels.encoded import CODE_SHIFT, POSITION
from fasttree.kernels.jit import kernel
from fasttree.kernels.prefetch import prefetch
from fasttree.kernels.records import Array

_ENTRIES_AHEAD = 32


@kernel
def regroup_rows(places: Array, turn_of: Array, cursors: Array, rows: Array, homes: Array) -> None:
    """Set the row at each position, and each row's home: `turn << 32 | position`."""
    for row in range(len(places)):
        turn = turn_of[places[row]]
        position = cursors[np.uint64(turn)]
        rows[np.uint64(position)], homes[row] = row, turn << CODE_SHIFT | position
        cursors[np.uint64(turn)] = position + (turn < len(cursors) - 1)


@kernel
def regroup_list(source: Array, homes: Array, cursors: Array, entries: Array) -> None:
    """Copy a sorted list, so that each node's range of it is sorted."""
    for place in range(len(source)):
        ahead = source[min(place + _ENTRIES_AHEAD, len(source) - 1)]
        prefetch(homes, (ahead & POSITION) * homes.itemsize)
        home = homes[source[place] & POSITION]
        turn = home >> CODE_SHIFT
        cursor = cursors[np.uint64(turn)]
        entries[np.uint64(cursor)] = source[place] & ~POSITION | home & POSITION
        cursors[np.uint64(turn)] = cursor + (turn < len(cursors) - 1)
