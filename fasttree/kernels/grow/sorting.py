"""Sorting inside a kernel, where NumPy's cannot be called."""

from fasttree.kernels.grow.work import unsigned
from fasttree.kernels.jit import inner
from fasttree.kernels.records import Array


@inner
def argsort(keys: Array, order: Array, spare: Array) -> None:
    """Fill `order` with the indices of `keys` by rising key: a stable, bottom-up merge sort."""
    size, width = len(keys), 1
    for index in range(size):
        order[index] = index
    while width < size:
        for start in range(0, size, 2 * width):
            middle, end = min(start + width, size), min(start + 2 * width, size)
            left, right = start, middle
            for index in range(start, end):
                first, second = order[unsigned(left)], order[unsigned(min(right, end - 1))]
                is_lower = keys[unsigned(second)] < keys[unsigned(first)]
                takes_right = (left == middle) | ((right < end) & is_lower)
                spare[unsigned(index)] = second if takes_right else first
                right += takes_right
                left += 1 - takes_right
        for index in range(size):
            order[index] = spare[index]
        width *= 2
