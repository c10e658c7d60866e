"""How each database spells columns, values and comparisons. sqlglot quotes all text."""

from __future__ import annotations

import datetime as dt
import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, ClassVar

import numpy as np

from fasttree.export.language import Language, exact_threshold
from fasttree.export.predictor import needs
from fasttree.inputs.schema import ColumnType, Schema
from fasttree.inputs.times import NANOSECONDS, exact_values, from_python_times, unit_of
from fasttree.tree.conditions import Cut, python_values

try:
    from sqlglot import exp
except ImportError as error:
    raise needs("sqlglot", "sql") from error


class Dialect(Language):
    """SQL as DuckDB and PostgreSQL both read it. In both, NaN equals itself and is the greatest.

    To add a database, write a subclass that overrides what differs, and list it in `DIALECTS`.
    """

    AND, OR, TRUE, FALSE = " AND ", " OR ", "TRUE", "FALSE"

    NAME: ClassVar[str]  # as sqlglot knows it
    NESTING: ClassVar[int] = 24  # how deep CASEs or sums may nest
    IGNORED_IN_NAMES: ClassVar[str] = "in case"  # how names can differ and still be the same

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self._values: dict[int, str] = {}
        self._name_counts = Counter(map(self._normalized, schema.names or ()))
        self.double = exp.DataType.build("double").sql(self.NAME)
        self._nan = f"CAST('NaN' AS {self.double})"

    def above(self, feature: int, cut: Cut) -> str:
        return self.all_of([super().above(feature, cut), *self._nan_tests(feature, "<>")])

    def is_known(self, feature: int) -> str:
        return self.all_of(self._nan_tests(feature, "<>") or [f"{self.value(feature)} IS NOT NULL"])

    def is_missing(self, feature: int) -> list[str]:
        return [f"{self.value(feature)} IS NULL", *self._nan_tests(feature, "=")]

    def is_in(self, feature: int, listed: str, negated: bool) -> str:
        value = self.value(feature)
        if negated:
            return f"({value} IS NULL OR {value} NOT IN ({listed}))"
        return f"{value} IN ({listed})"

    def first_is(self, cases: Sequence[tuple[str, int]], default: int, wanted: int) -> str:
        whens = " ".join(f"WHEN {condition} THEN {number}" for condition, number in cases)
        return f"CASE {whens} ELSE {default} END = {wanted}"

    def value(self, feature: int) -> str:
        if feature not in self._values:
            name = self.schema.name(feature)
            if not name or "\0" in name:
                raise ValueError(f"SQL cannot name the column {name!r}. Rename it and fit again.")
            if self._name_counts[self._normalized(name)] > 1:
                raise ValueError(
                    f"{self.NAME} cannot tell the column {name!r} from another whose name differs "
                    f"only {self.IGNORED_IN_NAMES}. Rename one and fit again."
                )
            self._values[feature] = self._read(self._quote(name), self.schema.types[feature])
        return self._values[feature]

    def number(self, number: float) -> str:
        """A literal that the database reads as this very float."""
        if math.isfinite(number):
            return repr(number)
        return f"CAST('{'' if number > 0 else '-'}Infinity' AS {self.double})"

    def literal(self, value: Any, subject: str) -> str:
        if isinstance(value, bool):
            return self.TRUE if value else self.FALSE
        if isinstance(value, float):
            return self.number(value)
        if isinstance(value, int | Decimal) and type(value) in (int, Decimal):
            return str(value)
        if type(value) is str and "\0" not in value:
            return exp.Literal.string(value).sql(self.NAME)
        if isinstance(value, dt.date | dt.timedelta | np.datetime64 | np.timedelta64):
            times, zone = from_python_times([value], subject)
            column = _time_type(times, zone)
            [nanoseconds] = exact_values(times)
            if nanoseconds % self._resolution(column) == 0:
                return self._time_label(nanoseconds, column)
        raise ValueError(
            f"{self.NAME} has no way to write {value!r}, which is in {subject}. "
            "Use plain text or numbers there, or use to_python()."
        )

    def _normalized(self, name: str) -> str:
        """The form in which the database compares names. It folds the case of ASCII only."""
        return name.encode(errors="replace").lower().decode()

    def _quote(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.NAME)

    def _read(self, name: str, column: ColumnType) -> str:
        return f"CAST({name} AS INTEGER)" if column.kind == "bool" else name

    def _nan_tests(self, feature: int, operator: str) -> list[str]:
        """Comparisons with NaN. Integers need them too, as they often arrive as floats."""
        if self.schema.types[feature].kind not in ("float", "int", "uint"):
            return []
        return [f"{self.value(feature)} {operator} {self._nan}"]

    def threshold(self, cut: Cut) -> str:
        if cut.column.kind in ("date", "datetime", "duration"):
            return self._time(int(cut.number) * NANOSECONDS[cut.column.unit or "D"], cut.column)
        number = exact_threshold(cut)
        return str(number) if isinstance(number, int) else self.number(number)

    def category_literals(self, feature: int) -> list[str]:
        column = self.schema.types[feature]
        assert column.categories is not None
        if times := _times_of(column):
            return [
                "" if nanoseconds % self._resolution(times) else self._time(nanoseconds, times)
                for nanoseconds in exact_values(column.categories)
            ]
        values = python_values(column.categories)
        if len({isinstance(value, str) for value in values}) > 1:
            raise ValueError(
                f"The categories of column {self.schema.name(feature)!r} mix text and numbers, as "
                "a column in SQL cannot. Convert it to text and fit again, or use to_python()."
            )
        return self.literals_with_aliases(feature, values)

    def _resolution(self, column: ColumnType) -> int:
        """The shortest time that the database tells apart, in nanoseconds."""
        return 1000

    def _time(self, nanoseconds: int, column: ColumnType) -> str:
        """The latest time at or before this one that the database can hold."""
        nanoseconds -= nanoseconds % self._resolution(column)
        if column.kind == "duration":
            days, rest = divmod(abs(nanoseconds) // 1000, 86_400 * 10**6)
            sign = "-" if nanoseconds < 0 else ""
            seconds = f"{sign}{rest // 10**6} seconds {sign}{rest % 10**6} microseconds"
            return f"CAST('{sign}{days} days {seconds}' AS INTERVAL)"
        kind = "DATE" if column.kind == "date" else "TIMESTAMP" + "TZ" * bool(column.time_zone)
        return f"CAST('{_iso(nanoseconds, column)}' AS {kind}{'_NS' * bool(nanoseconds % 1000)})"

    def _time_label(self, nanoseconds: int, column: ColumnType) -> str:
        return self._time(nanoseconds, column)


class Postgres(Dialect):
    NAME = "postgres"
    IGNORED_IN_NAMES = "after the first 63 bytes"

    def _normalized(self, name: str) -> str:
        return name.encode(errors="replace")[:63].decode(errors="ignore")


class DuckDB(Dialect):
    NAME = "duckdb"

    def number(self, number: float) -> str:
        # A literal without an exponent is a DECIMAL, which a FLOAT column would round to its type.
        literal = super().number(number)
        return literal if "e" in literal or not math.isfinite(number) else f"{literal}e0"

    def _resolution(self, column: ColumnType) -> int:
        return 1 if column.kind == "datetime" else 1000


class SQLite(Dialect):
    """SQLite stores NaN as NULL, instants as ISO 8601 text, and durations as integers."""

    TRUE, FALSE = "1", "0"  # TRUE and FALSE would mean the columns, if any had those names

    NAME = "sqlite"
    NESTING = 6  # before version 3.46, its parser has a stack of 100 entries, and a CASE takes 6

    def number(self, number: float) -> str:
        if not math.isfinite(number):
            return "9e999" if number > 0 else "-9e999"
        # SQLite rounds twice as it reads a number. With 18 digits the error cannot reach the next
        # float, except among the smallest floats, which are therefore scaled by a power of two.
        if 0 < abs(number) < 2.0**-800:
            return f"({self.number(number * 2.0**400)} / {self.number(2.0**400)})"
        literal = f"{number:.18g}"
        return f"{literal}.0" if literal.lstrip("-").isdecimal() else literal

    def _quote(self, name: str) -> str:
        # SQLite would take a name in double quotes for text if the table had no such column.
        return "`{}`".format(name.replace("`", "``"))

    def _read(self, name: str, column: ColumnType) -> str:
        times = _times_of(column)
        if times is None or times.kind == "duration":
            return name
        # strftime rounds to milliseconds and knows an offset only as +hh:mm, so it gets neither.
        has_seconds = f"(SUBSTR({name}, 17, 1) = ':')"
        clock = f"STRFTIME('%s', SUBSTR({name}, 1, {has_seconds} * 3 + 16))"
        zone = f"LTRIM(SUBSTR({name}, 12), ' ,.:0123456789')"
        # As a number, +hhmm counts 100 minutes to the hour, which is 2,400 seconds too many.
        hhmm, hours = f"SUBSTR(REPLACE({zone}, ':', '') || '00', 1, 5)", f"SUBSTR({zone}, 1, 3)"
        per_second = 10**9 // self._resolution(times)
        fraction = f"REPLACE(SUBSTR({name}, 20), ',', '.') * (SUBSTR({name}, 20, 1) IN ('.', ','))"
        return (
            f"(({clock} - {hhmm} * 60 + {hours} * 2400) * {per_second}"
            f" + CAST(ROUND({fraction} * {per_second}) AS INTEGER))"
        )

    def _nan_tests(self, feature: int, operator: str) -> list[str]:
        return []

    def threshold(self, cut: Cut) -> str:
        if cut.column.kind == "uint" and cut.number >= 2**63:
            raise ValueError(
                f"sqlite has no integer as large as the cut {cut.number}. Use another dialect."
            )
        return super().threshold(cut)

    def _resolution(self, column: ColumnType) -> int:
        if column.kind == "duration":
            return NANOSECONDS[column.unit or "s"]
        return 1 if column.unit == "ns" else 1000

    def _time(self, nanoseconds: int, column: ColumnType) -> str:
        return str(nanoseconds // self._resolution(column))

    def _time_label(self, nanoseconds: int, column: ColumnType) -> str:
        if column.kind == "duration":
            return self._time(nanoseconds, column)
        return f"'{_iso(nanoseconds, column)}'"


DIALECTS: dict[str, type[Dialect]] = {"duckdb": DuckDB, "sqlite": SQLite, "postgres": Postgres}


def _times_of(column: ColumnType) -> ColumnType | None:
    """The type of a column's values or categories, if they are times."""
    if column.categories is not None and column.categories.dtype.kind in "mM":
        return _time_type(column.categories, column.time_zone)
    return column if column.kind in ("date", "datetime", "duration") else None


def _time_type(times: Any, time_zone: str | None) -> ColumnType:
    if times.dtype.kind == "m":
        return ColumnType("duration", unit=unit_of(times))
    if unit_of(times) == "D":
        return ColumnType("date")
    return ColumnType("datetime", unit=unit_of(times), time_zone=time_zone)


def _iso(nanoseconds: int, column: ColumnType) -> str:
    """A date or an instant as ISO 8601 text, in UTC if the column has a zone."""
    seconds, fraction = divmod(nanoseconds, 10**9)
    date, _, time = str(np.datetime64(seconds, "s")).partition("T")
    if column.kind == "date":
        return date
    return f"{date} {time}{f'.{fraction:09}'.rstrip('.0')}{'+00:00' * bool(column.time_zone)}"
