"""Split the large nodes of one level, whose columns lie in blocks on different workers.

search   every block offers the best cut of each of its features
choose   the client picks each node's feature, by the engine's own rule
split    that feature's block makes the node's records, and tells the side of each row
descend  the rows on the right get a new place
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from fasttree.dask.layout import Layout, Nodes
from fasttree.growth.recipe import Recipe
from fasttree.kernels.grow.advance import DECIDE, DIVIDE, OPEN, SEARCH, advance
from fasttree.kernels.grow.policies import BestCut
from fasttree.kernels.grow.work import CUT, Job
from fasttree.kernels.records import Array

_NOTHING = np.empty(0)


class Offers(NamedTuple):
    """One block's, by node."""

    states: Array
    orders: Array
    cuts: Array  # of its own features


class Splits(NamedTuple):
    """By node."""

    jobs: list[Job]  # whose `tasks` are the children
    sides: list[Array]  # a bit for each row; empty in a leaf


def search(*arguments: Any) -> Offers:
    """The arguments are those of `Layout`."""
    layout = Layout(*arguments)
    n_features, works = len(layout.constant_from), layout.jobs()
    # While none of the drawn features can split, DECIDE draws and searches more.
    steps = OPEN | SEARCH | (DECIDE if layout.work.rules.max_features < n_features else 0)
    for work in works:
        advance(work, steps, 0, n_features)
    return Offers(
        np.concatenate([work.job.state for work in works]),
        np.stack([work.job.order for work in works]),
        np.stack([work.job.cuts[layout.features] for work in works]),
    )


def choose(recipe: Recipe, shares: list[Array], offers: list[Offers]) -> Array:
    """Each node's feature, or NO_FEATURE."""
    cuts = np.zeros(offers[0].orders.shape, CUT)
    for features, own in zip(shares, offers, strict=True):
        cuts[:, features] = own.cuts
    # Each block drew features until one of its own could split. One machine stops at the first.
    firsts = np.argmin([own.states["n_drawn"] for own in offers], axis=0)
    chosen = []
    for node, first in enumerate(firsts):
        states, orders, _ = offers[first]
        job = SimpleNamespace(cuts=cuts[node], order=orders[node], state=states[node : node + 1])
        work: Any = SimpleNamespace(job=job, rules=recipe)  # all that the rule reads
        chosen.append(BestCut().choose(work))
    return np.array(chosen, np.int64)


def split(*arguments: Any) -> Splits:
    """Given a `Layout` of one feature, or of none for leaves, the engine has no other choice."""
    layout, splits = Layout(*arguments), Splits([], [])
    for work, own in zip(layout.jobs(), layout.nodes.ranges(), strict=True):
        advance(work, OPEN | SEARCH | DECIDE, 0, len(layout.constant_from))
        is_splitting = work.job.state["is_splitting"][0]
        splits.sides.append(np.packbits(work.sample.branches[own if is_splitting else slice(0)]))
        advance(work, DIVIDE, 0, 0)
        splits.jobs.append(trimmed(work.job))
    return splits


def descend(places: Array, nodes: Nodes, splits: list[Splits], first_new: int) -> Array:
    """`nodes` are those of the `splits`, in order. Right children take the new places in turn."""
    rows, sides = nodes.regroup(places), [bits for own in splits for bits in own.sides]
    places = places.astype(np.min_scalar_type(first_new + len(nodes)))
    for own, bits in zip(nodes.ranges(), sides, strict=True):
        if len(bits):
            is_right = np.unpackbits(bits, count=own.stop - own.start).view(np.bool_)
            places[rows[own].compress(is_right)] = first_new
            first_new += 1
    return places


def trimmed(job: Job) -> Job:
    """A copy of a job's records and waiting tasks, without its spare room and its buffers."""
    state = job.state[0]
    sizes = {name: state[f"n_{name}"] for name in ("tasks", "nodes", "tests", "levels", "counts")}
    sizes |= {"means": state["n_nodes"], "priorities": state["n_nodes"], "state": 1}
    kept = {name: getattr(job, name)[:size].copy() for name, size in sizes.items()}
    return Job(**dict.fromkeys(Job._fields, _NOTHING) | kept)
