"""Settings as they apply to one table: the start and the end of every way to grow a tree."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from fasttree.growth import algorithm
from fasttree.growth.assembly import best_first
from fasttree.growth.encoding import Encoding
from fasttree.growth.settings import Settings
from fasttree.growth.units import Units
from fasttree.inputs.cases import read_counts
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.work import MAX_CLASSES, NEVER, Rules, Sample, Work
from fasttree.kernels.records import Array
from fasttree.threads import Threads, shares
from fasttree.tree.adjustments import Adjustments
from fasttree.tree.tree import NODES_PER_TASK, DraftTree, Tree


class Recipe(NamedTuple):
    """It holds no rows, so it serves for any part of the table, on any machine."""

    settings: Settings
    units: Units
    n_labels: int
    max_levels: int
    max_plain_levels: int
    table_weight: float
    case_weight: float = 0.0  # in a table of counts

    @classmethod
    def of(
        cls, examples: Examples, settings: Settings, features: Array, weights: Array, units: Units
    ) -> Recipe:
        """`features` are the encoding's; `weights` and `units` are from `rescale`."""
        max_levels = max((features["n_levels"] * features["is_categorical"]).tolist())
        weight = total_weight(weights, examples.table.n_rows)
        max_plain_levels = algorithm.max_plain_levels(settings, examples.table.n_rows)
        n_labels = sum(examples.class_sizes)
        return cls(settings, units, n_labels, max_levels, max_plain_levels, weight)

    @property
    def has_many_levels(self) -> bool:
        return self.max_levels > self.max_plain_levels

    def counting_cases(self, examples: Examples) -> Recipe:
        """In a table of counts, the correction for chance goes by cases and not by rows."""
        if examples.weights is None or (counts := read_counts(examples)) is None:
            return self
        return self._replace(case_weight=self.table_weight / float(counts.sum()))

    @property
    def max_depth(self) -> int:
        return min(self.settings.max_depth or NEVER, (self.settings.max_leaves or NEVER) - 1)

    def work(
        self, policy: Any, encoding: Encoding, y: Array, sample: Sample, root_weight: float
    ) -> Work:
        """All that the kernels need to grow on a sample, but for jobs and scratch."""
        settings = self.settings
        none: Any = None
        return Work(
            target=algorithm.target_for(settings, y, sample.weights, self.n_labels),
            impurity=algorithm.impurity_for(settings),
            policy=policy,
            categories=algorithm.categories_for(settings, self.max_levels),
            missing=algorithm.missing_for(settings),
            constraint=algorithm.constraint_for(settings, len(encoding.features)),
            storage=algorithm.storage_for(encoding, sample.rows),
            rules=self._rules(encoding, len(y), root_weight),
            sample=sample,
            job=none,
            scratch=none,
        )

    def finish(
        self, draft: DraftTree, priorities: Array, is_in_order: bool, threads: Threads
    ) -> Tree:
        """The tree for a draft from `join`, once that has its thresholds."""
        if self.settings.is_constrained:
            draft = self._noting_unclipped(draft)
        if self.settings.max_leaves is not None:
            tree, sources = draft.cut_with_sources()
            is_kept = best_first(tree, priorities[sources], self.settings.max_leaves)
            # New leaves keep their own counts: how far growth went below them depends on timing.
            draft.nodes["n_children"][sources[~is_kept]] = 0
        self.units.restore_counts(draft)
        parts = shares(len(draft.nodes), min(len(draft.nodes) // NODES_PER_TASK, 4 * threads.count))
        threads.map(lambda part: self.units.restore_nodes(draft, slice(*part)), parts)
        if not is_in_order or self.settings.max_leaves is not None:
            return draft.cut()
        threads.map(lambda part: draft.describe(*part), parts)
        return draft.finished()

    def _noting_unclipped(self, draft: DraftTree) -> DraftTree:
        """Take what `clip_value` left in `errors`."""
        unclipped = draft.nodes["errors"] * self.units.target
        draft.nodes["errors"] = 0
        if not self.settings.monotonic:
            return draft
        return replace(draft, adjustments=Adjustments(unclipped=unclipped))

    def _rules(self, encoding: Encoding, n_outputs: int, root_weight: float) -> Rules:
        settings, unit, n_features = self.settings, self.units.impurity, len(encoding.features)
        return Rules(
            max_depth=self.max_depth,
            min_rows_split=settings.min_rows_split,
            min_rows_leaf=settings.min_rows_leaf,
            min_weight_leaf=settings.min_weight_fraction_leaf * root_weight,
            min_impurity=settings.min_impurity / unit,
            min_gain=settings.min_gain / unit,
            min_weighted_gain=settings.min_impurity_decrease * root_weight / unit,
            min_priority=0.0,
            table_weight=self.table_weight,
            max_features=min(settings.max_features or n_features, n_features),
            max_branches=2 if settings.categories == "subsets" else max(self.max_levels, 2) + 1,
            max_levels=self.max_levels,
            max_plain_levels=self.max_plain_levels,
            case_weight=self.case_weight,
            is_unlimited=settings.is_unlimited,
            needs_floats=settings.missing == "surrogate" or settings.criterion == "absolute_error",
            is_best_first=settings.max_leaves is not None,
            cells_per_row=algorithm.cells_per_row(settings, encoding, n_outputs, self.n_labels),
        )


def count_labels(examples: Examples) -> int:
    """The classes of all the outputs. More than the kernels can number are refused."""
    n_labels = sum(examples.class_sizes)
    if n_labels > MAX_CLASSES:
        raise ValueError(
            f"y has {n_labels:,} classes; the limit is {MAX_CLASSES:,}. "
            "If it holds quantities, use a regressor."
        )
    return n_labels


def total_weight(weights: Array, n_rows: int) -> float:
    return float(weights.sum() if len(weights) else n_rows)
