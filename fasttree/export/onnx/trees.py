"""Trees as ONNX's TreeEnsembleRegressor operator, in which every node asks "at most this?".

The operator compares doubles but returns float32, so a leaf gives the row of a table, where the
class shares or means are looked up afterwards. Its successor, TreeEnsemble, has sets of categories,
but ONNX Runtime 1.22 takes exponential time to load them and gives wrong answers for forests.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fasttree.export.onnx.graph import Graph
from fasttree.kernels.records import STOP, UNDECIDED, Array, record
from fasttree.tree.conditions import CategoryTest, Split, split_at
from fasttree.tree.tree import Tree

# `yes` and `no` are the number of a fork, or ~row for a leaf. NaN takes `yes` where `missing`.
# Several forks may lead to the same one, but ONNX Runtime allows that only by their `yes`.
_FORK = record(feature=np.int64, threshold=np.float64, missing=np.int64, yes=np.int64, no=np.int64)
_Fork = tuple[int, float, int, int, int]

_BYTES_PER_FORK = 110  # in the model, with its leaf


class BinaryTree:
    """One tree's `forks`, the root first, and the `ends`: a node for each row of its table."""

    def __init__(self, tree: Tree, thresholds: Array) -> None:
        nodes, inner = tree.nodes, np.flatnonzero(~tree.is_leaf)
        self.ends, rows = _table_rows(tree)
        self._rows, self._targets = rows, ~rows
        self._targets[inner] = np.arange(len(inner))
        splits = nodes[inner]
        features = tree.tests["feature"][splits["first_test"]]
        # A lone leaf gets a fork whose branches both lead to it.
        self.forks = np.zeros(max(len(inner), 1), _FORK)
        self.forks["yes"] = self.forks["no"] = ~0
        forks = self.forks[: len(inner)]
        forks["feature"], forks["missing"] = features, splits["missing"] == 0
        forks["threshold"] = thresholds[splits["first_test"]]
        forks["yes"] = self._targets[splits["first_child"]]
        forks["no"] = self._targets[splits["first_child"] + splits["n_children"] - 1]
        n_categories = tree.schema.n_categories[features]
        is_simple = (splits["n_children"] == 2) & (splits["missing"] != STOP) & (n_categories == 0)
        self._extra: list[_Fork] = []
        for fork in np.flatnonzero(~is_simple).tolist():
            split = split_at(tree, inner[fork])
            self.forks[fork] = self._expand(fork, inner[fork], split, int(n_categories[fork]))
        self.forks = np.concatenate([self.forks, np.array(self._extra, _FORK)])

    def _expand(self, fork: int, node: int, split: Split, n_categories: int) -> _Fork:
        """The first of the forks for a split that takes more than one."""
        targets = dict(enumerate(self._targets[split.children].tolist()))
        targets[STOP] = ~int(self._rows[node])
        test, missing = split.tests[0], targets[split.missing]
        if not n_categories:
            threshold = self.forks[fork]["threshold"]
            unknown = self._via_yes(test.feature, missing)
            rest = self._add((test.feature, np.inf, 0, targets[1], unknown))
            return test.feature, threshold, 0, targets[0], rest
        by_code = {n_categories: missing}
        others = targets[0]  # as where the test only parts the missing values from all the others
        if isinstance(test, CategoryTest):
            by_code |= {code: targets[at] for at, codes in enumerate(test.codes) for code in codes}
            others = missing if split.absent == UNDECIDED else targets[STOP]
        return self._search(test.feature, _runs(by_code, others))

    def _search(self, feature: int, runs: list[tuple[int, int]]) -> _Fork:
        """A binary search for the run that holds a code."""
        middle = (len(runs) + 1) // 2
        low, high = runs[:middle], runs[middle:] or runs
        yes = self._add(self._search(feature, low)) if len(low) > 1 else low[0][1]
        if len(high) > 1:
            return feature, low[-1][0], 0, yes, self._add(self._search(feature, high))
        return feature, low[-1][0], 0, yes, self._via_yes(feature, high[0][1])

    def _via_yes(self, feature: int, target: int) -> int:
        """Something for a `no` that leads every row to a target that other forks lead to too."""
        return target if target < 0 else self._add((feature, np.inf, 1, target, ~0))

    def _add(self, fork: _Fork) -> int:
        self._extra.append(fork)
        return len(self.forks) + len(self._extra) - 1


def _runs(by_code: dict[int, int], others: int) -> list[tuple[int, int]]:
    """The last code and the target of each run of codes that lead to the same place."""
    gaps = {code - 1: others for code in by_code if code}
    ends = sorted((gaps | by_code).items())
    following = [target for _, target in ends[1:]]
    return [end for end, later in zip(ends, [*following, None], strict=True) if end[1] != later]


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
    graph.reserve(_BYTES_PER_FORK * sum(len(tree.forks) for tree in trees))
    parts = [_attributes(number, tree.forks, places) for number, tree in enumerate(trees)]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    modes = np.array([b"BRANCH_LEQ", b"LEAF"], object)[joined.pop("is_leaf")]
    rows = graph.apply(
        "TreeEnsembleRegressor",
        matrix,
        n_targets=len(trees),
        nodes_modes=modes.tolist(),
        nodes_values_as_tensor=joined.pop("threshold"),
        **{name: values.tolist() for name, values in joined.items()},
    )
    return graph.cast(rows, np.int64)


def _attributes(number: int, forks: Array, places: Array) -> dict[str, Array]:
    """One tree's nodes: its forks, then a leaf for each branch that ends."""
    branches = np.stack([forks["yes"], forks["no"]])
    rows = ~branches[branches < 0]
    leaves = branches[branches < 0] = len(forks) + np.arange(len(rows))
    of_forks = {
        "threshold": forks["threshold"],
        "nodes_featureids": places[forks["feature"]],
        "nodes_missing_value_tracks_true": forks["missing"],
        "nodes_truenodeids": branches[0],
        "nodes_falsenodeids": branches[1],
    }
    n_nodes = len(forks) + len(rows)
    return {
        **{name: np.pad(values, (0, len(rows))) for name, values in of_forks.items()},
        "is_leaf": (np.arange(n_nodes) >= len(forks)).astype(np.intp),
        "nodes_treeids": np.full(n_nodes, number),
        "nodes_nodeids": np.arange(n_nodes),
        "target_treeids": np.full(len(rows), number),
        "target_nodeids": leaves,
        "target_ids": np.full(len(rows), number),
        "target_weights": rows.astype(np.float64),
    }
