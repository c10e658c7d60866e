"""C5.0's grower, which can also grow parts of a tree anew."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np

from fasttree.growth.grower import Grower, root_task
from fasttree.growth.sample import sample_of
from fasttree.growth.schedule import Schedule
from fasttree.kernels.grow.selection.c50 import NEARLY
from fasttree.kernels.records import Array
from fasttree.pruning.from_counts import is_futile
from fasttree.threads import Threads
from fasttree.tree.tree import Tree


class C50Grower(Grower):
    """It must be `reused` to `regrow`."""

    def with_selection(self, **changes: Any) -> Self:
        """A grower on the same encoding, with other fields in its `C50` selection."""
        other = copy.copy(self)
        other.selection = self.selection._replace(**changes)
        return other

    def grow(
        self, repeats: Array | None = None, seed: int | None = None, threads: Threads | None = None
    ) -> Tree:
        tree = super().grow(repeats, seed, threads)
        return tree.cut(is_futile(tree, NEARLY))

    def regrow(self, rows: Array, weights: Array, ends: Array, depths: Array) -> Tree:
        """A root without a test, above a subtree for each range of the rows.

        `depths` are those that the subtrees' roots will have, for the sake of `max_depth`.
        Many small subtrees share one call of the kernels, and cost no more than their own rows.
        """
        roots = np.repeat(root_task(len(rows), 0), len(ends))
        roots["start"][1:], roots["end"] = ends[:-1], ends
        y, threads = self.y.take(rows, axis=1), self.threads
        work = self._work(sample_of(self.encoding, rows, y, weights, threads), threads)
        schedule = Schedule(work, self.plan.needs, None, self.shares_rows, threads)
        draft = self._join(schedule.run(roots, range(1, 1 + len(roots))), threads).draft
        draft.nodes["first_child"][0], draft.nodes["n_children"][0] = 1, len(roots)
        tree = draft.cut()
        if self.settings.max_depth is not None:
            firsts = tree.nodes["first_count"]
            above = depths[firsts[1 : 1 + len(ends)].searchsorted(firsts, "right") - 1]
            tree = tree.cut(
                np.append(False, (tree.nodes["depth"] + above)[1:] > self.settings.max_depth)
            )
        return tree.cut(np.append(False, is_futile(tree, NEARLY)[1:]))
