"""A short cut for text as programs export it: regular quotes, and as many cells in every row.

There polars can split a block at a time and read integers as it goes. That is several times as
quick as DuckDB's splitting followed by a cast.
"""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from fasttree.kernels.records import Array

BLOCK = 1 << 22
_MOST_LINES = 100  # a block grows by at most this many lines to finish a quoted cell


def read_plain(path: Path, delimiter: str, escape: str = '"') -> Iterator[pl.DataFrame]:
    """Blocks of rows, the first all text. Raises ValueError at the first that is not plain.

    A column of a block is integers only if those would print as they are written.
    """
    separator = delimiter.encode()
    with path.open("rb") as file:
        header = file.readline(BLOCK).removeprefix(BOM_UTF8)
        _require(len(separator) == 1 and separator in header and header.endswith(b"\n"))
        names = [f"c{position}" for position in range(_n_delimiters(header, separator) + 1)]
        first = _split(_rest_of_block(header, file, separator, escape), separator, names, set())
        yield first
        integers = {
            column.name for column in first[-1].cast(pl.Int64, strict=False) if column.count()
        }
        while block := _rest_of_block(b"", file, separator, escape):
            is_padded = bool(integers) and _has_padded_number(block, separator)
            cells = _split(block, separator, names, set() if is_padded else integers)
            if others := {column.name for column in cells if column.has_nulls()}:
                integers -= others
                cells = _split(block, separator, names, integers)
            yield cells


def _rest_of_block(start: bytes, file: IO[bytes], separator: bytes, escape: str) -> bytes:
    """Whole rows, in which quotes stand only around a cell, or doubled inside one."""
    block = start + file.read(BLOCK) + file.readline()
    if b'"' not in block:
        return block
    _require(escape == '"')
    n_quotes, lines = np.count_nonzero(_is(block, b'"')), [block]
    while n_quotes % 2:
        _require(len(lines) < _MOST_LINES)
        lines.append(file.readline())
        n_quotes += lines[-1].count(b'"')
    block = b"".join(lines)
    is_quote = _is(block, b'"')
    # The bytes on both sides of a quote must be quoted, or be quotes, line ends or delimiters.
    may_touch = _is_quoted(is_quote)
    for character in (b'"', b"\r", b"\n", separator):
        may_touch |= _is(block, character)
    _require((may_touch[1:] >= is_quote[:-1]).all() and (may_touch[:-1] >= is_quote[1:]).all())
    return block


def _is(block: bytes, character: bytes) -> Array:
    return np.asarray(np.frombuffer(block, np.uint8) == ord(character))


def _is_quoted(is_quote: Array) -> Array:
    """Whether each byte lies inside quotes: a running XOR, computed on 64 bits at a time."""
    bits = np.packbits(is_quote, bitorder="little")
    words = np.pad(bits, (0, -len(bits) % 8)).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> 63)
    return np.unpackbits(words.view(np.uint8), count=len(is_quote), bitorder="little").view(bool)


def _n_delimiters(block: bytes, separator: bytes) -> int:
    """Count the delimiters outside quotes."""
    return int(np.count_nonzero(_is(block, separator) & ~_is_quoted(_is(block, b'"'))))


def _split(block: bytes, separator: bytes, names: list[str], integers: set[str]) -> pl.DataFrame:
    """The block's cells. Only a cell that should be an integer, and is not, becomes null."""
    try:
        cells = pl.read_csv(
            block,
            has_header=False,
            separator=separator.decode(),
            schema={name: pl.Int64 if name in integers else pl.String for name in names},
            ignore_errors=True,
            empty_string_is_null=False,
        )
    except pl.exceptions.PolarsError as error:
        raise ValueError from error
    last = cells[names[-1]]
    if last.has_nulls() or (last.dtype == pl.String and (last == "").any()):  # or a short row
        _require(_n_delimiters(block, separator) == len(cells) * (len(names) - 1))
    return cells


def _has_padded_number(block: bytes, separator: bytes) -> bool:
    """Whether a cell may be an integer that would print otherwise: 07, +7, -07, -0 or " 7"."""
    text = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    before, first, second, third = text[:-3], text[1:-2], text[2:-1], text[3:]
    is_padded = (first == ord("0")) & (second - ord("0") < 10)
    is_padded |= first == ord("+")
    is_padded |= (first == ord("-")) & (second == ord("0")) & (third != ord("."))
    for blank in {ord(" "), ord("\t")} - {ord(separator)}:
        is_padded |= (first == blank) & (second <= ord("9"))
    return bool(np.isin(before[is_padded], list(separator + b'"\n')).any())


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("not plain text")
