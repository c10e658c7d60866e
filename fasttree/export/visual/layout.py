"""Where each branch of a picture goes, in pixels. Nothing here depends on how it is drawn.

The tree grows to the right, so that each leaf has a line to itself. A branch is a bar, with its
condition above it and its rows below. Every subtree has whole lines of its own, and children start
to the right of their parent, so nothing overlaps.

                    x <= 2 -> ash
      all rows   ,--=======
      =======---<   x > 2 -> elm
                 `--=======
"""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass
from functools import lru_cache

from fasttree.export.literals import counted, n_cells, percent
from fasttree.export.view import Branch, TreeView

# In pixels.
FONT_SIZE, SMALL_FONT_SIZE = 13, 11
MARGIN, LEAF_HEIGHT, GAP, BAR_WIDTH = 16, 40, 40, 72

BOLD_WIDENING = 1.1

# The limits of a condition's text, in terminal cells and in lines. An inner branch is at least as
# high as two leaves, which gives its text room to wrap.
LEAF_CELLS, INNER_CELLS, INNER_LINES = 80, 24, 3
LONGEST_LIST, LONGEST_SHORT_LIST = 6, 3  # of categories; the second where the first does not fit

OPERATOR = re.compile(r"(?<= )(?:<=|>|!?=|(?:not )?in(?= \{)) ")  # with the space before its value


@dataclass(slots=True)
class Box:
    """A branch with its texts and its place. Its bar starts at (x, y)."""

    branch: Branch
    lines: list[str]  # of the condition
    prediction: str  # empty in an inner branch
    evidence: str
    width: float  # of the bar
    x: float
    right: float  # where the bar and the texts end
    y: float = 0.0


def lay_out(view: TreeView) -> tuple[list[Box], int]:
    """A box for each branch, in the view's order, and the height that they take."""
    boxes: list[Box] = []
    formatter, shorter = map(view.formatter.with_longest_list, (LONGEST_LIST, LONGEST_SHORT_LIST))
    n_leaves = 0
    for branch in view:
        x, text = boxes[branch.parent].right + GAP if boxes else MARGIN, branch.condition
        if not isinstance(text, str):
            longer = formatter.condition(text)
            text = longer if n_cells(longer) <= LEAF_CELLS else shorter.condition(text)
        if branch.is_open:
            lines, rows = _wrapped(text), counted(branch.stats.rows, "row", "rows")
            lines[0] = view.numbered(branch, lines[0])
            if view.stats.label is not None:
                rows += f", {percent(branch.stats.confidence)} {view.stats.label_text}"
            width = max(BAR_WIDTH, text_width(rows, SMALL_FONT_SIZE), *map(text_width, lines))
            boxes.append(Box(branch, lines, "", rows, width, x, x + width))
        else:
            prediction = clipped(view.prediction_text(branch), LEAF_CELLS) or " "
            line = view.numbered(branch, f"{clipped(text, LEAF_CELLS)} \u2192")
            evidence = view.evidence_text(branch)
            heading = text_width(f"{line} ") + BOLD_WIDENING * text_width(prediction)
            right = x + max(heading, BAR_WIDTH + 6 + text_width(evidence, SMALL_FONT_SIZE))
            y = (n_leaves + 0.72) * LEAF_HEIGHT
            boxes.append(Box(branch, [line], prediction, evidence, BAR_WIDTH, x, right, y))
            n_leaves += 1
    # A parent lies midway between its first and last child, so each of those adds half its y.
    # Going backwards, children come before their parent. A first child follows its parent.
    for index in range(len(boxes) - 1, 0, -1):
        box = boxes[index]
        n_halves = box.branch.is_last + (box.branch.parent == index - 1)
        boxes[box.branch.parent].y += n_halves * box.y / 2
    return boxes, n_leaves * LEAF_HEIGHT


@lru_cache(maxsize=4096)
def text_width(text: str, size: float = FONT_SIZE) -> float:
    """A little more than the text needs in Helvetica, in case a viewer cannot scale it to fit."""
    return size * sum(map(_ems, text))


@lru_cache(maxsize=4096)
def _ems(char: str) -> float:
    """A character's rough width, as a fraction of the font size."""
    if not n_cells(char):
        return 0.0
    if char in "mwMW%@\u2192" or n_cells(char) == 2:
        return 1.0
    if char in " ,.:;'!|()[]{}/-fijlrtI":
        return 0.34
    return 0.76 if char.isupper() else 0.58


def _wrapped(text: str) -> list[str]:
    if n_cells(text) <= INNER_CELLS:
        return [text]
    cells = max(INNER_CELLS, min(n_cells(text) // INNER_LINES + 8, 2 * INNER_CELLS))
    # No text for people holds a NUL, so it can stand for a space at which a line must not break.
    glued = OPERATOR.sub(lambda found: found[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(glued, cells * len(text) // n_cells(text), break_on_hyphens=False)
    lines = [line.replace("\0", " ") for line in lines]
    rest = " ".join(lines[INNER_LINES - 1 :])
    return lines[: INNER_LINES - 1] + ([clipped(rest, cells + 8)] if rest else [])


def clipped(text: str, cells: int) -> str:
    """The text without its middle, if it is too long. Its end holds the cut, so that is kept."""
    if n_cells(text) <= cells:
        return text
    half = max(1, cells * len(text) // n_cells(text) // 2)
    return f"{text[: half - 1]}\u2026{text[-half:]}"
