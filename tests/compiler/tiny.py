"""Functions that compile in a moment, and the means to watch them do so."""

from contextlib import contextmanager

from numba import typeof
from numba.core import event

from fasttree.kernels.compiler.dispatcher import StoredDispatcher
from fasttree.kernels.compiler.jit import inner, kernel


def call(function, *arguments):
    """Call a function as a kernel that nothing has loaded yet, as in a new process."""
    return kernel(function).compile(tuple(map(typeof, arguments)))(*arguments)


@contextmanager
def compilations():
    """Yields a list, which afterwards holds the name of each kernel that was compiled."""
    names = []
    with event.install_recorder("numba:compile") as recorder:
        yield names
    started = (own.data["dispatcher"] for _, own in recorder.buffer if own.is_start)
    names += [own.__name__ for own in started if isinstance(own, StoredDispatcher)]


@inner
def add(first, second):
    return first + second


def double(number: int):
    return add(number, number)


def square(number: int):
    return number * number
