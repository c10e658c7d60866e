"""Write batches of rows as CSV, TSV or Parquet."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import polars as pl

from fasttree.cli.output.console import note
from fasttree.cli.output.files import open_output

# A spreadsheet evaluates a cell that starts like this, unless it is a number or has only signs.
_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^\s*([+-]+|[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?)\s*$"
_UNWRITTEN = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".bz2", ".xz", ".zst", ".zip"}


def write_table(batches: Iterator[pl.DataFrame], name: str | None, *, verbatim: bool) -> int:
    """Write in the format that the name suggests, and return the number of rows."""
    suffix = Path(name or "").suffix.lower()
    if suffix in _UNWRITTEN:
        raise ValueError(f"can't write {suffix} files. End the name with .csv, .tsv or .parquet.")
    with open_output(name) as file:
        if suffix in (".parquet", ".pq"):
            return _write_parquet(batches, file)
        return _write_text(batches, file, "\t" if suffix == ".tsv" else ",", verbatim)


def _write_parquet(batches: Iterator[pl.DataFrame], file: IO[bytes]) -> int:
    from pyarrow.parquet import ParquetWriter

    n_rows, writer = 0, None
    with ExitStack() as stack:
        for batch in batches:
            rows = batch.to_arrow()
            writer = writer or stack.enter_context(ParquetWriter(file, rows.schema))
            writer.write_table(rows)
            n_rows += len(batch)
    return n_rows


def _write_text(
    batches: Iterator[pl.DataFrame], file: IO[bytes], delimiter: str, verbatim: bool
) -> int:
    n_rows, guarded = 0, list[str]()
    for number, batch in enumerate(batches):
        batch = batch.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
        header = pl.Series(batch.columns)
        if not verbatim:
            header = _guard(header, guarded)
            batch = batch.with_columns(_guard(c, guarded) for c in batch if c.dtype == pl.String)
        # Through a buffer, because polars would hide which error the file raised.
        text = io.BytesIO()
        if number == 0:
            header.to_frame().transpose().write_csv(text, include_header=False, separator=delimiter)
        batch.write_csv(text, include_header=False, separator=delimiter)
        file.write(text.getbuffer())
        n_rows += len(batch)
    if guarded:
        note(
            f"Put ' before text such as {guarded[0]!r}, which a spreadsheet would run as a "
            "formula. --verbatim leaves it as it is."
        )
    return n_rows


def _guard(text: pl.Series, examples: list[str]) -> pl.Series:
    """Text with an apostrophe before each formula. The first one met is added to `examples`."""
    is_formula = text.str.contains(_FORMULA).fill_null(False)
    if is_formula.any():
        is_formula &= ~text.str.contains(_HARMLESS).fill_null(False)
    if not is_formula.any():
        return text
    examples[:] = examples or [text.filter(is_formula)[0]]
    return ("'" + text).zip_with(is_formula, text).alias(text.name)
