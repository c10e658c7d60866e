"""Copy one job's records into the whole tree's. Jobs write apart, so threads may share them."""

from fasttree.kernels.arrays import Counts, Floats, Int64s, Levels, Matrix, Mutable, Nodes, Tests
from fasttree.kernels.compiler.jit import kernel

Sizes = tuple[int, int, int, int]  # of nodes, tests, levels and counts
Records = tuple[Nodes, Tests, Levels, Counts, Matrix[Floats], Floats]  # then means and priorities


@kernel
def graft(
    own: Records, sizes: Sizes, places: Int64s, whole: Mutable[Records], starts: Sizes
) -> None:
    """The job's first nodes go to `places`, and are not counted in its size.

    A node without rows was left to another job.
    """
    own_nodes, own_tests, own_levels, own_counts, own_means, own_priorities = own
    nodes, tests, levels, counts, means, priorities = whole
    shift = starts[0] - len(places)
    for index in range(len(places) + sizes[0]):
        if own_nodes[index].n_rows == 0:
            continue
        place = places[index] if index < len(places) else index + shift
        nodes[place] = own_nodes[index]
        node = nodes[place]
        node.first_child += shift if node.n_children else 0
        node.first_test += starts[1]
        node.first_count += starts[3]
        for output in range(means.shape[1]):
            means[place, output] = own_means[index, output]
        if len(priorities):
            priorities[place] = own_priorities[index]
    for index in range(sizes[1]):
        tests[starts[1] + index] = own_tests[index]
        tests[starts[1] + index].first_level += starts[2]
    for index in range(sizes[2]):
        levels[starts[2] + index] = own_levels[index]
    for index in range(sizes[3]):  # by field, which leaves the padding zero
        count = counts[starts[3] + index]
        count.weight, count.label = own_counts[index].weight, own_counts[index].label
