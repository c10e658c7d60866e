"""The tree as one HTML page that needs no other file and no network.

The branches travel as JSON columns, and `page.js` builds elements only for those on the screen.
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

from fasttree.export.literals import counted, percent, printable
from fasttree.export.view import TreeView
from fasttree.export.visual.palette import Palette
from fasttree.export.visual.pruning_curve import to_curve
from fasttree.export.visual.svg import overview
from fasttree.kernels.records import Array

SHOWN_IMPORTANCES = 12


def to_html(outline: TreeView, title: str, model: str, pruning_table: Array | None = None) -> str:
    """`model` is a line that says how the tree was made."""
    template, style, script = (
        files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    curve = "" if pruning_table is None else to_curve(pruning_table)
    data = json.dumps(_data(outline), ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return Template(template).substitute(
        title=escape(printable(title)),
        model=escape(printable(model)),
        summary=_summary(outline),
        picture=overview(
            outline.outcomes, outline.max_depth, outline.max_leaves, outline.wording.exact
        ),
        importances=_importances(outline),
        curve=curve and f'<section id="curve"><h2>Choice of size</h2>{curve}</section>',
        notes="".join(f'<p class="faint">{escape(note)}</p>' for note in outline.notes()),
        data=data.replace("<", "\\u003c"),  # or a name could end the script element
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _summary(outline: TreeView) -> str:
    tree = outline.tree
    n_used = len(np.unique(tree.feature[~tree.is_leaf]))
    facts = (
        counted(tree.n_leaves, "leaf", "leaves"),
        f"depth {tree.max_depth:,}",
        counted(outline.outcomes.rows[0], "training row", "training rows"),
        f"{n_used:,} of {counted(tree.n_features, 'column', 'columns')} used",
    )
    return " \u00b7 ".join(facts)


def _importances(outline: TreeView) -> str:
    shares = outline.tree.compute_feature_importances()
    rows = [
        f"<tr><td>{escape(outline.wording.name(feature))}</td>"
        f'<td class="figure">{percent(shares[feature])}</td><td class="meter">'
        f'<i style="width:{100 * shares[feature] / shares.max():.1f}%"></i></td></tr>'
        for feature in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > 0)].tolist()
    ]
    if not rows:
        return '<p class="faint">No split lowers the impurity.</p>'
    first, rest = rows[:SHOWN_IMPORTANCES], rows[SHOWN_IMPORTANCES:]
    more = f"<details><summary>{len(rest):,} more</summary><table>{''.join(rest)}</table></details>"
    return f"<table>{''.join(first)}</table>{more if rest else ''}"


def _data(outline: TreeView) -> dict[str, Any]:
    """A column for each field, with a value for each branch. Texts are positions in `texts`."""
    palette, wording = Palette(outline), outline.wording
    texts: dict[str, int] = defaultdict(count().__next__)
    branches = []
    for branch in outline.with_paths():
        outcome, condition = branch.outcome, branch.condition
        feature = -1 if isinstance(condition, str) else condition.feature
        term = wording.condition(branch.path[feature]) if branch.depth else "always"
        bar = [] if branch.is_empty else palette.bars[branch.node]
        fields = {
            "parent": branch.parent,
            "condition": texts[outline.condition_text(branch)],
            # A rule takes, for each feature, the `term` of the deepest branch that tests it.
            "feature": feature,
            "term": texts[term],
            "prediction": texts[outline.prediction_text(branch)],
            "evidence": texts[outline.evidence_text(branch)],
            "surrogates": texts[outline.surrogate_text(branch)],
            "rows": outcome.rows,
            "score": _score(outcome.confidence, outcome.prediction),
            "bar": [number for swatch, length in bar for number in (swatch, round(1000 * length))],
        }
        branches.append(tuple(fields.values()))
    columns = dict(zip(fields, zip(*branches, strict=True), strict=True))
    scored = "confidence" if outline.outcomes.classes else "prediction"
    return {**columns, "texts": list(texts), "swatches": palette.swatches, "scored": scored}


def _score(confidence: Any, prediction: Any) -> float:
    """What rules can be sorted by, besides their rows."""
    score = prediction if confidence is None else confidence
    return float(f"{score[0] if isinstance(score, tuple) else score:.12g}")
