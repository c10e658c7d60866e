"""Read numbers as people write them."""

from __future__ import annotations

import polars as pl

_THOUSANDS = {".": "[, ']", ",": "[. ']"}
_CLEAR_DECIMAL = r"^\s*-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$"  # its point can't separate thousands
_UNIT = r"([$€£¥₹]| [\p{L}°/]{1,8}$)"


def plain_decimals(cells: pl.DataFrame, missing: list[str]) -> dict[str, pl.Series]:
    """The columns that need no more than a cast, cast at once: a short cut for large files."""
    text = pl.col(pl.String)
    are_clear = cells.head(100).select(text.str.contains(_CLEAR_DECIMAL).any())
    cells = pl.DataFrame([cells[column.name] for column in are_clear if column[0]])
    return {
        column.name: column
        for column in cells.cast(pl.Float64, strict=False)
        if not column.has_nulls()
        or cells[column.name].filter(column.is_null()).is_in(missing).all()
    }


def read_numbers(cells: pl.Series, marks: list[str]) -> dict[str, pl.Series]:
    """Trimmed cells as numbers under each decimal mark that may fit; null where unreadable."""
    if (whole := _whole(cells)) is not None:
        return dict.fromkeys(marks, whole)
    if "." in marks and cells.head(100).str.contains(_CLEAR_DECIMAL).any():
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return {".": plain}
    bare = _undecorated(cells)
    return {mark: _with_mark(bare, mark) for mark in marks}


def unit_of(cells: pl.Series) -> str | None:
    """The currency or unit that most of a column's first numbers carry."""
    first = cells.drop_nulls().head(100)
    units = first.str.extract(_UNIT).drop_nulls()
    if len(units) == 0:
        return None
    unit = str(units.mode().sort()[0])
    return unit if not unit.startswith(" ") or 2 * (units == unit).sum() > len(first) else None


def _whole(cells: pl.Series) -> pl.Series | None:
    for dtype in (pl.Int64, pl.UInt64):
        if cells.head(100).cast(dtype, strict=False).null_count() == cells.head(100).null_count():
            whole = cells.cast(dtype, strict=False)
            if whole.null_count() == cells.null_count():
                return whole
    return None


def _undecorated(cells: pl.Series) -> pl.Series:
    """Cells without their unit, with a plain sign in front, and with percentages as shares."""
    text = cells.str.normalize("NFKC")
    if unit := unit_of(text):
        text = text.str.replace(unit, "", literal=True).str.strip_chars()
    return (
        text.str.replace_many(["\N{MINUS SIGN}", "\N{RIGHT SINGLE QUOTATION MARK}"], ["-", "'"])
        .str.replace(r"^\(\s*(.+?)\s*\)$|^(.+)-$", "-${1}${2}")
        .str.replace(r" ?%$", "e-2")
    )


def _pattern(mark: str) -> str:
    whole = rf"[1-9]\d{{0,2}}({_THOUSANDS[mark]}\d{{2,3}})*{_THOUSANDS[mark]}\d{{3}}|\d*"
    return rf"(?i)^[+-]?(({whole})([{mark}]\d*)?(e[+-]?\d+)?|inf(inity)?)$"


def _with_mark(cells: pl.Series, mark: str) -> pl.Series:
    valid = cells.set(~cells.str.contains(_pattern(mark)).fill_null(True), None)
    plain = valid.str.replace_all(_THOUSANDS[mark], "").str.replace(mark, ".", literal=True)
    whole = _whole(plain)
    return plain.cast(pl.Float64, strict=False) if whole is None else whole
