"""The tree as one HTML page that needs no other file and no network.

The page holds the branches as columns of JSON, and `page.js` builds elements only for the
branches that are on the screen.
"""

from __future__ import annotations

import json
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
from fasttree.export.visual.palette import Palette
from fasttree.export.visual.pruning_curve import curve_svg
from fasttree.export.visual.svg import overview
from fasttree.kernels.records import Array

SHOWN_IMPORTANCES = 12


def to_html(
    view: TreeView,
    title: str,
    model: str,
    has_medians: bool,
    pruning_table: Array | None,
    segments: Segments | None,
) -> str:
    """The page's source. `model` is a line of text that says how the tree was made."""
    template, style, script = (
        files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    curve = "" if pruning_table is None else curve_svg(pruning_table)
    data = json.dumps(_data(view), ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return Template(template).substitute(
        title=escape(printable(title)),
        model=escape(printable(model)),
        summary=_summary(view) + (f". Held out. {escape(segments.notes[0])}" if segments else ""),
        picture=overview(view.stats, view.max_depth, view.max_leaves, view.formatter.exact),
        importances=_importances(view),
        curve=curve and f'<section id="curve"><h2>Choice of size</h2>{curve}</section>',
        notes="".join(f'<p class="faint">{escape(note)}</p>' for note in view.notes()),
        data=data.replace("<", "\\u003c"),  # or a name could end the script element
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _summary(view: TreeView) -> str:
    tree = view.tree
    n_used = len(np.unique(tree.feature[~tree.is_leaf]))
    facts = (
        counted(tree.n_leaves, "leaf", "leaves"),
        f"depth {tree.max_depth:,}",
        counted(view.stats.rows[0], "training row", "training rows"),
        f"{n_used:,} of {counted(tree.n_features, 'column', 'columns')} used",
    )
    return " \u00b7 ".join(facts)


def _importances(view: TreeView) -> str:
    shares = view.tree.compute_feature_importances()
    rows = [
        f"<tr><td>{escape(view.formatter.name(feature))}</td>"
        f'<td class="figure">{percent(shares[feature])}</td><td class="meter">'
        f'<i style="width:{100 * shares[feature] / shares.max():.1f}%"></i></td></tr>'
        for feature in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > 0)].tolist()
    ]
    if not rows:
        return '<p class="faint">No split lowers the impurity.</p>'
    first, rest = rows[:SHOWN_IMPORTANCES], rows[SHOWN_IMPORTANCES:]
    more = f"<details><summary>{len(rest):,} more</summary><table>{''.join(rest)}</table></details>"
    return f"<table>{''.join(first)}</table>{more if rest else ''}"


def _data(view: TreeView) -> dict[str, Any]:
    """What `page.js` reads: a column for each field, with a value for each branch.

    Texts repeat a lot, so a column of texts holds their positions in the list `texts`.
    """
    palette, formatter = Palette(view), view.formatter
    texts: dict[str, int] = defaultdict(count().__next__)
    branches = []
    for branch in view.with_paths():
        stats, condition = branch.stats, branch.condition
        feature = -1 if isinstance(condition, str) else condition.feature
        term = formatter.condition(branch.path[feature]) if branch.depth else "always"
        bar = [] if branch.is_empty else palette.bars[branch.node]
        fields = {
            "parent": branch.parent,
            "condition": texts[view.condition_text(branch)],
            # A rule takes, for each feature, the `term` of the deepest branch that tests it.
            "feature": feature,
            "term": texts[term],
            "prediction": texts[view.prediction_text(branch)],
            "evidence": texts[view.evidence_text(branch)],
            "surrogates": texts[view.surrogate_text(branch)],
            "rows": stats.rows,
            "score": _score(stats.confidence, stats.prediction),
            "bar": [number for swatch, length in bar for number in (swatch, round(1000 * length))],
        }
        branches.append(tuple(fields.values()))
    columns = dict(zip(fields, zip(*branches, strict=True), strict=True))
    scored = "confidence" if view.stats.classes else "prediction"
    return {**columns, "texts": list(texts), "swatches": palette.swatches, "scored": scored}


def _score(confidence: Any, prediction: Any) -> float:
    """What the page can sort rules by: the confidence, or in regression the prediction."""
    score = prediction if confidence is None else confidence
    return float(f"{score[0] if isinstance(score, tuple) else score:.12g}")
