"""Join the jobs' records into one tree."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import add

import numpy as np

from fasttree.growth.schedule import Branch
from fasttree.inputs.schema import Schema
from fasttree.kernels.records import COUNT, LEVEL, NODE, TEST, Array
from fasttree.kernels.tree.graft import graft
from fasttree.threads import Threads
from fasttree.tree.tree import NODES_PER_TASK, DraftTree, Tree

_SIZES = ("n_nodes", "n_tests", "n_levels", "n_counts")
_PRIORITY_BITS = 33  # gains that agree this far are tied, so that rounding does not order them


def join(
    branches: list[Branch], schema: Schema, class_sizes: tuple[int, ...], threads: Threads
) -> tuple[DraftTree, Array]:
    """A draft tree (see `Tree.cut_with_sources`), and its nodes' priorities if jobs have them.

    Jobs that grew their branches in turn give records in the standard order.
    """
    places: dict[Branch | None, Sequence[int]] = {}
    starts: dict[Branch | None, tuple[int, ...]] = {}
    sizes, ends = {}, (max(branches[0].places) + 1, 0, 0, 0)
    for branch in _depth_first(branches):
        places[branch] = branch.places
        if branch.parent:
            first, roots = starts[branch.parent][0], places[branch.parent]
            places[branch] = [
                roots[node] if node < len(roots) else first + node - len(roots)
                for node in branch.places
            ]
        n_nodes, *others = (branch.job.state[name].item() for name in _SIZES)
        starts[branch], sizes[branch] = ends, (n_nodes - len(branch.places), *others)
        ends = tuple(map(add, ends, sizes[branch]))
    job = branches[0].job
    nodes, tests, levels, counts = map(np.zeros, ends, (NODE, TEST, LEVEL, COUNT))
    means = np.zeros((ends[0], job.means.shape[1]))
    priorities = np.empty(ends[0] if len(job.priorities) else 0)

    def copy(branch: Branch) -> None:
        job, whole = branch.job, (nodes, tests, levels, counts, means, priorities)
        own = job.nodes, job.tests, job.levels, job.counts, job.means, job.priorities
        graft(own, sizes[branch], np.array(places[branch]), whole, starts[branch])

    (threads if ends[0] > NODES_PER_TASK else Threads(1)).map(
        copy, sorted(sizes, key=sizes.__getitem__, reverse=True)
    )
    return DraftTree(schema, class_sizes, nodes, tests, levels, counts, means), priorities


def _depth_first(branches: list[Branch]) -> Iterator[Branch]:
    """What a job hands over last lies first in the tree."""
    children = defaultdict(list)
    for branch in branches:
        children[branch.parent].append(branch)
    stack = children[None]
    while stack:
        yield (branch := stack.pop())
        stack += children[branch]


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
