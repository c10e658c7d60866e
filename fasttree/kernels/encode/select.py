"""Copy some rows out of the encoded table, for a fold or a bootstrap."""

import numpy as np

from fasttree.kernels.encoded import POSITION
from fasttree.kernels.jit import kernel
from fasttree.kernels.records import Array


@kernel
def select_rows(
    features: Array,
    all_lists: Array,
    all_codes: Array,
    rows: Array,
    position_of: Array,
    lists: Array,
    codes: Array,
) -> None:
    """`position_of` is -1 for a row that is left out. Each list needs one entry to spare."""
    for feature in features:
        if feature.is_listed:
            source, entries, n_entries = all_lists[feature.index], lists[feature.index], 0
            for place in range(len(source)):
                position = position_of[source[place] & POSITION]
                entries[np.uint64(n_entries)] = source[place] & ~POSITION | position
                n_entries += position >= 0
        else:
            by_row, by_position = all_codes[feature.index], codes[feature.index]
            for position in range(len(rows)):
                by_position[position] = by_row[np.uint64(rows[position])]
