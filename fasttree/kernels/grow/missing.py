"""Where the rows go that have no value for the chosen feature. See also `surrogates`.

is_learnt  whether the search tries them on each side of a cut
fallback   the branch that they are given, with every other row's
mimic      find some features' surrogates, if any are wanted
place      then set the node's `missing`, and move any that should go elsewhere
share_out  tell the new children about rows that they share
gather     before a node opens, fetch those rows
"""

from typing import NamedTuple

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.compiler.structs import struct
from fasttree.kernels.grow.work import TIE, Work
from fasttree.kernels.records import SPREAD, STOP, UNDECIDED, Array, Record


@inline
def heavier_side(cut: Record) -> int:
    return int(cut.left_weight < cut.whole_weight * (0.5 - TIE))


@struct
class LearntSide(NamedTuple):
    """CART: the side that gains more, or the heavier one if the node has no such rows."""

    def is_learnt(self) -> bool:
        return True

    def fallback(self, cut: Record) -> int:
        return heavier_side(cut) if cut.missing == UNDECIDED else int(cut.missing)

    def place(self, work: Work, node: Record, cut: Record, n_missing: int) -> None:
        node.missing = self.fallback(cut)

    def mimic(self, work: Work, first: int, last: int) -> None:
        pass

    def share_out(self, work: Work, children: Array) -> None:
        pass

    def gather(self, work: Work, task: Record) -> None:
        pass


@struct
class OwnBranch(LearntSide):
    """ID3: a last branch, which is empty if the node has no such rows."""

    def is_learnt(self) -> bool:
        return False

    def fallback(self, cut: Record) -> int:
        return int(cut.n_branches)

    def place(self, work: Work, node: Record, cut: Record, n_missing: int) -> None:
        node.missing = cut.n_branches if n_missing else STOP
        node.n_children += n_missing > 0


@struct
class EveryBranch(OwnBranch):
    """C4.5: every branch, with a share of their weight.

    A split leaves them in a range after the children's. Each child, in its turn, is put together
    with a copy of them in free space; the last takes its parent's place instead.

        [a a a | b b | ? ?] ...     [a a a | b b | ? ?] [b b ? ?]     [a a a ? ?]
    """

    def place(self, work: Work, node: Record, cut: Record, n_missing: int) -> None:
        node.missing = SPREAD

    def share_out(self, work: Work, children: Array) -> None:
        parent, n_shared = work.job.open[0], children[0].shared_end - children[0].shared_start
        if n_shared == 0:
            return
        known_weight, largest = 0.0, 0
        for branch in range(len(children)):
            child = children[branch]
            child.share = 0.0
            for position in range(child.start, child.end):
                child.share += work.sample.weights[position]
            known_weight += child.share
            if child.end - child.start > children[largest].end - children[largest].start:
                largest = branch
        for branch in range(len(children)):
            child = children[branch]
            child.share /= known_weight
            child.home, child.free = parent.free, parent.free + child.end - child.start + n_shared
        # The largest opens last, from the bottom of the stack, which keeps the copies small.
        spare = work.job.open[1:]
        spare[0] = children[largest]
        children[largest] = children[0]
        children[0] = spare[0]
        children[0].home, children[0].free = parent.start, parent.free

    def gather(self, work: Work, task: Record) -> None:
        if task.shared_start == task.shared_end:
            return
        sample, n_own = work.sample, task.end - task.start
        n_rows = n_own + task.shared_end - task.shared_start
        for index in range(len(sample.features)):
            feature = sample.features[index]
            if work.job.constant_from[index] < task.depth:
                continue
            if feature.is_ranked:
                _join(sample.ranked[feature.index], task)
            else:
                _join(sample.binned[feature.index], task)
        _join(sample.rows, task)
        _join(work.target.y[0], task)
        _join(sample.weights, task)
        task.start, task.end = task.home, task.home + n_rows
        for position in range(task.start + n_own, task.end):
            # A weight that underflowed to zero would leave its class without a slot.
            sample.weights[position] = max(sample.weights[position] * task.share, 1e-300)


@inline
def _join(values: Array, task: Record) -> None:
    """Copying forwards is safe: `home` is free space, or at or before both ranges."""
    own, shared = values[task.start : task.end], values[task.shared_start : task.shared_end]
    home = values[task.home :]
    for index in range(len(own)):
        home[index] = own[index]
    home = home[len(own) :]
    for index in range(len(shared)):
        home[index] = shared[index]
