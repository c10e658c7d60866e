"""Fit a full tree in a process of its own, where memory and compiler settings can be told apart."""

import json
import os
import re
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fasttree

ROOT = Path(__file__).resolve().parents[1]
STATUS = Path("/proc/self/status")


class Usage(NamedTuple):
    seconds: float
    before: int  # resident bytes, with X loaded and the kernels too
    peak: int
    model: int


def python(*arguments, **environment):
    """Run a new interpreter that can import this checkout, and return what it prints."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)


def fit(workload, repeats=1, **environment):
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), workload.X)
        np.save(Path(folder, "y.npy"), workload.y)
        np.save(Path(folder, "weights.npy"), () if workload.weights is None else workload.weights)
        return Usage(*json.loads(python("-m", __name__, folder, repeats, **environment)))


def resident(field):
    # getrusage would not do: its peak is inherited from the parent process.
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", STATUS.read_text())[1])


def _measure(folder, repeats):
    X, y, weights = (np.load(Path(folder, f"{name}.npy")) for name in ("X", "y", "weights"))
    weights = weights if len(weights) else None
    model = fasttree.DecisionTreeClassifier()
    model.fit(X[: len(y) // 50], y[: len(y) // 50])
    before = resident("VmRSS")
    seconds = min(timeit.repeat(lambda: model.fit(X, y, weights), number=1, repeat=int(repeats)))
    size = sum(part.nbytes for part in vars(model.tree_).values() if isinstance(part, np.ndarray))
    return Usage(seconds, before, resident("VmHWM"), size)


if __name__ == "__main__":
    print(json.dumps(_measure(*sys.argv[1:])))
