"""The tree as a picture that grows to the right, so that each leaf has a line to itself.

A branch is a bar with its condition above and its rows below; curves join the bars. Every subtree
owns a band of whole lines, and children start to the right of their parent, so nothing overlaps.
A reader's fonts are unknown, so each text is told its width, and any font is scaled to that.

                    x <= 2 -> ash
      all rows   ,--=======
      =======---<   x > 2 -> elm
                 `--=======
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from html import escape

from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.literals import counted, n_cells
from fasttree.export.node_stats import TreeStats
from fasttree.export.view import Branch, TreeView
from fasttree.export.visual.palette import Palette, Swatch
from fasttree.tree.conditions import Condition

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
INK, FAINT_INK, TRACK = "#1f2328", "#59636e", "#e4e7eb"
TEXTURES = ("", "M-1 7l8-8", "M0 3h6", "M3 0v6")  # white strokes on a tile of 6 by 6

# In pixels.
TYPE, SMALL_TYPE, LEADING = 13, 11, 15
MARGIN, BAND, GAP = 16, 40, 40
BAR_WIDTH, BAR_HEIGHT, WIDEST_CURVE = 72, 10, 13

SMALL_STYLE = f' font-size="{SMALL_TYPE}" fill="{FAINT_INK}"'
BOLD_STYLE, BOLD_WIDENING = ' font-weight="bold"', 1.1

# In terminal cells. An inner branch has the height of two leaves at least, and so room to wrap.
LEAF_CELLS, INNER_CELLS, INNER_LINES = 80, 24, 3
LONGEST_LISTS = 6, 3  # of categories; the second where the first does not fit

OVERVIEW_LEAVES, OVERVIEW_WIDTH = 20, 1200
OVERVIEW_FAN = 100  # the root's branches are all shown, up to this many


class Svg(str):
    """SVG source, which a notebook shows as the picture."""

    def _repr_svg_(self) -> str:
        return str(self)


@dataclass(slots=True)
class Card:
    """A branch on the page. Its bar starts at (x, y)."""

    branch: Branch
    lines: list[str]
    prediction: str  # empty in an inner branch
    evidence: str
    width: float  # of the bar
    x: float
    y: float = 0.0
    right: float = field(init=False)

    def __post_init__(self) -> None:
        width = self.width
        if self.prediction:
            heading = text_width(f"{self.lines[0]} ") + BOLD_WIDENING * text_width(self.prediction)
            width = max(heading, width + 6 + text_width(self.evidence, SMALL_TYPE))
        self.right = self.x + width


def overview(
    outcomes: TreeStats,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    exact: bool = False,
) -> Svg:
    """A picture of about a screen, however large the tree."""
    n_first = min(int(outcomes.tree.nodes["n_children"][0]), OVERVIEW_FAN)
    max_leaves = min(max(OVERVIEW_LEAVES, n_first), max_leaves or OVERVIEW_FAN)
    outline = TreeView(outcomes, max_depth, max_leaves, exact)
    if outcomes.tree.n_leaves > max_leaves:  # it is folded anyway, so fold it until it fits
        too_far = (card for card in _lay_out(outline)[0] if card.right > OVERVIEW_WIDTH)
        depth = min((card.branch.depth for card in too_far if card.branch.depth > 2), default=0)
        if depth:
            outline = TreeView(outcomes, depth - 1, max_leaves, exact)
    return to_svg(outline)


def to_svg(outline: TreeView) -> Svg:
    palette = Palette(outline)
    cards, n_bands = _lay_out(outline)
    notes = outline.notes()
    rights = [card.right for card in cards]
    rights += [MARGIN + text_width(note, SMALL_TYPE) for note in notes]
    width = max(*rights, 480) + MARGIN
    legend, top = _legend(palette.swatches, width)
    bottom = top + n_bands * BAND + 6
    height = bottom + len(notes) * LEADING + MARGIN // 2
    parts = [
        open_svg(width, height, "Decision tree"),
        *_patterns(palette.swatches),
        *legend,
        f'<g transform="translate(0 {top})"><g fill="none" stroke-opacity=".45">',
        *(_curve(outline, palette, cards[card.branch.parent], card) for card in cards[1:]),
        "</g>",
        *(_card(outline, palette, card) for card in cards),
        "</g>",
        *(small_text(MARGIN, bottom + 10 + n * LEADING, note) for n, note in enumerate(notes)),
        "</svg>",
    ]
    return Svg("\n".join(parts))


def open_svg(width: float, height: float, label: str) -> str:
    """Styles are attributes, as a style sheet would leak into the notebook around the picture."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" role="img" aria-label="{label}" '
        f'font-family="{FONT}" font-size="{TYPE}" fill="{INK}">'
        '<rect width="100%" height="100%" fill="#fff"/>'
    )


def small_text(x: float, y: float, text: str, anchor: str = "start") -> str:
    style = SMALL_STYLE if anchor == "start" else f'{SMALL_STYLE} text-anchor="{anchor}"'
    return _text(x, y, text, text_width(text, SMALL_TYPE), style)


def _text(x: float, y: float, text: str, width: float, style: str = "") -> str:
    fit = f'textLength="{width:.0f}" lengthAdjust="spacingAndGlyphs"'
    return f'<text x="{round(x)}" y="{round(y)}" {fit}{style}>{escape(text, False)}</text>'


@lru_cache(maxsize=4096)
def text_width(text: str, size: float = TYPE) -> float:
    """A little more than the text needs in Helvetica, for programs that cannot scale it."""
    return size * sum(map(_ems, text))


@lru_cache(maxsize=4096)
def _ems(char: str) -> float:
    if not n_cells(char):
        return 0.0
    if char in "mwMW%@\u2192" or n_cells(char) == 2:
        return 1.0
    if char in " ,.:;'!|()[]{}/-fijlrtI":
        return 0.34
    return 0.76 if char.isupper() else 0.58


def _lay_out(outline: TreeView) -> tuple[list[Card], int]:
    cards: list[Card] = []
    wordings = [
        ConditionFormatter(outline.tree.schema, outline.wording.exact, n) for n in LONGEST_LISTS
    ]
    n_bands = 0
    for branch in outline:
        x = cards[branch.parent].right + GAP if cards else MARGIN
        condition = _fitting(wordings, branch.condition)
        if branch.is_open:
            lines, rows = _wrapped(condition), counted(branch.outcome.rows, "row", "rows")
            width = max(BAR_WIDTH, text_width(rows, SMALL_TYPE), *map(text_width, lines))
            cards.append(Card(branch, lines, "", rows, width, x))
        else:
            prediction = _clipped(outline.prediction_text(branch), LEAF_CELLS) or " "
            lines = [f"{_clipped(condition, LEAF_CELLS)} \u2192"]
            evidence = outline.evidence_text(branch)
            cards.append(Card(branch, lines, prediction, evidence, BAR_WIDTH, x))
            cards[-1].y = (n_bands + 0.72) * BAND
            n_bands += 1
    # Backwards, children come before their parent, and the first child is the card after it.
    for place in range(len(cards) - 1, 0, -1):
        card = cards[place]
        n_shares = card.branch.is_last + (card.branch.parent == place - 1)
        cards[card.branch.parent].y += n_shares * card.y / 2
    return cards, n_bands


def _fitting(wordings: list[ConditionFormatter], condition: Condition | str) -> str:
    if isinstance(condition, str):
        return condition
    text = wordings[0].condition(condition)
    return text if n_cells(text) <= LEAF_CELLS else wordings[1].condition(condition)


def _wrapped(text: str) -> list[str]:
    if n_cells(text) <= INNER_CELLS:
        return [text]
    cells = max(INNER_CELLS, min(n_cells(text) // INNER_LINES + 8, 2 * INNER_CELLS))
    lines = textwrap.wrap(text, cells * len(text) // n_cells(text), break_on_hyphens=False)
    rest = " ".join(lines[INNER_LINES - 1 :])
    return lines[: INNER_LINES - 1] + ([_clipped(rest, cells + 8)] if rest else [])


def _clipped(text: str, cells: int) -> str:
    """The start and the end, which holds the cut and the missing side."""
    if n_cells(text) <= cells:
        return text
    half = max(1, cells * len(text) // n_cells(text) // 2)
    return f"{text[: half - 1]}\u2026{text[-half:]}"


def _card(outline: TreeView, palette: Palette, card: Card) -> str:
    branch, x, y = card.branch, card.x, card.y
    hint = (
        f"{outline.condition_text(branch)} \u2192 {outline.prediction_text(branch)} "
        f"({outline.evidence_text(branch)})\n{outline.surrogate_text(branch)}"
    )
    parts = [f"<g><title>{escape(hint.rstrip(), False)}</title>", *_bar(palette, card)]
    for index, line in enumerate(card.lines, 1 - len(card.lines)):
        parts.append(_text(x, y - 10 + index * LEADING, line, text_width(line)))
    if card.prediction:
        left, width = text_width(f"{card.lines[0]} "), BOLD_WIDENING * text_width(card.prediction)
        parts.append(_text(x + left, y - 10, card.prediction, width, BOLD_STYLE))
    place = (x + card.width + 6, y + 5) if card.prediction else (x, y + 17)
    return "".join([*parts, small_text(*place, card.evidence), "</g>"])


def _bar(palette: Palette, card: Card) -> Iterator[str]:
    x, y = round(card.x), round(card.y) - BAR_HEIGHT / 2
    yield _box(x, y, card.width, TRACK)
    done = 0.0
    for swatch, length in () if card.branch.is_empty else palette.bars[card.branch.node]:
        if length * card.width >= 0.1:
            paint = _paint(palette.swatches[swatch])
            yield _box(x + done * card.width, y, length * card.width, paint)
        done += length


def _box(x: float, y: float, width: float, paint: str) -> str:
    size = f'width="{width:.1f}" height="{BAR_HEIGHT}"'
    return f'<rect x="{x:.1f}" y="{round(y)}" {size} fill="{paint}"/>'


def _curve(outline: TreeView, palette: Palette, parent: Card, card: Card) -> str:
    share = card.branch.outcome.rows / outline.outcomes.all_rows
    colour = palette.swatches[palette.main[card.branch.node]].colour
    dashes = ' stroke-dasharray="3"' if card.branch.is_empty else ""
    left, middle, right = round(parent.right), round(card.x - GAP / 2), round(card.x)
    start, end = round(parent.y), round(card.y)
    return (
        f'<path d="M{left} {start}C{middle} {start} {middle} {end} {right} {end}" '
        f'stroke="{colour}" stroke-width="{1.2 + share * WIDEST_CURVE:.1f}"{dashes}/>'
    )


def _legend(swatches: list[Swatch], width: float) -> tuple[list[str], int]:
    """Its elements, and where it ends."""
    parts = []
    x, y = float(MARGIN), MARGIN
    for swatch in swatches:
        name = _clipped(swatch.name, 32)
        needed = 24 + text_width(name)
        if x > MARGIN and x + needed > min(width, 1100) - MARGIN:
            x, y = MARGIN, y + 20
        parts.append(_box(x, y, 18, _paint(swatch)))
        parts.append(_text(x + 24, y + 10, name, text_width(name)))
        x += needed + 16
    return parts, y + 24


def _paint(swatch: Swatch) -> str:
    return f"url(#{_pattern_id(swatch)})" if swatch.texture else swatch.colour


def _pattern_id(swatch: Swatch) -> str:
    """Named for its looks, so that pictures on one page may share it."""
    return f"fasttree-{swatch.colour[1:]}-{swatch.texture}"


def _patterns(swatches: list[Swatch]) -> Iterator[str]:
    for swatch in swatches:
        if swatch.texture:
            yield (
                f'<pattern id="{_pattern_id(swatch)}" width="6" height="6" '
                f'patternUnits="userSpaceOnUse"><rect width="6" height="6" fill="{swatch.colour}"/>'
                f'<path d="{TEXTURES[swatch.texture]}" stroke="#fff" stroke-width="1.5"/></pattern>'
            )
