"""Rule sets as the source of a Python module."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fasttree.export.code import python_parts as parts
from fasttree.export.code.python import Python
from fasttree.export.text.rule_sets import formulas
from fasttree.kernels.records import Array, Record
from fasttree.kernels.tree.arrange import TIED_CLASSES
from fasttree.tree.rule_set import RuleSet


def to_python(rule_sets: Sequence[RuleSet], classes: Array) -> str:
    """See `Estimator.to_python`."""
    python, definitions, listed = Python(rule_sets[0].tree.schema), [], []
    for number, rule_set in enumerate(rule_sets):
        body = "".join(
            f"    if {formula}:\n        votes.append({_vote(rule)})\n"
            for rule, formula in formulas(rule_set, python)
        )
        listed.append(f"_rules{number}")
        default = _vote(rule_set.default)
        definitions.append(
            f"def {listed[-1]}(row):\n    votes = []\n{body}    return votes or [{default}]\n"
        )
    constants = (
        f"_RULE_SETS = [{', '.join(listed)}]  # each gives votes: (class, confidence)\n"
        f"_CLASSES = [{', '.join(python.labels(classes))}]\n_TIED = {1 - TIED_CLASSES!r}\n"
    )
    features = np.unique(np.concatenate([rule_set.features for rule_set in rule_sets])).tolist()
    return python.module(
        features, [*definitions, constants, parts.PREDICT + parts.PREDICT_BY_RULES]
    )


def _vote(rule: Record) -> str:
    return repr((int(rule["label"]), float(rule["confidence"])))
