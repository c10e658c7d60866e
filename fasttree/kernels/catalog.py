"""Find every kernel in this package, and so all the machine code that fasttree can need.

A kernel's annotations give its signatures (see `arrays`). Callers convert whatever users pass to
one of those, and the tests fail on a call that matches none.
"""

import inspect
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from fasttree import kernels
from fasttree.kernels.compiler.dispatcher import StoredDispatcher
from fasttree.kernels.compiler.interfaces import Interface, table_writer
from fasttree.kernels.compiler.signatures import Signature, signatures_of


@cache
def find_kernels() -> tuple[Any, ...]:
    """Each `@kernel`, and the kernel that holds the code of each implementation of an interface.

    The order is the same in every process. The grower's come first: they are the slowest to
    compile, and processes that share the list should finish together.
    """
    names = [module.name for module in walk_packages(kernels.__path__, "fasttree.kernels.")]
    found: list[Any] = []
    for name in sorted(names, key=lambda name: ".grow." not in name):
        for member in vars(import_module(name)).values():
            if isinstance(member, StoredDispatcher):
                found.append(member)
            elif _is_implementation(member):
                found.append(table_writer(member))
    return tuple(dict.fromkeys(found))


def _is_implementation(member: Any) -> bool:
    is_derived = inspect.isclass(member) and Interface in member.__mro__[1:]
    return is_derived and not inspect.isabstract(member)


def signatures() -> list[tuple[Any, Signature]]:
    """Each kernel with the numba types of its arguments, once for each of its signatures."""
    return [(kernel, own) for kernel in find_kernels() for own in signatures_of(kernel)]
