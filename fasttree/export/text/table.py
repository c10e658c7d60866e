"""A table of rules or segments, as text or HTML. Each column is its heading and then its cells."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from typing import Any

from fasttree.export.literals import aligned

DISPLAYED_ROWS = 100  # at a prompt or in a notebook; `print` shows all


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
