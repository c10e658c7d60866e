"""An absurd number means no limit, or is refused by name."""

from pathlib import Path

import pytest

ABSURD = 10**30
FIT = ("fit", "data.csv", "--target", "y", "-o", "model.ftree")


@pytest.fixture(autouse=True)
def data(in_empty_folder):
    Path("data.csv").write_text("x,y\n" + "".join(f"{x},{'ab'[x > 9]}\n" for x in range(20)))


def test_limits_that_nothing_reaches(run):
    limits = ("--max-depth", "--max-leaf-nodes", "--depth", "--folds", "--seed", "--jobs")
    assert "20-fold" in run(*FIT, *(word for name in limits for word in (name, ABSURD))).out
    show = ("show", "model.ftree")
    assert run(*show, "--depth", ABSURD, "--leaves", ABSURD).out == run(*show).out
    for command in ("predict", "evaluate"):
        arguments = (command, "model.ftree", "data.csv")
        assert run(*arguments, "--jobs", ABSURD).out == run(*arguments).out


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--algorithm", "forest", "--trees"), "from 1 to 100,000,000"),
        (("--algorithm", "c50", "--trials"), "from 1 to 100,000,000"),
        (("--skip",), "data.csv"),
    ],
)
def test_refusals(refusal, options, complaint):
    assert complaint in refusal(*FIT, *options, ABSURD)
