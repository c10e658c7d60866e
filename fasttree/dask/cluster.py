"""The workers of one fit, and the tasks that it gives them.

Every task is a pure function of its arguments, so Dask can redo whatever a lost worker held.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from operator import getitem
from typing import Any, Self
from weakref import WeakSet

import numpy as np
from dask.sizeof import sizeof

from fasttree.growth.encoding.dense import Encoding
from fasttree.inputs.examples import Examples
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array

Future = Any  # of dask.distributed

# A task gets at most this fraction (1/n) of a thread's memory. It makes up to five copies of its
# data, and those must fit above the level at which Dask spills to disk.
TASKS_IN_MEMORY = 32
URGENT = -1  # the rank of a quick task, which should run before its input is spilled
ASSUMED_MEMORY = 4 << 30  # for each thread of a worker that has no limit


class Cluster:
    """A context that releases its tasks at the end, so that a failed fit leaves none running."""

    def __init__(self, client: Any) -> None:
        client.wait_for_workers(1)
        workers = client.scheduler_info(n_workers=-1)["workers"]
        self.client = client
        self.threads: dict[str, int] = {at: own["nthreads"] for at, own in workers.items()}
        pairs = sorted((index, at) for at, count in self.threads.items() for index in range(count))
        self.slots = [address for _, address in pairs]  # each thread's worker, in round-robin order
        limits = {at: own["memory_limit"] or math.inf for at, own in workers.items()}
        self.memory = min(limits.values())
        per_thread = min(limits[at] / count for at, count in self.threads.items())
        per_thread = ASSUMED_MEMORY if per_thread == math.inf else per_thread
        self.task_bytes = per_thread / TASKS_IN_MEMORY
        self._futures: WeakSet[Future] = WeakSet()

    def worker_for(self, number: int) -> str:
        """The address for the nth of some tasks, which go round-robin to the threads."""
        return self.slots[number % len(self.slots)]

    def submit(
        self, function: Callable[..., Any], *arguments: Any, at: str | None = None, rank: int = 0
    ) -> Future:
        """Start a task, on the worker `at` if it is still there. Lower ranks run first."""
        where = {} if at is None else {"workers": [at], "allow_other_workers": True}
        future = self.client.submit(function, *arguments, pure=False, priority=-rank, **where)
        self._futures.add(future)
        return future

    def map(
        self, function: Callable[..., Any], *lists: Sequence[Any], rank: int = 0
    ) -> list[Future]:
        """Many tasks in one message, which costs the scheduler far less."""
        futures = list(self.client.map(function, *lists, pure=False, priority=-rank))
        self._futures.update(futures)
        return futures

    def unpack(self, items: Future, count: int) -> list[Future]:
        """A future for each item, so that a worker can fetch one without the rest."""
        return self.map(getitem, [items] * count, range(count), rank=URGENT)

    def compute(self, delayed: Sequence[Any]) -> list[Future]:
        futures = list(self.client.compute(delayed, optimize_graph=False))
        self._futures.update(futures)
        return futures

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for future in list(self._futures):
            future.release()


def usable(array: Array) -> Array:
    """An array in the form that kernels take. A received one may be read-only or unaligned."""
    return np.require(array, requirements=["C", "A", "W"])


def _size_of_fields(value: Any) -> int:
    """The size of a dataclass. Dask decides what to spill by size, and would count a few bytes."""
    values = (getattr(value, name) for name in value.__dataclass_fields__)
    fields = (own if type(own) is list else [own] for own in values)
    return sum(sizeof(item) for field in fields for item in field)  # Dask only samples a list


sizeof.register((Encoding, Examples, Table), _size_of_fields)
