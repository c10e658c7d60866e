"""`show --steps`."""

import pytest

from tests import datasets

DATA = datasets.TESTS / "examples" / "buys_computer.csv"
FIT = ("fit", DATA, "-t", "buys_computer", "-o", "m", "--folds", "0")


def test_steps_are_worked_out_on_a_file(attempt):
    attempt(*FIT, "--algorithm", "id3", "--pruning", "none")
    status, text, _ = attempt("show", "m", "--steps", DATA)
    assert (status, text.count("wins."), text.count("age  0.2467")) == (0, 3, 1)
    assert attempt("show", "m", "--steps", DATA, "--depth", "1").out.count("wins.") == 1


def test_a_forest_gives_the_steps_of_one_tree(attempt):
    attempt(*FIT, "--algorithm", "forest", "--trees", "2")
    result = attempt("show", "m", "--steps", DATA)
    assert result.out.startswith("Node 0: all rows")
    assert "first of 2" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", DATA, "-f", "svg"], "--steps writes text"),
        (["--steps", DATA, "--leaves", "3"], "--leaves applies to"),
        (["--target", "age"], "--target applies to steps"),
        (["--steps", DATA], "this model is rules"),
    ],
)
def test_steps_refuse_what_does_not_apply(attempt, options, message):
    attempt(*FIT, "--algorithm", "c50", "--rules")
    assert message in attempt("show", "m", *options).err
