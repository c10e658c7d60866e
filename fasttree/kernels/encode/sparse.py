"""Give codes and ranks to the sorted entries of a sparse matrix."""

from fasttree.kernels.arrays import Features, Floats, Int64s, Mutable
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.encoded import CODE_SHIFT, RANKED_MISSING
from fasttree.kernels.records import Array


@kernel
def code_entries(
    entries: Mutable[Int64s],
    starts: Int64s,
    places: Int64s,
    n_negative: int,
    n_known: int,
    weights: Floats,
    total_weight: float,
    features: Mutable[Features],
    ranks: Mutable[Floats],
) -> None:
    """Turn each row in `entries` into `code << CODE_SHIFT | row`, and set the levels' mid-ranks.

    A feature's entries lie from `starts[feature]` on, sorted by value. A code is twice the level's
    number, and the zeros, which have no entries, are a level too. `places` has each entry's rank
    among the matrix's distinct values: from `n_negative` on they are positive, and from `n_known`
    on they are missing.
    """
    for index in range(len(features)):
        feature, start, end = features[index], starts[index], starts[index + 1]
        feature.index, feature.first_level = index, start + index
        feature.is_ranked, feature.missing_code = True, RANKED_MISSING
        zeros_weight, own_ranks = total_weight, ranks[start + index :]
        for place in range(start, end):
            zeros_weight -= _weight(weights, entries[place])
        level, below, place, is_past_zero = 0, 0.0, start, False
        while not is_past_zero or (place < end and places[place] < n_known):
            if not is_past_zero and (place == end or places[place] >= n_negative):
                feature.zero_code, weight, is_past_zero = 2 * level, zeros_weight, True
            else:
                weight, value = 0.0, places[place]
                while place < end and places[place] == value:
                    weight += _weight(weights, entries[place])
                    entries[place] |= 2 * level << CODE_SHIFT
                    place += 1
            own_ranks[level] = below + weight / 2
            level, below = level + 1, below + weight
        feature.has_missing = place < end
        for missing in range(place, end):
            entries[missing] |= RANKED_MISSING << CODE_SHIFT


@inline
def _weight(weights: Array, row: int) -> float:
    return float(weights[row]) if len(weights) else 1.0
