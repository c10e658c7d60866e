"""Trees in the form that the shap package's `TreeExplainer` reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.inputs.schema import NUMBERS
from fasttree.tree.scale import EXACT_HALVES
from fasttree.tree.tree import Tree


def to_shap(trees: Sequence[Tree]) -> dict[str, Any]:
    """A model that predicts the mean of the trees' class shares or targets."""
    schema = trees[0].schema
    for feature, column in enumerate(schema.types):
        if column.kind not in NUMBERS:
            reason = f"column {schema.name(feature)!r} is a {column.kind}"
            raise _refusal(reason, "encode it as numbers")
    return {
        "trees": [_convert(tree, 1 / len(trees)) for tree in trees],
        "input_dtype": np.float64,
        "tree_output": "probability" if trees[0].class_sizes else "raw_value",
    }


def _convert(tree: Tree, share: float) -> dict[str, Any]:
    _check(tree)
    left, right = tree.children_left, tree.children_right
    return {
        "children_left": left,
        "children_right": right,
        "children_default": np.where(tree.missing_go_to_left, left, right),
        "features": tree.feature,
        "thresholds": tree.threshold,
        "values": share * (tree.class_shares() if tree.class_sizes else tree.means),
        "node_sample_weight": tree.weighted_n_node_samples,
    }


def _check(tree: Tree) -> None:
    """shap knows one cut of a float64 at each node, and one side for missing values."""
    features, cuts = tree.tests["feature"], tree.tests["threshold"]
    is_inexact = ~tree.schema.is_float[features] & np.isfinite(cuts) & (abs(cuts) > EXACT_HALVES)
    if is_inexact.any():
        name = tree.schema.name(features[is_inexact][0])
        raise _refusal(f"column {name!r} is cut beyond 2**52", "subtract its least value")
    inner = tree.nodes[~tree.is_leaf]
    is_plain = (inner["n_tests"] == 1) & (inner["n_children"] == 2) & (inner["missing"] >= 0)
    if not is_plain.all():
        raise _refusal("missing values do not just take a side", "use CART with missing='learn'")


def _refusal(reason: str, remedy: str) -> ValueError:
    return ValueError(
        f"shap cannot read this model: {reason}. Call explain(row) instead, or {remedy} and "
        "fit again."
    )
