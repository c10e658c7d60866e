"""Take rows one step down a tree."""

from fasttree.kernels.arrays import FloatMatrix, Int64s, Levels, Mutable, Nodes, Tests
from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.prune.sparse import SparseValues
from fasttree.kernels.routing import branch_of


@kernel
def find_branches(
    nodes: Nodes,
    tests: Tests,
    levels: Levels,
    values: FloatMatrix | SparseValues,
    at: Int64s,
    rows: Int64s,
    branches: Mutable[Int64s],
) -> None:
    """Set the branch, STOP or SPREAD that row `rows[i]` takes at the inner node `at[i]`."""
    for index in range(len(rows)):
        branches[index] = branch_of(nodes[at[index]], tests, levels, values, rows[index])
