"""Ask the processor for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba.core import types

from fasttree.kernels.compiler.vectors import I32, Operands, compiles
from fasttree.kernels.records import Array


def prefetch(array: Array, offset: int) -> None:
    """Start loading the byte `offset` past an array's first. Any offset is safe: it is a hint.

    As plain Python it does nothing; in a kernel it is the one instruction below.
    """


@compiles(prefetch, types.none)
def _(builder: Any, operands: Operands) -> Any:
    first = builder.bitcast(operands.array(0).data, ir.IntType(8).as_pointer())
    address = builder.gep(first, [operands.scalar(1, types.intp)])
    prototype = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], prototype)
    builder.call(function, [address, I32(0), I32(3), I32(1)])  # to read, soon, as data
    return operands.context.get_dummy_value()
