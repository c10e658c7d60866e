"""Lay trees out as the steps that `kernels.predict.walk` follows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fasttree.kernels.predict.walk import NARROW_STEP, WIDE_STEP, Junctions
from fasttree.kernels.records import SPREAD, Array
from fasttree.tree.ranges import join_records, positions_in, starts_of
from fasttree.tree.scale import Scale
from fasttree.tree.tree import Tree


class Layout(NamedTuple):
    """One or more trees, with only what it takes to find where a row ends."""

    steps: Array
    junctions: Junctions | None
    roots: Array  # each tree's first step
    features: Array  # those that some test reads
    most_steps: int  # that one row can take in all the trees


def lay_out(tree: Tree, scale: Scale) -> tuple[Layout, Array]:
    """A tree's layout, and the node that each of its steps stands for."""
    nodes, tests = tree.nodes, scale.exact(tree.tests)
    splits = nodes.take(inner := np.flatnonzero(nodes["n_children"]))
    first_tests = tests.take(splits["first_test"])
    is_cut = (first_tests["n_levels"] == 0) & (first_tests["flipped"] == 0)
    is_junction = ~is_cut | (splits["n_tests"] > 1) | (splits["missing"] >> 1 != 0)
    is_swapped = ~is_junction & (splits["missing"] == 0)

    # Level by level, children are never far from their parent, so offsets stay small.
    depth = tree.max_depth
    node_at = np.argsort(nodes["depth"].astype(np.min_scalar_type(depth)), kind="stable")
    step_of = np.empty_like(node_at)
    step_of[node_at] = np.arange(len(nodes))
    first_step = step_of[splits["first_child"]]
    swapped = splits["first_child"].compress(is_swapped)
    step_of[swapped] += 1
    step_of[swapped + 1] -= 1
    node_at[step_of] = np.arange(len(nodes))

    at = step_of[inner]
    splits["first_child"] = first_step - at
    steps = _steps(len(nodes), at, first_tests, (first_step + 1 - at) * is_cut, is_swapped)
    junctions = None
    if is_junction.any():
        junctions = _junctions(tree, tests, splits.compress(is_junction), at[is_junction], node_at)
    most_steps = len(nodes) if junctions and len(junctions.parts) else depth + 1
    features = np.unique(tests["feature"])
    return Layout(steps, junctions, np.zeros(1, np.intp), features, most_steps), node_at


def _steps(n_steps: int, at: Array, tests: Array, offsets: Array, is_swapped: Array) -> Array:
    is_narrow = max(offsets.max(initial=0), tests["feature"].max(initial=0)) < 2**16
    steps = np.zeros(n_steps, NARROW_STEP if is_narrow else WIDE_STEP)
    steps["threshold"], steps["sign"] = np.nan, 1
    steps["feature"] = tests["feature"][0] if len(tests) else 0  # a leaf reads what is in cache
    steps["feature"][at], steps["offset"][at] = tests["feature"], offsets
    steps["sign"][at] = np.where(is_swapped, -1, 1)
    # x > t is -x <= the float before -t; and no x is beyond +inf.
    thresholds = np.where(offsets > 0, tests["threshold"], np.nan)
    with np.errstate(over="ignore", under="ignore"):
        mirrored = np.where(thresholds < np.inf, np.nextafter(-thresholds, -np.inf), np.nan)
    steps["threshold"][at] = np.where(is_swapped, mirrored, thresholds)
    return steps


def _junctions(tree: Tree, tests: Array, nodes: Array, at: Array, node_at: Array) -> Junctions:
    at_step = np.full(tree.node_count, -1, np.int32)
    at_step[at] = np.arange(len(at))
    tests = tests.take(positions_in(nodes["first_test"], nodes["n_tests"]))
    nodes["first_test"] = starts_of(nodes["n_tests"])
    parts = np.zeros(0)
    if (nodes["missing"] == SPREAD).any():
        weight, parent = tree.nodes["weight"], tree.nodes["parent"] + 1
        total = np.bincount(parent, weight)[parent]
        parts = np.divide(weight, total, out=np.zeros(len(total)), where=total > 0)[node_at]
    return Junctions(at_step, nodes, tests, tree.levels, parts)


def join_layouts(layouts: Sequence[Layout]) -> Layout:
    """The layouts of single trees, one after another."""
    sizes = np.array([len(layout.steps) for layout in layouts])
    is_narrow = all(layout.steps.dtype == NARROW_STEP for layout in layouts)
    step = NARROW_STEP if is_narrow else WIDE_STEP
    return Layout(
        join_records([layout.steps.astype(step, copy=False) for layout in layouts]),
        _join_junctions(layouts, sizes),
        starts_of(sizes),
        np.unique(np.concatenate([layout.features for layout in layouts])),
        sum(layout.most_steps for layout in layouts),
    )


def _join_junctions(layouts: Sequence[Layout], sizes: Array) -> Junctions | None:
    own = {
        root: layout.junctions
        for root, layout in zip(starts_of(sizes), layouts, strict=True)
        if layout.junctions
    }
    if not own:
        return None
    _, all_nodes, all_tests, all_levels, parts = zip(*own.values(), strict=True)
    joined = Junctions(
        np.full(sizes.sum(), -1, np.int32),
        join_records(all_nodes),
        join_records(all_tests),
        join_records(all_levels),
        np.zeros(sizes.sum() if any(map(len, parts)) else 0),
    )
    n_nodes = n_tests = n_levels = 0
    for root, (at_step, nodes, tests, levels, shares) in own.items():
        joined.at_step[root + np.flatnonzero(at_step >= 0)] = n_nodes + at_step[at_step >= 0]
        joined.nodes["first_test"][n_nodes : n_nodes + len(nodes)] += n_tests
        joined.tests["first_level"][n_tests : n_tests + len(tests)] += n_levels
        joined.parts[root : root + len(shares)] = shares
        n_nodes += len(nodes)
        n_tests += len(tests)
        n_levels += len(levels)
    return joined
