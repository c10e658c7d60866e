"""What an executable export has to compute."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from fasttree.inputs.schema import Schema
from fasttree.kernels.records import Array
from fasttree.tree.tree import Tree


class Predictor(NamedTuple):
    """The mean of some trees' scores, and from those the likeliest class of each output.

    A score is a class's share, with classes numbered on through all outputs, or an output's mean.
    A lone tree with one output gives a row that ends in a single node that node's own label.
    """

    trees: Sequence[Tree]
    classes: tuple[Array, ...]  # of each output; empty in regression
    deciders: Sequence[Tree] = ()  # where errors have costs: the trees whose scores pick the class

    @property
    def deciding(self) -> Predictor:
        """The same for an export that gives only the prediction."""
        return Predictor(self.deciders or self.trees, self.classes)

    @property
    def schema(self) -> Schema:
        return self.trees[0].schema

    @property
    def n_scores(self) -> int:
        return sum(map(len, self.classes)) or self.trees[0].n_outputs

    @property
    def outputs(self) -> list[range]:
        """The scores of each output."""
        return [
            range(*ends) for ends in pairwise([0, *accumulate(self.trees[0].n_classes.tolist())])
        ]

    @property
    def uses_node_labels(self) -> bool:
        return len(self.trees) == len(self.classes) == 1

    @property
    def features(self) -> list[int]:
        """The columns that any test reads."""
        return sorted(
            {feature for tree in self.trees for feature in tree.tests["feature"].tolist()}
        )


def node_scores(tree: Tree) -> list[dict[int, float]]:
    """The scores of each node, by their number. Classes that it does not hold are left out."""
    if not tree.class_sizes:
        return [dict(enumerate(means)) for means in tree.means.tolist()]
    counts = tree.counts[["label", "weight"]].tolist()
    nodes = tree.nodes[["parent", "n_children", "first_count", "n_counts"]].tolist()
    weights: list[dict[int, float]] = [{} for _ in nodes]
    for index, (parent, n_children, first, n_counts) in reversed(list(enumerate(nodes))):
        if not n_children:
            weights[index] = dict(counts[first : first + n_counts])
        if index:
            sums = weights[parent]
            for label, weight in weights[index].items():
                sums[label] = sums.get(label, 0.0) + weight
    output_of = [output for output, size in enumerate(tree.class_sizes) for _ in range(size)]
    return [_as_shares(own, output_of) for own in weights]


def _as_shares(weights: dict[int, float], output_of: list[int]) -> dict[int, float]:
    totals = [0.0] * (output_of[-1] + 1)
    for label, weight in weights.items():
        totals[output_of[label]] += weight
    return {label: weights[label] / totals[output_of[label]] for label in sorted(weights)}


def needs(package: str, extra: str) -> ImportError:
    return ImportError(f"This export needs {package}: pip install 'fasttree[{extra}]'")
