"""The rules that send all the rows with no value down one branch."""

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.structs import NoFields
from fasttree.kernels.grow.groups import OpenNode, Sample
from fasttree.kernels.grow.records import TIE, Split
from fasttree.kernels.grow.work import MissingRule, Work
from fasttree.kernels.records import STOP, UNDECIDED


class LearntSide(NoFields, MissingRule):
    """CART: the side that gains more, or the heavier one if the node has no such rows."""

    def fallback(self, node: OpenNode) -> int:
        split = node.splits[node.state.feature]
        return heavier_side(split) if split.missing == UNDECIDED else int(split.missing)

    def place(self, work: Work) -> None:
        work.subtree.nodes[work.node.task.node].missing = self.fallback(work.node)

    def find_surrogates(self, work: Work, first: int, last: int) -> None:
        """It wants none."""

    def pass_down(self, work: Work, n_children: int) -> None:
        """Its children share no rows."""

    def gather(self, sample: Sample, node: OpenNode) -> None:
        """Its children share no rows."""


class OwnBranch(LearntSide):
    """ID3: a last branch, which is empty if the node has no such rows."""

    def fallback(self, node: OpenNode) -> int:
        return int(node.splits[node.state.feature].n_branches)

    def place(self, work: Work) -> None:
        record, has_missing = work.subtree.nodes[work.node.task.node], work.node.state.n_missing > 0
        record.missing = self.fallback(work.node) if has_missing else STOP
        record.n_children += has_missing


@inline
def heavier_side(split: Split) -> int:
    """The left one, if they weigh the same."""
    return int(split.left_weight < split.whole_weight * (0.5 - TIE))
