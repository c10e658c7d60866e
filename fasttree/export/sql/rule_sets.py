"""Rule sets as SQL expressions."""

from __future__ import annotations

from collections.abc import Sequence

from fasttree.export.sql.dialects import Dialect
from fasttree.export.sql.writer import Length, add, dialect_for, first_highest
from fasttree.export.text.rule_sets import formulas
from fasttree.kernels.records import Array
from fasttree.tree.conditions import python_values
from fasttree.tree.rule_set import RuleSet

_LEAST_VOTE = 1e-30  # makes the default win where there is no other vote, and is lost in any


def to_sql(
    rule_sets: Sequence[RuleSet], classes: Array, dialect: str, output: str
) -> str | list[str]:
    """See `Estimator.to_sql`."""
    writer = _Writer(rule_sets, dialect_for(dialect, output, rule_sets[0].tree.schema))
    if output == "proba":
        return list(map(writer.probability, range(len(classes))))
    labels = [writer.dialect.literal(label, "the labels") for label in python_values(classes)]
    score = writer.votes if len(rule_sets) == 1 else writer.probability
    return first_highest(writer.dialect, labels, list(map(score, range(len(classes)))))


class _Writer:
    def __init__(self, rule_sets: Sequence[RuleSet], dialect: Dialect) -> None:
        self.rule_sets, self.dialect, self.length = rule_sets, dialect, Length()
        self.formulas = [formulas(rule_set, dialect) for rule_set in rule_sets]

    def votes(self, label: int) -> str:
        """Orders a lone rule set's classes as `probability` does, and states each rule once."""
        least = _LEAST_VOTE * int(self.rule_sets[0].default["label"] == label)
        own = [(formula, rule) for rule, formula in self.formulas[0] if rule["label"] == label]
        return self._sum([(formula, float(rule["confidence"])) for formula, rule in own], least)

    def probability(self, label: int) -> str:
        means = []
        for rule_set, rules in zip(self.rule_sets, self.formulas, strict=True):
            votes = self._sum([(formula, rule_set.vote(rule, label)) for rule, formula in rules])
            n_fired = self._sum([(formula, 1.0) for _, formula in rules])
            default = self.dialect.number(rule_set.vote(rule_set.default, label))
            means.append(f"COALESCE({votes}\n/ NULLIF({n_fired}, 0), {default})")
        return f"CAST({add(means)} / {len(means)} AS {self.dialect.double})"

    def _sum(self, terms: list[tuple[str, float]], start: float = 0.0) -> str:
        number = self.dialect.number
        cases = [f"CASE WHEN {formula} THEN {number(value)} ELSE 0 END" for formula, value in terms]
        total = add([*cases, number(start)] if start or not cases else cases)
        return self.length.counted(f"CAST({total} AS {self.dialect.double})")
