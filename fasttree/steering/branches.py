"""Grow and prune one branch as if it were part of a tree on the whole table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from fasttree.growth.grower import Grower
from fasttree.growth.settings import Settings
from fasttree.inputs.cases import NoFoldsError
from fasttree.inputs.examples import Examples
from fasttree.kernels.records import Array
from fasttree.pruning import CostComplexity, ErrorBased, MinimumError, Pessimistic
from fasttree.pruning.costs import with_costs_as_errors
from fasttree.pruning.data import PruningData
from fasttree.pruning.method import Method
from fasttree.pruning.path import apply_ccp_alpha
from fasttree.threads import Threads
from fasttree.tree.tree import Tree


class Branch(NamedTuple):
    """A subtree that is to be grown."""

    repeats: Array  # the share of each of the table's rows that reaches it
    settings: Settings  # with the depth, the leaves and the bounds that are left to it
    share: float  # of the whole tree's weight; a price per unit of weight is divided by this

    def examples(self, whole: Examples) -> Examples:
        """Its rows. To folds and splitters, the table's other rows have weight 0."""
        rows = np.flatnonzero(self.repeats)
        part = whole.take(rows) if (self.repeats[rows] == 1).all() else whole.part(self.repeats)
        counts = None if whole.sample_weight is None else (whole.sample_weight * self.repeats)[rows]
        return replace(
            _Part(**vars(part)),
            kept=rows if whole.kept is None else whole.kept[rows],
            n_dropped=whole.n_dropped + len(whole.y) - len(rows),
            sample_weight=counts,
            groups=whole.groups and whole.groups.take(rows),
            given=whole.given,
        )


class _Part(Examples):
    def as_counts(self) -> Examples:
        """The whole table has set the scale of the weights."""
        return self


def regrow(
    grower: Grower, branch: Branch, whole: PruningData, method: Method | None, ccp_alpha: float
) -> Tree:
    """The pruned subtree. `grower` and `whole` have all the rows, and the grower is `reused`."""
    own = replace(whole, examples=branch.examples(whole.examples), settings=branch.settings)
    data = _BranchData(**vars(own), whole=grower, repeats=branch.repeats)
    if isinstance(method, CostComplexity) and method.alpha is not None:
        method = replace(method, alpha=method.alpha / branch.share)
    if method is None or limits_leaves(method):
        tree = data.grower().grow()
    elif isinstance(method, Pessimistic | MinimumError | ErrorBased):
        # These would scale up weights that average under 1, which a part of the table may have.
        grown = data.grower().grow()
        n_rows, weight = grown.nodes[["n_rows", "weight"]].item(0)
        pruned = method._prune(_with_rows(grown, max(1, min(n_rows, int(weight)))), data).tree
        tree = _with_rows(pruned, n_rows)
    else:
        if method._rows_needed:
            _ = whole.cases  # Groups that are wrong for the whole table are the user's to mend.
        try:
            tree = method._grow(data).tree
        except NoFoldsError:  # No held-out row could show that a split is worth keeping.
            tree = data.grower().grow()
            tree = tree.cut(np.ones(tree.node_count, np.bool_))
    return apply_ccp_alpha(tree, ccp_alpha / branch.share)


def limits_leaves(method: Method | None) -> TypeGuard[CostComplexity]:
    """Whether the method prunes to a size, which the branches of a split must then share."""
    return isinstance(method, CostComplexity) and method.n_leaves is not None


def _with_rows(tree: Tree, n_rows: int) -> Tree:
    nodes = tree.nodes.copy()
    nodes["n_rows"][0] = n_rows
    return replace(tree, nodes=nodes)


@dataclass(frozen=True, kw_only=True)
class _BranchData(PruningData):
    """Its trees grow on the whole table's encoding, on which ties and C4.5's cuts depend."""

    whole: Grower
    repeats: Array

    def grower(self, reused: bool = False) -> Any:
        return _BranchGrower(self)


class _BranchGrower:
    """What pruning needs of a `Grower`."""

    def __init__(self, data: _BranchData) -> None:
        self._data, self._rows = data, np.flatnonzero(data.repeats)
        self._grower, self.threads = data.whole.with_settings(**vars(data.settings)), data.threads

    def grow(self, repeats: Array | None = None, threads: Threads | None = None) -> Tree:
        shares = self._data.repeats.copy()
        if repeats is not None:
            shares[self._rows] *= repeats
        return with_costs_as_errors(self._grower.grow(shares, threads=threads), self._data.costs)
