"""Write for a person at a terminal."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    """Print a result."""
    print(_printable(text))


def note(text: str = "") -> None:
    """Print anything that is not a result."""
    sys.stdout.flush()  # keeps the order where both streams go to one pipe
    print(_printable(text), file=sys.stderr)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(values: Sequence[object], most: int = 8) -> str:
    """The first few values, quoted."""
    shown = ", ".join(repr(shorten(str(value))) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def shorten(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def figure(value: float) -> str:
    """A number to four digits or to the nearest whole, with an exponent only where it is tiny."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def table(rows: Sequence[Sequence[object]], align: str) -> str:
    """Indented columns, each aligned by its letter of `align`, "<" or ">"."""
    cells = [[_printable(str(cell)).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def pad(cell: str, width: int, side: str) -> str:
        return f"  {cell:{side}{width - _width(cell) + len(cell)}}"

    return "\n".join("".join(map(pad, row, widths, align)).rstrip() for row in cells)


def _width(text: str) -> int:
    """The terminal columns that the text takes. East Asian letters take two."""
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)


def _printable(text: str) -> str:
    """The text with control codes spelled out, so that data can't drive the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
