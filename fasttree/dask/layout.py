"""Copy the rows of some nodes out of a block's encoding, which itself never changes.

All that a fit remembers between levels is each row's *place*: a small number that stands for the
node where the row is. A left child keeps its parent's place, and a right child gets a new one.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttree.dask.cluster import usable
from fasttree.growth.buffers import new_job, new_scratch
from fasttree.growth.encoding import Encoding, encode
from fasttree.growth.grower import root_task
from fasttree.growth.recipe import Recipe
from fasttree.growth.sample import sample_of
from fasttree.growth.settings import Settings
from fasttree.inputs.table import Table
from fasttree.kernels.encoded import FEATURE
from fasttree.kernels.grow.advance import PARTITION, advance
from fasttree.kernels.grow.policies import BestCut
from fasttree.kernels.grow.work import NEVER, Job, Work
from fasttree.kernels.records import Array, Record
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

    def take(self, chosen: Array) -> Nodes:
        return Nodes(self.tasks[chosen], self.places[chosen])

    @property
    def sizes(self) -> Array:
        sizes: Array = self.tasks["end"] - self.tasks["start"]
        return sizes

    def ranges(self) -> list[slice]:
        """Where each node lies among `rows`."""
        ends = self.sizes.cumsum().tolist()
        return list(map(slice, [0, *ends], ends))

    def rows(self, places: Array) -> Array:
        """The rising rows of each node in turn."""
        turn_of = np.full(int(places.max()) + 1, len(self.places), np.min_scalar_type(len(self)))
        turn_of[self.places] = np.arange(len(self))
        return turn_of.take(places).argsort(kind="stable")[: self.sizes.sum()]  # a radix sort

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
    """The `work` for some features at some nodes, each of which owns a range of it."""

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
        arrays = (
            encoding.features,
            encoding.lists,
            encoding.codes,
            encoding.ranks,
            encoding.examples,
        )
        encoding = Encoding(*map(usable, arrays))
        rows = nodes.rows(places)
        y, weights = targets.take(rows)
        chosen = replace(encoding, features=encoding.features[features])
        sample = sample_of(chosen, rows, weights, Threads(1))._replace(features=encoding.features)
        work = recipe.work(BestCut(), encoding, y, sample, recipe.table_weight)
        self.work = work._replace(
            scratch=new_scratch(work, self.n_labels + self.n_means, self.n_means)
        )
        if len(nodes) > 1 and chosen.features["is_listed"].any():
            self._partition_lists(len(rows))

    def jobs(self) -> list[Work]:
        """The work, with a new job for each node."""
        tasks = self.nodes.tasks.copy()
        tasks["end"] = self.nodes.sizes.cumsum()
        tasks["start"], tasks["free"] = tasks["end"] - self.nodes.sizes, 0
        return [self.work._replace(job=self._job(task)) for task in tasks]

    def _job(self, task: Record) -> Job:
        sizes = self.n_labels, self.n_means
        return new_job(task, self.constant_from, self.work.rules, *sizes, is_subtree=False)

    def _partition_lists(self, n_rows: int) -> None:
        """The lists still mix the nodes. Part them as for one split, in which no row moves."""
        work, sizes, root = self.work, self.nodes.sizes, root_task(n_rows, 0)
        job = self._job(root)._replace(range_ends=sizes.cumsum())
        job.open[0], job.state["n_ranges"] = root, len(sizes)
        work.sample.branches[:n_rows] = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)
        work.sample.destinations[:n_rows] = np.arange(n_rows, dtype=np.uint32)
        scratch = work.scratch._replace(cursors=np.empty(len(sizes), np.int64))
        advance(work._replace(job=job, scratch=scratch), PARTITION, 0, len(self.constant_from))
