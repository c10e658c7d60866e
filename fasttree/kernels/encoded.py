"""The encoded table: what encoding writes and growth reads.

A feature is *ranked* or *binned*. Either way a missing value has the highest code.

ranked  `ranked[index, position]` is four bytes. A number's code is the sum of the first and last
        indices that its value has in the sorted column, which is twice its mid-rank.
binned  `binned[index, position]` is one byte: the level's number.

A category's code is the one that it has in the schema. For a sparse matrix, see `encode.sparse`.
"""

import numpy as np

from fasttree.kernels.records import record

MAX_ROWS = 1_000_000_000  # so that a ranked code fits in 31 bits
MAX_BINS = 256
CODE_SHIFT = 32
POSITION = (1 << CODE_SHIFT) - 1
RANKED_MISSING = (1 << 31) - 1
CODE_PADDING = 64  # cells after each feature's codes, which vector loads may read

FEATURE = record(
    first_level=np.int64,  # a table by level has code c at first_level + (c >> is_ranked)
    index=np.int32,
    n_levels=np.int32,  # without missing; 0 for ranked numbers, which are not counted
    missing_code=np.int32,
    zero_code=np.int32,  # the code of the value 0, in a sparse table
    is_ranked=np.int32,
    is_categorical=np.int32,
    has_missing=np.int32,
)
