"""Arithmetic on eight floats at once, for kernels.

Each function here is plain NumPy, which says what it means and runs when the JIT is off, followed
by the LLVM that kernels get in its place. The width is fixed and no operation is fused, so the
results are the same on every processor; LLVM splits the vectors where registers are narrower.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from fasttree.kernels.linking import lower_call, type_call
from fasttree.kernels.records import Array

LANES = 8
BYTE_LANES = 64
Lanes = Any  # eight float64, or eight booleans; a scalar beside them counts for all eight

_I32, _I64 = ir.IntType(32), ir.IntType(64)


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.llvm = ir.VectorType(element, LANES)
        super().__init__(f"lanes_{element}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


_FLOATS, _FLAGS = _Vector(ir.DoubleType()), _Vector(ir.IntType(1))


def _constant(element: Any, values: Any) -> Any:
    return ir.Constant(ir.VectorType(element, len(values)), list(values))


def _repeat(builder: Any, value: Any, width: int = LANES) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, width)(None), value, _I32(0))
    return builder.shuffle_vector(one, one, _constant(_I32, [0] * width))


class _Operands:
    """The arguments of a call that is being lowered."""

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, kinds, values

    def scalar(self, index: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.values[index], self.kinds[index], kind)

    def __getitem__(self, index: int) -> Any:
        if isinstance(self.kinds[index], _Vector):
            return self.values[index]
        return _repeat(self.builder, self.scalar(index, types.float64))

    def address(self, vector: Any, which: int = 0) -> Any:
        """Where `vector` lies in an array argument, at the index that is the next argument."""
        context, builder = self.context, self.builder
        array = context.make_array(self.kinds[which])(context, builder, self.values[which])
        index = self.scalar(which + 1, types.intp)
        if context.enable_boundscheck:
            for end in (index, builder.add(index, index.type(vector.count - 1))):
                cgutils.do_boundscheck(context, builder, end, array.nitems)
        return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


Emitter = Callable[[Any, _Operands], Any]


def _lowered(function: Any, emit: Emitter, *kinds: Any) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, _Operands(context, builder, signature.args, values))

    lower_call(function, *kinds)(lower)


def _compiles(function: Any, result: Any) -> Callable[[Emitter], None]:
    type_call(function, lambda kinds: result(*kinds))
    return lambda emit: _lowered(function, emit, types.VarArg(types.Any))


def _operator(function: Any, result: Any, instruction: str, *options: str) -> None:
    def emit(builder: Any, operands: _Operands) -> Any:
        return getattr(builder, instruction)(*options, operands[0], operands[1])

    type_call(function, lambda kinds: result(*kinds) if _Vector in map(type, kinds) else None)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        _lowered(function, emit, *kinds)


_operator(operator.add, _FLOATS, "fadd")
_operator(operator.iadd, _FLOATS, "fadd")
_operator(operator.sub, _FLOATS, "fsub")
_operator(operator.mul, _FLOATS, "fmul")
_operator(operator.truediv, _FLOATS, "fdiv")
_operator(operator.lt, _FLAGS, "fcmp_ordered", "<")
_operator(operator.le, _FLAGS, "fcmp_ordered", "<=")
_operator(operator.gt, _FLAGS, "fcmp_ordered", ">")
_operator(operator.ge, _FLAGS, "fcmp_ordered", ">=")
_operator(operator.and_, _FLAGS, "and_")


def splat(value: float) -> Lanes:
    return np.full(LANES, value, np.float64)


@_compiles(splat, _FLOATS)
def _(builder: Any, operands: _Operands) -> Any:
    return operands[0]


def lane_numbers() -> Lanes:
    return np.arange(LANES, dtype=np.float64)


@_compiles(lane_numbers, _FLOATS)
def _(builder: Any, operands: _Operands) -> Any:
    return _constant(ir.DoubleType(), range(LANES))


def load(cells: Array, index: int) -> Lanes:
    return cells[index : index + LANES].copy()


@_compiles(load, _FLOATS)
def _(builder: Any, operands: _Operands) -> Any:
    return builder.load(operands.address(_FLOATS.llvm), align=8)


def store(cells: Array, index: int, values: Lanes) -> None:
    cells[index : index + LANES] = values


@_compiles(store, types.none)
def _(builder: Any, operands: _Operands) -> Any:
    builder.store(operands[2], operands.address(_FLOATS.llvm), align=8)
    return operands.context.get_dummy_value()


def where(flags: Lanes, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(flags, chosen, otherwise)


@_compiles(where, _FLOATS)
def _(builder: Any, operands: _Operands) -> Any:
    return builder.select(operands[0], operands[1], operands[2])


def larger(first: Lanes, second: Lanes) -> Lanes:
    return np.where(first > second, first, second)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@_compiles(larger, _FLOATS)
def _(builder: Any, operands: _Operands) -> Any:
    return _larger(builder, operands[0], operands[1])


def largest(values: Lanes) -> float:
    return float(values.max())


@_compiles(largest, types.float64)
def _(builder: Any, operands: _Operands) -> Any:
    values = operands[0]
    for step in (4, 2, 1):
        partners = _constant(_I32, [lane ^ step for lane in range(LANES)])
        values = _larger(builder, values, builder.shuffle_vector(values, values, partners))
    return builder.extract_element(values, _I32(0))


def count(flags: Lanes) -> int:
    return int(flags.sum())


@_compiles(count, types.int64)
def _(builder: Any, operands: _Operands) -> Any:
    return _count(builder, operands[0])


def _count(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.ctpop(builder.bitcast(flags, ir.IntType(LANES))), _I64)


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


@_compiles(running_sum, _FLOATS)
def _(builder: Any, operands: _Operands) -> Any:
    values = operands[0]
    for is_upper, partners in _SUM_STEPS:
        sums = builder.fadd(
            values, builder.shuffle_vector(values, values, _constant(_I32, partners))
        )
        values = builder.select(_constant(ir.IntType(1), is_upper), sums, values)
    return values


def last(values: Lanes) -> float:
    return float(values[-1])


@_compiles(last, types.float64)
def _(builder: Any, operands: _Operands) -> Any:
    return builder.extract_element(operands[0], _I32(LANES - 1))


def frexp(values: Lanes) -> tuple[Lanes, Lanes]:
    """The mantissas, in [0.5, 1), and exponents of positive normal numbers."""
    mantissas, exponents = np.frexp(values)
    return mantissas, exponents.astype(np.float64)


@_compiles(frexp, types.UniTuple(_FLOATS, 2))
def _(builder: Any, operands: _Operands) -> Any:
    bits = builder.bitcast(operands[0], ir.VectorType(_I64, LANES))
    shift, bias = _constant(_I64, [52] * LANES), _constant(_I64, [1022] * LANES)
    exponents = builder.sub(builder.lshr(bits, shift), bias)
    mantissas = builder.bitcast(builder.sub(bits, builder.shl(exponents, shift)), _FLOATS.llvm)
    exponents = builder.sitofp(builder.trunc(exponents, ir.VectorType(_I32, LANES)), _FLOATS.llvm)
    return cgutils.pack_array(builder, [mantissas, exponents])


def unequal_bits(codes: Array, index: int, code: int, n_codes: int) -> int:
    """A bit for each of `n_codes` bytes, at most 64, that is not `code`. It reads all 64."""
    unequal = codes[index : index + min(n_codes, BYTE_LANES)] != code
    return sum(1 << int(lane) for lane in np.flatnonzero(unequal))


@_compiles(unequal_bits, types.int64)
def _(builder: Any, operands: _Operands) -> Any:
    codes = builder.load(operands.address(ir.VectorType(ir.IntType(8), BYTE_LANES)), align=1)
    code = _repeat(builder, operands.scalar(2, types.uint8), BYTE_LANES)
    bits = builder.bitcast(builder.icmp_unsigned("!=", codes, code), _I64)
    n_codes = operands.scalar(3, types.int64)
    wanted = builder.and_(bits, builder.not_(builder.shl(_I64(-1), n_codes)))
    return builder.select(builder.icmp_signed("<", n_codes, _I64(BYTE_LANES)), wanted, bits)


def lowest_bit(bits: int) -> int:
    """The number of the lowest bit that is set; there must be one."""
    return (bits & -bits).bit_length() - 1


@_compiles(lowest_bit, types.int64)
def _(builder: Any, operands: _Operands) -> Any:
    return builder.cttz(operands.values[0], ir.IntType(1)(1))


def can_compress() -> bool:
    """Whether the processor has an instruction for `part_lanes`. Without one a loop is faster."""
    return False


@_compiles(can_compress, types.boolean)
def _(builder: Any, operands: _Operands) -> Any:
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


@_compiles(part_lanes, types.int64)
def _(builder: Any, operands: _Operands) -> Any:
    vector = ir.VectorType(_I64, LANES)
    own = builder.load(operands.address(vector), align=8)
    lows = builder.and_(own, _constant(_I64, [2**32 - 1] * LANES))
    is_right = builder.icmp_signed(">=", lows, _repeat(builder, operands.scalar(6, types.int64)))
    kind = ir.FunctionType(vector, [vector, is_right.type, vector])
    name = "llvm.experimental.vector.compress.v8i64"
    compress = cgutils.get_or_insert_function(builder.module, kind, name)
    for side, flags in ((2, builder.not_(is_right)), (4, is_right)):
        builder.store(
            builder.call(compress, [own, flags, own]), operands.address(vector, side), align=8
        )
    return builder.add(operands.scalar(5, types.int64), _count(builder, is_right))
