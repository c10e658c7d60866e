"""Errors that are not all equally bad. A cost matrix is [true class, predicted class]."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from fasttree.inputs.table import Table
from fasttree.kernels.records import COUNT, Array
from fasttree.predict.tree_model import TreeModel
from fasttree.tree.tree import Tree

MAX_RATIO = 1e6  # between costs; far beyond it, the lesser would be lost among the ties

_EXAMPLE = "{'bad': {'good': 5}}, where taking a true 'bad' for 'good' costs 5"


def read_costs(costs: Any, classes: Array) -> Array | None:
    """The matrix for a user's `costs`, or None if every error costs the same."""
    if costs is None:
        return None
    positions = {label: position for position, label in enumerate(classes.tolist())}
    positions |= {label: position for position, label in enumerate(classes)}
    matrix = 1 - np.eye(len(classes))
    for (true, predicted), cost in _pairs(costs).items():
        for label in (label for label in (true, predicted) if label not in positions):
            raise ValueError(
                f"costs names the class {label!r}, which is not in y. The classes are {classes}."
            )
        is_right = positions[true] == positions[predicted]
        is_number = isinstance(cost, Real) and not isinstance(cost, bool)
        if not is_number or not (cost == 0 if is_right else 0 < cost < math.inf):
            raise ValueError(
                f"costs gives {cost!r} for predicting {predicted!r} when the class is {true!r}. "
                + ("A right answer must cost 0." if is_right else "Give a finite number above 0.")
            )
        matrix[positions[true], positions[predicted]] = cost
    of_errors = np.unique(matrix)[1:]
    if len(of_errors) > 1 and of_errors[-1] / MAX_RATIO > of_errors[0]:
        raise ValueError(
            f"costs range from {of_errors[0]:g} to {of_errors[-1]:g}. Keep the highest within "
            f"{MAX_RATIO:,.0f} times the lowest; an error that is not listed costs 1."
        )
    return matrix if len(of_errors) > 1 else None


def _pairs(costs: Any) -> dict[tuple[Any, Any], Any]:
    if not isinstance(costs, Mapping):
        raise TypeError(f"costs must be None or a dict such as {_EXAMPLE}; got {costs!r}.")
    pairs: dict[tuple[Any, Any], Any] = {}
    for key, value in costs.items():
        if isinstance(value, Mapping):
            pairs |= {(key, predicted): cost for predicted, cost in value.items()}
        elif isinstance(key, tuple) and len(key) == 2:
            pairs[key] = value
        else:
            raise TypeError(
                f"costs has the entry {key!r}: {value!r}. Name the true class and then the "
                f"predicted one, as in {_EXAMPLE}."
            )
    return pairs


def class_weights(costs: Array, totals: Array) -> Array:
    """What an error on each class costs on average, scaled to leave the total weight as it is."""
    weights = (costs / costs.max()).sum(axis=1)
    scaled: Array = weights * (totals.sum() / (weights @ totals))
    return scaled


def adjusted_for_costs(tree: Tree, costs: Array | None) -> Tree:
    """A copy of the tree whose most probable class, at any node, has the least expected cost.

    Each row's weight is shared among the classes, with more to those that are cheaper to predict.
    Sums of shares keep that order, so whatever predicts with a tree can predict with costs.
    """
    if costs is None:
        return tree
    relative = costs / costs.max()
    savings = 1 - relative + relative.mean(axis=1, keepdims=True)
    shares = tree.class_shares(np.flatnonzero(tree.is_leaf)) @ (savings / len(costs))
    return with_leaves(tree, np.arange(len(costs)), shares, len(costs))


def with_leaves(tree: Tree, labels: Array, shares: Array, n_classes: int) -> Tree:
    """The tree with the weight of leaf i divided among `labels` in the proportions `shares[i]`."""
    leaves, nodes = np.flatnonzero(tree.is_leaf), tree.nodes.copy()
    counts = np.zeros(shares.shape, COUNT)
    counts["label"], counts["weight"] = labels, shares * nodes["weight"][leaves, np.newaxis]
    nodes["first_count"][leaves] = np.arange(len(leaves)) * shares.shape[1]
    nodes["n_counts"][leaves] = shares.shape[1]
    return tree.draft(class_sizes=(n_classes,), nodes=nodes, counts=counts.ravel()).cut()


class CostSensitiveTree(TreeModel):
    """A tree that predicts the class of least expected cost. Its probabilities stay as they are."""

    def __init__(self, tree: Tree, costs: Array) -> None:
        super().__init__(tree)
        self._decider = TreeModel(adjusted_for_costs(tree, costs))

    def labels(self, table: Table, n_jobs: int | None = None, names: Array | None = None) -> Array:
        return self._decider.labels(table, n_jobs, names)

    def deciding_trees(self) -> Sequence[Tree]:
        return self._decider.members


def tree_model(tree: Tree, costs: Array | None) -> TreeModel:
    return TreeModel(tree) if costs is None else CostSensitiveTree(tree, costs)


def labelled_by_cost(tree: Tree, costs: Array | None) -> Tree:
    """The tree with each node's `label` the class of least expected cost, and its `errors`."""
    if costs is None:
        return tree
    nodes = tree.nodes.copy()
    nodes["label"] = adjusted_for_costs(tree, costs).nodes["label"]
    right = tree.class_weights()[np.arange(len(nodes)), nodes["label"]]
    nodes["errors"] = np.maximum(nodes["weight"] - right, 0)
    return replace(tree, nodes=nodes)
