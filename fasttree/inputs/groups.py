"""Groups of rows that belong together, and are held out together or not at all."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fasttree.inputs.columns.vector import read_vector
from fasttree.inputs.containers.container import as_column
from fasttree.inputs.distinct import factorize
from fasttree.inputs.targets.y import sorted_labels
from fasttree.kernels.records import Array


class Periods(NamedTuple):
    """As `groups`: each row's time. What is held out then comes after what is learnt from."""

    times: Any


@dataclass(frozen=True, eq=False)
class Groups:
    codes: Array  # each row's group, numbered from 0 in sorted order; every number occurs
    are_periods: bool = False

    @property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    def take(self, rows: Array) -> Groups:
        return Groups(factorize(self.codes[rows])[1], self.are_periods)

    def rarest(self, labels: Array) -> Array:
        """Each group's rarest class. Folds that are stratified by it all get some of that class."""
        by_rarity = np.argsort(np.bincount(labels), kind="stable")
        ranks = np.full(len(self.sizes), len(by_rarity))
        np.minimum.at(ranks, self.codes, np.argsort(by_rarity)[labels])
        return np.asarray(by_rarity[ranks])

    def by_size(self, order: Array) -> Array:
        """The groups from large to small, and otherwise in this order, to deal them out evenly."""
        return np.asarray(order[np.argsort(-self.sizes[order], kind="stable")])


def read_groups(groups: Any, n_rows: int) -> Groups:
    are_periods = isinstance(groups, Periods)
    column = as_column(groups.times if are_periods else groups)
    if column is None:
        given = f"shape {groups.shape}" if hasattr(groups, "shape") else f"{groups!r:.60}"
        raise TypeError(
            f"groups must be one column with a label for each row, such as X['customer']; got "
            f"{given}."
        )
    if len(column) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows, but groups has {len(column)}. Pass one label for each row."
        )
    codes = sorted_labels(read_vector(column), "groups")[1]
    if len(missing := np.flatnonzero(codes < 0)):
        raise ValueError(
            f"groups is missing in {len(missing)} of {n_rows} rows (the first is row "
            f"{missing[0]}). Drop those rows, or give each a group of its own."
        )
    return Groups(factorize(codes)[1], are_periods)
