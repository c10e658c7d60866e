"""Copy the rows of some nodes out of a block's encoding, which itself never changes.

All that a fit remembers between levels is each row's *place*: a small number that stands for the
node where the row is. A left child keeps its parent's place, and a right child gets a new one.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fasttree.dask.cluster import usable
from fasttree.growth.buffers import new_job, new_scratch
from fasttree.growth.encoding import Encoding, encode
from fasttree.growth.recipe import Recipe
from fasttree.growth.sample import new_sample
from fasttree.growth.settings import Settings
from fasttree.inputs.table import Table
from fasttree.kernels.encode.select import select_rows
from fasttree.kernels.encoded import CODE_PADDING, FEATURE
from fasttree.kernels.grow.policies import BestCut
from fasttree.kernels.grow.work import NEVER, Work
from fasttree.kernels.records import Array
from fasttree.kernels.regroup.nodes import regroup_list, regroup_rows
from fasttree.threads import Threads

ELSEWHERE = -1  # as a feature's `constant_from`, it makes every step pass the feature over


class Targets(NamedTuple):
    """In the kernels' units, as `rescale` gives them."""

    y: Array
    weights: Array

    def take(self, rows: Array) -> Targets:
        weights = self.weights[rows] if len(self.weights) else np.empty(0)
        return Targets(self.y.take(rows, axis=1), weights)


@dataclass(frozen=True, eq=False)
class Nodes:
    tasks: Array  # TASK, of whose range only the length counts
    places: Array

    @property
    def sizes(self) -> Array:
        sizes: Array = self.tasks["end"] - self.tasks["start"]
        return sizes

    @property
    def starts(self) -> Array:
        """Of each node's range of positions, and then the end of the last."""
        return np.append(0, self.sizes.cumsum())

    def ranges(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(self.starts.tolist())]

    def regroup(self, places: Array) -> tuple[Array, Array]:
        """The rising rows of each node in turn, and every row's home (see `regroup_rows`)."""
        turn_of = np.full(int(places.max()) + 1, len(self))
        turn_of[self.places] = np.arange(len(self))
        rows, homes = np.empty(self.sizes.sum() + 1, np.int64), np.empty(len(places), np.int64)
        regroup_rows(usable(places), turn_of, self.starts, rows, homes)
        return rows[:-1], homes

    def __len__(self) -> int:
        return len(self.places)


def encode_block(
    table: Table, targets: Targets, settings: Settings, features: Array, n_features: int
) -> Encoding:
    """Features keep the numbers that they have in the whole table; the others' are left blank."""
    encoding = encode(table, usable(targets.weights), Threads(1), settings.may_bin)
    numbered = np.zeros(n_features, FEATURE)
    numbered[features] = encoding.features
    return replace(encoding, features=numbered)


class Layout:
    """The `work` for some features at some nodes, each of which owns a range of it.

    It serves for every step but PARTITION, since its codes and lists may be the block's own.
    """

    def __init__(
        self,
        recipe: Recipe,
        targets: Targets,
        encoding: Encoding,
        features: Array,
        places: Array,
        nodes: Nodes,
    ) -> None:
        self.n_labels, self.n_means = recipe.n_labels, 0 if recipe.n_labels else len(targets.y)
        self.constant_from = np.full(len(encoding.features), ELSEWHERE, np.int32)
        self.constant_from[features] = NEVER
        self.features, self.nodes = features, nodes
        arrays: dict[str, Any] = {
            name: usable(array) for name, array in vars(encoding).items() if array is not None
        }
        encoding = Encoding(**arrays)
        rows, homes = nodes.regroup(places)
        if len(nodes) > 1 or len(rows) < len(places):  # the root is searched where it lies
            encoding = _regrouped(encoding, encoding.features[features], nodes, rows, homes)
        y, weights = targets.take(rows)
        sample = new_sample(
            encoding, encoding.lists, encoding.codes, rows.astype(np.int32), weights
        )
        work = recipe.work(BestCut(), encoding, y, sample, recipe.table_weight)
        self.work = work._replace(
            scratch=new_scratch(work, self.n_labels + self.n_means, self.n_means)
        )

    def jobs(self) -> list[Work]:
        """The work, with a new job for each node."""
        tasks, starts = self.nodes.tasks.copy(), self.nodes.starts
        tasks["start"], tasks["end"], tasks["free"] = starts[:-1], starts[1:], 0
        shared = self.constant_from, self.work.rules, self.n_labels, self.n_means
        return [self.work._replace(job=new_job(task, *shared, is_subtree=False)) for task in tasks]


def _regrouped(
    encoding: Encoding, features: Array, nodes: Nodes, rows: Array, homes: Array
) -> Encoding:
    """Only these features are filled in. The others' memory is never touched, so it is free."""
    lists = np.empty((len(encoding.lists), len(rows) + 1), np.int64)
    codes = np.empty((len(encoding.codes), len(rows) + CODE_PADDING), np.uint8)
    is_listed, no_positions = features["is_listed"] != 0, np.empty(0, np.int32)
    for index in features["index"][is_listed]:
        regroup_list(encoding.lists[index], homes, nodes.starts, lists[index])
    binned = features[~is_listed]
    select_rows(binned, encoding.lists, encoding.codes, rows, no_positions, lists, codes)
    return replace(encoding, lists=lists, codes=codes)
