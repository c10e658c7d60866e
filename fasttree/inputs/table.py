"""A user's table as NumPy numbers, copied only where it had to be converted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from fasttree.inputs.schema import Schema


class Column(NamedTuple):
    """One column of booleans, integers or floats of at most 8 bytes, in native byte order.

    Floats mark a missing value with NaN, integers with the value `missing`. Categories are signed
    integer codes, with `missing` = -1.
    """

    values: NDArray[Any]
    missing: int | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that follow a schema: one 2-D array of any layout, or a `Column` per feature."""

    schema: Schema
    n_rows: int
    cells: NDArray[Any] | Sequence[Column]

    def column(self, feature: int) -> Column:
        if isinstance(self.cells, Sequence):
            return self.cells[feature]
        return Column(self.cells[:, feature])

    def take(self, rows: NDArray[Any]) -> Table:
        """A copy of the rows at these positions."""
        if isinstance(self.cells, Sequence):
            columns = [Column(values[rows], missing) for values, missing in self.cells]
            return Table(self.schema, len(rows), columns)
        return Table(self.schema, len(rows), self.cells[rows])
