"""Keep the arrays of a fitted model from being edited."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """The same array, which can no longer be written."""
    array.setflags(write=False)
    return array


class Frozen:
    """Its arrays stay read-only through a pickle or a deep copy, which would make them writable."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            vars(self)[name] = read_only(value) if isinstance(value, np.ndarray) else value
