import os
import subprocess
import sys

import pytest

from fasttree.kernels.compiler.levels import settings
from tests import datasets


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, for this process."""
    monkeypatch.setattr(settings, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "fasttree"


@pytest.fixture
def python(tmp_path):
    """Run Python in `tmp_path`, with numba's default settings and a cache there."""

    def run(*arguments, cwd=tmp_path, status=0, **variables):
        environment = {name: own for name, own in os.environ.items() if "NUMBA_" not in name}
        paths = [str(datasets.TESTS.parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        environment["PYTHONPATH"] = os.pathsep.join(paths)
        environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
        environment["PYTHONDONTWRITEBYTECODE"] = "1"  # Python itself can miss a quick edit
        command = [sys.executable, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=cwd, env=environment | variables, capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result

    return run
