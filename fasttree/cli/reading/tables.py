"""Open a data file as batches of named cells, without the rows that are not data."""

from __future__ import annotations

import shutil
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import chain, pairwise
from pathlib import Path

import polars as pl

from fasttree.cli.output.console import count, note, some
from fasttree.cli.reading import formats
from fasttree.cli.reading.cells import tidy
from fasttree.cli.reading.decoding import decode, unpack
from fasttree.cli.reading.formats import Grid
from fasttree.cli.reading.names import normalize

# The column that numbers the rows below the header from 1. No column of a file has this name.
ROW = "\0row"
_TOTAL = r"(?i)^\s*((grand )?totals?|sum|summe|gesamt|合计|总计)\s*:?\s*$"
_SUFFIXES = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
}
_SIGNATURES = {b"PAR1": "parquet", b"PK\3\4": "xlsx", b'{"': "jsonl", b"\x1f\x8b": "gz"}


class DataFile:
    """A table that can be read once. `wanted` names columns that help to find its header."""

    def __init__(self, grid: Grid, name: str, options: Namespace, wanted: Sequence[str]) -> None:
        self.name, self.description = name, grid.description
        self.is_typed, self.delimiter = grid.is_typed, grid.delimiter
        # Only text and workbooks can have titles, empty rows, short rows and totals.
        self._has_layout = grid.names is None
        self._n_empty = self._n_short = 0
        first = next(grid.batches, pl.DataFrame())
        header = grid.names
        if header is None:
            header, first = self._take_header(first, options, wanted)
        if options.names is not None:
            if len(options.names) != len(header):
                raise ValueError(
                    f"--names gives {count(len(options.names), 'name')}, "
                    f"but {name} has {count(len(header), 'column')}."
                )
            header = options.names
        self.names = _distinct(header)
        self._batches = chain([first] if first.height else [], grid.batches)

    def batches(self) -> Iterator[pl.DataFrame]:
        """The rows of data, under `names` and ROW: no empty ones, and no closing row of totals."""
        n_totals = 0
        for batch, following in pairwise(chain(self._filled_rows(), [None])):
            assert batch is not None
            is_total = self._totals(batch)
            n_totals += int(is_total.sum())
            if following is None and is_total[-1] and n_totals == 1:
                note(f"Left out the last row, {batch[-1, 0]!r}, as a row of totals.")
                batch = batch[:-1]
            if len(batch):
                yield self._finished(batch)

    def aligned_batches(self) -> Iterator[pl.DataFrame]:
        """Every row up to the last that holds anything, so that results line up with the file."""
        gap: list[pl.DataFrame] = []
        ends_with_total = False
        for batch in self._all_rows():
            is_empty = self._empty_rows(batch)
            end = len(batch) - int(is_empty.reverse().cast(pl.Int8).cum_min().sum())
            if end:
                yield from map(self._finished, [*gap, batch[:end]])
                gap, ends_with_total = [], self._totals(batch[:end])[-1]
            if end < len(batch):
                gap.append(batch[end:])
        self._n_empty += sum(map(len, gap))
        if ends_with_total:
            note("The last row looks like a row of totals; it has a result like any other.")

    def read(self) -> pl.DataFrame:
        """All of `batches`."""
        batches = [batch if self.is_typed else _narrowed(batch) for batch in self.batches()]
        if not batches:
            raise ValueError(f"{self.name} has no rows of data.")
        return pl.concat(batches, how="vertical_relaxed", rechunk=False)

    def note_odd_rows(self) -> None:
        if self._n_empty:
            note(f"Left out {count(self._n_empty, 'empty row')}.")
        if self._n_short:
            note(f"{count(self._n_short, 'row')} had too few cells; the rest count as missing.")

    def _take_header(
        self, first: pl.DataFrame, options: Namespace, wanted: Sequence[str]
    ) -> tuple[list[str], pl.DataFrame]:
        top = first.head(formats.HEADER_WITHIN)
        rows = [[cell for cell in row if cell is not None] for row in top.rows()]
        if not any(cell.strip() for row in rows for cell in row):
            raise ValueError(f"{self.name} is empty.")
        if any("\0" in cell for cell in rows[0]):
            raise ValueError(f"{self.name} is not a table in text, or it needs --encoding.")
        if options.no_header or options.names is not None:
            width = Counter(len(row) for row in rows if "".join(row).strip()).most_common(1)[0][0]
            if self.delimiter == "," and not options.delimiter and all(";" in str(r) for r in rows):
                raise ValueError(f"{self.name} has commas and semicolons. Choose with --delimiter.")
            return [""] * width, first
        position = _find_header(rows, wanted)
        if above := [" ".join(row).strip() for row in rows[:position] if "".join(row).strip()]:
            note(f"Left out what is above the header: {some(above, 2)}.")
        return tidy(pl.Series(rows[position])).to_list(), first[position + 1 :]

    def _all_rows(self) -> Iterator[pl.DataFrame]:
        """Batches without lines that hold nothing but spaces."""
        n_before = 0
        for cells in self._batches:
            self._check_width(cells, n_before)
            named = [column.alias(name) for column, name in zip(cells, self.names, strict=False)]
            rows = pl.int_range(n_before + 1, n_before + len(cells) + 1, eager=True)
            batch = pl.DataFrame([*named, rows.alias(ROW)])
            n_before += len(batch)
            if self._has_layout and len(named) > 1 and named[1].has_nulls():
                batch = batch.filter(named[1].is_not_null() | _is_filled(named[0]))
            yield batch

    def _check_width(self, cells: pl.DataFrame, n_before: int) -> None:
        for spare in cells.get_columns()[len(self.names) :]:
            if spare.count() and len(rows := _is_filled(spare).arg_true()):
                raise ValueError(
                    f"row {n_before + rows[0] + 1:,} of {self.name} has more cells than the header "
                    f"({spare[rows[0]]!r} is left over). Put quotes around text with a delimiter, "
                    "or see --delimiter and --skip."
                )

    def _empty_rows(self, batch: pl.DataFrame) -> pl.Series:
        is_empty = pl.repeat(self._has_layout, len(batch), eager=True)
        for name in self.names:
            if not is_empty.any():
                break
            is_empty &= ~_is_filled(batch[name])
        return is_empty

    def _filled_rows(self) -> Iterator[pl.DataFrame]:
        for batch in self._all_rows():
            is_empty = self._empty_rows(batch)
            self._n_empty += int(is_empty.sum())
            if not is_empty.all():
                yield batch.filter(~is_empty) if is_empty.any() else batch

    def _totals(self, batch: pl.DataFrame) -> pl.Series:
        first = batch.to_series(0)
        if self._has_layout and first.dtype == pl.String:
            return first.str.contains(_TOTAL).fill_null(False)
        return pl.repeat(False, len(batch), eager=True)

    def _finished(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Count the batch's short rows, and cast its integers."""
        if self._has_layout and len(self.names) > 1:
            self._n_short += batch[self.names[-1]].null_count()
        return batch if self.is_typed else _with_integers(batch)


@contextmanager
def open_data(options: Namespace, wanted: Sequence[str]) -> Iterator[DataFile]:
    """The file of `options.data`, where "-" is standard input."""
    name = "standard input" if options.data == "-" else options.data
    with tempfile.TemporaryDirectory(prefix="fasttree-") as temporary:
        grid = _open_grid(name, options, wanted, Path(temporary))
        with closing(grid.batches):
            yield DataFile(grid, name, options, wanted)


def _as_file(given: str, folder: Path) -> Path:
    """The file itself, or a copy if it is a pipe, which can be read only once."""
    if given != "-" and Path(given).is_file():
        return Path(given).absolute()
    copy = folder / "piped"
    with (
        nullcontext(sys.stdin.buffer) if given == "-" else open(given, "rb") as source,
        copy.open("wb") as target,
    ):
        shutil.copyfileobj(source, target)
    return copy


def _open_grid(name: str, options: Namespace, wanted: Sequence[str], folder: Path) -> Grid:
    path = _as_file(options.data, folder)
    inner = f"{name}.gz" if _format_of(path, "") == "gz" and not name.endswith(".gz") else name
    path, inner = unpack(path, inner, folder)
    if not path.stat().st_size:
        raise ValueError(f"{name} is empty.")
    kind = _format_of(path, inner)
    if kind == "parquet":
        return formats.read_parquet(path, name)
    if kind == "xlsx":
        return formats.read_workbook(path, name, options.sheet, options.skip, wanted)
    path, encoding = decode(path, name, options.encoding, options.skip, folder)
    if kind == "jsonl":
        return formats.read_json_lines(path, name, encoding)
    return formats.read_delimited(path, name, encoding, options.delimiter, folder)


def _format_of(path: Path, name: str) -> str:
    with path.open("rb") as file:
        start = file.read(4)
    signed = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), "csv")
    return _SUFFIXES.get(Path(name).suffix.lower(), signed)


def _find_header(rows: list[list[str]], wanted: Sequence[str]) -> int:
    """The first row that is more than half filled, preferring one with a wanted name.

    Titles and notes fill less of a row, and the header is never below the first full row.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    full = sorted(filled)[len(filled) * 3 // 4] or max(filled)  # ignore a rare long row
    last = next(position for position, size in enumerate(filled) if size >= full)
    names = set(map(normalize, wanted))
    likely = [position for position in range(last + 1) if 2 * filled[position] > full]
    return next((p for p in likely if names.intersection(map(normalize, rows[p]))), likely[0])


def _distinct(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = given = cell or f"column{position}"
        if name.startswith("^") and name.endswith("$"):  # polars would take it for a pattern
            name = given = f"{name}_"
        while name in names:
            name += f"_{position}"
        if name != given:
            note(f"Two columns are named {given!r}; the later one is now {name!r}.")
        names[name] = None
    return list(names)


def _is_filled(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_not_null()
    return (cells.str.strip_chars() != "").fill_null(False)


def _narrowed(batch: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([c.shrink_dtype() if c.dtype.is_integer() else c for c in batch])


def _with_integers(batch: pl.DataFrame) -> pl.DataFrame:
    """Cast the columns that only hold integers which would print as they are written.

    That loses nothing, and frees most of a numeric file's memory before the next batch.
    """
    likely = batch.head(1).select(pl.col(pl.String).cast(pl.Int64, strict=False))
    cells = pl.DataFrame([batch[column.name] for column in likely if column.count()])
    text = pl.all()
    is_padded = text.str.starts_with("0") & (text.str.len_bytes() > 1)
    is_odd = is_padded | text.str.starts_with("+") | text.str.starts_with("-0")
    odd, cast = cells.select(is_odd.any()), cells.cast(pl.Int64, strict=False)
    whole = [c for c in cast if not c.has_nulls() and not odd[c.name][0]]
    if not whole:
        return batch
    # Adding "" copies the text columns. Any column of DuckDB's would keep its whole batch alive.
    return batch.with_columns(whole).with_columns(pl.col(pl.String) + "")
