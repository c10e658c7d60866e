"""Let kernels index a NamedTuple as its own `__getitem__` does, which numba ignores."""

import operator
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.extending import overload

from fasttree.kernels.compiler.jit import OPTIONS
from fasttree.kernels.compiler.structs import Reference

Getter = Callable[[Any, Any], Any]
_overload: Callable[..., Any] = overload


def indexable(cls: type, get: Getter, with_slice: Getter | None = None) -> None:
    """Compile `table[at]` as `get(table, at)`, and `table[:, column]` as `with_slice`."""

    def choose(table: Any, at: Any) -> Getter | None:
        struct = table.struct if isinstance(table, Reference) else table
        if getattr(struct, "instance_class", None) is not cls:
            return None
        is_sliced = isinstance(getattr(at, "types", [at])[0], types.SliceType)
        getter = with_slice if with_slice and is_sliced else get
        return lambda table, at: getter(table, at)

    _overload(operator.getitem, jit_options=OPTIONS, strict=False)(choose)
