"""Join the jobs' records into one tree."""

from __future__ import annotations

import heapq

import numpy as np

from fasttree.growth.schedule import Branch
from fasttree.inputs.schema import Schema
from fasttree.kernels.records import Array
from fasttree.tree.ranges import join_records
from fasttree.tree.tree import Tree

_PRIORITY_BITS = 33  # gains that agree this far are tied, so that rounding does not order them


def join(
    branches: list[Branch], schema: Schema, class_sizes: tuple[int, ...]
) -> tuple[Tree, Array]:
    """A draft tree (see `Tree.cut_with_sources`), and its nodes' priorities."""
    parts, roots = [], {}
    n_nodes = n_tests = n_levels = n_counts = 0
    for branch in branches:
        job, state = branch.job, branch.job.state[0]
        nodes, tests = job.nodes[: state["n_nodes"]], job.tests[: state["n_tests"]]
        if branch.parent is not None:
            nodes["first_child"] += n_nodes
            nodes["first_test"] += n_tests
            nodes["first_count"] += n_counts
            tests["first_level"] += n_levels
        levels, counts = job.levels[: state["n_levels"]], job.counts[: state["n_counts"]]
        parts.append(
            (nodes, tests, levels, counts, job.means[: len(nodes)], job.priorities[: len(nodes)])
        )
        roots[branch] = n_nodes
        n_nodes, n_tests = n_nodes + len(nodes), n_tests + len(tests)
        n_levels, n_counts = n_levels + len(levels), n_counts + len(counts)
    nodes, tests, levels, counts, means, priorities = map(_concatenate, zip(*parts, strict=True))
    if len(branches) > 1:
        places, grown = np.transpose(
            [
                (roots[branch.parent] + branch.node + root, roots[branch] + root)
                for branch in branches
                if branch.parent
                for root in range(branch.n_roots)
            ]
        )
        for by_node in (nodes, means, priorities):
            by_node[places] = by_node[grown]
    return Tree(schema, class_sizes, nodes, tests, levels, counts, means), priorities


def _concatenate(arrays: tuple[Array, ...]) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    return join_records(arrays) if arrays[0].dtype.names else np.concatenate(arrays)


def best_first(tree: Tree, priorities: Array, max_leaves: int) -> Array:
    """Mark the splits of a binary tree that always splitting the leaf that gains most would make.

    That order is by falling priority (the least gain on the path). Only among the splits at the
    last priority does it have to be played out.
    """
    is_split = ~tree.is_leaf
    if is_split.sum() < max_leaves:
        return is_split
    priorities, gains = _rounded(priorities), _rounded(tree.nodes["gain"] * tree.nodes["weight"])
    last = np.sort(priorities[is_split])[1 - max_leaves]
    is_kept: Array = is_split & (priorities > last)
    is_reached = np.append(True, is_kept[tree.nodes["parent"][1:]])
    queue = [(-gains[node], node) for node in np.flatnonzero(is_reached & is_split & ~is_kept)]
    heapq.heapify(queue)
    for _ in range(max_leaves - 1 - is_kept.sum()):
        _, node = heapq.heappop(queue)
        is_kept[node] = True
        for child in (tree.children_left[node], tree.children_right[node]):
            if is_split[child]:
                heapq.heappush(queue, (-gains[child], child))
    return is_kept


def _rounded(values: Array) -> Array:
    mantissas, exponents = np.frexp(values)
    rounded: Array = np.ldexp(np.rint(np.ldexp(mantissas, _PRIORITY_BITS)), exponents)
    return rounded
