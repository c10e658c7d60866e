"""Match a call to one of the signatures that its kernel lists.

numba keeps a table from the exact types of a call's arguments to machine code, and compiles where
the table has no entry. Here a missing entry is pointed at the listed code that takes those types,
so only the first such call runs any Python.

A call that matches nothing is a fault in fasttree, but no reason to fail a user's fit: it is
compiled as numba would. With FASTTREE_STRICT_KERNELS set, as it is in the tests, it raises.
"""

import os
from collections.abc import Callable
from typing import Any

from numba import typeof
from numba.core.compiler_lock import global_compiler_lock

from fasttree.kernels.compiler.signatures import Signature, passes_for, signatures_of


class UnlistedSignatureError(AssertionError):
    """A kernel was called with types that its annotations do not allow."""


def match_calls(dispatcher: Any) -> None:
    """Make a numba dispatcher run its listed signatures for all the types that pass for them."""
    entered: set[Signature] = set()

    def enter(*arguments: Any) -> Any:
        given = tuple(map(typeof, arguments))
        listed = _listed_for(dispatcher, given) or given
        code = dispatcher.compile(listed)
        with global_compiler_lock:  # a second entry for the same types would be ambiguous
            if given != listed and given not in entered:
                entered.add(given)
                dispatcher._insert([kind._code for kind in given], code, False)
        return code

    dispatcher._compile_for_args = enter


def bind(kernel: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """The code of the listed signature that takes these arguments. It checks nothing.

    Even numba's quick look at the types takes longer than predicting a row.
    """
    is_jitted = hasattr(kernel, "compile")
    listed = _listed_for(kernel, tuple(map(typeof, arguments))) if is_jitted else None
    code: Callable[..., Any] = kernel.compile(listed) if listed else kernel
    return code


def _listed_for(kernel: Any, given: Signature) -> Signature | None:
    signatures = signatures_of(kernel)
    for listed in signatures:
        if all(map(passes_for, given, listed)):
            return listed
    if os.environ.get("FASTTREE_STRICT_KERNELS"):
        nearest = max(signatures, key=lambda listed: sum(map(passes_for, given, listed)))
        faults = (
            f"argument {place} is {own}, not {wanted}"
            for place, (own, wanted) in enumerate(zip(given, nearest, strict=True))
            if not passes_for(own, wanted)
        )
        raise UnlistedSignatureError(f"In a call of {kernel.__name__}, {'; '.join(faults)}.")
    return None
