"""The walk's operations on `vectors`, each as NumPy and then as LLVM.

Scattered cells are loaded one by one, straight into a vector. That needs no special instruction,
and is quicker than the gathers of the processors that have them.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fasttree.kernels.arrays import NumberMatrix
from fasttree.kernels.compiler import vectors
from fasttree.kernels.compiler.integers import ANY_INTEGERS, load_at, read_as_floats
from fasttree.kernels.compiler.vectors import FLOATS, I32, I64, INTEGERS, LANES, Lanes, Operands
from fasttree.kernels.records import Array

BLOCK = 256  # the most lanes that walk together
_BLOCK_CELLS = 7 * BLOCK

_BYTE = ir.IntType(8)
_BLOCK_ARRAY = types.Array(types.int64, 1, "C")

# For each pattern of eight flags, the lanes that are set, as the bytes of an integer.
_SET_LANES = [
    sum(lane << 8 * (bits % 2**lane).bit_count() for lane in range(LANES) if bits >> lane & 1)
    for bits in range(2**LANES)
]


def new_block() -> Array:
    """Seven integers for each lane, not yet set, on the stack of the function that asks."""
    return np.empty(_BLOCK_CELLS, np.int64)


@vectors.compiles(new_block, _BLOCK_ARRAY)
def _(builder: Any, operands: Operands) -> Any:
    cells = cgutils.alloca_once(builder, I64, _BLOCK_CELLS)
    cells.align = 8 * LANES
    return _new_array(operands, _BLOCK_ARRAY, cells, I64(_BLOCK_CELLS), I64(8))


def _new_array(operands: Operands, kind: Any, cells: Any, size: Any, itemsize: Any) -> Any:
    """A contiguous vector over memory that it does not own."""
    array = operands.context.make_array(kind)(operands.context, operands.builder)
    geometry = {"shape": [size], "strides": [itemsize], "itemsize": itemsize}
    operands.context.populate_array(array, data=cells, meminfo=None, **geometry)
    return array._getvalue()


def as_floats(bits: Lanes) -> Lanes:
    return bits.view(np.float64)


@vectors.compiles(as_floats, FLOATS)
def _(builder: Any, operands: Operands) -> Any:
    return builder.bitcast(operands[0], FLOATS.llvm)


def as_codes(values: Lanes, most: Lanes) -> Lanes:
    """Values as integers from 0 to `most`, which stands for any other. It is below 2**31."""
    return np.asarray(np.where((values >= 0) & (values < most), values, most), np.int64)


@vectors.compiles(as_codes, INTEGERS)
def _(builder: Any, operands: Operands) -> Any:
    short = ir.VectorType(I32, LANES)  # which, unlike int64, every processor converts at once
    values, most = operands[0], builder.sitofp(builder.trunc(operands[1], short), FLOATS.llvm)
    is_code = builder.and_(
        builder.fcmp_ordered(">=", values, FLOATS.llvm(None)),
        builder.fcmp_ordered("<", values, most),
    )
    return builder.zext(builder.fptosi(builder.select(is_code, values, most), short), INTEGERS.llvm)


def _each(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, I32(lane)) for lane in range(LANES)]


def _items(builder: Any, operands: Operands, kind: Any) -> list[Any]:
    """What lies in the first operand, a contiguous array, at each index of the second."""
    array, context = operands.array(0), operands.context
    size = I64(context.get_abi_sizeof(context.get_data_type(operands.kinds[0].dtype)))
    indices = _each(builder, operands[1])
    for index in indices:
        operands.check(index, array.nitems)
    return [load_at(builder, array.data, builder.mul(index, size), kind) for index in indices]


def _vector_of(builder: Any, scalars: list[Any]) -> Any:
    vector = ir.VectorType(scalars[0].type, LANES)(None)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, I32(lane))
    return vector


def take(integers: Array, indices: Lanes) -> Lanes:
    return integers[indices]


@vectors.compiles(take, INTEGERS)
def _(builder: Any, operands: Operands) -> Any:
    return _vector_of(builder, _items(builder, operands, I64))


def take_steps(steps: Array, at: Lanes) -> tuple[Lanes, Lanes]:
    """Both fields of some steps. Each is read as 16 bytes, so a narrow one must not be last."""
    return steps["bits"][at], steps["word"][at].astype(np.int64)


@vectors.compiles(take_steps, types.UniTuple(INTEGERS, 2))
def _(builder: Any, operands: Operands) -> Any:
    def joined(parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        halves = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
        return builder.shuffle_vector(*halves, vectors.constant(I32, range(2 * len(parts))))

    pairs = _items(builder, operands, ir.VectorType(I64, 2))
    even, odd = joined(pairs[::2]), joined(pairs[1::2])
    firsts = [lane - lane % 2 + lane % 2 * LANES for lane in range(LANES)]
    masks = (vectors.constant(I32, [first + field for first in firsts]) for field in (0, 1))
    bits, words = (builder.shuffle_vector(even, odd, mask) for mask in masks)
    in_word = 2 ** operands.kinds[0].dtype.typeof("word").bitwidth - 1
    return cgutils.pack_array(
        builder, [bits, builder.and_(words, vectors.repeat(builder, I64(in_word)))]
    )


def locate_cells(values: NumberMatrix, rows: Lanes, features: Lanes) -> Lanes:
    """Where some cells are, in a form that only `cells_at` reads: in kernels, as bytes."""
    return np.ravel_multi_index((rows, features), values.shape)


@vectors.compiles(locate_cells, INTEGERS)
def _(builder: Any, operands: Operands) -> Any:
    array, parts = operands.array(0), []
    for axis in (0, 1):
        for index in _each(builder, operands[1 + axis]):
            operands.check(index, builder.extract_value(array.shape, axis))
        stride = vectors.repeat(builder, builder.extract_value(array.strides, axis))
        parts.append(builder.mul(operands[1 + axis], stride))
    return builder.add(*parts)


def cells_at(values: NumberMatrix, located: Array, index: int) -> Lanes:
    """The cells at eight results of `locate_cells`, which are quicker to load one by one."""
    rows, columns = np.unravel_index(located[index : index + LANES], values.shape)
    return values[rows, columns].astype(np.float64)


@vectors.compiles(cells_at, FLOATS)
def _(builder: Any, operands: Operands) -> Any:
    matrix, located = operands.array(0), operands.address(INTEGERS.llvm, 1)

    def read(cell: Any) -> Any:
        offsets = (load_at(builder, located, I64(8 * lane), I64) for lane in range(LANES))
        return _vector_of(builder, [load_at(builder, matrix.data, own, cell) for own in offsets])

    if operands.kinds[0] == ANY_INTEGERS:
        return read_as_floats(builder, matrix, read, FLOATS.llvm)
    return builder.fpext(read(matrix.data.type.pointee), FLOATS.llvm)


def append_lanes(listed: Array, index: int, first: int, flags: Lanes) -> int:
    """List the lanes, counted from `first`, whose flags are set, and return how many.

    Eight cells may be overwritten.
    """
    lanes = first + np.flatnonzero(flags)
    listed[index : index + len(lanes)] = lanes
    return len(lanes)


@vectors.compiles(append_lanes, types.int64)
def _(builder: Any, operands: Operands) -> Any:
    bits = builder.zext(builder.bitcast(operands[3], _BYTE), I64)
    table = ir.ArrayType(I64, len(_SET_LANES))(_SET_LANES)
    table = cgutils.global_constant(builder, builder.module.get_unique_name("set_lanes"), table)
    octets = ir.VectorType(_BYTE, LANES)
    lanes = builder.load(builder.bitcast(builder.gep(table, [I64(0), bits]), octets.as_pointer()))
    first = vectors.repeat(builder, operands.scalar(2, types.int64))
    lanes = builder.add(builder.zext(lanes, INTEGERS.llvm), first)
    builder.store(lanes, operands.address(INTEGERS.llvm), align=8)
    return builder.ctpop(bits)


def array_at(like: Array, address: int, size: int) -> Array:
    """The memory at an address, as an array of the type of `like`."""
    interface = like.__array_interface__ | {"data": (int(address), True), "shape": (size,)}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


@vectors.compiles(array_at, lambda kinds: kinds[0])
def _(builder: Any, operands: Operands) -> Any:
    like, (_, address, size) = operands.array(0), operands.values
    cells = builder.inttoptr(address, like.data.type)
    return _new_array(operands, operands.kinds[0], cells, size, like.itemsize)
