"""The `monotonic_cst` parameter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from fasttree.inputs.examples import Examples


def read_directions(given: Any, examples: Examples) -> tuple[int, ...]:
    """1, -1 or 0 for each feature; empty if none is constrained."""
    if given is None:
        return ()
    schema = examples.table.schema
    names = [schema.name(feature) for feature in range(len(schema.types))]
    if isinstance(given, Mapping):
        given = {str(label): direction for label, direction in given.items()}
        for name in given.keys() - set(names):
            raise ValueError(f"monotonic_cst names {name!r}, which is not a column of X.")
        given = [given.get(name, 0) for name in names]
    if np.shape(given) != (len(names),):
        raise ValueError(
            f"monotonic_cst has shape {np.shape(given)}, but X has {len(names)} columns. "
            "Give one value for each, or a dict by name."
        )
    for name, column, direction in zip(names, schema.types, given, strict=True):
        if direction not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must be -1, 0 or 1; got {direction!r} for {name!r}.")
        if direction and column.is_nominal:
            raise ValueError(
                f"monotonic_cst must be 0 for {name!r}: its categories have no order. "
                "To give them one, make it an ordered Categorical or an Enum."
            )
    if examples.y.shape[1] > 1 or max(examples.class_sizes, default=0) > 2:
        raise ValueError(
            "monotonic_cst needs one output, of numbers or of two classes. Leave it as None."
        )
    return tuple(map(int, given)) if any(given) else ()
