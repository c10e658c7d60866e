import os
import signal

import pytest


def pytest_configure():
    # Any call of a kernel that the catalog does not list then fails, in child processes too.
    os.environ["FASTTREE_STRICT_KERNELS"] = "1"
    # A run in the background inherits an ignored Ctrl-C, which several tests send.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--thorough", type=int, default=1, help="try this many times as many seeds")


@pytest.fixture
def seeds(request):
    """`seeds(n)` yields the seeds of a property test; a failure's output ends with its own."""

    def each(count):
        for seed in range(count * request.config.getoption("thorough")):
            print("seed", seed)
            yield seed

    return each
