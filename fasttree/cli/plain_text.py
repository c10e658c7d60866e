"""A short cut for text as programs export it: no quotes, and as many cells on every line.

There a line is a row, so polars can split a block at a time and read integers as it goes. That is
several times as quick as DuckDB's splitting followed by a cast.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

BLOCK = 1 << 22


def read_plain(path: Path, delimiter: str) -> Iterator[pl.DataFrame]:
    """Blocks of rows, the first all text. Raises ValueError at the first that is not plain.

    A column of a block is integers only if those would print as they are written.
    """
    mark = delimiter.encode()
    with path.open("rb") as file:
        header = file.readline(BLOCK)
        _require(len(mark) == 1 and mark in header and header.endswith(b"\n"))
        _require(b' "' not in header and header.count(b'"') % 2 == 0)
        names = [f"c{position}" for position in range(header.count(mark) + 1)]
        block = file.read(BLOCK) + file.readline()
        _require(b'"' not in block)
        first = _split(header + block, mark, names, set())
        yield first
        whole = {column.name for column in first[-1].cast(pl.Int64, strict=False) if column.count()}
        while block := file.read(BLOCK) + file.readline():
            _require(b'"' not in block)
            is_padded = bool(whole) and _has_padded_number(block, mark)
            cells = _split(block, mark, names, set() if is_padded else whole)
            if others := {column.name for column in cells if column.has_nulls()}:
                whole -= others
                cells = _split(block, mark, names, whole)
            yield cells


def _split(block: bytes, mark: bytes, names: list[str], whole: set[str]) -> pl.DataFrame:
    """The block's cells. Only a cell that should be an integer, and is not, becomes null."""
    try:
        cells = pl.read_csv(
            block,
            has_header=False,
            separator=mark.decode(),
            schema={name: pl.Int64 if name in whole else pl.String for name in names},
            ignore_errors=True,
            empty_string_is_null=False,
        )
    except pl.exceptions.PolarsError as error:
        raise ValueError from error
    last = cells[names[-1]]
    if last.has_nulls() or (last.dtype == pl.String and (last == "").any()):  # or a short row
        _require(block.count(mark) == len(cells) * (len(names) - 1))
    return cells


def _has_padded_number(block: bytes, mark: bytes) -> bool:
    """Whether a word starts with a plus, or with a zero and another digit."""
    text = np.frombuffer(b"\n" + block, np.uint8)
    before, first, second = text[:-2], text[1:-1], text[2:]
    is_padded = ((first == ord("0")) & (second - ord("0") < 10)) | (first == ord("+"))
    before = before[is_padded]
    return bool(((before == ord(mark)) | (before <= ord(" "))).any())


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("not plain text")
