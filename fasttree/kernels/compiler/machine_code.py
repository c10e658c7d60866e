"""Turn a kernel into an object file, and an object file into a function.

numba types and lowers the kernel, which is most of the work and is the same for every level. LLVM
then optimises the result for each level that is wanted. Loading needs neither step.
"""

from ctypes import c_void_p
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding as llvm
from numba import _dynfunc  # type: ignore[attr-defined]
from numba.core.llvm_bindings import create_pass_builder
from numba.core.runtime import _nrt_python  # type: ignore[attr-defined]

from fasttree.kernels.compiler.interrupts import handle_interrupt
from fasttree.kernels.compiler.levels import ARCHITECTURE, Level, settings
from fasttree.kernels.compiler.linking import with_quick_extremes
from fasttree.kernels.compiler.pipeline import lower_function

# The function that Python calls, and the pointer through which it finds its constants.
_WRAPPER, _ENVIRONMENT = "fasttree_wrapper", "fasttree_environment"

# Kernels hand out addresses in their code, so it stays loaded for as long as the process lives.
_engines: list[Any] = []


class MachineCode(NamedTuple):
    object_file: bytes
    constants: list[Any]  # Python objects that the wrapper needs, such as the dtype of a result


def lower(kernel: Any, signature: tuple[Any, ...]) -> Any:
    """Compile a kernel as far as one LLVM module, which holds all that it calls."""
    return lower_function(with_quick_extremes(kernel.py_func), signature, is_kernel=True)


def emit(lowered: Any, level: Level) -> MachineCode:
    """Optimise a lowered kernel for a level, with the passes that numba would run."""
    module, machine = lowered.library._final_module.clone(), _target_machine(level)
    module.triple, module.data_layout = _triple(level), str(machine.target_data)
    _shorten_names(module, lowered.fndesc)

    builder = create_pass_builder(machine, opt=0)
    passes = builder.getModulePassManager()
    passes.add_loop_rotate_pass()
    passes.add_instruction_combine_pass()
    passes.add_jump_threading_pass()
    passes.run(module, builder)
    handle_interrupt()

    vectorize = settings.LOOP_VECTORIZE, settings.SLP_VECTORIZE
    builder = create_pass_builder(machine, settings.OPT, *vectorize)
    builder.getModulePassManager().run(module, builder)
    handle_interrupt()

    if any(value.name.startswith("numba.dynamic.globals") for value in module.global_variables):
        raise TypeError(
            f"{lowered.fndesc.qualname} uses a global by its address, which holds only in this "
            "process. Pass it as an argument."
        )
    return MachineCode(machine.emit_object(module), list(lowered.environment.consts))


def _shorten_names(module: Any, descriptor: Any) -> None:
    """numba spells out every argument's type in a symbol: most of an object file's size."""
    module.get_function(descriptor.llvm_cpython_wrapper_name).name = _WRAPPER
    module.get_global_variable(descriptor.env_name).name = _ENVIRONMENT
    for function in module.functions:
        if not function.is_declaration:
            function.name = function.name[:80]  # LLVM numbers those that end up the same
    for variable in module.global_variables:
        if variable.linkage == llvm.Linkage.common and variable.name != _ENVIRONMENT:
            variable.linkage = "internal"  # an inner function's environment, which is never used


def load(code: MachineCode, kernel: Any, level: Level) -> Any:
    """The function that runs the code. It checks nothing about its arguments.

    Object files can have the same symbols for different code, so each gets a linker of its own,
    in which it sees no other.
    """
    _declare_runtime()
    engine = llvm.create_mcjit_compiler(
        llvm.parse_assembly(""), _target_machine(level), settings.USE_LLVMLITE_MEMORY_MANAGER
    )
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    environment = _dynfunc.Environment(kernel.py_func.__globals__)
    environment.consts[:] = code.constants
    _engines.append((engine, environment))
    c_void_p.from_address(engine.get_global_value_address(_ENVIRONMENT)).value = id(environment)
    address = engine.get_function_address(_WRAPPER)
    return _dynfunc.make_function(_dynfunc, kernel.__name__, "", address, environment, ())


@cache
def _declare_runtime() -> None:
    """Name numba's C functions to the linker. numba itself does so only while compiling."""
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _triple(level: Level) -> str:
    own: str = llvm.get_process_triple()
    if level.architecture == ARCHITECTURE:
        return own
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return f"{level.architecture}-{own.partition('-')[2]}"


def _target_machine(level: Level) -> Any:
    """As numba sets one up for its JIT."""
    relocation = {"x86_64": "static", "powerpc64le": "pic"}.get(level.architecture, "default")
    return llvm.Target.from_triple(_triple(level)).create_target_machine(
        level.cpu, level.features, settings.OPT, relocation, jit=True
    )
