"""List a tree's records level by level."""

from fasttree.kernels.arrays import Int64s, Matrix, Mutable, Nodes, Tests
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.records import Array


@kernel
def list_by_level(
    nodes: Nodes, tests: Tests, lists: Mutable[Matrix[Int64s]]
) -> tuple[int, int, int, int, int, int]:
    """Fill six `lists` with indices in breadth-first order, and return their lengths.

    They index the nodes, the splits, the leaves, the tests, the levels and the leaves' counts.
    """
    queue, splits, leaves = lists[0], lists[1], lists[2]
    n_splits = n_leaves = n_tests = n_levels = n_counts = 0
    queue[0], n_nodes = 0, 1
    for index in range(len(nodes)):
        node = nodes[queue[index]]
        if node.n_children == 0:
            n_leaves = _append(leaves, n_leaves, queue[index], 1)
            n_counts = _append(lists[5], n_counts, node.first_count, node.n_counts)
            continue
        n_splits = _append(splits, n_splits, queue[index], 1)
        n_nodes = _append(queue, n_nodes, node.first_child, node.n_children)
        n_tests = _append(lists[3], n_tests, node.first_test, node.n_tests)
    for index in range(n_tests):
        test = tests[lists[3, index]]
        n_levels = _append(lists[4], n_levels, test.first_level, test.n_levels)
    return n_nodes, n_splits, n_leaves, n_tests, n_levels, n_counts


@inline
def _append(positions: Array, length: int, first: int, count: int) -> int:
    for offset in range(count):
        positions[length + offset] = first + offset
    return length + count
