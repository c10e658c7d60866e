"""Keep Python's cycle collector out of work that builds very many objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """New objects set off passes over all the process's, which find almost nothing to free.

    That is up to half the time of a large tree's export, and a tenth of compiling.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
