"""Let Ctrl-C stop a compilation cleanly.

Raised just anywhere, KeyboardInterrupt can be swallowed by a finaliser or by a callback from LLVM,
or leave numba's tables half filled. So it waits for the start of the compiler's next pass.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from numba.core import event

_pending: list[Callable[[], Any]] = []


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def handle_interrupt() -> None:
    """Run the program's own handler, if Ctrl-C has been pressed."""
    if _pending and _is_main_thread():
        handler = _pending.pop()
        _pending.clear()
        handler()


class _BetweenPasses(event.Listener):
    def on_start(self, _: Any) -> None:
        handle_interrupt()

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or not _is_main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: _pending.append(partial(handler, *arguments)))
    try:
        with event.install_listener("numba:run_pass", _BetweenPasses()):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        handle_interrupt()
