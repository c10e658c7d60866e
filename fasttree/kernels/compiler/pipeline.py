"""Turn a Python function into LLVM, with only those of numba's passes that plain loops need.

numba's own pipeline also serves closures, comprehensions, generators, `with`, `try`, array
expressions and reference counting, and analyses the function anew after each. Kernels use none of
those. The passes that decide a variable's type are all kept, so arithmetic is exactly numba's.
"""

from functools import cache
from typing import Any, NamedTuple

from numba.core import (
    analysis,
    bytecode,
    callconv,
    codegen,
    compiler,
    event,
    funcdesc,
    types,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.interpreter import Interpreter
from numba.core.ir_utils import build_definitions
from numba.core.registry import cpu_target
from numba.core.rewrites.static_getitem import RewriteConstGetitems
from numba.core.rewrites.static_raise import RewriteConstRaises
from numba.core.ssa import reconstruct_ssa
from numba.core.targetconfig import ConfigStack
from numba.core.transforms import canonicalize_cfg
from numba.core.typed_passes import PreLowerStripPhis, type_inference_stage
from numba.core.typing.context import Context

from fasttree.kernels.compiler.lowering import Lowering


class Lowered(NamedTuple):
    library: Any  # holds the LLVM, not yet optimised
    fndesc: Any
    signature: Any
    environment: Any


def lower_function(
    function: Any, kinds: tuple[Any, ...], *, is_inlined: bool = False, is_kernel: bool = False
) -> Lowered:
    """Compile for some argument types. A kernel gets a wrapper for Python, which frees the GIL."""
    with global_compiler_lock, ConfigStack().enter(_flags(is_inlined)):
        context = _target_context()
        context.refresh()
        code = _translate(function, kinds)
        with _announced("nopython_type_inference", function):
            typed = type_inference_stage(context.typing_context, context, code, kinds, None)
        parts = code, typed.typemap, typed.return_type, typed.calltypes
        code = PreLowerStripPhis()._strip_phi_nodes(code)
        descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            *parts, mangler=_symbol, inline=is_inlined, noalias=False, abi_tags=()
        )
        library = _Unfinished(context.codegen(), function.__qualname__)
        with _announced("native_lowering", function), context.push_code_library(library):
            lowering = Lowering(context, library, descriptor, code)
            lowering.lower()
            if is_kernel:
                lowering.create_cpython_wrapper(release_gil=True)
        library.finalize()
    return Lowered(library, descriptor, typed.return_type(*kinds), lowering.env)


def _announced(name: str, function: Any) -> Any:
    """The event with which numba starts a pass. It is where Ctrl-C takes effect."""
    return event.trigger_event("numba:run_pass", {"name": f"{name} [{function.__qualname__}]"})


def _symbol(name: str, kinds: Any, *, abi_tags: Any, uid: int) -> str:
    """Each compilation has its own `uid`, so a symbol need not spell its arguments' types out."""
    symbol: str = funcdesc.default_mangler(name, (), uid=uid)
    return symbol


def _translate(function: Any, kinds: tuple[Any, ...]) -> Any:
    """numba's IR in SSA form, without the branches that a None among the arguments rules out."""
    identity = bytecode.FunctionIdentity.from_function(function)
    code = Interpreter(identity).interpret(bytecode.ByteCode(identity))
    code.blocks = canonicalize_cfg(code.blocks)
    analysis.rewrite_semantic_constants(code, kinds)
    analysis.dead_branch_prune(code, kinds)
    for rewrite in (RewriteConstGetitems(), RewriteConstRaises()):
        for label, block in code.blocks.items():
            if rewrite.match(code, block, None, None):
                code.blocks[label] = rewrite.apply()
    code = reconstruct_ssa(code)
    code._definitions = build_definitions(code.blocks)
    analysis.dead_branch_prune(code, kinds)
    return code


class _Unfinished(codegen.JITCodeLibrary):
    """LLVM that is only linked. numba would optimise it and make machine code at every level."""

    def _optimize_functions(self, module: Any) -> None:
        """Only lightly, and not the declarations, for each of which numba builds a pipeline."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager(opt=1)
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Flags(compiler.Flags):
    """Flags that are compared by identity. They are in the key of every overload's cache, and
    comparing them field by field takes a seventh of a compilation.
    """

    __eq__, __hash__ = object.__eq__, object.__hash__


@cache
def _flags(is_inlined: bool) -> Any:
    flags: Any = _Flags()
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", is_inlined
    return flags


class _Resolved(types.Function):
    """A function's type, which tries its many templates only once for each call's types."""

    @cache  # noqa: B019 (`_resolved` keeps every instance anyway)
    def _signature(self, context: Any, kinds: Any, keywords: Any) -> Any:
        return super().get_call_type(context, kinds, dict(keywords))

    def get_call_type(self, context: Any, kinds: Any, keywords: Any) -> Any:
        return self._signature(context, tuple(kinds), tuple(dict(keywords).items()))


@cache
def _resolved(kind: Any) -> _Resolved:
    return _Resolved(kind.templates)


class _TypingContext(Context):
    """A view of numba's context, in which functions remember how they were called."""

    def __init__(self) -> None:
        self.__dict__.update(vars(cpu_target.typing_context))

    def refresh(self) -> None:
        cpu_target.typing_context.refresh()

    def _lookup_global(self, value: Any) -> Any:
        kind = super()._lookup_global(value)
        return _resolved(kind) if type(kind) is types.Function else kind


@cache
def _target_context() -> Any:
    """Without reference counting, and with NumPy's answer to a division by zero."""
    context = cpu_target.target_context
    error_model = callconv.create_error_model("numpy", context)
    return context.subtarget(typing_context=_TypingContext(), error_model=error_model)
