"""Regression by absolute error, whose nodes predict medians. `search.medians` finds its cuts."""

from fasttree.kernels.compiler.jit import inner
from fasttree.kernels.grow.groups import Sample, Scratch
from fasttree.kernels.grow.records import FIRST_SUM, TIE, WEIGHT, Task
from fasttree.kernels.grow.search.sorting import argsort
from fasttree.kernels.grow.targets.numbers import NumbersOfOutputs
from fasttree.kernels.grow.work import Work


class Medians(NumbersOfOutputs):
    """`terms` has two lines for each output, and a histogram serves only to count and weigh rows.

    The first lines hold the rank of each row's target at the node. The others hold the node's
    targets in that order, less their median.
    """

    def summarise(self, work: Work) -> None:
        sample, node, task, order = work.sample, work.node, work.node.task, work.scratch.spare
        n_outputs = len(sample.targets)
        node.state.n_channels, node.state.cost = FIRST_SUM + n_outputs, 0.0
        for output in range(n_outputs):
            median = _weighted_median(sample, work.scratch, output, task)
            work.subtree.means[task.node, output] = median
            node.totals[WEIGHT] = node.totals[FIRST_SUM + output] = 0.0
            for rank in range(node.n_rows):
                position = task.start + order[rank]
                offset = sample.targets[output, position] - median
                sample.terms[output, position] = rank
                sample.terms[n_outputs + output, task.start + rank] = offset
                node.totals[WEIGHT] += sample.weight_at(position)
                node.state.cost += sample.weight_at(position) * abs(offset)

    def centre(self, sample: Sample, scratch: Scratch, task: Task) -> float:
        return _weighted_median(sample, scratch, 0, task)


@inner
def _weighted_median(sample: Sample, scratch: Scratch, output: int, task: Task) -> float:
    """Halfway between the lowest and the highest. It leaves the rows, by target, in `spare`."""
    y, order, half = sample.targets[output, task.start : task.end], scratch.spare, 0.0
    argsort(y, order, scratch.floats)
    for position in range(task.start, task.end):
        half += sample.weight_at(position) / 2
    rank, weight = 0, sample.weight_at(task.start + order[0])
    while weight < half * (1 - TIE):
        rank += 1
        weight += sample.weight_at(task.start + order[rank])
    return float((y[order[rank]] + y[order[rank + (weight <= half * (1 + TIE))]]) / 2)
