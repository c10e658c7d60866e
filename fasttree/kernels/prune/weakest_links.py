"""The whole cost-complexity path in O(nodes * log(nodes)), without replaying the cuts.

A link is a set of splits that are cut together, named by its top node. Its alpha is the loss that
it saves per leaf that it adds. Going up, each split starts as a link of its own. A link below
cannot outlast it, so while the strongest of those has a higher alpha the two are joined. The links
of a subtree wait in a skew heap, which merges in logarithmic time.
"""

from typing import Annotated

import numpy as np

from fasttree.kernels.arrays import Floats, Mutable, Nodes, Of
from fasttree.kernels.compiler.jit import inline, kernel
from fasttree.kernels.records import Array, record

EMPTY = -1

LINK = record(
    alpha=np.float64,
    saving=np.float64,
    n_added=np.int32,
    left=np.int32,  # its children in the heap
    right=np.int32,
    heap=np.int32,  # the top of the heap of the node's subtree
)
Links = Annotated[Array, Of(LINK)]


@kernel
def find_alphas(
    nodes: Nodes, savings: Floats, links: Mutable[Links], alphas: Mutable[Floats]
) -> None:
    """Write the least alpha at which each inner node stops splitting, given what splits save."""
    for index in range(len(nodes) - 1, -1, -1):
        node, link = nodes[index], links[index]
        link.heap = link.left = link.right = heap = EMPTY
        if node.n_children == 0:
            continue
        for child in range(node.first_child, node.first_child + node.n_children):
            heap = _merge(links, heap, links[child].heap)
        link.saving, link.n_added = savings[index], node.n_children - 1
        link.alpha = link.saving / link.n_added
        while heap != EMPTY and links[heap].alpha > link.alpha:
            link.saving += links[heap].saving
            link.n_added += links[heap].n_added
            link.alpha = link.saving / link.n_added
            heap = _merge(links, links[heap].left, links[heap].right)
        link.heap, link.left = index, heap
    for index in range(len(nodes)):
        node = nodes[index]
        alpha = links[index].alpha if node.n_children else 0.0
        alphas[index] = min(alpha, alphas[node.parent]) if index else alpha


@inline
def _merge(links: Array, first: int, second: int) -> int:
    """Join two heaps along their rightmost paths, swapping children on the way. Return the top."""
    top = tail = EMPTY
    while first != EMPTY or second != EMPTY:
        if first == EMPTY or (second != EMPTY and links[second].alpha > links[first].alpha):
            first, second = second, first
        if tail == EMPTY:
            top = first
        else:
            links[tail].left = first
        if second == EMPTY:
            break
        tail, first = first, links[first].right
        links[tail].right = links[tail].left
    return top
