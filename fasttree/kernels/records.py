"""The records of a flat tree, shared by growth, prediction, pruning and the exports.

A row is routed at a node by the first of its tests that can decide. The first test is the split
itself; any others are surrogates.

    numeric test      value <= threshold: branch 0, else branch 1 (swapped where `flipped`)
    categorical test  the branch listed for the category; if unlisted, the node's `absent`

A test cannot decide on a missing value, nor on an unlisted category where `absent` is UNDECIDED.
If no test decides, the row follows the node's `missing`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a record array, with its fields as attributes


def record(**fields: type) -> np.dtype[Any]:
    """A record dtype whose fields are attributes both in kernels and in plain Python."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


# Besides a branch number, routing can answer:
UNDECIDED = -1  # ask the next test
STOP = -2  # the row ends at this node and takes its prediction: an empty branch
SPREAD = -3  # the row goes down every branch, in proportion to the children's weights

NODE = record(
    weight=np.float64,  # of the training rows that reached the node
    impurity=np.float64,  # per unit of weight; entropy is in bits
    gain=np.float64,  # the fall in impurity that the split was chosen for; 0 in a leaf
    errors=np.float64,  # weight outside the class `label`; 0 in regression
    label=np.int32,  # the class predicted here (of the first output); 0 in regression
    n_rows=np.int32,
    parent=np.int32,  # -1 at the root
    depth=np.int32,
    first_child=np.int32,  # branch b leads to node first_child + b
    n_children=np.int32,  # 0 in a leaf
    first_test=np.int32,
    n_tests=np.int32,  # 0 in a leaf
    first_count=np.int32,  # the counts of all the leaves at or below the node
    n_counts=np.int32,
    missing=np.int32,  # a branch, STOP or SPREAD
    absent=np.int32,  # UNDECIDED or STOP
)

# `cut`, `lower` and `upper` hold the bits of a value of the column's `storage` type.
# A threshold of +inf separates the missing values from all the others, and has no neighbours.
TEST = record(
    threshold=np.float64,  # NaN in a categorical test; rounded where an integer exceeds 2**52
    cut=np.int64,  # the exact threshold (in an integer column, its floor)
    lower=np.int64,  # the training values on either side: lower <= cut < upper
    upper=np.int64,
    feature=np.int32,
    flipped=np.int32,  # only a numeric surrogate can be
    first_level=np.int32,
    n_levels=np.int32,  # 0 in a numeric test
)

# The categories of one test, by rising code.
LEVEL = record(code=np.int32, branch=np.int32)

# One class of one leaf. With several outputs, the classes of all are numbered in one sequence.
# A narrower label would leave padding, whose leftover bytes would end up in pickles.
COUNT = record(weight=np.float64, label=np.int64)
