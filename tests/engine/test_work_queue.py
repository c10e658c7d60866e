"""Errands and their parts, on several threads."""

import threading
from functools import partial

import pytest

from fasttree.threads import Threads
from fasttree.work_queue import WorkQueue


def run(n_threads, start):
    idle = []
    with Threads(n_threads) as threads:
        queue = WorkQueue(threads, 99, idle.append)
        start(queue)
        queue.run()
    return idle


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_an_job_goes_on_once_all_its_parts_have_ended(n_threads):
    logs = []

    def job(queue, depth):
        done = []
        for _ in range(3):
            yield [partial(done.append, part) for part in range(4)]
            if depth:
                queue.add(job(queue, depth - 1), depth)
            logs.append(sorted(done))
            done.clear()

    idle = run(n_threads, lambda queue: queue.add(job(queue, 3), 4))
    assert logs == [[0, 1, 2, 3]] * 3 * (1 + 3 + 9 + 27)
    assert (idle[0], idle[-1]) == (n_threads - 1, n_threads)


def test_parts_run_at_once():
    meeting, places = threading.Barrier(4, timeout=30), []
    parts = [lambda: places.append(meeting.wait())] * 4
    run(4, lambda queue: queue.add(iter([parts]), 1))
    assert sorted(places) == [0, 1, 2, 3]


def test_the_largest_job_goes_first():
    order = []
    run(1, lambda queue: [queue.add(iter([[partial(order.append, n)]]), n) for n in (2, 9, 5)])
    assert order == [9, 5, 2]


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_failed_part_ends_the_run(n_threads):
    n_running, later = threading.active_count(), []
    job = iter([[int, lambda: 1 / 0, int], [partial(later.append, 1)]])
    with pytest.raises(ZeroDivisionError):
        run(n_threads, lambda queue: queue.add(job, 1))
    assert not later
    assert threading.active_count() <= n_running
