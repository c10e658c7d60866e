"""A table of rules or segments, as text or HTML. Each column is its heading and then its cells."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from typing import Any, Self, TypeVar, cast

from fasttree.export.literals import aligned

DISPLAYED_ROWS = 100  # at a prompt or in a notebook; `print` shows all

Row = TypeVar("Row")


class PrintedTable(Sequence[Row]):
    """A sequence that prints as a table. A slice of it is of its own class."""

    notes: Sequence[str]

    @abstractmethod
    def _columns(self) -> list[list[str]]: ...

    def __str__(self) -> str:
        return text_table(self._columns(), self.notes)

    def __repr__(self) -> str:
        return text_table(*self._displayed())

    def _repr_html_(self) -> str:
        return html_table(*self._displayed())

    def _displayed(self) -> tuple[list[list[str]], Sequence[str]]:
        if len(self) <= DISPLAYED_ROWS:
            return self._columns(), self.notes
        rows = f"{len(self):,} {type(self).__name__.lower()}"
        note = f"The first {DISPLAYED_ROWS} of {rows}; print() shows them all."
        return cast(Self, self[:DISPLAYED_ROWS])._columns(), [note, *self.notes]


def text_table(columns: list[list[str]], notes: Sequence[str]) -> str:
    """The last column is not padded, since it may be very wide."""
    *narrow, last = columns
    padded = [aligned(cells, left=cells[0] == "prediction") for cells in narrow]
    return "\n".join([*map("  ".join, zip(*padded, last, strict=True)), *notes])


def html_table(columns: list[list[str]], notes: Sequence[str]) -> str:
    head, *body = zip(*columns, strict=True)
    rows = _html_row("th", head) + "".join(_html_row("td", row) for row in body)
    below = "".join(f"<p>{escape(note)}</p>" for note in notes)
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{rows}</table>{below}</div>'


def or_blank(text: Callable[[Any], str]) -> Callable[[Any], str]:
    return cache(lambda figure: "" if figure is None else text(figure))


def _html_row(tag: str, cells: Sequence[str]) -> str:
    inner = "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inner}</tr>"
