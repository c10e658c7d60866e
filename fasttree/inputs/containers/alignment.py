"""Rows are paired by position, so refuse pandas indexes that would pair them differently."""

from __future__ import annotations

import sys
from typing import Any


def check_aligned(X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> None:
    """Refuse pandas objects that have the same index labels in different orders."""
    if (pandas := sys.modules.get("pandas")) is None:
        return
    parts = [("X", X), ("y", y), ("sample_weight", sample_weight), ("groups", groups)]
    if isinstance(X, dict):
        parts[:1] = ((f"column {label!r}", column) for label, column in X.items())
    first_name, first = "", None
    for name, part in parts:
        if not isinstance(part, (pandas.DataFrame, pandas.Series)):
            continue
        if first is None:
            first_name, first = name, part.index
        elif _is_reordered(first, part.index):
            raise ValueError(
                f"{first_name} and {name} have the same index labels in different orders, but "
                "rows are paired by position. Put them in one order, with reindex() or "
                f"sort_index(), or convert {name} with to_numpy() if the positions are right."
            )


def _is_reordered(first: Any, second: Any) -> bool:
    if first is second or len(first) != len(second) or first.equals(second):
        return False
    if first.nlevels != second.nlevels:
        return False
    if not (first.isin(second).all() and second.isin(first).all()):
        return False
    return not first.astype(object).equals(second.astype(object))  # ignore the indexes' dtypes
