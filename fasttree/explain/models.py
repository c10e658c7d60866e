"""Explain a prediction in the way that suits the kind of model."""

from typing import Any

from fasttree.explain import explanation
from fasttree.export.node_stats import TreeStats
from fasttree.export.text import rule_sets
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array
from fasttree.predict.model import Model
from fasttree.predict.rule_ensemble import RuleEnsemble
from fasttree.predict.tree_model import TreeModel


def explain(
    model: Model, classes: tuple[Array, ...], has_variances: bool, row: Table, *aim: Any
) -> explanation.Explanation:
    """`aim` is the label and the output to explain. `has_variances` is as in `TreeStats`."""
    if isinstance(model, RuleEnsemble):
        return rule_sets.explain(model, classes[0], row, *aim)
    if isinstance(model, TreeModel):
        return explanation.explain(model, TreeStats(model.tree, classes, has_variances), row, *aim)
    return explanation.explain_ensemble(model, model.scoring_trees(), classes, row, *aim)
