"""How much of a fit is serial, for machines with more cores than the one at hand.

The fit runs with 16 threads on one core. Each moment counts for its length over the number of
tasks that were ready in it, which gives the time that 16 such cores would need. That leaves out
the GIL and the memory bus, so it is a ceiling and no measurement.
"""

import os
import threading
import time

import pytest

import fasttree
from bench import workloads
from fasttree.threads import Threads
from fasttree.work_queue import WorkQueue

N_CORES = 16

CART, REGRESSION = fasttree.DecisionTreeClassifier, fasttree.DecisionTreeRegressor
FITS = {
    "synthetic": (CART, lambda: workloads.get("synthetic")),
    "covertype": (CART, lambda: workloads.get("covertype")),
    "sports_activities": (CART, lambda: workloads.get("sports_activities")),
    "fashion_mnist": (CART, lambda: workloads.get("fashion_mnist")),
    "synthetic_regression": (REGRESSION, lambda: workloads.get("synthetic_regression")),
    "2,000,000 x 20": (CART, lambda: workloads.synthetic(2_000_000)),
    "2,000,000 x 5": (CART, lambda: workloads.synthetic(2_000_000, 5)),
    "covertype, C4.5": (fasttree.C45Classifier, lambda: workloads.get("covertype")),
}


class Clock:
    def __init__(self):
        self.lock, self.n_ready = threading.Lock(), 1
        self.work, self.span, self.last = 0.0, 0.0, time.process_time()

    def note(self, n_ready):
        with self.lock:
            now = time.process_time()
            self.work += now - self.last
            self.span += (now - self.last) / min(max(self.n_ready, 1), N_CORES)
            self.last, self.n_ready = now, n_ready


def watch(monkeypatch, clock):
    plain_map, plain_put = Threads.map, WorkQueue._put

    def watched_map(threads, function, items):
        if threads.count == 1 or isinstance(getattr(function, "__self__", None), WorkQueue):
            return plain_map(threads, function, items)
        left = list(items)

        def task(item):
            result = function(item)
            left.pop()
            clock.note(len(left))
            return result

        clock.note(len(left))
        return plain_map(threads, task, items)

    def watched_put(queue, *arguments):
        plain_put(queue, *arguments)
        clock.note(queue._n_open)

    monkeypatch.setattr(Threads, "map", watched_map)
    monkeypatch.setattr(WorkQueue, "_put", watched_put)


@pytest.fixture
def one_core():
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("pins the process to one core")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.mark.usefixtures("one_core")
@pytest.mark.parametrize("name", FITS)
def test_sixteen_cores(race, name, monkeypatch):
    """The most that 16 cores could gain over one on a full tree, projected from one core."""
    estimator, make = FITS[name]
    workload, gains = make(), []
    workload.fit(estimator(n_jobs=N_CORES))
    for _ in range(3):
        with monkeypatch.context() as patch:
            watch(patch, clock := Clock())
            workload.fit(estimator(n_jobs=N_CORES))
            clock.note(1)
        gains.append(clock.work / clock.span)
    race.record(sorted(gains)[1], "times as fast")
