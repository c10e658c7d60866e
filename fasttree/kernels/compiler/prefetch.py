"""Ask the processor for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from fasttree.kernels.records import Array


def prefetch(array: Array, offset: int) -> None:
    """Start loading the byte `offset` past an array's first. Any offset is safe: it is a hint.

    As plain Python it does nothing; in a kernel it is the one instruction below.
    """


def _type(context: Any) -> Any:
    return lambda array, offset: types.void


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = context.make_helper(builder, signature.args[0], arguments[0]).data
    address = builder.gep(builder.bitcast(first, ir.IntType(8).as_pointer()), [arguments[1]])
    flag = ir.IntType(32)
    prototype = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], prototype)
    builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, soon, as data
    return context.get_dummy_value()


type_callable(prefetch)(_type)
lower_builtin(prefetch, types.Any, types.intp)(_generate)
