"""The last step of growth in C4.5 and C5.0, which drops subtrees that correct no training error."""

from __future__ import annotations

from fasttree.growth.settings import Settings
from fasttree.kernels.grow.selection.c50 import NEARLY
from fasttree.kernels.prune.subtrees import sum_leaves
from fasttree.tree.tree import Tree

# By selection: a subtree goes if its leaves make `factor` times its root's errors, less `slack`.
_FACTOR_AND_SLACK = {"c45": (1.0, 1e-3), "c50": (NEARLY, 0.0)}


def collapse(tree: Tree, settings: Settings, first_node: int = 0) -> Tree:
    """The tree without such subtrees, from `first_node` on. Other algorithms keep them."""
    if settings.selection not in _FACTOR_AND_SLACK:
        return tree
    factor, slack = _FACTOR_AND_SLACK[settings.selection]
    of_leaves = tree.nodes["errors"].copy()
    sum_leaves(tree.nodes, of_leaves)
    is_cut = of_leaves >= factor * tree.nodes["errors"] - slack
    is_cut[:first_node] = False
    return tree.cut(is_cut)
