"""Decide what each column of a training file holds."""

from __future__ import annotations

import re

import polars as pl

from fasttree.cli.reading.cells import CellReader, Parsed, Readings, invalid_cell_error

_SAMPLE = 200
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|index|no|nr|row)\W*$|^unnamed)|[a-z]I[Dd]$|编号$|序号$"
)


def infer(cells: pl.Series, reader: CellReader, rows: pl.Series, remedy: str) -> Parsed:
    """Text as numbers, dates or booleans where it is those, else as categories."""
    sample = _sample(cells, reader)
    if len(sample) == 0:
        return reader.text(cells)
    if not reader.booleans(sample).n_invalid and not (flags := reader.booleans(cells)).n_invalid:
        return flags.first
    for kind, read in (("a number", reader.numbers), ("a date", reader.dates)):
        trial = read(sample)
        if 2 * trial.n_invalid > len(sample) or trial.first.is_null().all():
            continue
        column = read(cells)
        if _are_codes(column):
            break
        if not column.n_invalid:
            return column
        if _are_typos(column):
            raise invalid_cell_error(column, rows, kind, remedy)
    return reader.text(cells)


def as_labels(cells: pl.Series, reader: CellReader) -> pl.Series:
    """Cells as they are spelled: integers where those would print the same, else text."""
    if cells.dtype != pl.String:
        return reader.typed(cells)
    text = reader.text(cells)
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.cast(pl.String).equals(text) else text


def looks_like_id(values: pl.Series) -> bool:
    """Whether a column tells rows apart, so that splitting on it would only memorise them."""
    filled = values.drop_nulls()
    is_named = bool(_ID_NAME.search(values.name))
    if filled.dtype == pl.String:
        n_distinct = filled.n_unique()
        is_unique = n_distinct == len(values) and (is_named or n_distinct >= 10)
        return is_unique or n_distinct > max(20, len(filled) / 2)
    first = filled.head(10_000)
    if not filled.dtype.is_integer() or len(filled) < 2 or first.n_unique() < len(first):
        return False
    low, high = filled.sort().gather([0, -1])
    counts_rows = len(filled) >= 10 and high - low < 1.1 * len(filled)
    return (is_named or counts_rows) and filled.n_unique() == len(filled)


def _sample(cells: pl.Series, reader: CellReader) -> pl.Series:
    """Some filled cells from all over the column."""
    sample = reader.text(cells.gather_every(len(cells) // _SAMPLE + 1)).drop_nulls()
    if len(sample) < _SAMPLE // 4 < len(cells):
        filled = reader.text(cells).drop_nulls()
        return filled.gather_every(len(filled) // _SAMPLE + 1)
    return sample


def _are_codes(column: Readings) -> bool:
    """Whether the cells are digits with zeros in front, or too many digits for an integer."""
    if not column.first.dtype.is_numeric() or column.cells.head(100).str.contains(r"[.,]").any():
        return False
    return bool(column.cells.str.contains(r"^(0\d+|\d{21,})$").any())


def _are_typos(column: Readings) -> bool:
    """Whether the cells that can't be read are typos, and not values like "3+" among 0, 1 and 2."""
    n_filled = len(column.cells) - column.cells.null_count()
    share = column.n_invalid / n_filled
    are_few = column.cells.filter(column.is_invalid).n_unique() <= 5
    return share <= (0.2 if are_few else 0.05) and column.first.drop_nulls().n_unique() > 5
