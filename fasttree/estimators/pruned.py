"""The result of `cost_complexity_pruning_path`, and the check on pruning a tree a second time."""

from __future__ import annotations

from typing import Any

from fasttree.kernels.records import Array
from fasttree.pruning.cost_complexity import CostComplexity
from fasttree.pruning.method import Method, Pruned
from fasttree.pruning.names import read_method


class PruningPath(dict[str, Array]):
    """`ccp_alphas` and `impurities`, as keys and as attributes, like scikit-learn's result."""

    @property
    def ccp_alphas(self) -> Array:
        return self["ccp_alphas"]

    @property
    def impurities(self) -> Array:
        return self["impurities"]


def check_not_larger(model: Any, method: Method) -> None:
    """A method that cuts nothing may be asking for branches that an earlier one removed."""
    pruning, alpha = getattr(model, "pruning", None), getattr(model, "ccp_alpha", 0.0)
    table = vars(model).get("pruning_table_")
    # Only cross-validation makes a table, and not every estimator has a `pruning` to show it.
    earlier = read_method(pruning) if table is None else CostComplexity()
    steps = [(earlier, table), (CostComplexity(alpha) if alpha else None, None)]
    for step, own_table in steps:
        fitted = Pruned(model.tree_, own_table)
        if isinstance(step, type(method)) and method._may_keep_more(step, fitted):
            raise ValueError(
                f"This tree is already pruned, so {method!r} cannot have the branches that it "
                "might keep. Prune a model that was fitted without pruning or ccp_alpha, or "
                "fit again with this method as pruning."
            )
