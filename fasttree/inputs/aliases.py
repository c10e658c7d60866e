"""The second form that libraries give some categories on their way to a model."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

_WHOLE_INTERVAL = re.compile(r"([(\[]-?\d+)(\.0|)(, -?\d+)\2([)\]])")


def alias_of(category: Any) -> Any:
    """Another value that stands for the category, or None.

    pandas turns the interval (0, 10] into (0.0, 10.0] in a column with gaps. A float32 and a
    float64 that both print as 0.1 are different numbers.
    """
    if type(category) is str and (found := _WHOLE_INTERVAL.fullmatch(category)):
        left, decimals, right, bracket = found.groups()
        return f"{left}{right}{bracket}" if decimals else f"{left}.0{right}.0{bracket}"
    if type(category) is float and not category.is_integer():
        with np.errstate(under="ignore"):
            single = np.float32(category)
        widened, as_printed = float(single), float(str(single))
        if widened != as_printed:
            return {widened: as_printed, as_printed: widened}.get(category)
    return None
