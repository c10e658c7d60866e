"""Send rows down any tree, one at a time, by the full rules of `routing`."""

from fasttree.kernels.jit import inline, kernel
from fasttree.kernels.records import SPREAD, STOP, Array, Record
from fasttree.kernels.routing import branch_of

Rules = tuple[Array, Array, Array]  # nodes, tests, levels


@kernel
def descend(rules: Rules, values: Array, ends: Array, is_spread: Array) -> None:
    """Set the node where each row ends. A row that is spread is marked, and follows the weight."""
    nodes, tests, levels = rules
    for row in range(len(ends)):
        index = 0
        while nodes[index].n_children:
            node = nodes[index]
            branch = branch_of(node, tests, levels, values, row)
            if branch == STOP:
                break
            if branch == SPREAD:
                is_spread[row] = True
                branch = _heaviest(nodes, node)
            index = node.first_child + branch
        ends[row] = index


@inline
def _heaviest(nodes: Array, node: Record) -> int:
    best = 0
    for branch in range(1, node.n_children):
        if nodes[node.first_child + branch].weight > nodes[node.first_child + best].weight:
            best = branch
    return best


@kernel
def mix(
    rules: Rules, counts: Array, means: Array, values: Array, stack: Array, parts: Array, out: Array
) -> None:
    """Add to `out` the class shares or means of every node that a part of each row ends in."""
    nodes, tests, levels = rules
    for row in range(len(out)):
        stack[0], parts[0], height = 0, 1.0, 1
        while height:
            height -= 1
            index, part = stack[height], parts[height]
            node = nodes[index]
            branch = branch_of(node, tests, levels, values, row) if node.n_children else STOP
            if branch == STOP:
                for count in counts[node.first_count : node.first_count + node.n_counts]:
                    out[row, count.label] += part * (count.weight / node.weight)
                for output in range(means.shape[1]):
                    out[row, output] += part * means[index, output]
            elif branch == SPREAD:
                for child in range(node.first_child, node.first_child + node.n_children):
                    stack[height], parts[height] = child, part * (nodes[child].weight / node.weight)
                    height += 1
            else:
                stack[height] = node.first_child + branch
                height += 1


@kernel
def trace(nodes: Array, ends: Array, starts: Array, paths: Array) -> None:
    """Write the nodes from the root to `ends[row]` at `paths[starts[row]:]`."""
    for row in range(len(ends)):
        index = ends[row]
        for position in range(starts[row + 1] - 1, starts[row] - 1, -1):
            paths[position] = index
            index = nodes[index].parent
