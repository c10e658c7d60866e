"""Bring all the columns of a small node together on one worker, and grow its subtree there.

They travel encoded, so nothing is sorted again and ties still go by the whole table's ranks.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fasttree.dask.layout import Layout, Nodes, Targets
from fasttree.dask.levels import trimmed
from fasttree.growth.encoding import Encoding, place_features
from fasttree.growth.recipe import Recipe
from fasttree.growth.sample import new_sample
from fasttree.growth.schedule import Branch, Schedule
from fasttree.kernels.encoded import (
    CODE_PADDING,
    CODE_SHIFT,
    FEATURE,
    LISTED_MISSING,
    MAX_BINS,
    POSITION,
)
from fasttree.kernels.grow.policies import BestCut
from fasttree.kernels.grow.work import Sample
from fasttree.kernels.records import Array
from fasttree.threads import Threads


class Piece(NamedTuple):
    """One block's encoding of one node's rows. Each array has a row for each of its features."""

    features: Array  # by `index`, the listed and the binned ones rise
    lists: Array
    list_ranks: Array  # by place in a list; no columns where all rows weigh alike
    codes: Array
    code_ranks: Array
    examples: Array


def deal_columns(*arguments: Any) -> list[Piece]:
    """A piece for each node. The arguments are those of `Layout`."""
    layout = Layout(*arguments)
    sample = layout.work.sample
    return [_piece(sample, sample.features[layout.features], own) for own in layout.nodes.ranges()]


def deal_targets(targets: Targets, places: Array, nodes: Nodes) -> list[tuple[Array, Targets]]:
    rows, _ = nodes.regroup(places)
    return [(rows[own].astype(np.int32), targets.take(rows[own])) for own in nodes.ranges()]


def _piece(sample: Sample, features: Array, own: slice) -> Piece:
    lists = sample.lists[:, own] - own.start
    list_ranks = np.zeros((len(lists), lists.shape[1] if len(sample.weights) else 0))
    for feature in features if len(sample.weights) else ():
        if feature.is_listed and not feature.is_categorical:
            ranks = sample.ranks[feature.first_level :]
            _renumber(lists[feature.index], ranks, list_ranks[feature.index])
    code_ranks = sample.ranks[: len(sample.examples)].reshape(-1, MAX_BINS).copy()
    examples = sample.examples.reshape(-1, MAX_BINS)
    return Piece(features, lists, list_ranks, sample.codes[:, own].copy(), code_ranks, examples)


def _renumber(entries: Array, ranks: Array, own_ranks: Array) -> None:
    """Code a list's numbers by their places in it, so that its table of ranks is as short."""
    known = entries[: entries.searchsorted(LISTED_MISSING << CODE_SHIFT)]
    codes = known >> CODE_SHIFT
    own_ranks[: len(known)] = ranks[codes >> 1]
    firsts = np.flatnonzero(np.diff(codes, prepend=-1))
    lengths = np.diff(firsts, append=len(known))
    known[:] = (2 * firsts + lengths - 1).repeat(lengths) << CODE_SHIFT | known & POSITION


def grow_subtree(
    recipe: Recipe,
    node: Nodes,
    dealt: tuple[Array, Targets],
    shares: list[Array],
    pieces: list[Piece],
) -> list[Branch]:
    """The first of the branches is the root's."""
    rows, (y, weights) = dealt
    encoding = _join(shares, pieces, len(rows))
    # The kernels move these in place, and the task's arguments may be needed again.
    sample = new_sample(encoding, encoding.lists, encoding.codes, rows.copy(), weights.copy())
    work = recipe.work(BestCut(), encoding, y.copy(), sample, recipe.table_weight)
    root = node.tasks.copy()[0]
    root["start"], root["end"], root["free"] = 0, len(rows), len(rows)
    max_leaves = recipe.settings.max_leaves
    schedule = Schedule(work, recipe.n_labels, max_leaves, Threads(1), lambda n_done: None)
    branches = schedule.run(root, shares_rows=False)
    for branch in branches:
        branch.job = trimmed(branch.job)
    return branches


def _join(shares: list[Array], pieces: list[Piece], n_rows: int) -> Encoding:
    parts = Piece(*map(np.concatenate, zip(*pieces, strict=True)))
    place_features(parts.features, n_rows)
    features = np.zeros(len(parts.features), FEATURE)
    features[np.concatenate(shares)] = parts.features
    codes = np.pad(parts.codes, ((0, 0), (0, CODE_PADDING)))
    ranks = np.append(parts.code_ranks, parts.list_ranks)
    return Encoding(features, parts.lists, codes, ranks, parts.examples.ravel())
