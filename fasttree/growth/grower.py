"""Grow trees on examples that are encoded once."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from fasttree.growth import algorithm
from fasttree.growth.assembly import join
from fasttree.growth.class_factors import noting_class_factors
from fasttree.growth.encoding import encode
from fasttree.growth.levels import Levels
from fasttree.growth.recipe import Recipe, count_labels, total_weight
from fasttree.growth.sample import sample_of
from fasttree.growth.schedule import Schedule
from fasttree.growth.settings import Settings
from fasttree.growth.sparse_encoding import encode_sparse, suits_sparse
from fasttree.growth.thresholds import set_thresholds
from fasttree.growth.units import rescale
from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import Schema
from fasttree.kernels.grow.work import TASK, Sample, Work
from fasttree.kernels.records import Array
from fasttree.progress import progress
from fasttree.threads import Threads
from fasttree.tree.tree import Tree

MIN_THREADED_CELLS = 100_000  # below this, starting a thread costs more than it saves


class Grower:
    """Encodes the examples. Unless it is `reused` it grows one tree, in place of the encoding."""

    def __init__(
        self, examples: Examples, settings: Settings, threads: Threads, reused: bool = False
    ) -> None:
        self.n_labels = count_labels(examples)
        table = examples.table
        if table.n_rows * len(table.schema.types) <= MIN_THREADED_CELLS:
            threads = Threads(1)
        self.examples, self.settings = examples, settings
        self.threads, self.reused = threads, reused
        self.y, self.weights, units = rescale(examples, settings)
        if suits_sparse(table, settings):
            self.encoding = encode_sparse(table, self.weights)
        else:
            self.encoding = encode(table, self.weights, threads, settings.may_bin)
        features = self.encoding.features
        self.schema = noting_missing(table.schema, features["has_missing"].tolist())
        self.recipe = Recipe.of(examples, settings, features, self.weights, units)
        if self.recipe.has_many_levels:
            self.recipe = self.recipe.counting_cases(examples)
        self.shares_rows = settings.missing == "spread" and bool(features["has_missing"].any())
        weight, self.levels = self.recipe.table_weight, Levels(self.encoding, table)
        self.policy = algorithm.policy_for(settings, examples, self.levels, weight, threads)
        self.snaps = self.levels.ordered if settings.selection in ("c45", "c50") else None

    def grow(
        self, repeats: Array | None = None, seed: int | None = None, threads: Threads | None = None
    ) -> Tree:
        """A tree on all rows, or on each row as often as it `repeats` (a fold, a bootstrap).

        `repeats` multiply the weights, and may be fractions. Several threads may grow a tree each
        at once, if they pass `threads` of their own.
        """
        settings, threads = self.settings, threads or self.threads
        work = self.lay_out(repeats, threads)
        n_rows = len(work.sample.rows)
        root = root_task(n_rows, settings.seed if seed is None else seed)
        with progress(settings.verbose and not self.reused, n_rows, "row") as report:
            limits = self.n_labels, settings.max_leaves, self.shares_rows
            branches = Schedule(work, *limits, threads, report).run(root)
        del work
        if not self.reused:  # it is used up, and its memory can serve the assembly
            del self.encoding
        draft, priorities = join(branches, self.schema, self.examples.class_sizes, threads)
        del branches
        set_thresholds(draft.tests, self.examples.table, self.snaps, threads)
        tree = self.recipe.finish(draft, priorities, not self.shares_rows, threads)
        return noting_class_factors(tree, self.examples, repeats)

    def lay_out(self, repeats: Array | None, threads: Threads) -> Work:
        """All that the kernels need for one tree, but for jobs and scratch."""
        y, weights, rows = self.y, self.weights, None
        if repeats is not None or self.reused:
            repeats = np.ones(y.shape[1], np.bool_) if repeats is None else repeats
            rows = np.flatnonzero(repeats != 0)
            y, repeats = y.take(rows, axis=1), repeats[rows]
            if len(weights):
                weights = weights[rows] * repeats
            elif (repeats != 1).any():
                weights = repeats.astype(np.float64)
        if self.shares_rows and not len(weights):
            weights = np.ones(y.shape[1])
        work = self._work(y, sample_of(self.encoding, rows, weights, threads))
        if self.settings.splitter == "random":
            values = self.levels.by_position(work.sample, threads)
            work = work._replace(policy=self.policy._replace(ranked=values))
        return work

    def _work(self, y: Array, sample: Sample) -> Work:
        weight = total_weight(sample.weights, y.shape[1])
        return self.recipe.work(self.policy, self.encoding, y, sample, weight)


def root_task(n_rows: int, seed: int) -> Array:
    task = np.zeros(1, TASK)
    task["end"], task["free"], task["seed"] = n_rows, n_rows, seed
    task["priority"], task["least_value"], task["most_value"] = math.inf, -math.inf, math.inf
    return task


def noting_missing(schema: Schema, has_missing: list[int]) -> Schema:
    """The schema, with each column's `has_missing` set. Columns may share one type."""
    pairs = list(zip(schema.types, has_missing, strict=True))
    noted = {
        (column, missing): dataclasses.replace(column, has_missing=bool(missing))
        for column, missing in set(pairs)
    }
    return Schema(tuple(noted[pair] for pair in pairs), schema.names)
