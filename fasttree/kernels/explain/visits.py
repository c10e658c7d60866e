"""List every node that one row reaches, and which test sent it on from there."""

from typing import Annotated

import numpy as np

from fasttree.kernels.arrays import Floats, Levels, Matrix, Mutable, Nodes, Of, Tests
from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.records import SPREAD, STOP, UNDECIDED, Array, record
from fasttree.kernels.routing import branch_of

VISIT = record(
    fraction=np.float64,  # how much of the row gets here
    node=np.int32,
    source=np.int32,  # the index of the visit to the node's parent; -1 at the root
    branch=np.int32,  # where the row goes on: a branch, STOP or SPREAD; STOP at a leaf
    test=np.int32,  # what decided that: 0 the split, 1 on its surrogates; else UNDECIDED
)
Visits = Annotated[Array, Of(VISIT)]


@kernel
def list_visits(
    nodes: Nodes,
    tests: Tests,
    levels: Levels,
    values: Matrix[Floats],
    scratch: Mutable[Nodes],
    visits: Mutable[Visits],
) -> int:
    """Write the visits of row 0, parents first, and return how many.

    `visits` needs room for every node, and `scratch` for one.
    """
    first = visits[0]
    first.fraction, first.node, first.source = 1.0, 0, -1
    n_done, n_visits = 0, 1
    while n_done < n_visits:
        visit = visits[n_done]
        node = nodes[visit.node]
        visit.branch, visit.test = node.missing, UNDECIDED
        # To learn whether one test decides, route the row at a copy of the node with only that.
        scratch[0] = node
        probe = scratch[0]
        probe.n_tests, probe.missing = 1, UNDECIDED
        for test in range(node.n_tests):
            probe.first_test = node.first_test + test
            answer = branch_of(probe, tests, levels, values, 0)
            if answer != UNDECIDED:
                visit.branch, visit.test = answer, test
                break
        for branch in range(0 if visit.branch == STOP else node.n_children):
            if visit.branch in (branch, SPREAD):
                child = visits[n_visits]
                child.node, child.source = node.first_child + branch, n_done
                child.fraction = visit.fraction
                if visit.branch == SPREAD:
                    child.fraction *= nodes[child.node].weight / node.weight
                n_visits += 1
        n_done += 1
    return n_visits
