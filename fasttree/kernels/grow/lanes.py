"""The grower's operations on `vectors`, each as NumPy and then as LLVM."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fasttree.kernels.records import Array
from fasttree.kernels.vectors import (
    FLOATS,
    I32,
    I64,
    LANES,
    Lanes,
    Operands,
    compiles,
    constant,
    count_flags,
    repeat,
)

BYTE_LANES = 64


def splat(value: float) -> Lanes:
    return np.full(LANES, value, np.float64)


@compiles(splat, FLOATS)
def _(builder: Any, operands: Operands) -> Any:
    return operands[0]


def lane_numbers() -> Lanes:
    return np.arange(LANES, dtype=np.float64)


@compiles(lane_numbers, FLOATS)
def _(builder: Any, operands: Operands) -> Any:
    return constant(ir.DoubleType(), range(LANES))


def larger(first: Lanes, second: Lanes) -> Lanes:
    return np.where(first > second, first, second)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@compiles(larger, FLOATS)
def _(builder: Any, operands: Operands) -> Any:
    return _larger(builder, operands[0], operands[1])


def largest(values: Lanes) -> float:
    return float(values.max())


@compiles(largest, types.float64)
def _(builder: Any, operands: Operands) -> Any:
    values = operands[0]
    for step in (4, 2, 1):
        partners = constant(I32, [lane ^ step for lane in range(LANES)])
        values = _larger(builder, values, builder.shuffle_vector(values, values, partners))
    return builder.extract_element(values, I32(0))


# In each step the upper half of every 2, 4, then 8 lanes adds the last lane of the lower half.
_SUM_STEPS = [
    (
        [bool(lane & step) for lane in range(LANES)],
        [lane & -2 * step | step - 1 for lane in range(LANES)],
    )
    for step in (1, 2, 4)
]


def running_sum(values: Lanes) -> Lanes:
    for is_upper, partners in _SUM_STEPS:
        values = np.where(is_upper, values + values[partners], values)
    return values


@compiles(running_sum, FLOATS)
def _(builder: Any, operands: Operands) -> Any:
    values = operands[0]
    for is_upper, partners in _SUM_STEPS:
        sums = builder.fadd(values, builder.shuffle_vector(values, values, constant(I32, partners)))
        values = builder.select(constant(ir.IntType(1), is_upper), sums, values)
    return values


def last(values: Lanes) -> float:
    return float(values[-1])


@compiles(last, types.float64)
def _(builder: Any, operands: Operands) -> Any:
    return builder.extract_element(operands[0], I32(LANES - 1))


def frexp(values: Lanes) -> tuple[Lanes, Lanes]:
    """The mantissas, in [0.5, 1), and exponents of positive normal numbers."""
    mantissas, exponents = np.frexp(values)
    return mantissas, exponents.astype(np.float64)


@compiles(frexp, types.UniTuple(FLOATS, 2))
def _(builder: Any, operands: Operands) -> Any:
    bits = builder.bitcast(operands[0], ir.VectorType(I64, LANES))
    shift, bias = constant(I64, [52] * LANES), constant(I64, [1022] * LANES)
    exponents = builder.sub(builder.lshr(bits, shift), bias)
    mantissas = builder.bitcast(builder.sub(bits, builder.shl(exponents, shift)), FLOATS.llvm)
    exponents = builder.sitofp(builder.trunc(exponents, ir.VectorType(I32, LANES)), FLOATS.llvm)
    return cgutils.pack_array(builder, [mantissas, exponents])


def unequal_bits(codes: Array, index: int, code: int, n_codes: int) -> int:
    """A bit for each of `n_codes` bytes, at most 64, that is not `code`. It reads all 64."""
    unequal = codes[index : index + min(n_codes, BYTE_LANES)] != code
    return sum(1 << int(lane) for lane in np.flatnonzero(unequal))


@compiles(unequal_bits, types.int64)
def _(builder: Any, operands: Operands) -> Any:
    codes = builder.load(operands.address(ir.VectorType(ir.IntType(8), BYTE_LANES)), align=1)
    code = repeat(builder, operands.scalar(2, types.uint8), BYTE_LANES)
    bits = builder.bitcast(builder.icmp_unsigned("!=", codes, code), I64)
    n_codes = operands.scalar(3, types.int64)
    wanted = builder.and_(bits, builder.not_(builder.shl(I64(-1), n_codes)))
    return builder.select(builder.icmp_signed("<", n_codes, I64(BYTE_LANES)), wanted, bits)


def lowest_bit(bits: int) -> int:
    """The number of the lowest bit that is set; there must be one."""
    return (bits & -bits).bit_length() - 1


@compiles(lowest_bit, types.int64)
def _(builder: Any, operands: Operands) -> Any:
    return builder.cttz(operands.values[0], ir.IntType(1)(1))


def can_compress() -> bool:
    """Whether the processor has an instruction for `part_lanes`. Without one a loop is faster."""
    return False


@compiles(can_compress, types.boolean)
def _(builder: Any, operands: Operands) -> Any:
    _triple, _name, features = operands.context.codegen().magic_tuple()
    return ir.IntType(1)("+avx512f" in features.split(","))


def part_lanes(
    entries: Array, index: int, left: Array, n_left: int, right: Array, n_right: int, middle: int
) -> int:
    """Append eight entries to `left` or, if their low half is at least `middle`, to `right`.

    Return the new `n_right`. Eight cells of each side may be overwritten.
    """
    own = entries[index : index + LANES].copy()
    is_right = own.astype(np.uint32) >= middle
    n_more = int(is_right.sum())
    left[n_left:][: LANES - n_more], right[n_right:][:n_more] = own[~is_right], own[is_right]
    return n_right + n_more


@compiles(part_lanes, types.int64)
def _(builder: Any, operands: Operands) -> Any:
    vector = ir.VectorType(I64, LANES)
    own = builder.load(operands.address(vector), align=8)
    lows = builder.and_(own, constant(I64, [2**32 - 1] * LANES))
    is_right = builder.icmp_signed(">=", lows, repeat(builder, operands.scalar(6, types.int64)))
    kind = ir.FunctionType(vector, [vector, is_right.type, vector])
    name = "llvm.experimental.vector.compress.v8i64"
    compress = cgutils.get_or_insert_function(builder.module, kind, name)
    for side, flags in ((2, builder.not_(is_right)), (4, is_right)):
        builder.store(
            builder.call(compress, [own, flags, own]), operands.address(vector, side), align=8
        )
    return builder.add(operands.scalar(5, types.int64), count_flags(builder, is_right))
