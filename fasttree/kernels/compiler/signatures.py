"""The numba types that annotations stand for (see `kernels.arrays`), and what may pass for them."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numba.core import types
from numba.np.numpy_support import from_dtype

from fasttree.kernels.arrays import Of, Trait
from fasttree.kernels.compiler.integers import ANY_INTEGERS
from fasttree.kernels.records import Record

Signature = tuple[Any, ...]  # the numba type of each argument

_PYTHON_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}


def numba_type(annotation: Any) -> Any:
    """The type of an annotation that has no union in it."""
    kinds = numba_types(annotation)
    if len(kinds) > 1:
        raise TypeError(f"{annotation} stands for {len(kinds)} types, not one.")
    return kinds[0]


@cache
def numba_types(annotation: Any, marks: tuple[Any, ...] = ()) -> tuple[Any, ...]:
    """A type for each choice among the unions in an annotation, which `marks` enclose."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return numba_types(arguments[0], (*arguments[1:], *marks))
    if origin in (Union, UnionType):
        return tuple(kind for member in arguments for kind in numba_types(member, marks))
    if origin is tuple:
        return tuple(map(types.Tuple, _choices(arguments, marks)))
    if hasattr(annotation, "_fields"):
        hints = get_type_hints(annotation, include_extras=True)
        choices = _choices((hints[field] for field in annotation._fields), marks)
        return tuple(types.BaseTuple.from_types(fields, annotation) for fields in choices)
    return (_plain_type(annotation, marks),)


def _choices(annotations: Iterable[Any], marks: tuple[Any, ...] = ()) -> list[Signature]:
    return list(product(*(numba_types(annotation, marks) for annotation in annotations)))


def _plain_type(annotation: Any, marks: tuple[Any, ...]) -> Any:
    if annotation in (None, NoneType):
        return types.none
    if hasattr(annotation, "_numba_type"):  # an interface, or ANY_INTEGERS
        return annotation._numba_type()
    if annotation in _PYTHON_SCALARS:
        return _PYTHON_SCALARS[annotation]
    if inspect.isclass(annotation) and issubclass(annotation, np.generic):
        return from_dtype(np.dtype(annotation))
    if Trait.ANY_INTEGERS in marks:
        return ANY_INTEGERS
    elements: list[Any] = [
        from_dtype(np.dtype(mark.dtype)) for mark in marks if isinstance(mark, Of)
    ]
    if len(elements) != 1:
        raise TypeError(f"{annotation} names no dtype. Use an alias from fasttree.kernels.arrays.")
    if annotation is Record:
        return elements[0]
    ndim = 2 if Trait.MATRIX in marks else 1
    layout: Literal["A", "C"] = "A" if Trait.STRIDED in marks else "C"
    return types.Array(elements[0], ndim, layout, readonly=Trait.MUTABLE not in marks)


@cache
def signatures_of(kernel: Callable[..., Any]) -> tuple[Signature, ...]:
    """Every signature that a kernel is compiled for."""
    function = inspect.unwrap(kernel)
    hints = get_type_hints(function, include_extras=True)
    return tuple(_choices(hints[name] for name in inspect.signature(function).parameters))


def passes_for(given: Any, listed: Any) -> bool:
    """Whether code that was compiled for the `listed` type takes a value of the `given` one.

    numba unpacks every array of one dtype and rank alike, and a number through Python's own
    conversions, so such a value needs neither a copy nor code of its own.
    """
    if isinstance(listed, types.Array):
        return (
            isinstance(given, types.Array)
            and (given.dtype, given.ndim) == (listed.dtype, listed.ndim)
            and listed.layout in ("A", given.layout)
            and (given.mutable or not listed.mutable)
        )
    if hasattr(listed, "takes"):  # an interface, or ANY_INTEGERS
        return bool(listed.takes(given))
    if all(isinstance(kind, types.BaseTuple) for kind in (given, listed)):
        return (
            getattr(given, "instance_class", None) is getattr(listed, "instance_class", None)
            and len(given) == len(listed)
            and all(map(passes_for, given, listed))
        )
    if listed == types.float64:
        return isinstance(given, types.Integer | types.Float)
    if listed == types.int64:
        return isinstance(given, types.Integer)
    return bool(given == listed)
