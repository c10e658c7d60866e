"""The encoded table: what encoding writes and growth reads.

A feature is *listed* or *binned*.

listed  `lists[index]` holds an entry for each row, `code << 32 | position`, by rising code. A
        number's code is the sum of the first and last places that its value has in the sorted
        column: twice its mid-rank. Missing values come last.
binned  `codes[index, position]` is one byte: the level's number. Missing is one past the last.

A category's code is the one that it has in the schema.
"""

import numpy as np

from fasttree.kernels.records import record

MAX_ROWS = 1_000_000_000  # so that a listed code fits in 31 bits
MAX_BINS = 256
CODE_SHIFT = 32
POSITION = (1 << CODE_SHIFT) - 1
LISTED_MISSING = (1 << 31) - 1
CODE_PADDING = 64  # bytes after each binned feature's codes, which vector loads may read

FEATURE = record(
    first_level=np.int64,  # tables by level hold code c at first_level + (c >> is_listed)
    index=np.int32,
    n_levels=np.int32,  # without missing; 0 for listed numbers, which are not counted
    missing_code=np.int32,
    common_code=np.int32,  # of a binned feature: its most frequent one
    is_listed=np.int32,
    is_categorical=np.int32,
    has_missing=np.int32,
)
