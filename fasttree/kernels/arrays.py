"""The types of the arrays that kernels take. A kernel is compiled for what its annotations say.

An alias such as `Floats` is a contiguous vector that the kernel only reads. `Mutable`, `Matrix`
and `Strided` change one of those three things, and can be nested:

    def scale(factors: Floats, table: Mutable[Matrix[Floats]]) -> None

A union, such as `Floats | Float32s`, compiles the kernel once for each member. For mypy, all of
these are plain NumPy arrays.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from fasttree.kernels.encoded import FEATURE
from fasttree.kernels.records import COUNT, LEVEL, NODE, TEST, Array, Record

T = TypeVar("T")


@dataclass(frozen=True)
class Of:
    """The dtype in `Annotated[Array, Of(dtype)]`, or of one `Annotated[Record, Of(dtype)]`."""

    dtype: DTypeLike


class Trait(Enum):
    MUTABLE = auto()
    MATRIX = auto()
    STRIDED = auto()
    ANY_INTEGERS = auto()


Mutable = Annotated[T, Trait.MUTABLE]  # the kernel may write to it
Matrix = Annotated[T, Trait.MATRIX]  # it has two dimensions, and is in C order unless `Strided`
Strided = Annotated[T, Trait.STRIDED]  # it may have any strides

Bools = Annotated[Array, Of(np.bool_)]
Int8s = Annotated[Array, Of(np.int8)]
Int16s = Annotated[Array, Of(np.int16)]
Int32s = Annotated[Array, Of(np.int32)]
Int64s = Annotated[Array, Of(np.int64)]
UInt8s = Annotated[Array, Of(np.uint8)]
UInt16s = Annotated[Array, Of(np.uint16)]
UInt32s = Annotated[Array, Of(np.uint32)]
UInt64s = Annotated[Array, Of(np.uint64)]
Float32s = Annotated[Array, Of(np.float32)]
Floats = Annotated[Array, Of(np.float64)]

Unsigned = UInt8s | UInt16s | UInt32s | UInt64s
Numbers = Floats | Float32s | Int8s | Int16s | Int32s | Int64s | Unsigned | Bools

# A strided matrix of booleans or integers, whose cells read as float64. One compilation serves all.
AnyIntegers = Annotated[Array, Trait.ANY_INTEGERS]
FloatMatrix = Strided[Matrix[Floats | Float32s]]
NumberMatrix = FloatMatrix | AnyIntegers

Features = Annotated[Array, Of(FEATURE)]
Nodes = Annotated[Array, Of(NODE)]
Tests = Annotated[Array, Of(TEST)]
Levels = Annotated[Array, Of(LEVEL)]
Counts = Annotated[Array, Of(COUNT)]

Node = Annotated[Record, Of(NODE)]
