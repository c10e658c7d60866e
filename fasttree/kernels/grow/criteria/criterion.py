"""All that a criterion means, in one record."""

from collections.abc import Callable
from dataclasses import dataclass

from fasttree.kernels.grow.work import Impurity


@dataclass(frozen=True)
class Criterion:
    """The defaults suit a convex impurity of classes, which needs only the first two fields."""

    name: str
    impurity: type[Impurity]  # its kernel
    is_regression: bool = False
    # The kernels see targets divided by a scale. This gives the user's impurity for one of theirs.
    unit: Callable[[float], float] = lambda scale: 1.0
    held_out_loss: int | None = None  # in regression, as `prune.held_out` numbers them
    is_variance: bool = False  # whether its square root is a node's standard deviation
    uses_medians: bool = False  # in place of histograms, and so of the kernel's formulas
    needs_positive_sums: bool = False  # of the targets on each side of a cut

    def __reduce__(self) -> tuple[Callable[[str], "Criterion"], tuple[str]]:
        from fasttree.kernels.grow.criteria import criterion_named

        return criterion_named, (self.name,)
