"""Copy one job's records into the whole tree's. Jobs write apart, so threads may share them."""

from fasttree.kernels.arrays import Int64s
from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.grow.groups import Subtree


@kernel
def graft(own: Subtree, places: Int64s, whole: Subtree, starts: tuple[int, int, int, int]) -> None:
    """The job's first nodes go to `places`. All its other records go to `starts`.

    A node without rows was left to another job.
    """
    first_node, first_test, first_level, first_count = starts
    sizes, shift = own.size_records[0], first_node - len(places)
    for index in range(sizes.n_nodes):
        if own.nodes[index].n_rows == 0:
            continue
        place = places[index] if index < len(places) else index + shift
        whole.nodes[place] = own.nodes[index]
        node = whole.nodes[place]
        node.first_child += shift if node.n_children else 0
        node.first_test += first_test
        node.first_count += first_count
        for output in range(whole.means.shape[1]):
            whole.means[place, output] = own.means[index, output]
        if len(whole.priorities):
            whole.priorities[place] = own.priorities[index]
        if len(whole.unclipped):
            whole.unclipped[place] = own.unclipped[index]
    for index in range(sizes.n_tests):
        whole.tests[first_test + index] = own.tests[index]
        whole.tests[first_test + index].first_level += first_level
        for side in range(2):
            whole.neighbours[first_test + index, side] = own.neighbours[index, side]
    for index in range(sizes.n_levels):
        whole.levels[first_level + index] = own.levels[index]
    for index in range(sizes.n_counts):
        whole.counts[first_count + index] = own.counts[index]
