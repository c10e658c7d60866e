"""The page's two charts, each with the sentences that explain it.

A chart is as narrow as a phone, and the page scales it up, so that its text is never too small.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from html import escape

import numpy as np

from fasttree.explain.segment_table import Segments
from fasttree.export.literals import counted, percent
from fasttree.export.observed import differ
from fasttree.export.visual.page.figures import Figures
from fasttree.export.visual.palette import COLOURS, GREY, TRACK
from fasttree.export.visual.svg import open_svg, small_text
from fasttree.kernels.records import Array

WIDTH, HEIGHT = 350, 250
LEFT, RIGHT, TOP, BOTTOM = 52, 330, 26, 212
MOST_POINTS = 400
QUOTED_SHARE = 0.2  # of the rows; the gains chart's sentence reads the curve there
TESTED, MARKED = COLOURS[2], COLOURS[5]  # unlike the colours of the first two classes
CHANCE = "#d0d5da"

Tick = tuple[float, str]  # a place along an axis, from 0 to 1, and its label


def pruning_curve(table: Array) -> str:
    """The loss in a `pruning_table_` against the number of leaves; empty if there is no curve."""
    table = table[np.isfinite(table["cv_loss"] + table["cv_se"])]
    if len(table) < 2 or not table["chosen"].any():
        return ""
    points, most = _thinned(table), max(2, int(table["n_leaves"].max()))
    loss, error, chosen = points["cv_loss"], points["cv_se"], points["chosen"]
    highest = max((loss + error).max(), points["train_loss"].max()) or 1
    power = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(size * power for size in (1, 2, 5, 10) if highest <= 6 * size * power)
    n_steps = math.ceil(highest / step)
    x, top = np.log(points["n_leaves"]) / math.log(most), step * n_steps
    multiples = (1, 2, 5) if most < 500 else (1,)
    sizes = (size * 10**power for power in range(10) for size in multiples)
    across = [(math.log(size, most), f"{size:,}") for size in sizes if size <= most]
    if table["loss"][0] == "errors":
        up = [(n / n_steps, f"{100 * n * step:.3g}%") for n in range(n_steps + 1)]
        measure = "wrong predictions"
    else:  # a squared error means little to a reader, so its axis is kept to a few digits
        unit = 1000.0 ** min(max(0, math.floor(math.log(top, 1000))), 4)
        words = {1e3: "thousands", 1e6: "millions", 1e9: "billions", 1e12: "trillions"}
        up = [(n / n_steps, f"{n * step / unit:.4g}") for n in range(n_steps + 1)]
        measure = f"error, in {words[unit]}" if unit > 1 else "error"
    band = _points(np.r_[x, x[::-1]], np.r_[loss + error, (loss - error)[::-1]] / top)
    shapes = [
        *_axes(across, up, "leaves", f"{measure} (lower is better)"),
        f'<polygon points="{band}" fill="{TESTED}" fill-opacity=".2"/>',
        _line(x, points["train_loss"] / top, GREY),
        _line(x, loss / top, TESTED),
        _dot(x[chosen][0], loss[chosen][0] / top),
    ]
    keys = {
        "cross-validation, with its margin of error": TESTED,
        "training rows": GREY,
        f"chosen: {_leaves(table[table['chosen']][0])}": MARKED,
    }
    return _section("curve", "How the size was chosen", _choice_text(table), shapes, keys)


def _choice_text(table: Array) -> str:
    chosen, lowest = table[table["chosen"]][0], table[table["cv_loss"].argmin()]
    text = (
        "A larger tree always fits its training rows better, so each size was tried by "
        "cross-validation: trees were grown on part of those rows, and tested on the rest. "
    )
    if not differ(chosen["cv_loss"], lowest["cv_loss"]):
        return f"{text}The error is lowest with {_leaves(chosen)}."
    return (
        f"{text}The error is lowest with {_leaves(lowest)}, but with {_leaves(chosen)} it is "
        "within that point's margin of error (one standard error), so the simpler tree was chosen."
    )


def _leaves(record: Array) -> str:
    return counted(int(record["n_leaves"]), "leaf", "leaves")


def _thinned(table: Array) -> Array:
    """The table sorted by leaves and thinned to about one point a pixel, keeping the best."""
    table = table[np.argsort(table["n_leaves"])]
    sizes = table["n_leaves"]
    kept = table["chosen"].copy()
    kept[sizes.searchsorted(np.geomspace(sizes[0], sizes[-1], MOST_POINTS)[:-1])] = True
    kept[[int(table["cv_loss"].argmin()), -1]] = True
    return np.asarray(table[kept])


def gains_chart(figures: Figures, segments: Segments) -> str:
    """The share of the events against that of the rows, taking the likeliest leaves first.

    It is empty if the held-out rows have no event, or a target below zero.
    """
    columns, tree = segments.figures, figures.stats.observed
    if np.isnan(columns["cumulative_share"]).any():
        return ""
    # Leaves with one training figure have no order among them, so they are taken together.
    is_last = np.r_[columns["training"][1:] != columns["training"][:-1], True]
    x = np.r_[0, columns["share"].cumsum()[is_last]]
    y = np.r_[0, columns["cumulative_share"][is_last]]
    grid = np.linspace(0, 1, MOST_POINTS + 1)
    ticks = [(n / 5, percent(n / 5)) for n in range(6)]
    whole = f"all {figures.event} rows" if figures.event else "the total"
    shapes = [
        *_axes(ticks, ticks, "share of the rows taken", "share found"),
        _line(grid[[0, -1]], grid[[0, -1]], CHANCE),
    ]
    keys = {"held-out rows": TESTED}
    weights = np.where(tree.is_leaf, tree.nodes["weight"], 0)[columns["node"]]
    totals = np.r_[0, (weights * columns["training"]).cumsum()]
    if not figures.has_medians and columns["training"].min() >= 0 and totals[-1] > 0:
        shares = np.r_[0, weights.cumsum()] / weights.sum()
        shapes.append(_line(grid, np.interp(grid, shares, totals / totals[-1]), GREY))
        keys["training rows"] = GREY
    found = float(np.interp(QUOTED_SHARE, x, y))
    shapes += [_line(grid, np.interp(grid, x, y), TESTED), _dot(QUOTED_SHARE, found)]
    text = (
        f"Take rows leaf by leaf, from the highest training {'rate' if figures.event else 'value'} "
        f"down. The first {percent(QUOTED_SHARE)} of the held-out rows then hold {percent(found)} "
        f"of {whole}; rows picked at random would hold {percent(QUOTED_SHARE)}. The higher the "
        "curve, the more the tree helps."
    )
    keys["picking at random"] = CHANCE
    return _section("gains", "What the tree gains", text, shapes, keys)


def _section(name: str, title: str, text: str, shapes: list[str], keys: dict[str, str]) -> str:
    legend = "".join(
        f'<span><i class="{"dot" if colour == MARKED else "dash"}" style="background:{colour}"></i>'
        f"{escape(key)}</span>"
        for key, colour in keys.items()
    )
    return (
        f'<section id="{name}" class="chart"><h2>{title}</h2><p>{escape(text)}</p>'
        f"{open_svg(WIDTH, HEIGHT, title)}{''.join(shapes)}</svg>"
        f'<div class="legend">{legend}</div></section>'
    )


def _axes(across: Iterable[Tick], up: Iterable[Tick], x_name: str, y_name: str) -> Iterator[str]:
    for place, label in up:
        yield f'<path d="M{LEFT} {_y(place):.0f}H{RIGHT}" stroke="{TRACK}" stroke-width=".6"/>'
        yield small_text(LEFT - 6, _y(place) + 4, label, "end")
    for place, label in across:
        yield small_text(_x(place), BOTTOM + 16, label, "middle")
    yield small_text((LEFT + RIGHT) / 2, BOTTOM + 32, x_name, "middle")
    yield small_text(LEFT - 30, 13, y_name)


def _x(place: float) -> float:
    return LEFT + (RIGHT - LEFT) * place


def _y(place: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * max(place, 0)


def _points(x: Array, y: Array) -> str:
    return " ".join(map("{:.1f},{:.1f}".format, map(_x, x), map(_y, y)))


def _line(x: Array, y: Array, colour: str) -> str:
    return f'<polyline points="{_points(x, y)}" fill="none" stroke="{colour}" stroke-width="2"/>'


def _dot(x: float, y: float) -> str:
    return f'<circle cx="{_x(x):.1f}" cy="{_y(y):.1f}" r="4.5" fill="{MARKED}"/>'
