"""Grow trees on examples that are encoded once."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from fasttree.growth import algorithm
from fasttree.growth.assembly import best_first, join
from fasttree.growth.encoding import encode
from fasttree.growth.sample import sample_of
from fasttree.growth.schedule import MIN_SHARED_CELLS, Schedule
from fasttree.growth.settings import Settings
from fasttree.growth.sparse_encoding import encode_sparse, suits_sparse
from fasttree.growth.thresholds import set_thresholds
from fasttree.growth.units import rescale
from fasttree.inputs.examples import Examples
from fasttree.inputs.schema import Schema
from fasttree.kernels.grow.work import MAX_CLASSES, NEVER, TASK, Rules, Work
from fasttree.kernels.records import Array, Record
from fasttree.progress import progress
from fasttree.threads import Threads
from fasttree.tree.tree import Tree


class Grower:
    """Encodes the examples. Unless it is `reused` it grows one tree, in place of the encoding."""

    def __init__(
        self, examples: Examples, settings: Settings, threads: Threads, reused: bool = False
    ) -> None:
        self.n_labels = sum(examples.class_sizes)
        if self.n_labels > MAX_CLASSES:
            raise ValueError(
                f"y has {self.n_labels:,} classes; the limit is {MAX_CLASSES:,}. "
                "If it holds quantities, use a regressor."
            )
        table = examples.table
        if table.n_rows * len(table.schema.types) <= MIN_SHARED_CELLS:
            threads = Threads(1)
        self.examples, self.settings = examples, settings
        self.threads, self.reused = threads, reused
        self.y, self.weights, self.units = rescale(examples, settings)
        if suits_sparse(table, settings):
            self.encoding = encode_sparse(table, self.weights)
        else:
            may_bin = settings.criterion != "absolute_error"
            self.encoding = encode(table, self.weights, threads, may_bin)
        features = self.encoding.features
        self.schema = _noting_missing(table.schema, features["has_missing"].tolist())
        self.max_levels = int((features["n_levels"] * features["is_categorical"]).max())
        self.shares_rows = settings.missing == "spread" and bool(features["has_missing"].any())
        self.table_weight = _total(self.weights, table.n_rows)
        self.policy = algorithm.policy_for(settings, examples, self.encoding, self.table_weight)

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
            schedule = Schedule(work, self.n_labels, settings.max_leaves, threads, report)
            branches = schedule.run(root, self.shares_rows)
        del work, schedule
        draft, priorities = join(branches, self.schema, self.examples.class_sizes)
        set_thresholds(draft.tests, self.examples.table, snaps=settings.selection == "c45")
        self.units.restore(draft)
        tree, sources = draft.cut_with_sources()
        if settings.max_leaves is not None:
            tree = best_first(tree, priorities[sources], settings.max_leaves)
        return tree

    def lay_out(self, repeats: Array | None, threads: Threads) -> Work:
        """All that the kernels need for one tree, but for jobs and scratch."""
        settings, y, weights, rows = self.settings, self.y, self.weights, None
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
        sample = sample_of(self.encoding, rows, weights, threads)
        none: Any = None
        return Work(
            target=algorithm.target_for(settings, y, weights, self.n_labels),
            impurity=algorithm.impurity_for(settings),
            policy=self.policy,
            categories=algorithm.categories_for(settings, self.max_levels),
            missing=algorithm.missing_for(settings),
            constraint=algorithm.constraint_for(settings, len(self.encoding.features)),
            storage=algorithm.storage_for(self.encoding, sample.rows),
            rules=self._rules(_total(weights, y.shape[1])),
            sample=sample,
            job=none,
            scratch=none,
        )

    def _rules(self, total_weight: float) -> Rules:
        settings, unit = self.settings, self.units.impurity
        max_depth = min(settings.max_depth or NEVER, (settings.max_leaves or NEVER) - 1)
        n_features = len(self.encoding.features)
        return Rules(
            max_depth=max_depth,
            min_rows_split=settings.min_rows_split,
            min_rows_leaf=settings.min_rows_leaf,
            min_weight_leaf=settings.min_weight_fraction_leaf * total_weight,
            min_impurity=settings.min_impurity / unit,
            min_gain=settings.min_gain / unit,
            min_weighted_gain=settings.min_impurity_decrease * total_weight / unit,
            min_priority=0.0,
            table_weight=self.table_weight,
            max_features=min(settings.max_features or n_features, n_features),
            max_branches=2 if settings.categories == "subsets" else max(self.max_levels, 2) + 1,
            max_levels=self.max_levels,
            needs_wide=settings.missing == "surrogate" or settings.criterion == "absolute_error",
            cells_per_row=algorithm.cells_per_row(
                settings, self.encoding, len(self.y), self.n_labels
            ),
        )


def root_task(n_rows: int, seed: int) -> Record:
    task = np.zeros(1, TASK)
    task["end"], task["free"], task["seed"] = n_rows, n_rows, seed
    task["priority"], task["least_value"], task["most_value"] = math.inf, -math.inf, math.inf
    return task[0]


def _total(weights: Array, n_rows: int) -> float:
    return float(weights.sum() if len(weights) else n_rows)


def _noting_missing(schema: Schema, has_missing: list[int]) -> Schema:
    """The schema, with each column's `has_missing` set. Columns may share one type."""
    pairs = list(zip(schema.types, has_missing, strict=True))
    noted = {
        (column, missing): dataclasses.replace(column, has_missing=bool(missing))
        for column, missing in set(pairs)
    }
    return Schema(tuple(noted[pair] for pair in pairs), schema.names)
