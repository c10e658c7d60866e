"""The picture of a tree on matplotlib axes, whose data coordinates are its pixels."""

from __future__ import annotations

from typing import Any

from fasttree.export.predictor import needs
from fasttree.export.view import TreeView
from fasttree.export.visual.drawing import BAR_HEIGHT, EDGE_OPACITY, Bar, Drawing, Edge, Text
from fasttree.export.visual.layout import FONT_SIZE, SMALL_FONT_SIZE, text_width
from fasttree.export.visual.palette import FAINT_INK, INK, Palette

try:
    from matplotlib import patches, path, text, transforms
except ImportError as error:
    raise needs("matplotlib", "plot") from error

PIXELS_AN_INCH, POINTS_AN_INCH = 96, 72
MOST_INCHES = 100  # a larger figure would take gigabytes to draw
HATCHES = ("", "////", "----", "||||")  # by texture
FONT_SCALE = 0.9  # matplotlib's own font is wider than the one that the layout allows for


def plot(view: TreeView, ax: Any = None) -> Any:
    drawing = Drawing(view, Palette(view))
    if ax is None:
        from matplotlib import pyplot

        scale = min(1 / PIXELS_AN_INCH, MOST_INCHES / max(drawing.width, drawing.height))
        figure = pyplot.figure(figsize=(scale * drawing.width, scale * drawing.height))
        ax = figure.add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, drawing.width), ylim=(drawing.height, 0), aspect="equal")
    ax.set_axis_off()
    lowered = transforms.Affine2D().translate(0, drawing.top) + ax.transData
    for edge in drawing.edges():
        ax.add_artist(_Edge(edge, lowered))
    framing = [(shape, ax.transData) for shape in (*drawing.legend, *drawing.notes)]
    branches = [(shape, lowered) for box in drawing.boxes for shape in drawing.shapes(box)]
    last = None
    for shape, place in framing + branches:
        last = _rectangle(shape, place) if isinstance(shape, Bar) else _Text(shape, place, last)
        ax.add_artist(last)
    return ax


def _rectangle(bar: Bar, transform: Any) -> Any:
    x, y, width, (_, colour, texture) = bar
    rectangle = patches.Rectangle((x, y), width, BAR_HEIGHT, transform=transform, linewidth=0)
    rectangle.set(facecolor=colour, edgecolor="white", hatch=HATCHES[texture])
    return rectangle


def _points_a_pixel(artist: Any) -> float:
    """Fonts and lines are sized in points, so they are sized anew whenever they are drawn."""
    (left, _), (right, _) = artist.get_transform().transform([(0, 0), (1, 0)])
    return float(abs(right - left) * POINTS_AN_INCH / artist.figure.dpi)


class _Edge(patches.PathPatch):
    def __init__(self, edge: Edge, transform: Any) -> None:
        curve = path.Path(edge.points, [path.Path.MOVETO, *[path.Path.CURVE4] * 3])
        super().__init__(curve, fill=False, edgecolor=edge.colour, alpha=EDGE_OPACITY)
        self.set(transform=transform, linestyle="--" if edge.is_dashed else "-")
        self._pixels = edge.width

    def draw(self, renderer: Any) -> None:
        self.set_linewidth(self._pixels * _points_a_pixel(self))
        super().draw(renderer)


class _Text(text.Text):
    """Text that is never read as mathematics or TeX, and that shrinks to fit its room."""

    def __init__(self, shape: Text, transform: Any, last: Any) -> None:
        super().__init__(shape.x, shape.y, shape.text, parse_math=False, usetex=False)
        is_small, weight = shape.style == "small", "bold" if shape.style == "bold" else "normal"
        self.set(color=FAINT_INK if is_small else INK, fontweight=weight)
        self.set(transform=transform, in_layout=False)
        self._pixels, self._room = SMALL_FONT_SIZE if is_small else FONT_SIZE, shape.width
        # A prediction follows its condition, which may not fill its room.
        self._follows = last if shape.style == "bold" else None

    def draw(self, renderer: Any) -> None:
        if self._follows is not None:
            end = self._follows.get_window_extent(renderer).max
            self.set_x(self.get_transform().inverted().transform(end)[0] + text_width(" "))
        scale = _points_a_pixel(self)
        size, room = (
            FONT_SCALE * self._pixels * scale,
            renderer.points_to_pixels(self._room * scale),
        )
        self.set_fontsize(size)
        if (width := self.get_window_extent(renderer).width) > room:
            self.set_fontsize(size * room / width)
        super().draw(renderer)
