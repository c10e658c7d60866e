"""The tree as an SVG picture, drawn where `layout` puts its branches.

The reader's fonts are unknown, so each text is given a width, to which a browser scales any font.
"""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from fasttree.export.node_stats import TreeStats
from fasttree.export.view import TreeView
from fasttree.export.visual import layout
from fasttree.export.visual.layout import GAP, MARGIN, SMALL_FONT_SIZE, Box, text_width
from fasttree.export.visual.palette import Palette, Swatch

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
INK, FAINT_INK, TRACK = "#1f2328", "#59636e", "#e4e7eb"
TEXTURES = ("", "M-1 7l8-8", "M0 3h6", "M3 0v6")  # white strokes on a tile of 6 by 6

LEADING, BAR_HEIGHT, WIDEST_CURVE = 15, 10, 13  # in pixels

SMALL_STYLE = f' font-size="{SMALL_FONT_SIZE}" fill="{FAINT_INK}"'
BOLD_STYLE = ' font-weight="bold"'

OVERVIEW_LEAVES, OVERVIEW_WIDTH = 20, 1200
OVERVIEW_BRANCHES = 100  # the root's branches are all shown, up to this many


class Svg(str):
    """SVG source, which a notebook shows as the picture."""

    def _repr_svg_(self) -> str:
        return str(self)


def overview(
    stats: TreeStats,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    exact: bool = False,
) -> Svg:
    """A picture of about a screen, however large the tree."""
    n_first = min(int(stats.tree.nodes["n_children"][0]), OVERVIEW_BRANCHES)
    max_leaves = min(max(OVERVIEW_LEAVES, n_first), max_leaves or OVERVIEW_BRANCHES)
    view = TreeView(stats, max_depth, max_leaves, exact)
    if stats.tree.n_leaves > max_leaves:  # it is folded anyway, so fold it further to fit
        too_far = (box for box in layout.lay_out(view)[0] if box.right > OVERVIEW_WIDTH)
        depth = min((box.branch.depth for box in too_far if box.branch.depth > 2), default=0)
        if depth:
            view = TreeView(stats, depth - 1, max_leaves, exact)
    return to_svg(view)


def to_svg(view: TreeView) -> Svg:
    palette = Palette(view)
    boxes, tree_height = layout.lay_out(view)
    notes = view.notes()
    rights = [box.right for box in boxes]
    rights += [MARGIN + text_width(note, SMALL_FONT_SIZE) for note in notes]
    width = max(*rights, 480) + MARGIN
    legend, top = _legend(palette.swatches, width)
    bottom = top + tree_height + 6
    height = bottom + len(notes) * LEADING + MARGIN // 2
    parts = [
        open_svg(width, height, "Decision tree"),
        *_patterns(palette.swatches),
        *legend,
        f'<g transform="translate(0 {top})"><g fill="none" stroke-opacity=".45">',
        *(_curve(view, palette, boxes[box.branch.parent], box) for box in boxes[1:]),
        "</g>",
        *(_branch(view, palette, box) for box in boxes),
        "</g>",
        *(small_text(MARGIN, bottom + 10 + n * LEADING, note) for n, note in enumerate(notes)),
        "</svg>",
    ]
    return Svg("\n".join(parts))


def open_svg(width: float, height: float, label: str) -> str:
    """The opening tag. Styles are attributes, as a style sheet would leak into a notebook."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" role="img" aria-label="{label}" '
        f'font-family="{FONT}" font-size="{layout.FONT_SIZE}" fill="{INK}">'
        '<rect width="100%" height="100%" fill="#fff"/>'
    )


def small_text(x: float, y: float, text: str, anchor: str = "start") -> str:
    style = SMALL_STYLE if anchor == "start" else f'{SMALL_STYLE} text-anchor="{anchor}"'
    return _text(x, y, text, text_width(text, SMALL_FONT_SIZE), style)


def _text(x: float, y: float, text: str, width: float, style: str = "") -> str:
    fit = f'textLength="{width:.0f}" lengthAdjust="spacingAndGlyphs"'
    return f'<text x="{round(x)}" y="{round(y)}" {fit}{style}>{escape(text, False)}</text>'


def _branch(view: TreeView, palette: Palette, box: Box) -> str:
    branch, x, y = box.branch, box.x, box.y
    hint = (
        f"{view.condition_text(branch)} \u2192 {view.prediction_text(branch)} "
        f"({view.evidence_text(branch)})\n{view.surrogate_text(branch)}"
    )
    parts = [f"<g><title>{escape(hint.rstrip(), False)}</title>", *_bar(palette, box)]
    for index, line in enumerate(box.lines, 1 - len(box.lines)):
        parts.append(_text(x, y - 10 + index * LEADING, line, text_width(line)))
    if box.prediction:
        width = layout.BOLD_WIDENING * text_width(box.prediction)
        parts.append(
            _text(x + text_width(f"{box.lines[0]} "), y - 10, box.prediction, width, BOLD_STYLE)
        )
    place = (x + box.width + 6, y + 5) if box.prediction else (x, y + 17)
    return "".join([*parts, small_text(*place, box.evidence), "</g>"])


def _bar(palette: Palette, box: Box) -> Iterator[str]:
    x, y = round(box.x), round(box.y) - BAR_HEIGHT / 2
    yield _rect(x, y, box.width, TRACK)
    done = 0.0
    for swatch, length in () if box.branch.is_empty else palette.bars[box.branch.node]:
        if length * box.width >= 0.1:
            paint = _paint(palette.swatches[swatch])
            yield _rect(x + done * box.width, y, length * box.width, paint)
        done += length


def _rect(x: float, y: float, width: float, paint: str) -> str:
    size = f'width="{width:.1f}" height="{BAR_HEIGHT}"'
    return f'<rect x="{x:.1f}" y="{round(y)}" {size} fill="{paint}"/>'


def _curve(view: TreeView, palette: Palette, parent: Box, box: Box) -> str:
    """The edge into a branch, which is wider the more rows take it."""
    share = box.branch.stats.rows / view.stats.all_rows
    colour = palette.colour(box.branch.node)
    dashes = ' stroke-dasharray="3"' if box.branch.is_empty else ""
    left, middle, right = round(parent.right), round(box.x - GAP / 2), round(box.x)
    start, end = round(parent.y), round(box.y)
    return (
        f'<path d="M{left} {start}C{middle} {start} {middle} {end} {right} {end}" '
        f'stroke="{colour}" stroke-width="{1.2 + share * WIDEST_CURVE:.1f}"{dashes}/>'
    )


def _legend(swatches: list[Swatch], width: float) -> tuple[list[str], int]:
    """The legend's elements, and the y at which it ends."""
    parts = []
    x, y = float(MARGIN), MARGIN
    for swatch in swatches:
        name = layout.clipped(swatch.name, 32)
        needed = 24 + text_width(name)
        if x > MARGIN and x + needed > min(width, 1100) - MARGIN:
            x, y = MARGIN, y + 20
        parts.append(_rect(x, y, 18, _paint(swatch)))
        parts.append(_text(x + 24, y + 10, name, text_width(name)))
        x += needed + 16
    return parts, y + 24


def _paint(swatch: Swatch) -> str:
    return f"url(#{_pattern_id(swatch)})" if swatch.texture else swatch.colour


def _pattern_id(swatch: Swatch) -> str:
    """The id depends only on the look, so pictures on one page cannot clash over it."""
    return f"fasttree-{swatch.colour[1:]}-{swatch.texture}"


def _patterns(swatches: list[Swatch]) -> Iterator[str]:
    for swatch in swatches:
        if swatch.texture:
            yield (
                f'<pattern id="{_pattern_id(swatch)}" width="6" height="6" '
                f'patternUnits="userSpaceOnUse"><rect width="6" height="6" fill="{swatch.colour}"/>'
                f'<path d="{TEXTURES[swatch.texture]}" stroke="#fff" stroke-width="1.5"/></pattern>'
            )
