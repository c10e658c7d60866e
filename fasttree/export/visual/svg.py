"""A `drawing` of a tree as SVG. A browser scales each text to its width, whatever the font."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from fasttree.export.node_stats import TreeStats
from fasttree.export.view import TreeView
from fasttree.export.visual import layout
from fasttree.export.visual.drawing import BAR_HEIGHT, EDGE_OPACITY, Bar, Drawing, Edge, Text, small
from fasttree.export.visual.layout import SMALL_FONT_SIZE, Box
from fasttree.export.visual.palette import FAINT_INK, INK, Palette, Swatch

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
TEXTURES = ("", "M-1 7l8-8", "M0 3h6", "M3 0v6")  # white strokes on a tile of 6 by 6
STYLES = {
    "plain": "",
    "bold": ' font-weight="bold"',
    "small": f' font-size="{SMALL_FONT_SIZE}" fill="{FAINT_INK}"',
}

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
    node_numbers: bool = False,
) -> TreeView:
    """A view whose picture takes about a screen, however large the tree."""
    n_first = min(int(stats.tree.nodes["n_children"][0]), OVERVIEW_BRANCHES)
    max_leaves = min(max(OVERVIEW_LEAVES, n_first), max_leaves or OVERVIEW_BRANCHES)
    view = TreeView(stats, max_depth, max_leaves, exact, node_numbers)
    if stats.tree.n_leaves > max_leaves:  # it is folded anyway, so fold it further to fit
        too_far = (box for box in layout.lay_out(view)[0] if box.right > OVERVIEW_WIDTH)
        depth = min((box.branch.depth for box in too_far if box.branch.depth > 2), default=0)
        if depth:
            view = TreeView(stats, depth - 1, max_leaves, exact, node_numbers)
    return view


def to_svg(view: TreeView, palette: Palette | None = None) -> Svg:
    """The picture. `palette` may be that of a view which shows more of the tree."""
    palette = palette or Palette(view)
    drawing = Drawing(view, palette)
    opacity = str(EDGE_OPACITY).lstrip("0")
    parts = [
        open_svg(drawing.width, drawing.height, "Decision tree"),
        *_patterns(palette.swatches),
        *map(_shape, drawing.legend),
        f'<g transform="translate(0 {drawing.top})"><g fill="none" stroke-opacity="{opacity}">',
        *map(_edge, drawing.edges()),
        "</g>",
        *(_branch(view, drawing, box) for box in drawing.boxes),
        "</g>",
        *map(_shape, drawing.notes),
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
    return _shape(small(x, y, text), f' text-anchor="{anchor}"')


def _shape(shape: Bar | Text, attributes: str = "") -> str:
    if isinstance(shape, Bar):
        size = f'width="{shape.width:.1f}" height="{BAR_HEIGHT}"'
        return (
            f'<rect x="{shape.x:.1f}" y="{round(shape.y)}" {size} fill="{_paint(shape.swatch)}"/>'
        )
    x, y, text, width, style = shape
    fit = f'textLength="{width:.0f}" lengthAdjust="spacingAndGlyphs"{STYLES[style]}{attributes}'
    return f'<text x="{round(x)}" y="{round(y)}" {fit}>{escape(text, False)}</text>'


def _branch(view: TreeView, drawing: Drawing, box: Box) -> str:
    branch = box.branch
    hint = (
        f"{view.condition_text(branch)} \u2192 {view.prediction_text(branch)} "
        f"({view.evidence_text(branch)})\n{view.surrogate_text(branch)}"
    )
    shapes = "".join(map(_shape, drawing.shapes(box)))
    return f"<g><title>{escape(hint.rstrip(), False)}</title>{shapes}</g>"


def _edge(edge: Edge) -> str:
    start, *rest = (f"{x} {y}" for x, y in edge.points)
    dashes = ' stroke-dasharray="3"' if edge.is_dashed else ""
    stroke = f'stroke="{edge.colour}" stroke-width="{edge.width:.1f}"{dashes}'
    return f'<path d="M{start}C{" ".join(rest)}" {stroke}/>'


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
