"""Our pipeline and lowering must give what numba's own give, for all that kernels may write."""

from typing import NamedTuple

import numba
import numpy as np
import pytest

from fasttree.kernels.compiler.jit import OPTIONS
from fasttree.kernels.compiler.linking import link
from fasttree.kernels.compiler.machine_code import emit, load, lower
from fasttree.kernels.compiler.store import running_level
from fasttree.kernels.records import record

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="needs the JIT")

BOUNDS = [-9, -5, -1, 0, 2, 5, 9]


class Pair(NamedTuple):
    cells: np.ndarray
    scale: float


def ours(function, *arguments):
    kernel = numba.njit(function)
    lowered = lower(kernel, tuple(map(numba.typeof, arguments)))
    return load(emit(lowered, running_level()), kernel, running_level()), lowered


def agree(function, calls):
    """The results and their types are those that numba gives."""
    compiled, lowered = ours(function, *calls[0])
    theirs = numba.njit(**OPTIONS)(function)
    assert [compiled(*call) for call in calls] == [theirs(*call) for call in calls]
    (reference,) = theirs.overloads.values()
    assert lowered.signature.return_type == reference.signature.return_type


def test_slices():
    def sums(vector, start, stop):
        total = 0
        for part in (vector[start:stop], vector[start:], vector[:stop], vector[1:-1]):
            total = total * 1000 + len(part) + part.size
            for index in range(len(part)):
                total += part[index] * (index + 1)
        for value in vector[start:stop:2]:
            total += value
        return total

    for vector in (np.arange(1, 6), np.arange(10)[::-2]):
        agree(sums, [(vector, start, stop) for start in BOUNDS for stop in BOUNDS])


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, lambda table: table[::-1, ::2]])
def test_matrices(layout):
    def cells(table, row, column):
        line, across, block = table[row], table[:, column], table[1:, column:]
        return (
            (table[row, column], table[np.uint32(1), np.int8(column)], table[0, -1]),
            (line[column], across[row], len(line), len(across), table[row, column:][0]),
            (block[1, 0], block.size, block.shape, block.strides),
        )

    table = layout(np.arange(24).reshape(4, 6))
    agree(cells, [(table, row, column) for row in (-4, -1, 0, 3) for column in (-3, -1, 0, 2)])


def test_writes_convert_as_numpy_does():
    def write(table, records, row):
        table[row, -1], table[0][1] = 300 + row, True
        records[row].weight = 2
        records[0] = records[row]

    table, records = np.zeros((3, 3), np.uint8), np.zeros(3, record(weight=np.float64))
    ours(write, table, records, -1)[0](table, records, -1)
    assert table.tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 43]]
    assert records["weight"].tolist() == [2, 0, 2]


def test_ranges():
    def loops(start, stop):
        total, steps = 0, range(start, stop)
        for _ in range(2):
            for index in steps:
                if index == 1:
                    continue
                total = 3 * total + index
        for index in range(np.int32(stop)):
            if index == 4:
                break
            total += index
        else:
            total -= 100
        for index in range(stop, start, -2):
            total = 2 * total + index
        for index in range(np.int32(start), np.int32(stop)):
            total += index
        return total

    agree(loops, [(start, stop) for start in BOUNDS for stop in BOUNDS])


def test_variables_keep_their_types_and_values():
    def mixed(pair, size, absent):
        cells, scale = pair
        first, second, narrow = 0, 1, np.uint8(200)
        while size:
            first, second = second, first + second
            if size % 2:
                odd = size
            size -= 1
        wide = narrow + narrow
        narrow = np.uint64(3) + first
        if absent is not None:
            scale = absent[0]
        return first, odd, wide, narrow, pair[0][0] ** 2 * scale, len(cells) // size, 1 / scale

    agree(mixed, [(Pair(np.full(1, 1.1), scale), 7, None) for scale in (0.0, 3.0)])


def checked(vector, index):
    if index == 7:
        raise ValueError("seven")
    return vector[index]


link(checked, is_inlined=False)


def test_errors_pass_through_inner_functions(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    vector = np.arange(3)
    compiled, _ = ours(lambda vector, index: checked(vector, index), vector, 0)
    assert compiled(vector, -3) == 0
    for index in (3, -4):
        with pytest.raises(IndexError):
            compiled(vector, index)
    with pytest.raises(ValueError, match="seven"):
        compiled(vector, 7)
