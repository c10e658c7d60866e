"""numba's dispatcher, with machine code from the store in place of numba's own cache."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from fasttree.collector import collector_paused
from fasttree.kernels.compiler import store
from fasttree.kernels.compiler.interrupts import interrupts_deferred
from fasttree.kernels.compiler.keys import UnnameableError
from fasttree.kernels.compiler.machine_code import MachineCode, emit, load, lower


class _Overload(NamedTuple):
    entry_point: Any


class StoredDispatcher(CPUDispatcher):
    """A function that Python calls. Kernels cannot call it: they share `inner` functions."""

    overloads: Any
    _insert: Any

    def compile(self, signature: Any) -> Any:
        """The function for a tuple of argument types, which is compiled only if it isn't stored."""
        with global_compiler_lock:
            if signature not in self.overloads:
                with collector_paused():
                    function = load(self._machine_code(signature), self, store.running_level())
                self._insert([kind._code for kind in signature], function, False)
                self.overloads[signature] = _Overload(function)
            return self.overloads[signature].entry_point

    def _machine_code(self, signature: tuple[Any, ...]) -> MachineCode:
        level, name, folders = store.running_level(), None, store.cache_folders()
        with suppress(UnnameableError):
            name = store.entry_name(self, signature, level)
        if name and (code := store.read(name, [store.SHIPPED, *folders])):
            return code
        _announce()
        with compiling(self, signature):
            code = emit(lower(self, signature), level)
            if name:
                with suppress(OSError):  # a full disk must not fail a fit
                    store.write(name, code, folders)
        return code


@contextmanager
def compiling(kernel: Any, signature: tuple[Any, ...]) -> Iterator[None]:
    """What surrounds any compilation. Listeners to numba's own event hear of it as usual."""
    details = {"dispatcher": kernel, "args": signature, "return_type": None}
    with (
        global_compiler_lock,
        collector_paused(),
        interrupts_deferred(),
        event.trigger_event("numba:compile", details),
    ):
        yield


@cache
def _announce() -> None:
    """Explain the pause once, where a person is waiting."""
    if "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()):
        print(
            "fasttree is compiling for this machine, and will keep the result. "
            "`fasttree warmup` compiles everything at once.",
            file=sys.stderr,
        )
