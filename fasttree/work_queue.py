"""A priority queue of jobs for threads. A free thread takes the largest job that waits."""

from __future__ import annotations

import heapq
import itertools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fasttree.threads import SECONDS_PER_WAIT, Threads

Part = Callable[[], object]
Job = Iterator[Sequence[Part]]


@dataclass
class _Run:
    job: Job
    n_parts: int = 1  # how many must still end before the job goes on


class WorkQueue:
    """Runs jobs. A job is a generator, which yields lists of parts that may run in parallel.

    The thread that ends the last part of a list resumes the job, so no thread waits while there is
    work. `on_idle` is called with the number of idle threads, whenever that may have changed.
    """

    def __init__(
        self, threads: Threads, most_threads: int, on_idle: Callable[[int], object]
    ) -> None:
        self._threads, self._on_idle = threads, on_idle
        self.size = min(threads.count, most_threads)
        self._waiting: list[tuple[float, int, _Run, Part | None]] = []
        self._arrivals, self._changed = itertools.count(), threading.Condition()
        self._n_open = 0  # jobs and parts that are waiting or running

    @property
    def n_idle(self) -> int:
        return max(self.size - self._n_open, 0)

    def add(self, job: Job, size: float) -> None:
        with self._changed:
            self._put(_Run(job), [None], size)
            self._changed.notify()

    def run(self) -> None:
        """Work until every job has ended, including the jobs that others add meanwhile."""
        self._threads.map(self._work, range(self.size))

    def _put(self, run: _Run, parts: Sequence[Part | None], size: float) -> None:
        for part in parts:
            heapq.heappush(self._waiting, (-size, next(self._arrivals), run, part))
        self._n_open += len(parts)
        self._on_idle(self.n_idle)

    def _work(self, _thread: int) -> None:
        parts: Sequence[Part] = ()
        run = None
        while True:
            with self._changed:
                if run is not None:
                    self._n_open -= 1
                    self._put(run, parts, math.inf)
                    self._changed.notify(len(parts) - 1 if self._n_open else self.size)
                while self._n_open and not (self._waiting or self._threads.stopping):
                    self._changed.wait(SECONDS_PER_WAIT)
                if not self._waiting or self._threads.stopping:
                    return
                _, _, run, part = heapq.heappop(self._waiting)
            parts = self._run_part(run, part)

    def _run_part(self, run: _Run, part: Part | None) -> Sequence[Part]:
        """Run a part. If no other is outstanding, resume the job and return its next parts."""
        if part is not None:
            part()
            with self._changed:
                run.n_parts -= 1
                if run.n_parts:
                    return ()
        parts = next(run.job, ())
        run.n_parts = len(parts)
        return parts
