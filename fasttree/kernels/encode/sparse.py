"""Give codes and ranks to the sorted entries of a sparse matrix."""

from fasttree.kernels.arrays import Features, Floats, Int64s, Mutable
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.encoded import CODE_SHIFT, RANKED_MISSING
from fasttree.kernels.records import Array


@kernel
def code_entries(
    entries: Mutable[Int64s],
    starts: Int64s,
    value_ranks: Int64s,
    n_negative: int,
    n_known: int,
    weights: Floats,
    total_weight: float,
    features: Mutable[Features],
    ranks: Mutable[Floats],
) -> None:
    """Turn each row in `entries` into `code << CODE_SHIFT | row`, and set the levels' mid-ranks.

    A feature's entries lie from `starts[feature]` on, sorted by value. The zeros, which have no
    entries, are a level too, so `ranks` has one more cell for each feature than there are entries.
    A code is twice the level's number, because a ranked code is looked up at `code >> 1`.

    `value_ranks` numbers each entry's value among the matrix's distinct ones. Of those,
    `n_negative` are negative and `n_known` are not missing. Empty `weights` are all 1.
    """
    for index in range(len(features)):
        feature, start, end = features[index], starts[index], starts[index + 1]
        feature.index, feature.first_level = index, start + index
        feature.is_ranked, feature.missing_code = True, RANKED_MISSING
        zeros_weight, own_ranks = total_weight, ranks[start + index :]
        for entry in range(start, end):
            zeros_weight -= _weight(weights, entries[entry])
        level, below, entry, is_past_zero = 0, 0.0, start, False
        while not is_past_zero or (entry < end and value_ranks[entry] < n_known):
            if not is_past_zero and (entry == end or value_ranks[entry] >= n_negative):
                feature.zero_code, weight, is_past_zero = 2 * level, zeros_weight, True
            else:
                weight, value = 0.0, value_ranks[entry]
                while entry < end and value_ranks[entry] == value:
                    weight += _weight(weights, entries[entry])
                    entries[entry] |= 2 * level << CODE_SHIFT
                    entry += 1
            own_ranks[level] = below + weight / 2
            level, below = level + 1, below + weight
        feature.has_missing = entry < end
        for missing in range(entry, end):
            entries[missing] |= RANKED_MISSING << CODE_SHIFT


@inline
def _weight(weights: Array, row: int) -> float:
    return float(weights[row]) if len(weights) else 1.0
