"""Check a rule set that comes from a file: kernels trust every index in it."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.kernels.records import SPREAD, STOP
from fasttree.kernels.rules.bitsets import RULE
from fasttree.storage.errors import require
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree


def checked(stored: Any) -> RuleSet:
    """The rule set, with its arrays in the types that the kernels take."""
    require(isinstance(stored, RuleSet) and isinstance(stored.tree, Tree), "a rule set is missing")
    tree, rules = stored.tree, stored.rules[list(RULE.names or ())].astype(RULE)
    conditions, sizes = stored.conditions.astype(np.int32), rules["n_conditions"]
    require(
        len(rules)
        and (sizes[:-1] > 0).all()
        and sizes[-1] == 0
        and conditions.shape == (sizes.sum(),),
        "a rule's conditions are miscounted",
    )
    require(((conditions > 0) & (conditions < tree.node_count)).all(), "a condition is unknown")
    labels, confidences = rules["label"], rules["confidence"]
    require(((labels >= 0) & (labels < tree.class_sizes[0])).all(), "a rule's class is unknown")
    for rates in (confidences,) if stored.observed is None else (confidences, stored.observed):
        is_possible = rates.shape == rules.shape and ((rates > 0) & (rates <= 1)).all()
        require(is_possible, "a rule's confidence is impossible")
    splits = tree.nodes[~tree.is_leaf]
    is_cut = tree.tests["n_levels"][splits["first_test"]] == 0
    is_plain = np.where(is_cut, splits["n_children"] == 2, splits["absent"] == STOP)
    require(
        (is_plain & (splits["missing"] == SPREAD) & (splits["n_tests"] == 1)).all(),
        "a rule set's tree is not C5.0's",
    )
    return RuleSet(tree, rules, conditions, stored.observed)
