"""Name machine code by a hash of all that it depends on, and of nothing else.

Paths and file times are left out, so that the names are the same wherever the package is installed.
So is NumPy's version: the code reaches NumPy only through numba's own C functions.
"""

import hashlib
import re
import sys
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba

from fasttree.kernels.compiler.levels import Level, settings

# numba's settings that change the code it makes.
_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUG_JIT",
    "DEBUGINFO_DEFAULT",
    "EXTEND_VARIABLE_LIFETIMES",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)

# Only an import at the top level can give a kernel a global. Parsing would take much longer.
_IMPORT = re.compile(r"\n(?:from ([\w.]+) )?import (\([^)]*|.*)")
_NAME = re.compile(r"[\w.]+")

_STARTED = time.time()


class UnnameableError(Exception):
    """The source on disk does not say what the code in memory does."""


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def toolchain_key(level: Level) -> str:
    """Name what all kernels share: the level, Python's ABI, the compiler and its settings."""
    python = sys.platform, sys.implementation.cache_tag, getattr(sys, "abiflags", "")
    values = [int(getattr(settings, name) or 0) for name in _SETTINGS]
    return f"{level.name}-{_digest(level, python, numba.__version__, llvmlite.__version__, values)}"


def kernel_key(function: Any, signature: tuple[Any, ...]) -> str:
    """Name a kernel, its argument types, and all the source that may be compiled into it."""
    if function.__closure__:
        raise UnnameableError(f"{function.__qualname__} is a closure.")
    # The methods of the arguments' classes are compiled in too.
    classes = [cls for kind in signature for cls in _classes(kind)]
    if any("<locals>" in cls.__qualname__ for cls in classes):
        raise UnnameableError(f"{function.__qualname__} takes a class made by a function.")
    modules = {name for own in (function, *classes) for name in dependencies(own.__module__)}
    digest = _digest(
        (function.__module__, function.__qualname__, function.__code__.co_firstlineno),
        [str(kind) for kind in signature],
        [(cls.__module__, cls.__qualname__, getattr(cls, "_fields", ())) for cls in classes],
        [(name, _read(name)[0]) for name in sorted(modules)],
    )
    return f"{function.__name__}-{digest}"


def _classes(kind: Any) -> Iterator[Any]:
    """The NamedTuple classes in a type, with their bases. Its text gives only their last names."""
    bases = getattr(kind, "instance_class", tuple).__mro__
    # The standard library adds no compiled method, and its source varies within a minor version.
    yield from (base for base in bases if base.__module__ not in sys.stdlib_module_names)
    for member in getattr(kind, "types", ()):
        yield from _classes(member)


@cache
def dependencies(module: str) -> frozenset[str]:
    """A module, and those of its package or of fasttree that it imports, directly or not."""
    found, pending = {module}, [module]
    while pending:
        new = _read(pending.pop())[1] - found
        found |= new
        pending += new
    return frozenset(found)


@cache
def _read(module: str) -> tuple[str, set[str]]:
    """The digest of an imported module's source, and the related modules that it imports."""
    try:
        path = Path(sys.modules[module].__file__ or "")
        source, edited = path.read_bytes(), path.stat().st_mtime
    except (AttributeError, KeyError, OSError) as error:
        raise UnnameableError(f"The source of {module} cannot be read.") from error
    # Code that was imported before an edit or an upgrade must not take the new source's name.
    if _STARTED < edited <= time.time() or path.suffix != ".py":
        raise UnnameableError(f"The source of {module} is missing, or has just changed.")
    packages, imported = ("fasttree", module.partition(".")[0]), set()
    for origin, names in _IMPORT.findall("\n" + source.decode(errors="replace")):
        if not origin:
            imported.update(_NAME.findall(names))
        elif origin.startswith(packages):
            imported.update([origin], (f"{origin}.{name}" for name in _NAME.findall(names)))
    related = {name for name in imported if name.startswith(packages) and name in sys.modules}
    return hashlib.sha256(source).hexdigest(), related
