"""The result of `explain`, and how it prints."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from fasttree.export.literals import aligned, printable


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` returns: why one row gets its prediction. It prints as text.

    The baseline plus the sum of the contributions is the value, apart from rounding.

    Attributes
    ----------
    prediction : object
        What `predict` gives for the row.
    value : float
        The figure that is explained: the probability of `label`, or the predicted number.
    baseline : float
        The same figure for all the training rows together.
    contributions : dict of str to float
        How far the splits on each column moved the value from the baseline, largest first. These
        are path contributions, not SHAP values: they depend on the order of the splits.
    steps : tuple of str
        In words: a tree's decision path, the rules that the row meets, or how far the trees of
        an ensemble agree.
    label : object
        The class whose probability `value` is. In regression it is None.
    observed : float or None
        The training rows' own baseline, if class weights or a constraint changed the model's.
    adjustment : str
        Which of those changed it. It is empty if `observed` is None.

    Examples
    --------
    >>> from fasttree import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor().fit([[20], [60]], [100, 300], feature_names=["age"])
    >>> explanation = model.explain({"age": 55})
    >>> explanation.baseline, explanation.contributions, explanation.value
    (200.0, {'age': 100.0}, 300.0)
    >>> explanation.steps
    ('age is 55, so age > 40', '-> 300 (1 row)')
    """

    prediction: Any
    value: float
    baseline: float
    contributions: dict[str, float]
    steps: tuple[str, ...]
    label: Any = None
    observed: float | None = None
    adjustment: str = ""

    def __repr__(self) -> str:
        decimals = precision_for([self.value, self.baseline], list(self.contributions.values()))
        total = "prediction" if self.label is None else f"probability of {printable(self.label)}"
        start = "all training rows"
        if self.observed is not None:
            start += f", with {self.adjustment} (observed: {self.observed:.{decimals}})"
        names = [start, *map(printable, self.contributions), total]
        changes = (f"{change:+.{decimals}}" for change in self.contributions.values())
        figures = [f"{self.baseline:.{decimals}}", *changes, f"{self.value:.{decimals}}"]
        sums = map("{}  {}".format, aligned(figures, left=False), names)
        steps = (f"  {step}" for step in self.steps)
        prediction = figures[-1] if self.label is None else printable(self.prediction)
        return "\n".join([f"prediction: {prediction}", *steps, "", *sums])


def precision_for(values: list[float], changes: list[float]) -> str:
    """A format's precision and type, such as `3f`, that show three digits of the largest change."""
    largest = max(map(abs, changes), default=0) or max(map(abs, values)) or 1
    if largest < 1e-6 or max(map(abs, values)) > 1e15:
        return "4g"
    return f"{max(0, 2 - math.floor(math.log10(largest)))}f"
