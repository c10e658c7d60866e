"""NamedTuples that kernels pass by reference, and whose methods and properties they can use.

A call then passes one pointer in place of dozens of arrays. With the JIT off, a struct is just its
NamedTuple.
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
    """The base of a struct that has only methods."""


class HasMethods(types.Type):
    """A pointer that kernels can call methods on."""

    def method(self, name: str) -> Any:
        """An object with the `signature` and `call` of `Linked`."""
        raise NotImplementedError


class Reference(HasMethods):
    """A pointer to a struct. Its fields never change, though their arrays' contents may."""

    def __init__(self, struct: Any) -> None:
        self.struct = struct
        super().__init__(f"&{struct.instance_class.__name__}#{struct._code}")

    def method(self, name: str) -> Linked:
        member = getattr(self.struct.instance_class, name)
        return _inlined(member.fget if isinstance(member, property) else member)


@cache
def _inlined(function: Any) -> Linked:
    return Linked(function, is_inlined=True)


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
    # This empty barrier keeps LLVM from moving the invariant loads above the one store.
    barrier = ir.FunctionType(pointer.type, [pointer.type])
    return builder.asm(barrier, "", "=r,0,~{memory}", [pointer], side_effect=True)


def load_invariant(builder: Any, address: Any) -> Any:
    """Load a value that nothing changes, so that LLVM may keep it in a register."""
    value = builder.load(address)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = HasMethods

    def generic_resolve(self, pointer: HasMethods, name: str) -> Any:  # type: ignore[override]
        if isinstance(pointer, Reference):
            if name in pointer.struct.fields:
                field = pointer.struct[pointer.struct.fields.index(name)]
                return Reference(field) if isinstance(field, types.BaseNamedTuple) else field
            if isinstance(getattr(pointer.struct.instance_class, name), property):
                return pointer.method(name).signature((pointer,)).return_type
        return types.BoundFunction(_method(name), pointer)


@_lower_attribute(Reference)
def _lower_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    if name not in reference.struct.fields:
        getter = reference.method(name)
        return getter.call(context, builder, getter.signature((reference,)), (pointer,))
    index = reference.struct.fields.index(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(reference.struct[index], types.BaseNamedTuple):
        return address
    return load_invariant(builder, address)


def struct(cls: type[T]) -> type[T]:
    """Let kernels call a NamedTuple's methods, which are inlined."""
    for name, member in vars(cls).items():
        if isfunction(member) and not name.startswith("_"):
            _method(name)
    return cls


@cache
def _method(name: str) -> Any:
    """Teach numba to type and lower calls to the methods of this name."""

    class Method(templates.AbstractTemplate):
        key = (HasMethods, name)
        this: HasMethods

        def generic(self, kinds: Any, keywords: Any) -> Any:
            return self.this.method(name).signature((self.this, *kinds)).as_method()

    @lower_call(Method.key, HasMethods, types.VarArg(types.Any))
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return signature.args[0].method(name).call(context, builder, signature, arguments)

    return Method
