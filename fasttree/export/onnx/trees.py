"""Trees as ONNX's TreeEnsembleRegressor operator, whose only test is `value <= threshold`.

A split on categories, or one with more than two routes, is therefore expanded into several such
tests. The operator compares doubles but returns float32, so a leaf returns only a row number. The
class shares or means are then looked up in a table of doubles.

The newer operator TreeEnsemble has sets of categories, but ONNX Runtime 1.22 takes exponential time
to load them and gives wrong answers for forests.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fasttree.export.onnx.graph import Graph
from fasttree.kernels.records import STOP, UNDECIDED, Array, record
from fasttree.tree.conditions import CategoryTest, Split, split_at
from fasttree.tree.tree import Tree

# A binary test. Its targets `yes` and `no` are the number of another test, or ~row for a leaf.
# NaN takes `yes` where `missing` is set. Several tests may lead to the same one, but ONNX Runtime
# allows that only through their `yes`.
_TEST = record(feature=np.int64, threshold=np.float64, missing=np.int64, yes=np.int64, no=np.int64)
_Test = tuple[int, float, int, int, int]

_BYTES_PER_TEST = 110  # about what a test and its leaf take in the file


class BinaryTree:
    """One tree as binary `tests`, the root first.

    `table_nodes` has, for each row number that a leaf can return, the node whose scores it means.
    """

    def __init__(self, tree: Tree, thresholds: Array) -> None:
        nodes, inner = tree.nodes, np.flatnonzero(~tree.is_leaf)
        self.table_nodes, rows = _table_rows(tree)
        self._rows, self._targets = rows, ~rows
        self._targets[inner] = np.arange(len(inner))
        splits = nodes[inner]
        features = tree.tests["feature"][splits["first_test"]]
        # A lone leaf gets a test whose branches both lead to it.
        self.tests = np.zeros(max(len(inner), 1), _TEST)
        self.tests["yes"] = self.tests["no"] = ~0
        tests = self.tests[: len(inner)]
        tests["feature"], tests["missing"] = features, splits["missing"] == 0
        tests["threshold"] = thresholds[splits["first_test"]]
        tests["yes"] = self._targets[splits["first_child"]]
        tests["no"] = self._targets[splits["first_child"] + splits["n_children"] - 1]
        n_categories = tree.schema.n_categories[features]
        is_simple = (splits["n_children"] == 2) & (splits["missing"] != STOP) & (n_categories == 0)
        self._extra: list[_Test] = []
        for test in np.flatnonzero(~is_simple).tolist():
            split = split_at(tree, inner[test])
            self.tests[test] = self._expand(test, inner[test], split, int(n_categories[test]))
        self.tests = np.concatenate([self.tests, np.array(self._extra, _TEST)])

    def _expand(self, test: int, node: int, split: Split, n_categories: int) -> _Test:
        """Add the tests for a split that needs more than one, and return the first of them."""
        targets = dict(enumerate(self._targets[split.children].tolist()))
        targets[STOP] = ~int(self._rows[node])
        original, missing = split.tests[0], targets[split.missing]
        if not n_categories:
            threshold = self.tests[test]["threshold"]
            unknown = self._via_yes(original.feature, missing)
            rest = self._add((original.feature, np.inf, 0, targets[1], unknown))
            return original.feature, threshold, 0, targets[0], rest
        by_code = {n_categories: missing}
        others = targets[0]  # right for a split that only separates the missing values
        if isinstance(original, CategoryTest):
            by_code |= {
                code: targets[at] for at, codes in enumerate(original.codes) for code in codes
            }
            others = missing if split.absent == UNDECIDED else targets[STOP]
        return self._search(original.feature, _runs(by_code, others))

    def _search(self, feature: int, runs: list[tuple[int, int]]) -> _Test:
        """A binary search for the run that holds a code."""
        middle = (len(runs) + 1) // 2
        low, high = runs[:middle], runs[middle:] or runs
        yes = self._add(self._search(feature, low)) if len(low) > 1 else low[0][1]
        if len(high) > 1:
            return feature, low[-1][0], 0, yes, self._add(self._search(feature, high))
        return feature, low[-1][0], 0, yes, self._via_yes(feature, high[0][1])

    def _via_yes(self, feature: int, target: int) -> int:
        """A target for a `no` that sends every row on, through a `yes`, to a shared target."""
        return target if target < 0 else self._add((feature, np.inf, 1, target, ~0))

    def _add(self, test: _Test) -> int:
        self._extra.append(test)
        return len(self.tests) + len(self._extra) - 1


def _runs(by_code: dict[int, int], others: int) -> list[tuple[int, int]]:
    """The last code and the target of each run of codes that lead to the same place."""
    gaps = {code - 1: others for code in by_code if code}
    ends = sorted((gaps | by_code).items())
    following = [target for _, target in ends[1:]]
    return [end for end, later in zip(ends, [*following, None], strict=True) if end[1] != later]


def _table_rows(tree: Tree) -> tuple[Array, Array]:
    """The node of each row of the table, and the row of each node.

    Only nodes where a prediction can end have a row, and pure nodes of one class share theirs.
    """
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


def find_rows(graph: Graph, matrix: str, columns: Array, trees: Sequence[BinaryTree]) -> str:
    """Add the operator. Its result, of shape (rows, trees), is a row of each tree's table."""
    graph.reserve(_BYTES_PER_TEST * sum(len(tree.tests) for tree in trees))
    parts = [_attributes(number, tree.tests, columns) for number, tree in enumerate(trees)]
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


def _attributes(number: int, tests: Array, columns: Array) -> dict[str, Array]:
    """The operator's attributes for one tree: its tests, then a leaf for each branch that ends."""
    branches = np.stack([tests["yes"], tests["no"]])
    rows = ~branches[branches < 0]
    leaves = branches[branches < 0] = len(tests) + np.arange(len(rows))
    of_tests = {
        "threshold": tests["threshold"],
        "nodes_featureids": columns[tests["feature"]],
        "nodes_missing_value_tracks_true": tests["missing"],
        "nodes_truenodeids": branches[0],
        "nodes_falsenodeids": branches[1],
    }
    n_nodes = len(tests) + len(rows)
    return {
        **{name: np.pad(values, (0, len(rows))) for name, values in of_tests.items()},
        "is_leaf": (np.arange(n_nodes) >= len(tests)).astype(np.intp),
        "nodes_treeids": np.full(n_nodes, number),
        "nodes_nodeids": np.arange(n_nodes),
        "target_treeids": np.full(len(rows), number),
        "target_nodeids": leaves,
        "target_ids": np.full(len(rows), number),
        "target_weights": rows.astype(np.float64),
    }
