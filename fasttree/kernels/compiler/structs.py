"""NamedTuples that kernels pass by reference and call methods on.

A struct's class picks its methods at compile time, so a variant costs the others nothing, and a
call passes one pointer instead of dozens of arrays. Interpreted, a struct is just its NamedTuple.
"""

from functools import cache
from inspect import isfunction
from typing import Any, NamedTuple, TypeVar

from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing import templates
from numba.extending import models, register_model, type_callable

from fasttree.kernels.compiler.linking import Linked, Registrar, lower_call

T = TypeVar("T")
_lower_attribute: Registrar = imputils.lower_getattr_generic


class NoFields(NamedTuple):
    """The base of a struct that is only methods."""


class Reference(types.Type):
    """A pointer to a struct. Its fields never change, though their arrays' contents may."""

    def __init__(self, struct: Any) -> None:
        self.struct = struct
        super().__init__(f"&{struct}")


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        pointer = manager.lookup(reference.struct).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


def by_reference(value: T) -> T:
    """A reference to a struct, valid until the calling kernel returns."""
    return value


@type_callable(by_reference)
def _type_reference(context: Any) -> Any:
    return lambda value: Reference(value)


@lower_call(by_reference, types.BaseNamedTuple)
def _lower_reference(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = cgutils.alloca_once_value(builder, arguments[0])
    # An empty barrier, so that LLVM cannot move the invariant loads above this one store.
    barrier = ir.FunctionType(pointer.type, [pointer.type])
    return builder.asm(barrier, "", "=r,0,~{memory}", [pointer], side_effect=True)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:  # type: ignore[override]
        if name not in reference.struct.fields:
            return types.BoundFunction(_method(name), reference)
        field = reference.struct[reference.struct.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@_lower_attribute(Reference)
def _lower_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    index = reference.struct.fields.index(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(reference.struct[index], types.BaseNamedTuple):
        return address
    value = builder.load(address)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def struct(cls: type[T]) -> type[T]:
    """Let kernels call a NamedTuple's methods, which are inlined."""
    for name, member in vars(cls).items():
        if isfunction(member) and not name.startswith("_"):
            _method(name)
    return cls


@cache
def _linked(function: Any) -> Linked:
    return Linked(function, is_inlined=True)


@cache
def _method(name: str) -> Any:
    """Teach numba to type and lower calls to the methods of this name."""

    def function_of(reference: Reference) -> Linked:
        return _linked(getattr(reference.struct.instance_class, name))

    class Method(templates.AbstractTemplate):
        key = (Reference, name)
        this: Reference

        def generic(self, kinds: Any, keywords: Any) -> Any:
            return function_of(self.this).signature((self.this, *kinds)).as_method()

    @lower_call(Method.key, Reference, types.VarArg(types.Any))
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return function_of(signature.args[0]).call(context, builder, signature, arguments)

    return Method
