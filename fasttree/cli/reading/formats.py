"""Split files into cells: DuckDB for text, polars for Parquet and calamine for workbooks."""

from __future__ import annotations

import glob
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from fasttree.cli.output.console import some
from fasttree.cli.reading.decoding import copy_text
from fasttree.cli.reading.names import normalize
from fasttree.cli.reading.plain_text import read_plain

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

CELLS_PER_BATCH = 1_000_000
HEADER_WITHIN = 50  # the header is looked for among this many first rows
_END = "\x02"
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
Batches = Generator[pl.DataFrame, None, None]


class Grid(NamedTuple):
    """A file's cells, in batches of rows. Without `names`, the header is among the rows.

    Unless `is_typed`, cells are text, or integers that print exactly as the text was written, and
    nulls pad a row that is too short.
    """

    description: str
    batches: Batches
    names: list[str] | None = None
    is_typed: bool = False
    delimiter: str | None = None


def read_delimited(
    path: Path, name: str, encoding: str, delimiter: str | None, folder: Path
) -> Grid:
    # Left to itself, the sniffer takes "#N/A" for a comment and one ragged row for another dialect.
    fixed = {"header": False, "comment": "", "null_padding": True}
    given = {} if delimiter is None else {"delim": delimiter}
    with _duckdb(name) as database:
        options = {"all_varchar": True, "sample_size": 2048, "parallel": False, **fixed, **given}
        sniffed = _call(database, "sniff_csv", path, options)
        delimiter, escape, columns = sniffed.select("Delimiter, Escape, Columns").fetchall()[0]
    # A spare column shows rows that are too long. With one column, a blank line is an empty cell.
    width = len(columns) + (len(columns) > 1)
    options = {
        **fixed,
        "auto_detect": False,
        "skip": 0,
        "delim": delimiter,
        "quote": '"',  # the first may come after the sample
        "escape": "\\" if escape == "\\" else '"',
        "nullstr": "\x01" if width > 1 else "",  # so that an empty cell differs from an absent one
        "columns": {f"c{position}": "VARCHAR" for position in range(width)},
        "compression": "none",
        "buffer_size": 1 << 21,  # just over the longest line; each thread's cells wait in memory
    }
    description = f"{encoding}, {_DELIMITERS.get(delimiter, repr(delimiter))}"
    return Grid(description, _split(path, name, options, folder), delimiter=delimiter)


def _split(path: Path, name: str, options: dict[str, Any], folder: Path) -> Batches:
    """Batches from the fastest of three readers. If one fails, the next goes on from that row."""
    n_given = 0
    last_resort = _split_on_one_thread(path, name, options, folder)
    plain = read_plain(path, options["delim"], options["escape"])
    for batches in (plain, _stream("read_csv", path, name, options), last_resort):
        n_read = 0
        try:
            for batch in batches:
                n_read += len(batch)
                if n_read > n_given:
                    new, n_given = batch.tail(n_read - n_given), n_read
                    yield new
            return
        except ValueError:
            if batches is last_resort:
                raise


def _split_on_one_thread(path: Path, name: str, options: dict[str, Any], folder: Path) -> Batches:
    """Read on one thread, the only way that DuckDB pads short rows if some cells span lines.

    It then silently drops whatever follows an unclosed quote. To detect that, it reads a copy that
    ends with a marker row.
    """
    marked, n_read, is_complete = folder / "marked", 0, False
    try:
        copy_text(path, "utf-8", marked, ending=f"\n{_END}\n")
    except UnicodeError:
        raise ValueError(f"{name} is not UTF-8. Name its encoding with --encoding.") from None
    for batch in _stream("read_csv", marked, name, options | {"parallel": False}):
        is_complete = batch[-1, 0] == _END
        n_read += len(batch)
        yield batch[:-1] if is_complete else batch
    if not is_complete:
        raise ValueError(f"can't read {name}: a quote near row {n_read:,} is not closed.")


def read_json_lines(path: Path, name: str, encoding: str) -> Grid:
    options: dict[str, Any] = {"records": "true", "compression": "uncompressed"}
    whole_file = {"sample_size": -1, "map_inference_threshold": -1, "field_appearance_threshold": 0}
    with _duckdb(name) as database:
        names = _call(database, "read_json", path, options | whole_file).columns
    options["columns"] = dict.fromkeys(names, "VARCHAR")
    batches = _stream("read_json", path, name, options)
    return Grid(f"{encoding}, JSON", batches, names)


def read_parquet(path: Path, name: str) -> Grid:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(path, pre_buffer=False)
    except ArrowException:
        raise ValueError(f"{name} is not a Parquet file, or it is damaged.") from None
    names = file.schema_arrow.names

    def batches() -> Batches:
        with file:
            for batch in file.iter_batches(_batch_rows(len(names))):
                yield pl.DataFrame(batch)

    return Grid("Parquet", batches(), names, is_typed=True)


def read_workbook(
    path: Path, name: str, sheet: str | None, skip: int, wanted: Sequence[str]
) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = book.sheet_names
            if sheet is not None and sheet not in sheets:
                raise ValueError(f"--sheet: {name} has no sheet {sheet!r}, only {some(sheets)}.")
            sheet = sheet or _likeliest_sheet(book, wanted)
            rows = _rows_of(book, sheet)[skip:]
    except CalamineError as error:
        raise ValueError(f"{name} is not a workbook, or it is damaged: {error}") from None
    columns = [list(map(_as_text, column)) for column in zip(*rows, strict=True)]
    others = f" of {len(sheets)}; --sheet picks another" if len(sheets) > 1 else ""
    return Grid(f"sheet {sheet!r}{others}", (pl.DataFrame(c, orient="col") for c in [columns]))


def _likeliest_sheet(book: Any, wanted: Sequence[str]) -> str:
    """The first sheet with a wanted name near its top, else the first with any cells."""
    filled: list[str] = []
    for sheet in book.sheet_names:
        top = _rows_of(book, sheet, HEADER_WITHIN)
        if {normalize(str(cell)) for row in top for cell in row}.intersection(
            map(normalize, wanted)
        ):
            return str(sheet)
        filled += [sheet] if top else []
    return (filled or book.sheet_names)[0]


def _rows_of(book: Any, sheet: str, most: int | None = None) -> Any:
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    return cells.to_python(skip_empty_area=False, nrows=most)


def _as_text(value: object) -> str:
    """A workbook's cell as it would be typed in. People mix numbers and text in one column."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).upper() if isinstance(value, bool) else str(value)


def _batch_rows(n_columns: int) -> int:
    return max(1000, CELLS_PER_BATCH // max(n_columns, 16))


def _stream(reader: str, path: Path, name: str, options: dict[str, Any]) -> Batches:
    with _duckdb(name) as database:
        if options.get("parallel") is False:  # without a limit, DuckDB keeps all that it has read
            database.execute(f"SET memory_limit = '{200 + len(options['columns']) // 4}MB'")
        rows = _call(database, reader, path, options)
        yield from map(pl.DataFrame, rows.to_arrow_reader(_batch_rows(len(rows.columns))))


def _call(database: DuckDBPyConnection, function: str, path: Path, options: dict[str, Any]) -> Any:
    """A lazy relation over the file. One with bound parameters would be read whole."""
    options = options | {"hive_partitioning": False}  # or a folder `year=2024` becomes a column
    arguments = "".join(f", {key} = {_literal(value)}" for key, value in options.items())
    return database.sql(f"FROM {function}({_literal(glob.escape(str(path)))}{arguments})")


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


@contextmanager
def _duckdb(name: str) -> Iterator[DuckDBPyConnection]:
    import duckdb

    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": "",
        # polars' own layout for text, which saves a copy of every cell
        "arrow_output_version": "1.4",
        "produce_arrow_string_view": True,
    }
    try:
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            yield database
    except (duckdb.Error, OSError) as error:  # through Arrow, DuckDB's errors are OSErrors
        raise ValueError(f"can't read {name}: {_reword(str(error))}") from None


def _reword(message: str) -> str:
    """DuckDB's complaint without its advice, which is about options of its own."""
    line = re.search(r"(?:Line:|in line) (\d+)", message)
    where = f"line {line[1]}" if line else "a line"
    if re.search("unicode|UTF-8", message, re.IGNORECASE):
        return f"{where} is not UTF-8. Name the encoding with --encoding."
    if "Expected Number of Columns" in message:
        return f"{where} has more cells than the header. Put quotes around text with a delimiter."
    if "unterminated quote" in message:
        return f"{where} has a quote that is not closed."
    if "JSON" in message or "json" in message:
        return "it is not JSON Lines, which has one object on each line and nothing else."
    if "sniffing" in message:
        return "it does not look like a table. See --delimiter, --skip and --encoding."
    return message.partition("\n")[0]
