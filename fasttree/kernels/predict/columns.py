"""Copy rows of many separate columns in one call, so that a thread releases the GIL only once."""

from typing import Annotated

import numpy as np

from fasttree.kernels.arrays import Floats, Matrix, Mutable, Numbers, Of
from fasttree.kernels.compiler.gathers import array_at
from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.records import Array, record

# A contiguous column, which the caller keeps alive, and the row of `out` that it is copied to.
COLUMN = record(address=np.intp, position=np.int32, has_missing=np.bool_)
Columns = Annotated[Array, Of(COLUMN)]


@kernel
def copy_columns(
    columns: Columns, missing: Numbers, start: int, n_rows: int, out: Mutable[Matrix[Floats]]
) -> None:
    """Write `n_rows` values of each column as floats, from row `start` on.

    All columns have the dtype of `missing`, which holds the value that means missing in each.
    """
    for index in range(len(columns)):
        column, mark = columns[index], missing[index]
        values = array_at(missing, column.address + start * missing.itemsize, n_rows)
        line, has_missing = out[column.position], column.has_missing
        for row in range(n_rows):
            line[row] = np.nan if has_missing & (values[row] == mark) else np.float64(values[row])
