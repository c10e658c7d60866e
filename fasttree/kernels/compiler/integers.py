"""A matrix of integers whose dtype is known only at run time, and whose cells read as float64.

Prediction reads users' arrays in place. A branch on the dtype always goes the same way and so costs
little, whereas a kernel for each of nine dtypes would be most of what there is to compile.
Kernels can take `len(values)`, `values.strides` and `values[row, column]`; see also `gathers`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, make_attribute_wrapper, models, register_model
from numba.np.numpy_support import from_dtype

from fasttree.kernels.compiler.linking import lower_call, on_unbox, type_call

# The commonest come first.
_DTYPES = [np.dtype(name) for name in ("i8", "u1", "i4", "?", "i1", "i2", "u2", "u4", "u8")]
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_PAIR = types.UniTuple(types.int64, 2)

# NumPy's C ABI fixes where an array keeps its dtype, and a dtype its kind.
_DTYPE_OFFSET, _KIND_OFFSET = object.__basicsize__ + 5 * 8, object.__basicsize__ + 8


class _AnyIntegers(types.Type):
    def takes(self, kind: Any) -> bool:
        """Whether an array of this numba type can be passed."""
        is_matrix = isinstance(kind, types.Array) and kind.ndim == 2
        return is_matrix and kind.dtype in map(from_dtype, _DTYPES)


ANY_INTEGERS = _AnyIntegers("any_integers")


@register_model(_AnyIntegers)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: _AnyIntegers) -> None:
        fields = {"data": types.voidptr, "shape": _PAIR, "strides": _PAIR, "code": types.int64}
        super().__init__(manager, kind, list(fields.items()))


make_attribute_wrapper(_AnyIntegers, "strides", "strides")


def _code_of(dtype: np.dtype[Any]) -> Any:
    return _WORD(ord(dtype.kind) + dtype.itemsize * 256)


def load_at(builder: Any, start: Any, offset: Any, kind: Any) -> Any:
    """What lies so many bytes after an address, aligned or not."""
    address = builder.gep(builder.bitcast(start, _BYTE.as_pointer()), [offset])
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


@on_unbox(_AnyIntegers)
def _(kind: Any, value: Any, unboxer: Any) -> Any:
    context, builder = unboxer.context, unboxer.builder
    array = context.make_helper(builder, types.Array(types.uint8, 2, "A"))
    address = builder.bitcast(array._getpointer(), unboxer.pyapi.voidptr)
    unboxer.pyapi.numba_array_adaptor(value, address)
    dtype = load_at(builder, value, _WORD(_DTYPE_OFFSET), _BYTE.as_pointer())
    letter = builder.zext(load_at(builder, dtype, _WORD(_KIND_OFFSET), _BYTE), _WORD)
    code = builder.add(letter, builder.mul(array.itemsize, _WORD(256)))
    return NativeValue(cgutils.pack_struct(builder, [array.data, array.shape, array.strides, code]))


def read_as_floats(builder: Any, matrix: Any, read: Callable[[Any], Any], floats: Any) -> Any:
    """Convert to the LLVM type `floats` what `read` loads, given the LLVM type of a cell."""
    blocks = [builder.append_basic_block() for _ in _DTYPES]
    switch, end = builder.switch(matrix.code, blocks[-1]), builder.append_basic_block()
    switch.set_weights([1, *(3 ** (len(_DTYPES) - rank) for rank in range(1, len(_DTYPES)))])
    builder.position_at_end(end)
    result = builder.phi(floats)
    for dtype, block in zip(_DTYPES, blocks, strict=True):
        if block is not switch.default:
            switch.add_case(_code_of(dtype), block)
        builder.position_at_end(block)
        convert = builder.sitofp if dtype.kind == "i" else builder.uitofp
        result.add_incoming(convert(read(ir.IntType(8 * dtype.itemsize)), floats), block)
        builder.branch(end)
    builder.position_at_end(end)
    return result


def _type_cell(kinds: Any) -> Any:
    return types.float64(ANY_INTEGERS, _PAIR) if kinds[0] == ANY_INTEGERS else None


type_call(operator.getitem, _type_cell)
type_call(len, lambda kinds: types.int64(ANY_INTEGERS) if kinds[0] == ANY_INTEGERS else None)


@lower_call(operator.getitem, _AnyIntegers, types.BaseTuple)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Unlike an array's, its indices cannot count from the end."""
    matrix, offset = context.make_helper(builder, ANY_INTEGERS, arguments[0]), _WORD(0)
    pairs = arguments[1], matrix.shape, matrix.strides
    axes = (cgutils.unpack_tuple(builder, pair) for pair in pairs)
    for index, size, stride in zip(*axes, strict=True):
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, size)
        offset = builder.add(offset, builder.mul(index, stride))
    data = matrix.data
    return read_as_floats(
        builder, matrix, lambda cell: load_at(builder, data, offset, cell), ir.DoubleType()
    )


@lower_call(len, _AnyIntegers)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(context.make_helper(builder, ANY_INTEGERS, arguments[0]).shape, 0)
