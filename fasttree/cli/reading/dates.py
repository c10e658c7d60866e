"""Read dates and times as people write them."""

from __future__ import annotations

import polars as pl

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_D, _M = r"(?<day>\d\d?)", r"(?<month>\d\d?)"
_NAME = rf"(?<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_Y4, _Y = r"(?<year>\d{4})", r"(?<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r"\s?(?<half>am|pm)? ?(?<zone>z|utc|[+-]\d\d(?::?\d\d)?)?)?"
)
_UNAMBIGUOUS = [
    rf"{_Y4}[-/.年]{_M}[-/.月]{_D}日?",
    rf"{_D}[- ]{_NAME}[- ]{_Y}",
    rf"{_NAME} {_D},? {_Y4}",
    rf"{_D}\.{_M}\.{_Y4}",
    r"(?<day>\d\d)\.(?<month>\d\d)\.(?<year>\d\d)",
]
_BY_ORDER = {
    "day-first": [rf"{_D}/{_M}/{_Y}", rf"{_D}-{_M}-{_Y4}"],
    "month-first": [rf"{_M}/{_D}/{_Y}", rf"{_M}-{_D}-{_Y4}"],
}
_MAY_BE_DATE = r"\d.*[-/. 年].*[-/. 月].*\d|^[A-Za-z]+\.? \d"


def read_dates(cells: pl.Series, orders: list[str]) -> dict[str, pl.Series]:
    """Trimmed cells as dates under each order of day and month; null where one can't be read.

    A column with a time of day becomes datetimes, in UTC if any of them names a zone.
    """
    if not cells.str.contains(_MAY_BE_DATE).any():
        return dict.fromkeys(orders, pl.Series(cells.name, dtype=pl.Date).clear(len(cells)))
    distinct = cells.drop_nulls().unique()
    positions = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    text = distinct.str.to_lowercase()
    readings = {}
    for order in orders:
        parts = _split(text, _UNAMBIGUOUS + _BY_ORDER[order])
        readings[order] = _assemble(parts).gather(positions).alias(cells.name)
        if parts["day"].null_count() == 0 and not text.str.contains(r"^\d\d?[/-]\d").any():
            return dict.fromkeys(orders, readings[order])
    return readings


def _split(text: pl.Series, patterns: list[str]) -> pl.DataFrame:
    """A column for each part of a date, from the first pattern that a cell fits."""
    fits = (text.str.extract_groups(f"^{pattern}{_TIME}$").struct.unnest() for pattern in patterns)
    parts = next(fits)
    while parts["day"].has_nulls() and (found := next(fits, None)) is not None:
        parts = parts.update(found)
    return parts


def _assemble(parts: pl.DataFrame) -> pl.Series:
    year, hour = pl.col("year").cast(pl.Int32), pl.col("hour").cast(pl.Int32).fill_null(0)
    # POSIX's reading of two digits: 1969 to 2068.
    is_short = pl.col("year").str.len_bytes() == 2
    year = pl.when(is_short).then((year + 31) % 100 + 1969).otherwise(year)
    month = pl.col("month").replace(_MONTHS, [str(number) for number in range(1, 13)])
    date = pl.format("{}-{}-{}", year, month, "day")
    if parts["hour"].is_null().all():
        return parts.select(date.str.to_date("%Y-%m-%d", strict=False)).to_series()
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    minute, second = pl.col("minute").fill_null("00"), pl.col("second").fill_null("00")
    moment, layout = pl.format("{} {}:{}:{}", date, hour, minute, second), "%Y-%m-%d %H:%M:%S%.f"
    if parts["zone"].is_not_null().any():
        moment += pl.col("zone").fill_null("z").replace(["z", "utc"], "+00")
        layout += "%#z"
    is_fine = parts["second"].str.contains(r"\.\d{6}0*[1-9]").any()
    moments = moment.str.to_datetime(layout, time_unit="ns" if is_fine else "us", strict=False)
    return parts.select(moments).to_series()
