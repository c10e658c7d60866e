"""The one place that says how kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

from fasttree.collector import collector_paused
from fasttree.kernels.compiler.linking import link

F = TypeVar("F", bound=Callable[..., Any])

# Without reference counting (_nrt), passing arrays costs nothing, and kernels cannot allocate.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
OPTIONS["no_cfunc_wrapper"] = True

typeof = numba.typeof

_ROOT = Path(__file__).parents[1]


@cache
def _digest(folder: Path) -> str:
    """Identify the code that a kernel may call: its own folder and the shared modules."""
    sources = sorted({*_ROOT.glob("*.py"), *_ROOT.glob("compiler/*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that it needs to compile, SciPy included: most of a start.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk must not fail a fit
            super().save_overload(signature, compiled)


def kernel(function: F) -> F:
    """Compile, on first use, a function that Python calls, and keep the result on disk."""
    # numba notices edits only to a function's own file; a new name makes it notice the rest.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    dispatcher: Any = numba.njit(**OPTIONS)(function)
    if dispatcher is function:  # the JIT is off
        return function
    dispatcher.compile = collector_paused()(dispatcher.compile)
    with suppress(RuntimeError):  # nowhere to write a cache
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """A function that only kernels call. It is cached as part of them."""
    link(function, is_inlined=False)
    return function


def inline(function: F) -> F:
    """An `inner` function that is always merged into its caller."""
    link(function, is_inlined=True)
    return function
