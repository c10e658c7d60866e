"""C4.5's rule: a row with no value goes down every branch, with a share of its weight.

A split leaves those rows in a range after the children's. When a child's turn comes, its own rows
are joined with a copy of them in free space. The last child takes its parent's place instead.

    [a a a | b b | ? ?] ...     [a a a | b b | ? ?] [b b ? ?]     [a a a ? ?]
"""

from fasttree.kernels.compiler.jit import inline
from fasttree.kernels.grow.groups import OpenNode, Sample
from fasttree.kernels.grow.missing.one_branch import OwnBranch
from fasttree.kernels.grow.records import Task
from fasttree.kernels.grow.work import Work
from fasttree.kernels.records import SPREAD, Array


class EveryBranch(OwnBranch):
    def place(self, work: Work) -> None:
        work.subtree.nodes[work.node.task.node].missing = SPREAD

    def pass_down(self, work: Work, n_children: int) -> None:
        parent, children = work.node.task, work.subtree.tasks[work.subtree.sizes.n_tasks :]
        n_spread = children[0].spread_end - children[0].spread_start
        known_weight, largest = 0.0, 0
        for index in range(n_children):
            child = children[index]
            child.share = 0.0
            for position in range(child.start, child.end):
                child.share += work.sample.weights[position]
            known_weight += child.share
            if child.end - child.start > children[largest].end - children[largest].start:
                largest = index
        for index in range(n_children):
            child = children[index]
            child.share /= known_weight
            child.home, child.free = parent.free, parent.free + child.end - child.start + n_spread
        # The largest child goes to the bottom of the stack and opens last, which saves copying.
        spare = work.node.tasks[1:]
        spare[0] = children[largest]
        children[largest] = children[0]
        children[0] = spare[0]
        children[0].home, children[0].free = parent.start, parent.free

    def gather(self, sample: Sample, node: OpenNode) -> None:
        task, n_own = node.task, node.n_rows
        for index in range(len(sample.features)):
            feature = sample.features[index]
            if node.constant_from[index] < task.depth:
                continue
            if feature.is_ranked:
                _join(sample.ranked[feature.index], task)
            else:
                _join(sample.binned[feature.index], task)
        _join(sample.rows, task)
        _join(sample.labels[0], task)
        _join(sample.weights, task)
        task.start, task.end = task.home, task.home + n_own + task.spread_end - task.spread_start
        for position in range(task.start + n_own, task.end):
            # A weight that underflowed to zero would leave its class without a channel.
            sample.weights[position] = max(sample.weights[position] * task.share, 1e-300)


@inline
def _join(values: Array, task: Task) -> None:
    """Copying forwards is safe, because `home` is free space or lies at or before both ranges."""
    own, shared = values[task.start : task.end], values[task.spread_start : task.spread_end]
    home = values[task.home :]
    for index in range(len(own)):
        home[index] = own[index]
    home = home[len(own) :]
    for index in range(len(shared)):
        home[index] = shared[index]
