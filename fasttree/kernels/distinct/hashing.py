"""A hash table over values of any fixed width."""

import numpy as np

from fasttree.kernels.arrays import Int32s, Matrix, Mutable, UInt64s
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.records import Array

_MIX = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / golden ratio
_HALF = np.uint64(32)


@kernel
def number_distinct(
    words: Matrix[UInt64s], slots: Mutable[Int32s], firsts: Mutable[Int32s], codes: Mutable[Int32s]
) -> int:
    """Number the distinct rows of `words` in order of appearance, and list their first rows.

    `slots` is a power of two long, longer than `firsts`, and filled with -1. Returns the number of
    distinct rows, or -1 if `firsts` cannot hold them.
    """
    if words.shape[1] == 1:  # with a constant width, the compiler removes the inner loops
        return _number_distinct(words, 1, slots, firsts, codes)
    return _number_distinct(words, words.shape[1], slots, firsts, codes)


@inline
def _number_distinct(words: Array, width: int, slots: Array, firsts: Array, codes: Array) -> int:
    n_distinct, mask = 0, len(slots) - 1
    for row in range(len(words)):
        digest = np.uint64(0)
        for word in range(width):
            digest = (digest ^ words[row, word]) * _MIX
            digest ^= digest >> _HALF
        slot = np.int64(digest * _MIX >> _HALF) & mask
        while slots[slot] >= 0:
            first, difference = firsts[slots[slot]], np.uint64(0)
            for word in range(width):
                difference |= words[row, word] ^ words[first, word]
            if not difference:
                break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            if n_distinct == len(firsts):
                return -1
            slots[slot], firsts[n_distinct] = n_distinct, row
            n_distinct += 1
        codes[row] = slots[slot]
    return n_distinct
