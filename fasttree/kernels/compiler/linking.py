"""Functions that only kernels call.

numba optimises each jitted function and makes machine code for it, then does both again inside
each caller, and so on up. These are only linked into the kernel at the top, which is optimised
once: that makes the grower's first compilation about three times shorter.
"""

import inspect
import operator
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from numba.core import types
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin, unbox

from fasttree.kernels.compiler.pipeline import lower_function

Registrar = Callable[..., Callable[[Any], Any]]
lower_call: Registrar = lower_builtin
on_unbox: Registrar = unbox


class Linked:
    """A function, compiled for each set of argument types that kernels call it with."""

    def __init__(self, function: Callable[..., Any], is_inlined: bool) -> None:
        self.function, self.is_inlined = function, is_inlined
        self._compiled = cache(self._compile)

    def signature(self, kinds: Any) -> Any:
        # A constant is passed like any other value: it must not cost a compilation.
        signature = self._compiled(tuple(map(types.unliteral, kinds))).signature
        return signature.replace(pysig=inspect.signature(self.function))

    def call(self, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = self._compiled(signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, compiled.signature, arguments)

    def _compile(self, kinds: tuple[Any, ...]) -> Any:
        return lower_function(with_quick_extremes(self.function), kinds, is_inlined=self.is_inlined)


def type_call(function: Any, signature_for: Callable[[Any], Any]) -> None:
    """Tell numba the signature of a call, or None, from the types of its arguments."""

    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, kinds: Any, keywords: Any) -> Any:
            return signature_for(kinds)

    register: Any = templates.infer_global
    register(function, types.Function(Template))


def link(function: Callable[..., Any], is_inlined: bool) -> None:
    """Let kernels call a plain function, with positional arguments."""
    linked = Linked(function, is_inlined)
    type_call(function, linked.signature)
    lower_call(function, types.VarArg(types.Any))(linked.call)


def _extreme(relation: Any) -> Any:
    """`min` or `max` of numbers, as one comparison each."""

    def marker() -> None:
        pass

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = signature.return_type
        beats = context.get_function(relation, types.boolean(kind, kind))
        pairs = zip(arguments, signature.args, strict=True)
        best, *others = (context.cast(builder, value, own, kind) for value, own in pairs)
        for other in others:
            best = builder.select(beats(builder, (other, best)), other, best)
        return best

    unify = cpu_target.typing_context.unify_types
    type_call(marker, lambda kinds: unify(*map(types.unliteral, kinds))(*kinds))
    lower_call(marker, types.VarArg(types.Any))(lower)
    return marker


_EXTREMES = {"min": _extreme(operator.lt), "max": _extreme(operator.gt)}


def with_quick_extremes(function: Any) -> Any:
    """numba compiles its own `min` and `max` apart for each pair of types: half a second in all."""
    copy = FunctionType(
        function.__code__, function.__globals__ | _EXTREMES, closure=function.__closure__
    )
    copy.__qualname__ = function.__qualname__
    return copy
