"""Interfaces, whose methods kernels call through a table of pointers.

A kernel that takes an interface is compiled once, for all its implementations, and each of those
is compiled once, for all the kernels. An implementation is a struct (see `structs`). When a kernel
is first given one, a table is written for it:

    [address of each method of the interface, in order] [a copy of the struct]

Calls on `self` within an implementation stay direct, and are inlined.
"""

import inspect
from abc import ABC
from collections.abc import Callable
from functools import cache, cached_property
from types import FunctionType
from typing import Any, get_type_hints

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import NativeValue, models, register_model

from fasttree.kernels.arrays import Mutable, UInt64s
from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.compiler.linking import lower_call, on_unbox, type_call
from fasttree.kernels.compiler.signatures import numba_type
from fasttree.kernels.compiler.structs import HasMethods, Reference, load_invariant, struct

_TABLE_WORDS = 64
_POINTER = ir.IntType(8).as_pointer()


class Interface(ABC):  # noqa: B024 - its direct subclasses have the abstract methods
    """A direct subclass is an interface. Its methods' annotations give their compiled types."""

    def __init_subclass__(cls) -> None:
        struct(cls)

    @classmethod
    def _numba_type(cls) -> Any:
        """What an annotation with this class stands for."""
        return Table(cls)

    @cached_property
    def _table_address(self) -> int:
        table = np.empty(_TABLE_WORDS, np.uint64)
        address: int = table_writer(type(self))(self, table)
        # If two threads get here at once, both must use the one table that is kept alive.
        return int(vars(self).setdefault("_table", (table, address))[1])


class Table(HasMethods):
    """The type of a value that implements an interface: a pointer to its table."""

    def __init__(self, interface: type[Interface]) -> None:
        self.interface = interface
        self.names = [name for name in vars(interface) if name in interface.__abstractmethods__]
        super().__init__(f"table({interface.__name__})")

    def takes(self, given: Any) -> bool:
        cls = getattr(given, "instance_class", object)
        return issubclass(cls, self.interface) and not inspect.isabstract(cls)

    @cache  # noqa: B019 - numba keeps its types for good anyway
    def method(self, name: str) -> "_IndirectMethod":
        return _IndirectMethod(self, name)


@register_model(Table)
class _TableModel(models.PrimitiveModel):
    def __init__(self, manager: Any, table: Table) -> None:
        super().__init__(manager, table, _POINTER.as_pointer())


@on_unbox(Table)
def _unbox(table: Table, instance: Any, context: Any) -> Any:
    api, builder = context.pyapi, context.builder
    address = api.object_getattr_string(instance, "_table_address")
    pointer = builder.alloca(_POINTER)
    with builder.if_then(builder.icmp_unsigned("!=", address, address.type(None)), likely=True):
        builder.store(api.long_as_voidptr(address), pointer)
        api.decref(address)
    value = builder.bitcast(builder.load(pointer), _POINTER.as_pointer())
    return NativeValue(value, is_error=api.c_api_error())


class _IndirectMethod:
    """Its code takes the table and then the annotated arguments, with structs by reference."""

    def __init__(self, table: Table, name: str) -> None:
        function = getattr(table.interface, name)
        *kinds, result = map(numba_type, get_type_hints(function, include_extras=True).values())
        kinds = [Reference(own) if isinstance(own, types.BaseNamedTuple) else own for own in kinds]
        self.declared = result(table, *kinds).replace(pysig=inspect.signature(function))
        self.slot = table.names.index(name)

    def signature(self, kinds: Any) -> Any:
        return self.declared  # numba converts the arguments to these types, or refuses them.

    def prototype(self, context: Any) -> Any:
        return context.call_conv.get_function_type(self.declared.return_type, self.declared.args)

    def call(self, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = load_invariant(builder, builder.gep(arguments[0], [ir.IntType(32)(self.slot)]))
        function = builder.bitcast(address, self.prototype(context).as_pointer())
        status, result = context.call_conv.call_function(
            builder, function, signature.return_type, signature.args, arguments
        )
        with builder.if_then(status.is_error, likely=False):  # Only a bounds check can fail.
            context.call_conv.return_status_propagate(builder, status)
        return result


def _fill(implementation: Any, table: Any) -> int:
    raise NotImplementedError("Without the JIT, methods are called as in any Python.")


type_call(_fill, lambda kinds: types.uintp(*kinds))


@lower_call(_fill, types.BaseNamedTuple, types.Array)
def _lower_fill(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    reference = Reference(signature.args[0])
    bases = reference.struct.instance_class.__mro__
    table = Table(next(base for base in bases if Interface in base.__bases__))
    size = context.get_abi_sizeof(context.get_value_type(reference.struct))
    assert 8 * len(table.names) + size <= 8 * _TABLE_WORDS, "the struct is too large for a table"
    start = context.make_array(signature.args[1])(context, builder, arguments[1]).data
    slots = builder.bitcast(start, _POINTER.as_pointer())
    for slot, name in enumerate(table.names):
        function = _define_method(context, builder.module, table, reference, name)
        builder.store(function.bitcast(_POINTER), builder.gep(slots, [ir.IntType(32)(slot)]))
    builder.store(arguments[0], _struct_in(context, builder, slots, table, reference))
    return builder.ptrtoint(start, context.get_value_type(types.uintp))


def _struct_in(context: Any, builder: Any, slots: Any, table: Table, reference: Reference) -> Any:
    end = builder.gep(slots, [ir.IntType(32)(len(table.names))])
    return builder.bitcast(end, context.get_value_type(reference))


def _define_method(context: Any, module: Any, table: Table, reference: Reference, name: str) -> Any:
    """A function with the interface's signature, into which the implementation's is inlined."""
    declared, convention = table.method(name).declared, context.call_conv
    function = ir.Function(module, table.method(name).prototype(context), f"method.{name}")
    function.linkage = "internal"
    convention.decorate_function(function, list(map(str, range(len(declared.args)))), declared.args)
    builder = ir.IRBuilder(function.append_basic_block())
    slots, *others = convention.decode_arguments(builder, declared.args, function)
    own = reference.method(name)
    actual = own.signature((reference, *declared.args[1:]))
    arguments = _struct_in(context, builder, slots, table, reference), *others
    result = own.call(context, builder, actual, arguments)
    result = context.cast(builder, result, actual.return_type, declared.return_type)
    convention.return_value(
        builder, context.get_return_value(builder, declared.return_type, result)
    )
    return function


def write_table(implementation: Any, table: Mutable[UInt64s]) -> int:
    return _fill(implementation, table)


@cache
def table_writer(cls: type[Interface]) -> Callable[..., int]:
    """The kernel that holds an implementation's machine code. It returns the table's address."""
    function = FunctionType(write_table.__code__, globals())
    function.__name__ = function.__qualname__ = cls.__name__
    function.__annotations__ = write_table.__annotations__ | {"implementation": cls}
    return kernel(function)
