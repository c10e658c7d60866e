"""Overlapping rules that vote.

A rule gives its confidence to its class, and shares the rest of one vote evenly among all the
classes. A row's probabilities are the mean vote of the rules that it meets, or else the default's.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fasttree.frozen import Frozen, read_only
from fasttree.kernels.records import Array, Record
from fasttree.tree.ranges import positions_in, starts_of
from fasttree.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class RuleSet(Frozen):
    """Each condition is a node of `tree`: a row meets it by having a value that leads there."""

    tree: Tree
    rules: Array  # RULE; the last is the default, and the only one with no conditions
    conditions: Array  # int32, one rule after another
    observed: Array | None = None  # the confidences without costs and boosting, if those had a part

    def __post_init__(self) -> None:
        read_only(self.rules)
        read_only(self.conditions)

    def __iter__(self) -> Iterator[tuple[Record, list[int]]]:
        """Each rule but the default, with its conditions."""
        starts = starts_of(self.rules["n_conditions"]).tolist()
        for rule, start in zip(self.rules[:-1], starts, strict=False):
            yield rule, self.conditions[start : start + rule["n_conditions"]].tolist()

    @property
    def default(self) -> Record:
        return self.rules[-1]

    @property
    def features(self) -> Array:
        """The column of each condition."""
        features: Array = self.tree.feature[self.tree.nodes["parent"][self.conditions]]
        return features

    @property
    def n_leaves(self) -> int:
        """The number of rules, which are to a rule set what leaves are to a tree."""
        return len(self.rules) - 1

    @property
    def max_depth(self) -> int:
        """The most conditions in any rule."""
        return int(self.rules["n_conditions"].max())

    def compute_feature_importances(self) -> Array:
        """Each column's share of the rules' supports, which their conditions divide evenly."""
        rules = self.rules[:-1]
        parts = np.repeat(rules["support"] / rules["n_conditions"], rules["n_conditions"])
        totals = np.bincount(self.features, parts, self.tree.n_features)
        return np.asarray(totals / (totals.sum() or 1))

    def only(self, chosen: Array) -> RuleSet:
        """These rules, and the default."""
        sizes = self.rules["n_conditions"]
        conditions = self.conditions[positions_in(starts_of(sizes)[chosen], sizes[chosen])]
        kept = np.append(chosen, -1)
        observed = None if self.observed is None else self.observed[kept]
        return RuleSet(self.tree, self.rules[kept], conditions, observed)

    def vote(self, rule: Record, label: int) -> float:
        """The share of one rule's vote that goes to a class."""
        confidence = float(rule["confidence"])
        return confidence * int(rule["label"] == label) + (1 - confidence) / self.tree.max_n_classes
