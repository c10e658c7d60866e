"""Items are shared out among threads."""

from collections import deque

from fasttree.threads import Threads, take_from


def test_each_item_runs_once():
    seen = deque()
    with Threads(8) as threads:
        threads.map(seen.append, range(200_000))
    assert sorted(seen) == list(range(200_000))


def test_takers_share_one_queue():
    shared = deque("abc")
    one, other = take_from(shared), take_from(shared)
    assert (next(one), next(other), list(one), list(other)) == ("a", "b", ["c"], [])
