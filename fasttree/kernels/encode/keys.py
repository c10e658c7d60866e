"""Read cells as raw bits, so that one kernel serves every dtype, and put the bits in order."""

from typing import NamedTuple

import numpy as np

from fasttree.kernels.arrays import Int64s, Unsigned
from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.prefetch import prefetch


class Cells(NamedTuple):
    """Columns in any layout: cell (row, c) is `bits[origins[c] + row * row_step]`."""

    bits: Unsigned  # unsigned, of the values' size
    origins: Int64s
    row_step: int


class Format(NamedTuple):
    """What the bits mean."""

    sign: np.uint64  # the sign bit; 0 if there is none
    infinity: np.uint64  # the bits of infinity; 0 for integers
    missing: np.uint64  # the bits that mark a missing integer
    has_missing: bool  # whether `missing` applies


@inline
def prefetch_rows(cells: Cells, start: int, end: int) -> None:
    """Prefetch rows of a row-major table, whose columns the processor would not fetch ahead."""
    for row in range(start, end if abs(cells.row_step) > 1 else start):
        for column in range(0, len(cells.origins), 8):
            prefetch(
                cells.bits, (cells.origins[column] + row * cells.row_step) * cells.bits.itemsize
            )


@inline
def is_missing(bits: np.uint64, form: Format) -> bool:
    if form.infinity:
        return bool(bits & ~form.sign > form.infinity)
    return bool(form.has_missing & (bits == form.missing))


@inline
def key_of(bits: np.uint64, form: Format) -> np.uint64:
    """An unsigned sort key that rises with the value, and is the same for 0.0 and -0.0."""
    if form.infinity and bits & form.sign:
        return form.sign - (bits ^ form.sign)
    return bits ^ form.sign
