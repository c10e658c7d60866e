"""Find the narrowest type for some numbers. A *word* is an int64, or the bits of a float64."""

import numpy as np

from fasttree.kernels.arrays import Int64s, Mutable, UInt8s
from fasttree.kernels.compiler.jit import inline, inner, kernel
from fasttree.kernels.records import Array

ESCAPE = 255

# Types by rising size. The integers come in pairs, unsigned first. None leaves a word as it is.
TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "f4", None)
_SIGNED_BYTE, _SIGNED_SHORT, _SINGLE, _WORD = map(TYPES.index, ("i1", "i2", "f4", None))


@kernel
def split_off_bytes(
    words: Int64s, is_float: bool, may_merge: bool, small: Mutable[UInt8s], others: Mutable[Int64s]
) -> tuple[int, int, int]:
    """Write each number to `small` as a byte. One that doesn't fit gets ESCAPE, and joins `others`.

    Return the number of others, the index in TYPES of a type for them, and that of a type for all.
    If it `may_merge` the numbers and all are equal, nothing is written and the count is -1.
    """
    differences = 0
    for index in range(len(words)):
        differences |= words[index] ^ words[0]
    if may_merge and differences == 0:
        return -1, 0, _narrowest(words[:1], is_float)
    n_others = largest = 0
    for index in range(len(words)):
        word = words[index]
        number = _number(word, is_float)
        byte = int(number) if 0 <= number < ESCAPE else ESCAPE
        byte = byte if (byte == number) & (word >= 0) else ESCAPE
        small[index], others[np.uint64(n_others)] = byte, word
        n_others += byte == ESCAPE
        largest = max(largest, byte * (byte != ESCAPE))
    others_type = _narrowest(others[:n_others], is_float)
    is_wider = others_type == _SIGNED_BYTE and largest > 127  # any other type holds every byte
    return n_others, others_type, _SIGNED_SHORT if is_wider else others_type


@inner
def _narrowest(words: Array, is_float: bool) -> int:
    """The index in TYPES of the first type that keeps every bit of the numbers."""
    low, high, are_whole, are_single = 0.0, 0.0, True, is_float
    for word in words:
        number = _number(word, is_float)
        low, high = min(low, number), max(high, number)
        are_whole &= (number == np.floor(number)) & ((number != 0) | (word == 0))
        are_single &= np.float64(np.float32(number)).view(np.int64) == word
        if not (are_whole or are_single):
            return _WORD
    for pair in range(3 * are_whole):
        n_values = 1 << (8 << pair)
        if low >= 0 and high < n_values:
            return 2 * pair
        if -n_values <= 2 * low and 2 * high < n_values:
            return 2 * pair + 1
    return _SINGLE if are_single else _WORD


@inline
def _number(word: int, is_float: bool) -> float:
    return np.int64(word).view(np.float64) if is_float else float(word)
