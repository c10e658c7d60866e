"""Explain the pause of a first run."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from fasttree.cli.console import note


class _Announcer(event.Listener):
    has_spoken = False

    def on_start(self, _: Any) -> None:
        if sys.stderr.isatty() and not self.has_spoken:
            self.has_spoken = True
            note("Compiling for this machine. Later runs will skip this.")

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Numba sends this event only for kernels that are not in its cache."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
