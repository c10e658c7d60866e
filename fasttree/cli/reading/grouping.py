"""The columns of `--group` or `--time`, which decide what rows are held out together."""

from __future__ import annotations

from argparse import Namespace
from typing import NamedTuple

import polars as pl

from fasttree.cli.output.console import count, note, some
from fasttree.cli.reading import names
from fasttree.kernels.records import Array


class Grouping(NamedTuple):
    codes: Array  # each row's group, numbered from 0 in sorted order
    is_time: bool


def find_keys(options: Namespace, columns: list[str], target: str) -> list[str]:
    """The columns that the option names, the most significant first."""
    option = "--time" if options.time else "--group"
    keys = names.find_all(options.time or options.group, columns, option)
    if target in keys:
        raise ValueError(f"{option}: {target!r} is the target. Name another column.")
    return keys


def read_grouping(
    keys: list[pl.Series], rows: pl.Series, is_time: bool, used: list[str]
) -> Grouping:
    option, noun = ("--time", "time") if is_time else ("--group", "group")
    for key in keys:
        if key.has_nulls():
            raise ValueError(
                f"{option}: {key.name!r} is missing in {count(key.null_count(), 'row')}, such as "
                f"row {rows.filter(key.is_null())[0]:,}. Give each row a {noun}, or remove those."
            )
        if is_time and key.dtype == pl.String and not _sorts_by_time(key):
            raise ValueError(
                f"--time: {key.name!r} holds text such as {key[0]!r}, whose order is unknown. "
                "Name a column of dates or numbers."
            )
    codes = pl.DataFrame(keys).to_struct().rank("dense").to_numpy().astype("int64") - 1
    name = some([key.name for key in keys])
    if not codes.any():
        raise ValueError(f"{option}: all rows have the same {name}, so none can be held out.")
    how = "the later ones held out" if is_time else "each held out whole"
    note(f"Folds follow {name}: {count(int(codes.max()) + 1, noun)}, {how}.")
    if unused := [key.name for key in keys if key.name not in used]:
        note(f"Left out as the {noun} (--use keeps one): {some(unused)}.")
    return Grouping(codes, is_time)


def _sorts_by_time(texts: pl.Series) -> bool:
    """Whether all have one form that starts with the year, such as 2024-01 or 2024Q1."""
    forms = texts.unique().str.replace_all(r"\d", "0").unique()
    return len(forms) == 1 and str(forms[0]).startswith("0000")
