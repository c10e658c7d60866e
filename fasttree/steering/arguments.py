"""Check the node, the column and the rows that a user names."""

from __future__ import annotations

from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import Schema
from fasttree.steering.routing import Arrivals, Router
from fasttree.tree.tree import Tree


def read_node(tree: Tree, node: Any) -> int:
    is_whole = isinstance(node, Integral) and not isinstance(node, bool)
    if not (is_whole and 0 <= node < tree.node_count):
        raise (ValueError if is_whole else TypeError)(
            f"This tree has no node {node!r}. Give a number from 0, the root, to "
            f"{tree.node_count - 1}, as apply does. Steering and pruning number the nodes anew."
        )
    return int(node)


def read_feature(schema: Schema, feature: Any) -> int:
    """A column's position, from its name or its position."""
    names = [schema.name(position) for position in range(len(schema.types))]
    if str(feature) in names:
        return names.index(str(feature))
    if isinstance(feature, Integral) and 0 <= int(feature) < len(names):
        return int(feature)
    close = get_close_matches(str(feature), names, 1) or names
    raise ValueError(
        f"feature={feature!r} is not a column of this model. Give a name such as {close[0]!r}, "
        f"or a position from 0 to {len(names) - 1}."
    )


def check_targets(examples: Examples, n_outputs: int) -> None:
    if examples.y.shape[1] != n_outputs:
        raise ValueError(
            f"y has {examples.y.shape[1]} columns, but the model predicts {n_outputs}. "
            "Give the targets that it was fitted for."
        )
    if examples.class_sizes and (n_unknown := np.count_nonzero(examples.y < 0)):
        raise ValueError(
            f"y has {n_unknown:,} labels that are not in the model's classes_. Leave those rows "
            "out, or fit a new model."
        )


def rows_at(tree: Tree, node: int, examples: Examples) -> Arrivals:
    """The rows that reach a node, of which there must be some."""
    arrivals = Router(tree, examples).at(node)
    if not len(arrivals.rows):
        raise ValueError(
            f"No row of X reaches node {node}. Give the training rows, or others that reach it."
        )
    return arrivals
