import numpy as np
import pytest

from fasttree.export.literals import category_text, cut_text, exact_cut_text, percent, rounded
from fasttree.inputs.schema import ColumnType
from fasttree.tree.conditions import split_at
from tests.reading.trees import build, cut, split

FLOAT, INT = ColumnType("float"), ColumnType("int")
SECONDS, NANOSECONDS = ColumnType("datetime", unit="s"), ColumnType("datetime", unit="ns")
PARIS = ColumnType("datetime", unit="s", time_zone="Europe/Paris")
DURATION = ColumnType("duration", unit="ms")


def between(column, lower, upper):
    if isinstance(lower, str):
        lower, upper = np.array([lower, upper], f"M8[{column.unit or 'D'}]").view("i8").tolist()
    return split_at(build({"x": column}, split(cut(0, lower, upper), [1], [1])), 0).tests[0].cut


@pytest.mark.parametrize(
    ("column", "lower", "upper", "text"),
    [
        (FLOAT, 0.002, 0.003, "0.002"),
        (FLOAT, 4e-9, 6e-9, "5e-09"),
        (FLOAT, 0.0, 1.0, "0.5"),
        (FLOAT, 1.9, 3.0, "2"),
        (FLOAT, -0.31, 0.3, "0"),
        (FLOAT, -3.0, -2.0, "-3"),
        (FLOAT, 1e9 + 0.12, 1e9 + 0.27, "1000000000.2"),
        (FLOAT, 1.0000000000000002, 1.0000000000000004, "1.0000000000000002"),
        (FLOAT, 1.6e308, 1.79e308, "1.7e+308"),
        (FLOAT, -np.inf, np.inf, "-inf"),
        (FLOAT, 3.25, np.inf, "3.25"),
        (FLOAT, float(np.float32(0.1)), float(np.float32(0.2)), "0.15"),
        (INT, 30, 31, "30"),
        (INT, 0, 5013, "3000"),
        (INT, 2**53 + 1, 2**53 + 2, "9007199254740993"),
        (ColumnType("uint"), 2**64 - 2, 2**64 - 1, "18446744073709551614"),
        (ColumnType("date"), "2024-02-27", "2024-03-02", "2024-02-29"),
        (SECONDS, "2024-03-01", "2024-03-02", "2024-03-01"),
        (SECONDS, "2024-03-01T22:10", "2024-03-02T09:00", "2024-03-02 00:00"),
        (SECONDS, "1961-03-01T10:15:07", "1961-03-01T10:16:09", "1961-03-01 10:16"),
        (NANOSECONDS, 1, 2, "1970-01-01 00:00:00.000000001"),
        (PARIS, "2024-07-01T20:00", "2024-07-01T23:30", "2024-07-02 00:00+02:00"),
        (PARIS, "2024-10-27T01:10", "2024-10-27T01:11", "2024-10-27 02:10+01:00"),
        (DURATION, 5_390_000, 5_410_000, "1 h 30 min"),
        (DURATION, -1501, -1500, "-(1 s 501 ms)"),
    ],
)
def test_a_cut_is_as_round_as_its_neighbours_allow(column, lower, upper, text):
    assert cut_text(between(column, lower, upper)) == text


def test_a_printed_cut_parts_its_neighbours_with_the_fewest_digits():
    rng = np.random.default_rng(0)
    for _ in range(500):
        digits, exponent = rng.integers(1, 16), rng.integers(-200, 200)
        first = int(rng.integers(-(10**digits), 10**digits))
        last = first + int(rng.integers(1, 300))
        text = cut_text(between(FLOAT, float(f"{first}e{exponent}"), float(f"{last}e{exponent}")))
        fitting = {
            float(f"{n}e{exponent}"): len(str(abs(n)).strip("0")) for n in range(first, last)
        }
        if float(text) in fitting:
            assert fitting[float(text)] <= max(1, min(fitting.values()))
        else:
            assert min(fitting) < float(text) < float(f"{last}e{exponent}")
            assert len(f"{abs(float(text)):.15e}".split("e")[0].replace(".", "").strip("0")) <= 1


def test_an_exact_cut_is_the_threshold():
    assert exact_cut_text(between(FLOAT, 0.1, 0.2)) == repr(0.1 / 2 + 0.2 / 2)
    assert exact_cut_text(between(INT, 30, 31)) == "30.5"
    assert exact_cut_text(between(INT, 2**53 + 1, 2**53 + 2)) == "9007199254740993"


def test_odd_categories_stay_apart_from_the_sentence():
    values = ["a,b", "", "it's", "?", " x", "missing", "two\nlines", "\x1b[2J", 7]
    texts = ['"a,b"', '""', "it's", "?", '" x"', '"missing"', r"two\nlines", r"\x1b[2J", "7"]
    assert list(map(category_text, values)) == texts


def test_rounding_hides_no_errors_and_no_whole_digits():
    assert list(map(percent, [1, 0.99999, 0.5, 1e-5, 0])) == ["100%", "99.9%", "50%", "0.1%", "0%"]
    assert list(map(rounded, [18823.4, 2.50001, -0.0, 1.23456e-9])) == [
        *("18823", "2.5", "0", "1.235e-09")
    ]
