"""What only a process of its own can show."""

import os
import subprocess
import sys
from pathlib import Path

import fasttree
from tests import datasets

ENVIRONMENT = os.environ | {"PYTHONPATH": str(datasets.TESTS.parent)}
COMMAND = [sys.executable, "-m", "fasttree"]


def without(modules, *arguments):
    """Run the command where these modules can't be imported."""
    code = f"import sys, runpy; sys.modules.update(dict.fromkeys({modules})); "
    code += "runpy.run_module('fasttree', run_name='__main__')"
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)


def test_help_needs_no_library():
    result = without(["numba", "numpy", "polars", "duckdb"], "fit", "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert "--target COLUMN" in result.stdout


def test_without_the_extra():
    result = without(["polars"], "fit", "data.csv", "--target", "y")
    assert result.returncode == 1
    assert (
        result.stderr == "fasttree: the command needs more packages: pip install 'fasttree[cli]'\n"
    )


def test_a_closed_pipe_is_quiet_and_data_is_utf8_in_any_locale():
    fasttree.DecisionTreeClassifier().fit([[0], [1]], ["是", "否"]).save("m")
    Path("new.csv").write_text("x0\n" + "0\n" * 200_000)
    environment = ENVIRONMENT | {"PYTHONIOENCODING": "ascii"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", "m", "new.csv"], env=environment, **pipes) as child:
        assert child.stdout.read(15).decode() == "prediction\n是\n"
        child.stdout.close()
        assert child.stderr.read() == b""
    assert child.returncode == 141
