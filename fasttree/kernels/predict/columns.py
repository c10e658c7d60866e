"""Copy parts of any number of separate columns in one call, so that threads need not take turns."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from fasttree.kernels.jit import kernel
from fasttree.kernels.records import Array, record
from fasttree.kernels.vectors import Operands, compiles

# A contiguous column, which the caller keeps alive, and the line of the copy that it goes to.
COLUMN = record(address=np.intp, place=np.int32, has_missing=np.bool_)


@kernel
def copy_columns(columns: Array, missing: Array, start: int, n_rows: int, out: Array) -> None:
    """Write rows of columns as floats. `missing` has their type, and the mark of each."""
    for index in range(len(columns)):
        column, mark = columns[index], missing[index]
        values = _array_at(missing, column.address + start * missing.itemsize, n_rows)
        line, has_missing = out[column.place], column.has_missing
        for row in range(n_rows):
            line[row] = np.nan if has_missing & (values[row] == mark) else np.float64(values[row])


def _array_at(like: Array, address: int, size: int) -> Array:
    """The memory at an address, as an array of the type of `like`."""
    interface = like.__array_interface__ | {"data": (int(address), True), "shape": (size,)}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


@compiles(_array_at, lambda kinds: kinds[0])
def _(builder: Any, operands: Operands) -> Any:
    like, (_, address, size) = operands.array(0), operands.values
    array = operands.context.make_array(operands.kinds[0])(operands.context, builder)
    cells = builder.inttoptr(address, like.data.type)
    operands.context.populate_array(
        array, data=cells, shape=[size], strides=like.strides, itemsize=like.itemsize, meminfo=None
    )
    return array._getvalue()
