"""Fills in `page.html`, which needs no other file and no network.

The page holds the branches as columns of JSON, and `page.js` builds elements for only a few hundred
of them at a time.
"""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections import defaultdict
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import count
from string import Template
from typing import Any

import numpy as np

from fasttree.explain.segment_table import Segments
from fasttree.export.literals import counted, percent, printable
from fasttree.export.view import TreeView
from fasttree.export.visual.page.charts import gains_chart, pruning_curve
from fasttree.export.visual.page.figures import Figures
from fasttree.export.visual.palette import Palette
from fasttree.export.visual.svg import overview, to_svg
from fasttree.kernels.records import Array
from fasttree.tree.conditions import Condition, Subset

SHOWN_IMPORTANCES = 12


def to_html(
    view: TreeView,
    title: str,
    model: str,
    has_medians: bool,
    pruning_table: Array | None,
    segments: Segments | None,
) -> str:
    """The page's source.

    `model` is a line of text that says how the tree was made, and `segments` are those of the
    held-out rows. A classifier's view must have a label, and its segments the same one.
    """
    template, style, script = (
        files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    figures, palette = Figures(view, has_medians, segments), Palette(view)
    limits = view.max_depth, view.max_leaves, view.formatter.exact, view.node_numbers
    picture = to_svg(overview(view.stats, *limits), palette)
    data = json.dumps(
        _data(figures, palette), ensure_ascii=False, separators=(",", ":"), allow_nan=False
    )
    samples = ["Training rows"] if segments is None else ["Training rows", "Held-out rows"]
    headings = "".join(f'<span class="figure">{sample}</span>' for sample in samples)
    return Template(template).substitute(
        title=escape(printable(title)),
        model=escape(printable(model)),
        summary=_summary(view),
        key=escape(" ".join(figures.key())),
        picture=picture,
        picture_width=re.findall(r'width="(\d+)"', picture)[0],
        picture_key=_picture_key(view, picture),
        gains="" if segments is None else gains_chart(figures, segments),
        importances=_importances(view),
        curve="" if pruning_table is None else pruning_curve(pruning_table),
        headings=f'{headings}<span class="prediction">Prediction</span>',
        notes="".join(f'<p class="faint">{escape(note)}</p>' for note in view.notes()),
        data=data.replace("<", "\\u003c"),  # or a name could end the script element
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _summary(view: TreeView) -> str:
    tree = view.tree
    if tree.n_leaves == 1:
        return "This decision tree asks no question: it has one leaf, and so one prediction."
    n_used = len(np.unique(tree.feature[~tree.is_leaf]))
    return (
        f"This decision tree sorts rows into {tree.n_leaves:,} groups, called leaves, and makes "
        f"one prediction for each. It asks a row at most "
        f"{counted(int(tree.max_depth), 'question', 'questions')}, and uses {n_used:,} of "
        f"{counted(tree.n_features, 'column', 'columns')}."
    )


def _picture_key(view: TreeView, picture: str) -> str:
    bar = "their mix of classes" if view.stats.classes else "how high their value is"
    key = f"The figures are those of the training rows, and a bar shows {bar}."
    if ", sd " in picture:
        key += " A row is typically one sd (standard deviation) from the average."
    if " more}" in picture:
        key += " Long lists are cut short here, and can be read whole below."
    if " leaves folded" in picture:
        key += " Where leaves are folded, the tree goes on."
    return key


def _importances(view: TreeView) -> str:
    shares = view.tree.compute_feature_importances()
    rows = [
        f"<tr><td>{escape(view.formatter.name(feature))}</td>"
        f'<td class="share">{percent(shares[feature])}</td><td class="meter">'
        f'<i style="width:{100 * shares[feature] / shares.max():.1f}%"></i></td></tr>'
        for feature in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > 0)].tolist()
    ]
    if not rows:
        return '<p class="faint">No column tells them apart.</p>'
    first, rest = rows[:SHOWN_IMPORTANCES], rows[SHOWN_IMPORTANCES:]
    more = f"<details><summary>{len(rest):,} more</summary><table>{''.join(rest)}</table></details>"
    return f"<table>{''.join(first)}</table>{more if rest else ''}"


def _data(figures: Figures, palette: Palette) -> dict[str, Any]:
    """What `page.js` reads: a column for each field, with a value for each branch.

    Texts repeat a lot, so a column of texts holds their positions in the list `texts`. The filter
    searches the first `nSearched` of them.
    """
    view, whole = figures.view, figures.view.formatter.with_longest_list(None)
    branches = list(view.with_paths())
    texts: dict[str, int] = defaultdict(count().__next__)
    shortened: dict[int, str] = {}

    def place(condition: Condition | str) -> int:
        text = condition if isinstance(condition, str) else whole.condition(condition)
        if isinstance(condition, Subset) and (short := view.formatter.condition(condition)) != text:
            shortened[texts[text]] = short
        return texts[text]

    features = [-1 if isinstance(one.condition, str) else one.condition.feature for one in branches]
    pairs = zip(branches, features, strict=True)
    data: dict[str, Any] = {
        # A rule takes, for each feature, the `term` of the deepest branch that tests it.
        "feature": features,
        "term": [place(branch.path.get(feature, "")) for branch, feature in pairs],
        "prediction": [texts[view.prediction_text(branch)] for branch in branches],
        "nSearched": len(texts),
        "condition": [place(branch.condition) for branch in branches],
        "parent": [branch.parent for branch in branches],
        "node": [branch.node for branch in branches],
        "rows": [branch.stats.rows for branch in branches],
        "score": [float(f"{figures.value(branch.stats):.12g}") for branch in branches],
        "training": [texts[figures.training_text(branch.stats)] for branch in branches],
        "bar": [[] if one.is_empty else _flat(palette.bars[one.node]) for one in branches],
        "folded": {n: text for n, text in enumerate(map(view.folded_text, branches)) if text},
    }
    details = map(figures.details, branches)
    if figures.held_out is not None:
        held_out = [figures.held_out.at(branch.node, branch.is_empty) for branch in branches]
        bars = palette.bars_of(np.nan_to_num([figure.value for figure in held_out]))
        data["heldOut"] = [texts[figures.held_out_text(figure)] for figure in held_out]
        data["heldOutBar"] = [
            _flat(bar) if one.rows else [] for one, bar in zip(held_out, bars, strict=True)
        ]
        details = map(figures.details, branches, held_out)
    data["details"] = [texts[text] for text in details]
    # With several outputs they share a bar, so its lengths are not the rates of classes.
    named = palette.swatches if len(view.stats.classes) == 1 else []
    data["classes"] = [f"\u201c{swatch.name}\u201d" for swatch in named]
    legend = {"swatches": palette.swatches, "event": figures.event}
    return data | legend | {"texts": list(texts), "shortened": shortened}


def _flat(bar: list[tuple[int, float]]) -> list[int]:
    return [number for swatch, length in bar for number in (swatch, round(1000 * length))]
