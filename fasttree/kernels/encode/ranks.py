"""Replace values by their ranks, in four steps around one integer sort that NumPy does.

copy_bits     copies the columns' bits out of X
pack_keys     makes a list of `key << row_bits | row` for each column, which NumPy then sorts
finish_sort   orders the entries whose 64-bit keys were truncated to make room for the row
write_codes   gives each row its code

To save memory, the bits are kept where the codes will go: `codes` holds their low 32 bits, and
`highs` the rest. `highs` has no columns if the values have at most 32 bits.
"""

import numpy as np

from fasttree.kernels.arrays import (
    Bools,
    Features,
    Floats,
    Int32s,
    Int64s,
    Matrix,
    Mutable,
    UInt32s,
    UInt64s,
)
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.encode.keys import Cells, Format, is_missing, key_of, prefetch_rows
from fasttree.kernels.encoded import CODE_SHIFT, POSITION, RANKED_MISSING
from fasttree.kernels.records import Array

_ROWS_AT_ONCE = 256
_MAX_INSERTION_DISTANCE = 64  # an entry that must move further makes insertion sort too slow
_TOP = (1 << 63) - 1


@kernel
def copy_bits(
    cells: Cells,
    start: int,
    end: int,
    codes: Mutable[Matrix[Int32s]],
    highs: Mutable[Matrix[UInt32s]],
) -> None:
    """Copy the rows from `start` to `end`, a few at a time, so that X is read only once."""
    n_ahead = -(-_ROWS_AT_ONCE // len(codes))
    for first in range(start, end, _ROWS_AT_ONCE):
        for column in range(len(codes)):
            ahead, stop = first + _ROWS_AT_ONCE + column * n_ahead, min(first + _ROWS_AT_ONCE, end)
            prefetch_rows(cells, ahead, ahead + n_ahead)
            own, own_highs = codes[column, first:stop], highs[column, first:stop]
            origin = cells.origins[column] + first * cells.row_step
            for row in range(len(own)):
                bits = np.uint64(cells.bits[np.uint64(origin + row * cells.row_step)])
                own[row] = np.int32(bits)
                if cells.bits.itemsize > own.itemsize:
                    own_highs[row] = bits >> np.uint64(32)


@inline
def _bits(lows: Array, highs: Array, row: int) -> np.uint64:
    high = np.uint64(highs[np.uint64(row)] if len(highs) else np.uint32(0))
    return high << np.uint64(32) | np.uint64(np.uint32(lows[np.uint64(row)]))


@kernel
def pack_keys(
    codes: Matrix[Int32s],
    highs: Matrix[UInt32s],
    form: Format,
    row_bits: int,
    lists: Mutable[Matrix[Int64s]],
    is_truncated: Mutable[Bools],
) -> None:
    """Fill each list with `key << row_bits | row`, with missing values highest.

    Keys are shifted right until they fit. `is_truncated` marks the columns that lose set bits.
    """
    for column in range(len(lists)):
        entries, lows, own_highs = lists[column], codes[column], highs[column]
        lowest, highest, set_bits = ~np.uint64(0), np.uint64(0), np.uint64(0)
        for row in range(len(entries)):
            bits = _bits(lows, own_highs, row)
            if not is_missing(bits, form):
                key = key_of(bits, form)
                lowest, highest, set_bits = min(lowest, key), max(highest, key), set_bits | key
        shift = np.uint64(0)
        while (highest - lowest) >> shift >> np.uint64(62 - row_bits):
            shift += np.uint64(1)
        is_truncated[column] = set_bits >> shift << shift != set_bits
        for row in range(len(entries)):
            bits = _bits(lows, own_highs, row)
            top = np.int64((key_of(bits, form) - lowest) >> shift)
            entries[row] = (_TOP >> row_bits if is_missing(bits, form) else top) << row_bits | row


@kernel
def finish_sort(
    codes: Matrix[Int32s],
    highs: Matrix[UInt32s],
    form: Format,
    row_bits: int,
    lists: Mutable[Matrix[Int64s]],
    is_truncated: Bools,
    n_done: int,
    keys: Mutable[UInt64s],
) -> int:
    """Finish sorting the truncated lists, and replace their keys by the numbers of their levels.

    Start after the first `n_done` lists, and return how many are done. If one is too far out of
    order, stop there, with its whole keys in `keys`. The caller sorts it by those and calls again.
    """
    for column in range(n_done, len(lists)):
        if is_truncated[column]:
            lows, own_highs = codes[column], highs[column]
            for row in range(len(keys)):
                keys[row] = key_of(_bits(lows, own_highs, row), form)
            if not _sort_runs(lists[column], row_bits, keys):
                return column
    return len(lists)


@inline
def _sort_runs(entries: Array, row_bits: int, keys: Array) -> bool:
    """Insertion-sort each run of equal truncated keys by the whole keys. False if it gave up."""
    row_mask, n_known = (1 << row_bits) - 1, _count_known(entries, row_bits)
    for index in range(1, n_known):
        entry, place = entries[index], index
        while (
            place
            and (entries[place - 1] ^ entry) >> row_bits == 0
            and keys[entries[place - 1] & row_mask] > keys[entry & row_mask]
        ):
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = entry
        if index - place > _MAX_INSERTION_DISTANCE:
            return False
    level, previous = 0, -1
    for place in range(n_known):
        entry = entries[place]
        level += (entry ^ previous) >> row_bits != 0 or (
            keys[entry & row_mask] != keys[previous & row_mask]
        )
        entries[place], previous = level << row_bits | entry & row_mask, entry
    return True


@inline
def _count_known(entries: Array, row_bits: int) -> int:
    n_known = len(entries)
    while n_known and entries[n_known - 1] >> row_bits == _TOP >> row_bits:
        n_known -= 1
    return n_known


@kernel
def write_codes(
    lists: Mutable[Matrix[Int64s]],
    row_bits: int,
    weights: Floats,
    codes: Mutable[Matrix[Int32s]],
    ranks: Mutable[Floats],
    features: Mutable[Features],
) -> None:
    """Give each row its code: the sum of its value's first and last places in the sorted list.

    This overwrites `lists`, sets each feature's `has_missing`, and with weights also sets `ranks`.
    """
    row_mask = (1 << row_bits) - 1
    for column in range(len(lists)):
        entries, own, feature = lists[column], codes[column], features[column]
        n_known = _count_known(entries, row_bits)
        for place in range(n_known, len(entries)):
            own[entries[place] & row_mask] = RANKED_MISSING
        last, following = 0, -1
        for place in range(n_known - 1, -1, -1):  # note where each value's run ends
            entry = entries[np.uint64(place)]
            last = place if (entry ^ following) >> row_bits else last
            entries[np.uint64(place)], following = last << CODE_SHIFT | entry & row_mask, entry
        first, last = 0, -1
        for place in range(n_known):
            first = place if place > last else first
            last = entries[place] >> CODE_SHIFT
            own[entries[place] & POSITION] = first + last
        feature.has_missing = n_known < len(entries)
        if len(weights):
            _rank_by_weight(entries[:n_known], weights, ranks[feature.first_level :])


@inline
def _rank_by_weight(entries: Array, weights: Array, ranks: Array) -> None:
    """Set the mid-rank, by weight, of each level."""
    first, below, weight = 0, 0.0, 0.0
    for place in range(len(entries)):
        weight += weights[entries[place] & POSITION]
        if entries[place] >> CODE_SHIFT == place:
            ranks[(first + place) >> 1] = below + weight / 2
            first, below, weight = place + 1, below + weight, 0.0
