"""Wheels and `fasttree warmup`, on a copy of the project whose catalog has two tiny kernels."""

import shutil
import sys
from zipfile import ZipFile

import llvmlite
import numba
import pytest

from fasttree.kernels.compiler.levels import ARCHITECTURE
from tests import datasets

CATALOG = """
from fasttree.kernels.compiler.jit import kernel
from fasttree.kernels.compiler.signatures import signatures_of

@kernel
def double(number: int): return 2 * number

@kernel
def halve(number: float): return number / 2

def signatures(): return [(own, *signatures_of(own)) for own in (double, halve)]
"""
USE = """
from fasttree.kernels.catalog import double, halve
from fasttree.kernels.compiler.store import running_level
from tests.compiler.tiny import compilations
with compilations() as compiled:
    assert (double(4), halve(3.0)) == (8, 1.5)
print(running_level().name, *compiled)
"""


@pytest.fixture
def project(tmp_path):
    root, copy = datasets.TESTS.parent, tmp_path / "project"
    shutil.copytree(root / "fasttree", copy / "fasttree", ignore=shutil.ignore_patterns("__pyc*"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE"):
        shutil.copy(root / name, copy)
    (copy / "fasttree/kernels/catalog.py").write_text(CATALOG)
    return copy


@pytest.fixture
def build(project, python, tmp_path):
    """Build a wheel, unpack it in the folder `site`, and return its tag and requirements."""
    pytest.importorskip("hatchling")

    def run(kind="wheel", status=0, **variables):
        code = f"import hatchling.build; hatchling.build.build_{kind}('../dist')"
        result = python("-c", code, cwd=project, status=status, **variables)
        if status:
            return result.stderr
        (wheel,) = tmp_path.glob("dist/*.whl")
        with ZipFile(wheel) as archive:
            archive.extractall(tmp_path / "site")
        (metadata,) = tmp_path.glob("site/*.dist-info/METADATA")
        return wheel.stem.split("-", 2)[2], metadata.read_text("utf-8")

    return run


def test_a_wheel_compiles_nothing_once_installed(build, python, tmp_path):
    tag, metadata = build(NUMBA_BOUNDSCHECK="1")  # which must not reach the wheel
    assert tag.startswith(f"cp3{sys.version_info.minor}-cp3")
    assert not tag.endswith("-any")
    assert f"Requires-Dist: numba=={numba.__version__}\n" in metadata
    assert f"Requires-Dist: llvmlite=={llvmlite.__version__}\n" in metadata
    assert python("-c", USE, cwd=tmp_path / "site").stdout.split()[1:] == []
    assert not (tmp_path / "cache").exists()

    (entry,) = tmp_path.glob("site/fasttree/kernels/shipped/*/halve-*")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert python("-c", USE, cwd=tmp_path / "site").stdout.split()[1:] == ["halve"]


@pytest.mark.skipif(ARCHITECTURE != "x86_64", reason="other architectures have one level")
def test_a_wheel_for_several_levels(build, python, tmp_path):
    build(FASTTREE_LEVELS="x86-64,x86-64-v4")
    assert len(list(tmp_path.glob("site/fasttree/kernels/shipped/*/*.bin"))) == 4
    without_avx = python("-c", USE, cwd=tmp_path / "site", NUMBA_ENABLE_AVX="0")
    assert without_avx.stdout.split() == ["x86-64"]


def test_a_failed_compilation_gives_a_pure_wheel(project, build, tmp_path):
    (project / "fasttree/kernels/catalog.py").write_text(CATALOG.replace("/ 2", ".nothing"))
    tag, metadata = build()
    assert tag == "py3-none-any"
    assert "numba==" not in metadata
    assert list(tmp_path.glob("site/**/*.bin")) == []


def test_a_level_that_was_asked_for_must_be_built(build):
    assert "invalid choice: 'x86-64-v9'" in build(status=1, FASTTREE_LEVELS="x86-64-v9")


def test_a_pure_wheel_on_request(build):
    assert build(FASTTREE_LEVELS="none")[0] == "py3-none-any"


def test_an_editable_install_compiles_nothing(build, tmp_path):
    assert build("editable")[0] == "py3-none-any"
    assert list(tmp_path.glob("**/*.bin")) == []


WARMUP = """
import runpy, sys
sys.modules.update(dict.fromkeys(["charset_normalizer", "duckdb", "polars", "pyarrow"]))
runpy.run_module("fasttree", run_name="__main__")
"""


def test_nothing_compiles_after_warmup_which_needs_no_extra(project, python):
    assert "Compiled 2 kernels" in python("-c", WARMUP, "warmup", cwd=project).stderr
    assert python("-c", USE, cwd=project).stdout.split()[1:] == []
    again = python("-m", "fasttree", "warmup", "--algorithm", "id3", cwd=project)
    assert again.stderr.startswith("Everything is compiled")


def test_warmup_says_when_it_cannot_keep_the_code(project, python):
    blocked = str(project / "README.md")
    result = python("-m", "fasttree", "warmup", cwd=project, status=1, NUMBA_CACHE_DIR=blocked)
    assert result.stderr.startswith(f"fasttree: {blocked}")
