"""Keep Python's cycle collector out of an export."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """An export holds several tuples for each node, and makes no garbage that has cycles.

    They would set off passes over all the process's objects, up to half the time on a large tree.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
