"""Conditions on a cut beyond the size of its sides.

narrow   of the cuts at eight groups of a cumulated tally, those that are allowed
descend  tell the new children of a split what it means for them
"""

from typing import NamedTuple

from fasttree.kernels.grow.lanes import Lanes
from fasttree.kernels.grow.structs import struct
from fasttree.kernels.grow.work import Work
from fasttree.kernels.records import Array


@struct
class Unconstrained(NamedTuple):
    def narrow(self, work: Work, allowed: Lanes, cells: Array, stride: int, group: int) -> Lanes:
        return allowed

    def descend(self, work: Work, children: Array) -> None:
        pass
