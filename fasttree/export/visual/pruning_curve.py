"""The cross-validation curve of a `pruning_table_`, as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from fasttree.export.literals import counted, rounded
from fasttree.export.visual.palette import COLOURS, GREY
from fasttree.export.visual.svg import TRACK, open_svg, small_text
from fasttree.kernels.records import Array

WIDTH, HEIGHT = 520, 280
LEFT, RIGHT, TOP, BOTTOM = 64, 500, 36, 236
MOST_POINTS = 400


def curve_svg(table: Array) -> str:
    """A chart of the loss against the number of leaves; empty if there is no curve to draw."""
    table = table[np.isfinite(table["cv_loss"] + table["cv_se"])]
    if len(table) < 2 or not table["chosen"].any():
        return ""
    chart = Chart(table)
    points = _thinned(table)
    x, loss, error = chart.x(points["n_leaves"]), points["cv_loss"], points["cv_se"]
    error_band = _points(np.r_[x, x[::-1]], chart.y(np.r_[loss + error, (loss - error)[::-1]]))
    chosen = table[table["chosen"]][0]
    mark_x, mark_y = chart.x(chosen["n_leaves"]), chart.y(chosen["cv_loss"])
    choice = f"chosen: {counted(int(chosen['n_leaves']), 'leaf', 'leaves')}"
    keys = (("held out, \u00b1 1 standard error", COLOURS[0]), ("training", GREY))
    return "".join(
        [
            open_svg(WIDTH, HEIGHT, "Cross-validated loss by number of leaves"),
            *chart.axes(),
            f'<polygon points="{error_band}" fill="{COLOURS[0]}" fill-opacity=".2"/>',
            _line(_points(x, chart.y(points["train_loss"])), GREY),
            _line(_points(x, chart.y(loss)), COLOURS[0]),
            f'<circle cx="{mark_x:.1f}" cy="{mark_y:.1f}" r="5" fill="{COLOURS[1]}"/>',
            *(
                _line(f"{left},14 {left + 16},14", colour) + small_text(left + 22, 18, name)
                for left, (name, colour) in zip((LEFT, LEFT + 190), keys, strict=True)
            ),
            f'<circle cx="{LEFT + 280}" cy="14" r="5" fill="{COLOURS[1]}"/>',
            small_text(LEFT + 291, 18, choice),
            "</svg>",
        ]
    )


class Chart:
    """A logarithmic axis of leaves, and a linear one of loss from zero."""

    def __init__(self, table: Array) -> None:
        self.most_leaves = max(2, int(table["n_leaves"].max()))
        highest = max((table["cv_loss"] + table["cv_se"]).max(), table["train_loss"].max()) or 1
        power = 10.0 ** math.floor(math.log10(highest / 5))
        self.step = next(size * power for size in (1, 2, 5, 10) if highest <= 6 * size * power)
        self.n_steps = math.ceil(highest / self.step)

    def x(self, n_leaves: Array | int) -> Array:
        return np.asarray(LEFT + (RIGHT - LEFT) * np.log(n_leaves) / math.log(self.most_leaves))

    def y(self, loss: Array | float) -> Array:
        share = np.maximum(loss, 0) / (self.step * self.n_steps)
        return np.asarray(BOTTOM - (BOTTOM - TOP) * share)

    def axes(self) -> Iterator[str]:
        for index in range(self.n_steps + 1):
            y = float(self.y(index * self.step))
            yield f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="{TRACK}"/>'
            yield small_text(LEFT - 6, y + 4, f"{index * self.step:.3g}", "end")
        sizes = (1, 2, 5) if self.most_leaves < 5000 else (1,)
        for n_leaves in (size * 10**power for power in range(10) for size in sizes):
            if n_leaves <= self.most_leaves:
                label = rounded(n_leaves, grouping=",")
                yield small_text(float(self.x(n_leaves)), BOTTOM + 16, label, "middle")
        yield small_text((LEFT + RIGHT) / 2, BOTTOM + 34, "leaves", "middle")
        yield small_text(LEFT - 16, 18, "loss", "end")


def _thinned(table: Array) -> Array:
    """The table sorted by leaves and thinned to about one point a pixel, keeping the best."""
    table = table[np.argsort(table["n_leaves"])]
    sizes = table["n_leaves"]
    kept = table["chosen"].copy()
    kept[sizes.searchsorted(np.geomspace(sizes[0], sizes[-1], MOST_POINTS)[:-1])] = True
    kept[[int(table["cv_loss"].argmin()), -1]] = True
    return np.asarray(table[kept])


def _points(x: Array, y: Array) -> str:
    return " ".join(map("{:.1f},{:.1f}".format, x, y))


def _line(points: str, colour: str) -> str:
    return f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
