"""Make sorted lists. NumPy does the sorting, of integers that pack a key above a row."""

import numpy as np

from fasttree.kernels.encode.keys import Cells, Format, is_missing, key_of, prefetch_rows
from fasttree.kernels.encoded import CODE_SHIFT, LISTED_MISSING, POSITION
from fasttree.kernels.jit import inline, kernel
from fasttree.kernels.records import Array

_ROWS_AT_ONCE = 256
_LONGEST_MENDED_RUN = 64
_TOP = (1 << 63) - 1


@kernel
def copy_bits(cells: Cells, start: int, end: int, lists: Array) -> None:
    share = -(-_ROWS_AT_ONCE // len(lists))
    for first in range(start, end, _ROWS_AT_ONCE):
        for column in range(len(lists)):
            ahead = first + _ROWS_AT_ONCE + column * share
            prefetch_rows(cells, ahead, ahead + share)
            own = lists[column, first : min(first + _ROWS_AT_ONCE, end)]
            origin = cells.origins[column] + first * cells.row_step
            for row in range(len(own)):
                own[row] = np.int64(cells.bits[np.uint64(origin + row * cells.row_step)])


@kernel
def pack(lists: Array, form: Format, row_bits: int, keys: Array, is_rough: Array) -> None:
    """Replace bits by `key << row_bits | row`, with missing values highest.

    A column is rough if its keys had to lose low bits that differ; `keys` then keeps them whole.
    """
    for column in range(len(lists)):
        entries = lists[column]
        least, most, set_bits = ~np.uint64(0), np.uint64(0), np.uint64(0)
        for row in range(len(entries)):
            if not is_missing(np.uint64(entries[row]), form):
                key = key_of(np.uint64(entries[row]), form)
                least, most, set_bits = min(least, key), max(most, key), set_bits | key
        shift = np.uint64(0)
        while (most - least) >> shift >> np.uint64(62 - row_bits):
            shift += np.uint64(1)
        is_rough[column] = set_bits >> shift << shift != set_bits
        if is_rough[column]:
            for row in range(len(entries)):
                keys[column, row] = key_of(np.uint64(entries[row]), form)
        for row in range(len(entries)):
            bits = np.uint64(entries[row])
            top = np.int64((key_of(bits, form) - least) >> shift)
            entries[row] = (_TOP >> row_bits if is_missing(bits, form) else top) << row_bits | row


@kernel
def recode(
    lists: Array, n_done: int, row_bits: int, keys: Array, is_rough: Array, ends: Array
) -> int:
    """Replace the sorted keys by codes. Return how many columns are done.

    The next one, if any, is rough and too far out of order to mend here. `ends` is room for
    the end of each level in a list.
    """
    row_mask = (1 << row_bits) - 1
    for column in range(n_done, len(lists)):
        entries, whole_keys, rough = lists[column], keys[column], is_rough[column]
        n_known = len(entries)
        while n_known and entries[n_known - 1] | row_mask == _TOP:
            n_known -= 1
        if rough and not _mend(entries[:n_known], row_bits, whole_keys):
            return column
        for place in range(n_known, len(entries)):
            entries[place] = LISTED_MISSING << CODE_SHIFT | entries[place] & row_mask
        level, previous, ends[0] = 0, -1, 0
        for place in range(n_known):
            entry = entries[place]
            is_new = (entry ^ previous) >> row_bits != 0
            if rough and not is_new:
                is_new = whole_keys[entry & row_mask] != whole_keys[previous & row_mask]
            level, previous = level + is_new, entry
            entries[place], ends[np.uint64(level)] = (
                level << CODE_SHIFT | entry & row_mask,
                place + 1,
            )
        for place in range(n_known):
            level = entries[place] >> CODE_SHIFT
            code = np.int64(ends[np.uint64(level - 1)]) + ends[np.uint64(level)] - 1
            entries[place] = code << CODE_SHIFT | entries[place] & POSITION
    return len(lists)


@inline
def _mend(entries: Array, row_bits: int, keys: Array) -> bool:
    """Finish the sort, by insertion, among entries whose packed keys are equal."""
    row_mask = (1 << row_bits) - 1
    for index in range(1, len(entries)):
        entry, place = entries[index], index
        while (
            place
            and (entries[place - 1] ^ entry) >> row_bits == 0
            and keys[entries[place - 1] & row_mask] > keys[entry & row_mask]
        ):
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = entry
        if index - place > _LONGEST_MENDED_RUN:
            return False
    return True


@kernel
def rank_list(entries: Array, weights: Array, ranks: Array) -> None:
    """Set the mid-rank, by weight, of each level of a listed number."""
    below, weight = 0.0, 0.0
    for place in range(len(entries)):
        code = entries[place] >> CODE_SHIFT
        if code == LISTED_MISSING:
            break
        weight += weights[entries[place] & POSITION]
        if place + 1 == len(entries) or entries[place + 1] >> CODE_SHIFT != code:
            ranks[code >> 1] = below + weight / 2
            below, weight = below + weight, 0.0
