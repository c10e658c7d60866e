"""Lay trees out as the steps of `kernels.predict.steps`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fasttree.kernels.predict.steps import NARROW_STEP, WIDE_STEP, Junctions
from fasttree.kernels.records import NODE, SPREAD, TEST, UNDECIDED, Array
from fasttree.tree.ranges import join_records, positions_in, starts_of
from fasttree.tree.scale import Scale
from fasttree.tree.tree import Tree

_WORDS_PER_JUNCTION = (NODE.itemsize + TEST.itemsize) // 8


class Layout(NamedTuple):
    """One or more trees, with only what it takes to find where a row ends."""

    steps: Array
    sets: Array | None  # of categories, as bits in int64 words
    junctions: Junctions | None
    roots: Array  # each tree's first step, and the end of the last
    features: Array  # those that some test reads, rising
    most_steps: int  # that one row can take in all the trees

    def compacted(self) -> Layout:
        """The same for a table that has only the columns in `features`."""

        def renumbered(records: Array) -> Array:
            records = join_records([records])
            records["feature"] = place[records["feature"]]
            return records

        place = np.zeros(1 + self.features.max(initial=0), np.int32)
        place[self.features] = features = np.arange(len(self.features))
        junctions = self.junctions
        if junctions is not None:
            junctions = junctions._replace(tests=renumbered(junctions.tests))
        return self._replace(steps=renumbered(self.steps), junctions=junctions, features=features)


def lay_out(tree: Tree, scale: Scale) -> tuple[Layout, Array]:
    """A tree's layout, and the node that each of its steps stands for."""
    inner = np.flatnonzero(tree.nodes["n_children"])
    splits, tests = tree.nodes.take(inner), scale.exact(tree.tests)
    first_tests = tests.take(splits["first_test"])
    is_plain = (splits["n_tests"] == 1) & (splits["missing"] >> 1 == 0)
    is_cut = (first_tests["n_levels"] == 0) & (first_tests["flipped"] == 0)
    is_set = is_plain & _suits_a_set(splits, first_tests, tree.levels)
    is_junction = ~(is_plain & (is_cut | is_set))
    is_swapped = ~is_junction & (splits["missing"] == 0)

    step_of = _step_of(tree, splits["first_child"].compress(is_swapped))
    at, node_at = step_of[inner], np.empty_like(step_of)
    node_at[step_of] = np.arange(tree.node_count)
    splits["first_child"] = step_of[splits["first_child"]] - is_swapped - at
    offsets = (splits["first_child"] + 1) * (is_cut | is_set)
    steps = _steps(tree.node_count, at, first_tests, offsets, is_swapped)

    sets = junctions = None
    if is_set.any():
        sets = _sets(steps, at[is_set], first_tests[is_set], splits["missing"][is_set], tree.levels)
    if is_junction.any():
        junctions = _junctions(tree, tests, splits.compress(is_junction), at[is_junction], node_at)
    most_steps = tree.node_count if junctions and len(junctions.parts) else tree.max_depth + 1
    features = np.unique(tests["feature"])
    return Layout(steps, sets, junctions, np.array([0, len(steps)]), features, most_steps), node_at


def _suits_a_set(splits: Array, tests: Array, levels: Array) -> Array:
    """Which splits part categories in two, with bits that take no more room than a junction."""
    suits: Array = (tests["n_levels"] > 0) & (splits["n_children"] == 2)
    suits &= splits["absent"] == UNDECIDED
    own = tests[suits]
    suits[suits] = _last_codes(own, levels) >> 6 < _WORDS_PER_JUNCTION + own["n_levels"]
    return suits


def _last_codes(tests: Array, levels: Array) -> Array:
    codes: Array = levels["code"][tests["first_level"] + tests["n_levels"] - 1]
    return codes


def _sets(steps: Array, at: Array, tests: Array, missing: Array, levels: Array) -> Array:
    """For each test, the categories that do not go with the missing ones. Steps point to them."""
    other_codes, sizes = _last_codes(tests, levels) + 1, tests["n_levels"]
    n_words = 1 + (other_codes >> 6)
    first_words = starts_of(n_words)
    steps["first_word"][at], steps["other_code"][at], steps["sign"][at] = (
        first_words,
        other_codes,
        0,
    )
    own = levels.take(positions_in(tests["first_level"], sizes))
    bits = (own["branch"] != missing.repeat(sizes)).astype(np.int64) << (own["code"] & 63)
    words = np.zeros(n_words.sum(), np.int64)
    np.add.at(words, first_words.repeat(sizes) + (own["code"] >> 6), bits)
    return words


def _step_of(tree: Tree, swapped: Array) -> Array:
    """Each node's step: level by level, which keeps offsets small. Pairs at `swapped` change."""
    depth = tree.nodes["depth"].astype(np.min_scalar_type(tree.max_depth))
    step_of = np.empty(tree.node_count, np.intp)
    step_of[np.argsort(depth, kind="stable")] = np.arange(tree.node_count)
    step_of[swapped] += 1
    step_of[swapped + 1] -= 1
    return step_of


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
    levels = tree.levels.take(positions_in(tests["first_level"], tests["n_levels"]))
    nodes["first_test"] = starts_of(nodes["n_tests"])
    tests["first_level"] = starts_of(tests["n_levels"])
    parts = parts_of(tree)[node_at] if (nodes["missing"] == SPREAD).any() else np.zeros(0)
    return Junctions(at_step, nodes, tests, levels, parts)


def parts_of(tree: Tree) -> Array:
    """How much each node gets of a row that is spread at its parent."""
    weight, parent = tree.nodes["weight"], tree.nodes["parent"] + 1
    total = np.bincount(parent, weight)[parent]
    parts: Array = np.divide(weight, total, out=np.zeros(len(total)), where=total > 0)
    return parts


def join_layouts(layouts: Sequence[Layout]) -> Layout:
    """The layouts of single trees, one after another."""
    sizes = np.array([len(layout.steps) for layout in layouts])
    is_narrow = all(layout.steps.dtype == NARROW_STEP for layout in layouts)
    step = NARROW_STEP if is_narrow else WIDE_STEP
    steps = join_records([layout.steps.astype(step, copy=False) for layout in layouts])
    return Layout(
        steps,
        _join_sets(layouts, steps, sizes),
        _join_junctions(layouts, sizes),
        np.append(0, np.cumsum(sizes)),
        np.unique(np.concatenate([layout.features for layout in layouts])),
        sum(layout.most_steps for layout in layouts),
    )


def _join_sets(layouts: Sequence[Layout], steps: Array, sizes: Array) -> Array | None:
    """The trees' sets, to which the joined `steps` are made to point."""
    sets, n_words = [], 0
    for layout, own in zip(layouts, np.split(steps, np.cumsum(sizes[:-1])), strict=True):
        if layout.sets is not None:
            own["first_word"][own["sign"] == 0] += n_words
            sets.append(layout.sets)
            n_words += len(layout.sets)
    return np.concatenate(sets) if sets else None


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
