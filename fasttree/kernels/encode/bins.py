"""Give byte codes to columns with few values, without sorting them."""

from typing import Annotated

import numpy as np

from fasttree.kernels.arrays import Features, Floats, Int32s, Int64s, Matrix, Mutable, Of, UInt8s
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.encode.keys import Cells, Format, is_missing, key_of, prefetch_rows
from fasttree.kernels.records import Array, record

HASH_BITS = 10
BUCKET = record(bits=np.uint64, number=np.int64)  # the value's number plus 1, or 0 if empty
VALUE = record(bits=np.uint64, row=np.int64)  # a distinct value, and the first row that has it
Buckets = Annotated[Array, Of(BUCKET)]
Values = Annotated[Array, Of(VALUE)]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ROWS_AT_ONCE = 128  # so few rows stay in the cache while each of their columns is read


@kernel
def number_values(
    cells: Cells,
    n_rows: int,
    most: int,
    buckets: Mutable[Matrix[Buckets]],
    values: Mutable[Matrix[Values]],
    sizes: Mutable[Int64s],
    codes: Mutable[Matrix[UInt8s]],
) -> None:
    """Number each column's values in order of appearance, with a hash table for each column.

    `buckets` and `sizes` start as zeros. `values[c, :sizes[c]]` gets the values of column c. A
    column is abandoned once it shows more than `most` values, with `sizes[c] > most`.
    """
    for column in range(len(sizes)):
        # An empty bucket holds the bits 0, which hash to bucket 0. There it must not match.
        buckets[column, 0].bits = 1
    n_active, n_ahead = len(sizes), -(-_ROWS_AT_ONCE // len(sizes))
    for first in range(0, n_rows, _ROWS_AT_ONCE):
        if n_active == 0:
            return
        for column in range(len(sizes)):
            ahead = first + _ROWS_AT_ONCE + column * n_ahead
            prefetch_rows(cells, ahead, ahead + n_ahead)
            if sizes[column] > most:
                continue
            table, own = buckets[column], codes[column, first : min(first + _ROWS_AT_ONCE, n_rows)]
            origin = cells.origins[column] + first * cells.row_step
            for row in range(len(own)):
                bits = np.uint64(cells.bits[np.uint64(origin + row * cells.row_step)])
                slot = np.int64(bits * _GOLDEN >> np.uint64(64 - HASH_BITS))
                if table[slot].bits == bits:
                    own[row] = table[slot].number - 1
                    continue
                while table[slot].number and table[slot].bits != bits:
                    slot = (slot + 1) & ((1 << HASH_BITS) - 1)
                if not table[slot].number:
                    sizes[column] += 1
                    if sizes[column] > most:
                        n_active -= 1
                        break
                    table[slot].bits, table[slot].number = bits, sizes[column]
                    value = values[column, sizes[column] - 1]
                    value.bits, value.row = bits, first + row
                own[row] = table[slot].number - 1


@kernel
def order_codes(
    form: Format,
    values: Matrix[Values],
    sizes: Int64s,
    most: int,
    n_rows: int,
    codes: Mutable[Matrix[UInt8s]],
    features: Mutable[Features],
    examples: Mutable[Matrix[Int32s]],
    order: Mutable[UInt8s],
    code_of: Mutable[UInt8s],
) -> None:
    """Renumber the codes of `number_values` in the order of the values, with missing last.

    Fill in `features` and `examples`. An abandoned column is only marked as ranked. `order` and
    `code_of` are scratch space.
    """
    for column in range(len(sizes)):
        feature, own = features[column], values[column, : sizes[column]]
        feature.is_ranked = sizes[column] > most
        if feature.is_ranked:
            continue
        n_known, n_levels, previous = _sort_known(own, form, order), 0, np.uint64(0)
        for place in range(n_known):
            value = own[order[place]]
            n_levels += place == 0 or key_of(value.bits, form) != previous
            previous = key_of(value.bits, form)
            code_of[order[place]], examples[column, n_levels - 1] = n_levels - 1, value.row
        is_in_order = True
        for number in range(len(own)):
            if is_missing(own[number].bits, form):
                code_of[number] = n_levels
            is_in_order &= code_of[number] == number
        feature.n_levels = feature.missing_code = n_levels
        feature.has_missing = n_known < len(own)
        if not is_in_order:
            column_codes = codes[column, :n_rows]
            for row in range(len(column_codes)):
                column_codes[row] = code_of[column_codes[row]]


@inline
def _sort_known(values: Array, form: Format, order: Array) -> int:
    """Insertion-sort the numbers of the non-missing values into `order`, and count them."""
    n_known = 0
    for number in range(len(values)):
        if not is_missing(values[number].bits, form):
            key, place = key_of(values[number].bits, form), n_known
            while place and key_of(values[order[place - 1]].bits, form) > key:
                order[place] = order[place - 1]
                place -= 1
            order[place] = number
            n_known += 1
    return n_known


# Each code has this many partial sums, used in turn, so that a run of equal codes does not make
# each addition wait for the one before.
STREAMS = 8


@kernel
def rank_bins(
    features: Features,
    codes: Matrix[UInt8s],
    n_rows: int,
    weights: Floats,
    ranks: Mutable[Floats],
    sums: Mutable[Floats],
) -> None:
    """Give each binned level its mid-rank: the weight below it, plus half its own."""
    for index in range(len(features)):
        feature = features[index]
        if feature.is_ranked:
            continue
        own, n_codes = codes[feature.index, :n_rows], feature.n_levels + feature.has_missing
        for cell in range(n_codes * STREAMS):
            sums[cell] = 0.0
        for row in range(len(own)):
            weight = weights[row] if len(weights) else 1.0
            sums[np.int64(own[row]) * STREAMS + row % STREAMS] += weight
        below = 0.0
        for code in range(n_codes):
            weight = 0.0
            for stream in range(STREAMS):
                weight += sums[code * STREAMS + stream]
            ranks[feature.first_level + code] = below + weight / 2
            below += weight
