"""The one place that says how kernels are compiled and cached."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from fasttree.kernels.compiler.dispatcher import StoredDispatcher
from fasttree.kernels.compiler.levels import settings
from fasttree.kernels.compiler.linking import link
from fasttree.kernels.compiler.matching import match_calls

F = TypeVar("F", bound=Callable[..., Any])

# What `pipeline` does, in numba's own terms. Without reference counting (_nrt),
# passing arrays costs nothing, and kernels cannot allocate.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
OPTIONS["no_cfunc_wrapper"] = True


def kernel(function: F) -> F:
    """Compile, on first use, a function that Python calls, and keep the result on disk."""
    if settings.DISABLE_JIT:
        return function
    dispatcher = StoredDispatcher(function, targetoptions=OPTIONS | {"nopython": True})
    match_calls(dispatcher)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """A function that only kernels call. It is cached as part of them."""
    link(function, is_inlined=False)
    return function


def inline(function: F) -> F:
    """An `inner` function that is always merged into its caller."""
    link(function, is_inlined=True)
    return function
