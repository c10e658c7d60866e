"""Grow one tree: level by level on blocks of columns, then a subtree to a worker."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from dask.sizeof import sizeof
from distributed import as_completed

from fasttree.dask import levels, subtrees
from fasttree.dask.cluster import URGENT, Cluster, Future, usable
from fasttree.dask.layout import Nodes, Targets, encode_block
from fasttree.dask.loading import Data
from fasttree.estimators.cart import Cart
from fasttree.growth.assembly import join
from fasttree.growth.encoding.dense import Encoding
from fasttree.growth.grower import root_task, with_missing_flags
from fasttree.growth.plan import GrowthPlan
from fasttree.growth.schedule import SubtreeJob
from fasttree.growth.settings import Settings
from fasttree.growth.thresholds import set_thresholds
from fasttree.growth.units import Units, rescale
from fasttree.inputs.cases import number_rows
from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import ColumnType, Schema
from fasttree.inputs.table import Column, Table
from fasttree.kernels.encoded import FEATURE
from fasttree.kernels.grow.groups import Subtree
from fasttree.kernels.grow.records import NO_FEATURE, TASK
from fasttree.kernels.records import Array, Record
from fasttree.progress import progress
from fasttree.threads import Threads
from fasttree.tree.tree import Tree

SUBTREES_PER_THREAD = 1.5  # More would balance better, but each level costs two round trips.
BYTES_PER_GROWN_ROW = 100  # of a subtree's targets, buffers and nodes
TESTS_PER_TASK = 100_000  # they travel in the task graph, which should stay small

sizeof.register(SubtreeJob, lambda job: sum(array.nbytes for array in job.subtree))


class Summary(NamedTuple):
    """All that the client learns about the data."""

    plan: GrowthPlan
    schema: Schema
    class_sizes: tuple[int, ...]
    n_rows: int
    bytes_per_row: int
    has_weights: bool


class Pending(NamedTuple):
    """A node that is yet to be split, or to be given to a worker."""

    task: Record
    id: int
    parent: SubtreeJob | None

    @property
    def n_rows(self) -> int:
        return int(self.task["end"] - self.task["start"])


class Growth:
    """The client's side of a fit. It holds the tree's records, and futures of everything else."""

    def __init__(self, cluster: Cluster, estimator: Cart, data: Data) -> None:
        self.cluster, self.blocks, submit = cluster, data.blocks, cluster.submit
        self.block_features = [block.features for block in data.blocks]
        n_features = sum(map(len, self.block_features))
        prepared = submit(_prepare, estimator, data.examples)
        settings, targets, units = cluster.unpack(prepared, 3)
        workers = dict.fromkeys(block.worker for block in data.blocks)
        # Each worker gets a copy under its own key, since Dask may drop replicas that are idle.
        self.targets = {worker: submit(copy.copy, targets, at=worker) for worker in workers}
        self.encodings = [
            submit(encode_block, table, self.targets[worker], settings, own, n_features, at=worker)
            for own, worker, table in data.blocks
        ]
        blocks = self.block_features
        found = cluster.map(_features, self.encodings, blocks, rank=URGENT)
        summary = submit(_summary, data.examples, settings, targets, units, blocks, found)
        self.summary: Summary = summary.result()
        if self.summary.plan.has_many_levels and self.summary.has_weights:
            numbers = [submit(number_rows, table, at=worker) for _, worker, table in data.blocks]
            self.summary = submit(_counting_cases, summary, data.examples, numbers).result()
        n_rows = self.summary.n_rows
        self.node_ids = {at: submit(np.zeros, n_rows, np.uint8, at=at) for at in workers}
        self.n_ids = 1
        self.history: list[Future] = []  # kept, so that lost node ids are quick to make again
        self.jobs: list[SubtreeJob] = []

    def run(self) -> Tree:
        summary, cluster = self.summary, self.cluster
        settings, n_subtrees = summary.plan.settings, SUBTREES_PER_THREAD * len(cluster.slots)
        most_rows = min(summary.n_rows / n_subtrees, cluster.task_bytes / summary.bytes_per_row)
        large = [Pending(root_task(summary.n_rows, settings.seed)[0], 0, None)]
        small: list[Pending] = []
        with progress(settings.verbose, summary.n_rows, "row") as report:
            while large:
                children, large = self._split(large, report), []
                for child in children:
                    is_small = child.n_rows <= most_rows and not self._is_at_limit(child)
                    (small if is_small else large).append(child)
            if small:
                self._grow_subtrees(sorted(small, key=lambda node: -node.n_rows), report)
        grown = join(self.jobs, summary.plan.needs, summary.schema, summary.class_sizes, Threads(1))
        self.jobs.clear()
        self._set_thresholds(grown.draft.tests, grown.neighbours)
        return summary.plan.finish(grown, False, Threads(1))

    def _is_at_limit(self, node: Pending) -> bool:
        """Whether it is a leaf by its depth, so that none of its cells need be looked at."""
        return bool(node.task["depth"] >= self.summary.plan.max_depth)

    def _on_block(
        self, task: Callable[..., object], block: int, features: Array, nodes: Nodes
    ) -> Future:
        """Start a task that takes the arguments of a `Layout`."""
        worker = self.blocks[block].worker
        data = self.targets[worker], self.encodings[block], features, self.node_ids[worker], nodes
        return self.cluster.submit(task, self.summary.plan, *data, at=worker)

    def _on_blocks(self, task: Callable[..., object], nodes: Nodes) -> list[Future]:
        """Start such a task for all the features of each block."""
        return [self._on_block(task, *own, nodes) for own in enumerate(self.block_features)]

    def _choose(self, level: list[Pending]) -> Array:
        if self._is_at_limit(level[0]):
            return np.full(len(level), NO_FEATURE)
        searched = self.cluster.client.gather(self._on_blocks(levels.search, _nodes(level)))
        return levels.choose(self.summary.plan, self.block_features, searched)

    def _split(self, level: list[Pending], report: Callable[[int], object]) -> list[Pending]:
        """Split some nodes of one depth, and return their children."""
        chosen, splits, ordered = self._choose(level), [], []
        for feature in np.unique(chosen):
            own = [level[at] for at in np.flatnonzero(chosen == feature)]
            block = int(np.argmax([feature in features for features in self.block_features]))
            features = self.block_features[block][self.block_features[block] == feature]
            splits.append(self._on_block(levels.split, block, features, _nodes(own)))
            ordered += own
        grown = self.cluster.client.gather(self.cluster.map(attrgetter("subtrees"), splits))
        self._descend(_nodes(ordered), splits)
        children: list[Pending] = []
        for node, subtree in zip(ordered, chain(*grown), strict=True):
            job = self._attach(node, [SubtreeJob(subtree)])
            if len(subtree.tasks):
                right, left = subtree.tasks
                children += Pending(left, node.id, job), Pending(right, self.n_ids, job)
                self.n_ids += 1
            else:
                report(node.n_rows)
        return children

    def _descend(self, nodes: Nodes, splits: list[Future]) -> None:
        """Every worker updates its own node ids, so only a bit for each row travels."""
        self.history += splits
        self.node_ids = {
            worker: self.cluster.submit(levels.descend, own, nodes, splits, self.n_ids, at=worker)
            for worker, own in self.node_ids.items()
        }

    def _grow_subtrees(self, small: list[Pending], report: Callable[[int], object]) -> None:
        grown = self._start_subtrees(small)
        for future in as_completed(grown):
            node = grown.pop(future)
            self._attach(node, future.result())
            future.release()
            report(node.n_rows)

    def _start_subtrees(self, small: list[Pending]) -> dict[Future, Pending]:
        """Give each node, largest first, to the thread that has the fewest rows so far."""
        cluster, nodes = self.cluster, _nodes(small)
        worker = self.blocks[-1].worker
        rows = self.targets[worker], self.node_ids[worker], nodes
        by_node = [cluster.submit(subtrees.targets_by_node, *rows, at=worker)]
        by_node += self._on_blocks(subtrees.columns_by_node, nodes)
        futures = [cluster.unpack(one, len(small)) for one in by_node]
        self.encodings.clear()
        grown, loads = {}, np.zeros(len(cluster.slots))
        for rank, (node, targets, *pieces) in enumerate(zip(small, *futures, strict=True)):
            slot = int(loads.argmin())
            loads[slot] += node.n_rows
            data = self.summary.plan, _nodes([node]), targets, self.block_features, pieces
            worker = cluster.worker_for(slot)
            grown[cluster.submit(subtrees.grow_subtree, *data, at=worker, rank=rank)] = node
        return grown

    def _attach(self, node: Pending, jobs: list[SubtreeJob]) -> SubtreeJob:
        for job in jobs:
            job.subtree = Subtree(*map(usable, job.subtree))
        jobs[0].parent, jobs[0].root_nodes = node.parent, [int(node.task["node"])]
        self.jobs += jobs
        return jobs[0]

    def _set_thresholds(self, tests: Array, neighbours: Array) -> None:
        """Set thresholds on the workers, since only a feature's block has its values."""
        numeric, parts, futures = np.flatnonzero(np.isfinite(tests["threshold"])), [], []
        of_numeric = tests["feature"][numeric]
        for features, worker, table in self.blocks:
            own = numeric[np.isin(of_numeric, features)]
            for first in range(0, len(own), TESTS_PER_TASK):
                parts.append(own[first : first + TESTS_PER_TASK])
                arguments = tests[parts[-1]], neighbours[parts[-1]], features, table
                futures.append(self.cluster.submit(_with_thresholds, *arguments, at=worker))
        for part, future in zip(parts, futures, strict=True):
            tests[part] = future.result()


def _nodes(waiting: list[Pending]) -> Nodes:
    tasks, ids, _ = zip(*waiting, strict=True)
    return Nodes(np.array(list(tasks), TASK), np.array(ids))


def _prepare(estimator: Cart, examples: Examples) -> tuple[Settings, Targets, Units]:
    settings = estimator._settings(examples)
    y, weights, units = rescale(examples, settings)
    return settings, Targets(y, weights), units


def _features(encoding: Encoding, features: Array) -> Array:
    return encoding.features.take(features)


def _summary(
    examples: Examples,
    settings: Settings,
    targets: Targets,
    units: Units,
    block_features: list[Array],
    found: list[Array],
) -> Summary:
    table = examples.table
    features = np.zeros(len(table.schema.types), FEATURE)
    features[np.concatenate(block_features)] = np.concatenate(found)
    plan = GrowthPlan.of(examples, settings, features, targets.weights, units)
    schema = with_missing_flags(table.schema, features["has_missing"].tolist())
    n_bytes = np.where(features["is_ranked"], 12 if len(targets.weights) else 4, 1).sum()
    sizes = table.n_rows, int(n_bytes) + BYTES_PER_GROWN_ROW
    return Summary(plan, schema, examples.class_sizes, *sizes, examples.sample_weight is not None)


def _counting_cases(summary: Summary, examples: Examples, numbers: list[Array]) -> Summary:
    """Count cases without X. Each block has numbered its distinct rows, which is enough."""
    schema = Schema((ColumnType("int"),) * len(numbers))
    table = Table(schema, summary.n_rows, [Column(usable(own)) for own in numbers])
    return summary._replace(plan=summary.plan.counting_cases(replace(examples, table=table)))


def _with_thresholds(tests: Array, neighbours: Array, features: Array, table: Table) -> Array:
    own = tests.copy()
    own["feature"] = features.searchsorted(tests["feature"])
    set_thresholds(own, neighbours, table, None, Threads(1))
    own["feature"] = tests["feature"]
    return own
