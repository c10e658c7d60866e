"""A picture of a tree as plain shapes, which `svg` and `plot` each draw in their own way.

Places are in pixels, and y runs downwards. The reader's fonts are unknown, so each text has a
width that it must be made to fit.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from fasttree.export.view import TreeView
from fasttree.export.visual import layout
from fasttree.export.visual.layout import GAP, MARGIN, SMALL_FONT_SIZE, Box, text_width
from fasttree.export.visual.palette import TRACK, Palette, Swatch

LEADING, BAR_HEIGHT, WIDEST_EDGE = 15, 10, 13
EDGE_OPACITY = 0.45
EMPTY_BAR = Swatch("", TRACK)


class Text(NamedTuple):
    """A line of text, whose baseline starts at (x, y)."""

    x: float
    y: float
    text: str
    width: float
    style: Literal["plain", "bold", "small"] = "plain"


class Bar(NamedTuple):
    """A rectangle of `BAR_HEIGHT`, whose top left corner is (x, y)."""

    x: float
    y: float
    width: float
    swatch: Swatch


class Edge(NamedTuple):
    """A cubic Bezier curve into a branch, which is wider the more rows take it."""

    points: tuple[tuple[int, int], ...]
    colour: str
    width: float
    is_dashed: bool


class Drawing:
    """The legend and the notes are placed from the picture's top, and the tree from `top`."""

    def __init__(self, view: TreeView, palette: Palette) -> None:
        self._view, self._palette = view, palette
        self.boxes, tree_height = layout.lay_out(view)
        notes = view.notes()
        rights = [box.right for box in self.boxes]
        rights += [MARGIN + text_width(note, SMALL_FONT_SIZE) for note in notes]
        self.width = max(*rights, 480) + MARGIN
        self.legend, self.top = _legend(palette.swatches, self.width)
        bottom = self.top + tree_height + 6
        self.notes = [small(MARGIN, bottom + 10 + n * LEADING, one) for n, one in enumerate(notes)]
        self.height = bottom + len(notes) * LEADING + MARGIN // 2

    def edges(self) -> Iterator[Edge]:
        for box in self.boxes[1:]:
            branch, parent = box.branch, self.boxes[box.branch.parent]
            left, middle, right = round(parent.right), round(box.x - GAP / 2), round(box.x)
            start, end = round(parent.y), round(box.y)
            points = (left, start), (middle, start), (middle, end), (right, end)
            width = 1.2 + branch.stats.rows / self._view.stats.all_rows * WIDEST_EDGE
            yield Edge(points, self._palette.colour(branch.node), width, branch.is_empty)

    def shapes(self, box: Box) -> Iterator[Bar | Text]:
        """A branch's bar and texts."""
        x, y, done = box.x, box.y, 0.0
        left, top = round(x), round(y) - BAR_HEIGHT / 2
        yield Bar(left, top, box.width, EMPTY_BAR)
        for swatch, length in () if box.branch.is_empty else self._palette.bars[box.branch.node]:
            if (width := length * box.width) >= 0.1:
                yield Bar(left + done * box.width, top, width, self._palette.swatches[swatch])
            done += length
        for index, line in enumerate(box.lines, 1 - len(box.lines)):
            yield Text(x, y - 10 + index * LEADING, line, text_width(line))
        if box.prediction:
            width = layout.BOLD_WIDENING * text_width(box.prediction)
            yield Text(x + text_width(f"{box.lines[0]} "), y - 10, box.prediction, width, "bold")
            yield small(x + box.width + 6, y + 5, box.evidence)
        else:
            yield small(x, y + 17, box.evidence)


def small(x: float, y: float, text: str) -> Text:
    return Text(x, y, text, text_width(text, SMALL_FONT_SIZE), "small")


def _legend(swatches: list[Swatch], width: float) -> tuple[list[Bar | Text], int]:
    """The legend's shapes, and the y at which it ends."""
    shapes: list[Bar | Text] = []
    x, y = float(MARGIN), MARGIN
    for swatch in swatches:
        name = layout.clipped(swatch.name, 32)
        needed = 24 + text_width(name)
        if x > MARGIN and x + needed > min(width, 1100) - MARGIN:
            x, y = MARGIN, y + 20
        shapes += [Bar(x, y, 18, swatch), Text(x + 24, y + 10, name, text_width(name))]
        x += needed + 16
    return shapes, y + 24
