"""What only a process of its own can show."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize(
    ("is_windows", "filename", "status"), [(True, None, 141), (True, "a?b", 1), (False, None, 1)]
)
def test_on_windows_a_closed_pipe_is_an_invalid_argument(is_windows, filename, status):
    code = f"""if True:
        import errno, sys
        from fasttree.cli import main
        from fasttree.cli.commands import show
        def fail(options):
            raise OSError(errno.EINVAL, "Invalid argument", {filename!r})
        main._IS_WINDOWS, show.run = {is_windows}, fail
        sys.exit(main.main(["show", "m"]))
    """
    result = subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, capture_output=True)
    assert (result.returncode, b"Invalid argument" in result.stderr) == (status, status == 1)
