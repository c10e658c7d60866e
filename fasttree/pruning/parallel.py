"""Share a pass of error-based pruning among threads, which take disjoint subtrees."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from threading import Lock

import numpy as np

from fasttree.kernels.prune.state import PROGRESS
from fasttree.kernels.records import Array
from fasttree.threads import Threads
from fasttree.work_queue import Job, WorkQueue

_MIN_SHARED_ROWS = 2000  # Fewer are pruned in less time than it takes to hand them over.
_PARTS_PER_THREAD = 8


@dataclass(eq=False)
class Part:
    """The pass over a range of the entries: all of them, or some branches of one node."""

    frames: Array
    progress: Array  # PROGRESS (1,)
    entries: slice
    parent: Part | None = None
    to_regrow: list[Array] = field(default_factory=list)

    @classmethod
    def whole(cls, frames: Array, recounts: bool, n_threads: int) -> Part:
        n_rows, progress = int(frames["end"][0]), np.zeros(1, PROGRESS)
        least = max(_MIN_SHARED_ROWS, n_rows // (_PARTS_PER_THREAD * n_threads))
        progress["min_shared_rows"] = least if n_threads > 1 else n_rows
        progress["raised_at"], progress["floor"] = 0 if recounts else len(frames), -1
        return cls(frames, progress, slice(0, n_rows))

    @property
    def size(self) -> int:
        return int(self.entries.stop - self.entries.start)

    def fork(self) -> list[Part]:
        """Leave the branches that are yet to be visited at the current node to two new parts."""
        depth, middle = int(self.progress["depth"][0]), int(self.progress["middle"][0])
        start, end = (int(self.frames[bound][depth]) for bound in ("cursor", "end"))
        self._halves = [self._half(depth, start, middle), self._half(depth, middle, end)]
        self._one_has_ended = Lock()  # only the first half to end can acquire it
        self.frames["cursor"][depth] = end
        return self._halves

    def _half(self, depth: int, start: int, end: int) -> Part:
        frames, progress = self.frames.copy(), self.progress.copy()
        frames["cursor"][depth], frames["end"][depth], progress["floor"] = start, end, depth
        return Part(frames, progress, slice(start, end), self)

    def join(self) -> Part | None:
        """Note that one half has ended. After both, this part can go on, and is returned."""
        if self._one_has_ended.acquire(blocking=False):
            return None
        self.to_regrow += [entries for half in self._halves for entries in half.to_regrow]
        del self._halves
        return self


def run_parts(
    parts: list[Part], advance: Callable[[Part], None], threads: Threads, n_threads: int
) -> list[Part]:
    """Go on with some parts, and with all that follows from them. Return those that lack room."""
    stalled: list[Part] = []
    queue = WorkQueue(threads, n_threads, lambda n_idle: None)
    for part in parts:
        queue.add(_follow(part, advance, queue, stalled), part.size)
    queue.run()
    return stalled


def _follow(
    part: Part | None, advance: Callable[[Part], None], queue: WorkQueue, stalled: list[Part]
) -> Job:
    while part is not None:
        yield [partial(advance, part)]
        progress = part.progress[0]
        if progress["depth"] < 0:
            part = part.parent and part.parent.join()
        elif progress["middle"]:
            other, part = sorted(part.fork(), key=lambda half: half.size)
            queue.add(_follow(other, advance, queue, stalled), other.size)
        elif progress["lacks_room"]:
            stalled.append(part)
            return


def count_useful(threads: Threads, n_rows: int, margin: int) -> int:
    """Each thread needs room for `margin` records, which must not outgrow the rows."""
    return max(1, min(threads.count, n_rows // max(_MIN_SHARED_ROWS, margin)))
