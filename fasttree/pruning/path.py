"""The cost-complexity path of a tree."""

from __future__ import annotations

import numpy as np

from fasttree.kernels.prune.weakest_links import LINK, find_alphas
from fasttree.kernels.records import Array
from fasttree.pruning.method import TIED
from fasttree.pruning.subtrees import NestedTrees, sum_children
from fasttree.tree.tree import Tree


class Path(NestedTrees):
    """The trees that are best for loss + alpha * leaves, by rising alpha."""

    def __init__(self, tree: Tree, loss: str) -> None:
        self.loss = loss
        nodes, total = tree.nodes, tree.nodes["weight"][0]
        if loss == "errors":
            self._as_leaf = nodes["errors"] / total
        else:
            self._as_leaf = nodes["weight"] / total * nodes["impurity"]
        savings = self._as_leaf - sum_children(tree, self._as_leaf)
        savings[savings <= TIED * self._as_leaf] = 0
        alphas = np.empty(tree.node_count)
        find_alphas(nodes, savings, np.empty(tree.node_count, LINK), alphas)
        super().__init__(tree, alphas, lowest=0.0)

    @property
    def losses(self) -> Array:
        """Each tree's loss on the training rows."""
        return self.totals(self._as_leaf)

    def at(self, alpha: float) -> Tree:
        return self.cut(int(self.step_at(alpha)))


def apply_ccp_alpha(tree: Tree, alpha: float) -> Tree:
    """Prune as scikit-learn does, for which 0 means not at all."""
    if alpha == 0:
        return tree
    return Path(tree, "impurity").at(alpha)
