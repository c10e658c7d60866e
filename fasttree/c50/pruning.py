"""The steps of C5.0's pruning that follow the error-based pass, and that pass's confidence."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from fasttree.kernels.prune.estimate import Confidence
from fasttree.kernels.prune.subtrees import spend_errors
from fasttree.kernels.records import Array
from fasttree.pruning.subtrees import sum_children
from fasttree.tree.ranges import positions_in, starts_of
from fasttree.tree.tree import DraftTree, Tree

_TABLED_LEVELS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4)


def confidence_of(level: float) -> Confidence:
    """C5.0 interpolates its normal quantile in a table of rounded ones. At 0.25 it gets 0.6925."""
    quantiles = [round(-NormalDist().inv_cdf(tabled), 2) for tabled in _TABLED_LEVELS]
    z = np.interp(level, (0, *_TABLED_LEVELS, 1), (4, *quantiles, 0))
    return Confidence(level, float(z), is_original=True)


def prune_globally(tree: Tree) -> Tree:
    """Trade up to one standard error of the training errors for as many leaves as possible."""
    errors, is_leaf = float(tree.nodes["errors"][tree.is_leaf].sum()), tree.is_leaf
    budget = math.sqrt(errors * (1 - errors / tree.nodes["weight"][0]))
    spend_errors(tree.nodes, budget, is_leaf, np.empty((3, tree.node_count)))
    return tree.cut(is_leaf)


def merge_leaves(tree: Tree) -> Tree:
    """Make one leaf of the leaves of one categorical test that predict the same class."""
    targets = _merge_targets(tree)
    is_kept = targets == np.arange(tree.node_count)
    if is_kept.all():
        return tree
    old, places = tree.nodes, (np.cumsum(is_kept) - 1)[targets]
    nodes = old[is_kept]
    for field in ("weight", "n_rows"):
        nodes[field] = np.bincount(places, old[field])
    nodes["first_child"] = places[nodes["first_child"]]
    nodes["n_children"] = np.bincount(places[nodes["parent"][1:]], minlength=len(nodes))

    splits, levels = old[~tree.is_leaf], tree.levels.copy()
    splits = splits[np.argsort(splits["first_test"])]
    first_children = np.repeat(splits["first_child"], tree.tests["n_levels"])
    levels["branch"] = places[first_children + levels["branch"]] - places[first_children]

    leaves = np.flatnonzero(tree.is_leaf)
    leaves = leaves[np.argsort(places[leaves], kind="stable")]
    counts = tree.counts[positions_in(old["first_count"][leaves], old["n_counts"][leaves])]
    nodes["n_counts"] = np.bincount(places[leaves], old["n_counts"][leaves], len(nodes))
    nodes["first_count"] = starts_of(nodes["n_counts"])
    draft = tree.draft(nodes=nodes, levels=levels, counts=counts, means=tree.means[is_kept])
    return _with_entropies(draft.cut_with_sources(nodes["n_children"] == 1)[0])


def _merge_targets(tree: Tree) -> Array:
    """For each node, the first of those that it merges with."""
    nodes, targets = tree.nodes, np.arange(tree.node_count)
    leaves = 1 + np.flatnonzero(tree.is_leaf[1:])
    parents = nodes["parent"][leaves].astype(np.int64)
    may_merge = tree.tests["n_levels"][nodes["first_test"][parents]] > 0
    leaves, parents = leaves[may_merge], parents[may_merge]
    keys = parents * tree.class_sizes[0] + nodes["label"][leaves]
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    targets[leaves] = leaves[firsts[kinds]]
    return targets


def _with_entropies(tree: DraftTree) -> Tree:
    """Set a new tree's leaves' impurities from their counts, and its gains from the impurities."""
    nodes, leaves = tree.nodes, np.flatnonzero(tree.is_leaf)
    sizes = nodes["n_counts"][leaves]
    weights = tree.counts["weight"][positions_in(nodes["first_count"][leaves], sizes)]
    shares = weights / np.repeat(nodes["weight"][leaves], sizes)
    nodes["impurity"][leaves] = np.abs(np.add.reduceat(shares * np.log2(shares), starts_of(sizes)))
    below = sum_children(tree, nodes["impurity"] * nodes["weight"]) / nodes["weight"]
    nodes["gain"] = np.maximum(nodes["impurity"] - below, 0) * ~tree.is_leaf
    return tree.finished()
