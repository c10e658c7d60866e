"""Trees as ONNX's TreeEnsemble operator, whose nodes all have two branches.

A leaf of the operator holds a single number, so it holds the row of a table: the operator gives
each tree's row, and the class shares are looked up afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fasttree.export.conditions import CategoryTest, Split, split_at
from fasttree.export.onnx_graph import Graph
from fasttree.kernels.records import STOP, UNDECIDED, Array, record
from fasttree.tree.ranges import starts_of
from fasttree.tree.tree import Tree

_AT_MOST, _MEMBER = 0, 6  # the operator's BRANCH_LEQ and BRANCH_MEMBER

# `yes` and `no` are the number of a fork, or ~row for a leaf.
_FORK = record(
    feature=np.int64,
    mode=np.uint8,
    threshold=np.float64,
    missing=np.uint8,
    yes=np.int64,
    no=np.int64,
)
_Group = tuple[list[int], int]  # codes, and where they lead


class BinaryTree:
    """One tree's `forks`, the root first, and the `ends`: a node for each row of its table."""

    def __init__(self, tree: Tree, thresholds: Array) -> None:
        nodes, inner = tree.nodes, np.flatnonzero(~tree.is_leaf)
        self.ends, rows = _table_rows(tree)
        self._rows, self._targets = rows, ~rows
        self._targets[inner] = np.arange(len(inner))
        self._codes: dict[int, list[int]] = {}
        splits, tests = nodes[inner], tree.tests[nodes["first_test"][inner]]
        # A lone leaf gets a fork whose branches both lead to it.
        self.forks = np.zeros(max(len(inner), 1), _FORK)
        self.forks["yes"] = self.forks["no"] = ~0
        forks = self.forks[: len(inner)]
        forks["feature"], forks["missing"] = tests["feature"], splits["missing"] == 0
        forks["threshold"] = np.where(tests["n_levels"], 0, thresholds[splits["first_test"]])
        forks["yes"] = self._targets[splits["first_child"]]
        forks["no"] = self._targets[splits["first_child"] + splits["n_children"] - 1]
        n_categories = np.array([column.n_categories for column in tree.schema.types])
        is_simple = (splits["n_children"] == 2) & (splits["missing"] != STOP)
        self._extra: list[tuple[int, int, float, int, int, int]] = []
        for fork in np.flatnonzero(~is_simple | (n_categories[tests["feature"]] > 0)).tolist():
            split = split_at(tree, inner[fork])
            self._replace(fork, inner[fork], split, int(n_categories[split.tests[0].feature]))
        self.forks = np.concatenate([self.forks, np.array(self._extra, _FORK)])

    @property
    def members(self) -> list[float]:
        """The codes that each fork on categories lists, each list ended by NaN."""
        return [code for fork in sorted(self._codes) for code in (*self._codes[fork], np.nan)]

    def _replace(self, fork: int, node: int, split: Split, n_categories: int) -> None:
        """Write a split that takes more than a threshold."""
        targets = dict(enumerate(self._targets[split.children].tolist()))
        targets[STOP] = ~self._rows[node]
        test, missing = split.tests[0], targets[split.missing]
        if isinstance(test, CategoryTest):
            groups = [(list(codes), targets[branch]) for branch, codes in enumerate(test.codes)]
            rest = missing if split.absent == UNDECIDED else targets[STOP]
            self._choose(fork, test.feature, [*groups, ([n_categories], missing)], rest)
        elif n_categories:  # any category against none
            self._choose(fork, test.feature, [([n_categories], missing)], targets[0])
        else:
            threshold = self.forks[fork]["threshold"]
            known = self._add((test.feature, _AT_MOST, threshold, 0, targets[0], targets[1]))
            self.forks[fork] = test.feature, _AT_MOST, np.inf, 0, known, missing

    def _choose(self, fork: int, feature: int, groups: list[_Group], rest: int) -> None:
        groups = [(codes, target) for codes, target in groups if codes and target != rest]
        if groups:
            self.forks[fork] = self._halve(fork, feature, groups, rest)
        else:
            self.forks[fork] = feature, _AT_MOST, 0.0, 0, rest, rest

    def _halve(
        self, fork: int, feature: int, groups: list[_Group], rest: int
    ) -> tuple[int, int, float, int, int, int]:
        """A fork that parts the first half of the groups from the others and from the rest."""
        first, second = groups[: (len(groups) + 1) // 2], groups[(len(groups) + 1) // 2 :]
        self._codes[fork] = [code for codes, _ in first for code in codes]
        yes = self._subtree(feature, first[:-1], first[-1][1])
        return feature, _MEMBER, 0.0, 0, yes, self._subtree(feature, second, rest)

    def _subtree(self, feature: int, groups: list[_Group], rest: int) -> int:
        if not groups:
            return rest
        fork = self._add((0, 0, 0.0, 0, 0, 0))
        self._extra[fork - len(self.forks)] = self._halve(fork, feature, groups, rest)
        return fork

    def _add(self, fork: tuple[int, int, float, int, int, int]) -> int:
        self._extra.append(fork)
        return len(self.forks) + len(self._extra) - 1


def _table_rows(tree: Tree) -> tuple[Array, Array]:
    """The nodes where rows can end, those of one class counted once; and each node's row."""
    nodes = tree.nodes
    ends = np.flatnonzero((nodes["missing"] == STOP) | (nodes["absent"] == STOP))
    keys = ends.copy()
    if len(tree.class_sizes) == 1:
        is_pure = nodes["n_counts"][ends] == 1
        pure = nodes[ends[is_pure]]
        held = tree.counts["label"][pure["first_count"]].astype(np.int64)
        keys[is_pure] = ~(held * tree.class_sizes[0] + pure["label"])
    rows = np.zeros(len(nodes), np.int64)
    _, firsts, rows[ends] = np.unique(keys, return_index=True, return_inverse=True)
    return ends[firsts], rows


def find_rows(graph: Graph, matrix: str, places: Array, trees: Sequence[BinaryTree]) -> str:
    """(rows, trees): the row of its table that each tree leads to."""
    n_forks, n_rows = np.array([(len(tree.forks), len(tree.ends)) for tree in trees]).T
    roots, first_leaves = starts_of(n_forks), starts_of(n_rows)
    members = np.array([code for tree in trees for code in tree.members])
    graph.reserve(32 * int(n_forks.sum()) + 12 * int(n_rows.sum()) + members.nbytes)
    forks = np.concatenate([tree.forks for tree in trees])
    branches = {}
    for side, name in (("yes", "true"), ("no", "false")):
        is_leaf = forks[side] < 0
        leaves, others = (
            ~forks[side] + first_leaves.repeat(n_forks),
            forks[side] + roots.repeat(n_forks),
        )
        branches[f"nodes_{name}leafs"] = is_leaf.astype(int).tolist()
        branches[f"nodes_{name}nodeids"] = np.where(is_leaf, leaves, others).tolist()
    rows = graph.apply(
        "TreeEnsemble",
        matrix,
        n_targets=len(trees),
        tree_roots=roots.tolist(),
        nodes_featureids=places[forks["feature"]].tolist(),
        nodes_modes=forks["mode"],
        nodes_splits=forks["threshold"],
        nodes_missing_value_tracks_true=forks["missing"].tolist(),
        membership_values=members if len(members) else None,
        leaf_targetids=np.arange(len(trees)).repeat(n_rows).tolist(),
        leaf_weights=np.concatenate([np.arange(size, dtype=np.float64) for size in n_rows]),
        **branches,
    )
    return graph.cast(rows, np.int64)
