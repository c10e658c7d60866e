"""An entry's name changes with all that its code depends on, and with nothing else."""

import ast
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import llvmlite
import numba
import pytest

import fasttree
from fasttree.kernels.catalog import signatures
from fasttree.kernels.compiler import keys
from fasttree.kernels.compiler.levels import LEVELS, settings

SOURCES = {
    "__init__": "",
    "main": "from toy.middle import (\n    FACTOR,\n)\n\ndef scale(pair): return FACTOR * pair.x\n",
    "middle": "from toy import leaf\nFACTOR = leaf.FACTOR\n",
    "leaf": "FACTOR = 2\n",
    "base": "from typing import NamedTuple\nclass Base(NamedTuple):\n    x: int\n",
    "pair": "from toy.base import Base\nclass Pair(Base): pass\n",
    "unrelated": "",
}


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "first/toy").mkdir(parents=True)
    for name, source in SOURCES.items():
        (tmp_path / f"first/toy/{name}.py").write_text(source)
    return tmp_path / "first/toy"


def key_of(package, after_import=lambda: None):
    """The key that a process which started now would find."""
    keys._read.cache_clear(), keys.dependencies.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(package.parent)
        patch.setattr(keys, "_STARTED", time.time())
        try:
            main, pair, _ = (import_module(f"toy.{own}") for own in ("main", "pair", "unrelated"))
            after_import()
            return keys.kernel_key(main.scale, (numba.typeof((1, pair.Pair(1))),))
        finally:
            for name in ["toy", *(f"toy.{name}" for name in SOURCES)]:
                sys.modules.pop(name, None)


@pytest.mark.parametrize("edited", ["main", "middle", "leaf", "pair", "base", "unrelated"])
def test_source_counts_where_it_can_reach_the_kernel(toy, edited):
    before = key_of(toy)
    (toy / f"{edited}.py").write_text(SOURCES[edited] + "# edited\n")
    assert (key_of(toy) == before) == (edited == "unrelated")


@pytest.mark.parametrize("offset", [-(10**8), 10**6])
def test_paths_and_file_times_do_not_count(toy, tmp_path, offset):
    copy = shutil.copytree(toy, tmp_path / "second/toy")
    for path in copy.iterdir():
        os.utime(path, (time.time() + offset,) * 2)
    assert key_of(copy) == key_of(toy)


def test_source_that_changed_under_a_running_process_names_nothing(toy):
    def edit():
        (toy / "leaf.py").write_text("FACTOR = 3\n")
        keys._STARTED -= 1  # file times are coarse
        for path in set(toy.iterdir()) - {toy / "leaf.py"}:
            os.utime(path, (0, 0))

    with pytest.raises(keys.UnnameableError, match=r"toy\.leaf"):
        key_of(toy, edit)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (numba, "__version__", "0.1"),
        (llvmlite, "__version__", "0.1"),
        (sys.implementation, "cache_tag", "cpython-30"),
        (sys, "platform", "other"),
        (settings, "BOUNDSCHECK", not settings.BOUNDSCHECK),
        (settings, "OPT", settings.OPT - 1),
    ],
    ids=lambda own: own if isinstance(own, str) else "",
)
def test_the_toolchain_counts(monkeypatch, owner, name, value):
    before = keys.toolchain_key(LEVELS["x86-64-v3"])
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, value)
        after = keys.toolchain_key.__wrapped__(LEVELS["x86-64-v3"])
    assert after != before


def test_the_quick_reading_of_imports_misses_none_in_the_kernels():
    root = Path(fasttree.__file__).parent
    for path in root.glob("kernels/**/[!_]*.py"):
        name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        import_module(name)
        # An import within a function makes no global, and cannot be compiled.
        body = ast.parse(path.read_text("utf-8")).body
        outer = (own for own in body if not isinstance(own, ast.FunctionDef | ast.ClassDef))
        for node in (node for statement in outer for node in ast.walk(statement)):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{name} has a relative import"
                if node.module.startswith("fasttree"):
                    assert node.module in keys.dependencies(name)


def test_only_the_packages_own_source_names_the_catalog():
    """Anything else could differ between the machine that builds a wheel and one that runs it."""
    read, original = set(), keys._read
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keys, "_read", lambda name: read.add(name) or original(name))
        names = [keys.kernel_key(kernel.py_func, signature) for kernel, signature in signatures()]
    assert {name.partition(".")[0] for name in read} == {"fasttree"}
    assert len(set(names)) == len(names)


SCALE = """
import sys
from tests.compiler.tiny import call, compilations
from toy.main import scale
from toy.pair import Pair
with compilations() as compiled:
    print(*(call(scale, Pair(eval(number))) for number in sys.argv[1:]), end=" ")
print(len(compiled))
"""


def test_processes_share_a_cache_until_the_source_changes(toy, python):
    def run(*numbers):
        return python("-c", SCALE, *numbers, cwd=toy.parent).stdout.split()

    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(run, ("1", "1.5", "2"), ("2.5", "3", "True")))
    assert [output[:2] for output in outputs] == [["2", "5.0"], ["3.0", "6"], ["4", "2"]]
    assert run("4", "0.25", "True") == ["8", "0.5", "2", "0"]
    (toy / "leaf.py").write_text("FACTOR = 3\n")
    assert run("4") == ["12", "1"]
