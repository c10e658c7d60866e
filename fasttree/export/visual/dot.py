"""The tree as Graphviz source."""

import re

from fasttree.export.view import TreeView
from fasttree.export.visual.palette import Palette

WIDTH = 40
LINE = re.compile(rf".{{1,{WIDTH}}}(?:, |$)|.{{1,200}}?(?:, |$)|.{{200}}")  # breaks after commas
ENTITY = re.compile(r"&(?=#?\w*;)")  # Graphviz reads these even in a plain string
SPECIAL = re.compile(r'[&\\"]')


def to_dot(view: TreeView) -> str:
    palette, features = Palette(view), view.tree.feature.tolist()
    lines = [
        "digraph tree {",
        f"  graph [fontname=Helvetica, label={_quoted(*view.notes())}];",
        '  node [shape=box, style="rounded,filled", fontname=Helvetica];',
        "  edge [fontname=Helvetica, arrowhead=none, color=gray60];",
    ]
    for index, branch in enumerate(view):
        colour = palette.colour(branch.node)
        if branch.is_open:
            name = view.numbered(branch, view.formatter.name(features[branch.node]))
            label = _quoted(name, view.summary_text(branch), view.surrogate_text(branch))
            fill = "white"
        else:
            prediction = view.numbered(branch, view.prediction_text(branch))
            label = _quoted(prediction, view.evidence_text(branch))
            fill = f"{colour}55"
        lines.append(f'  {index} [label={label}, color="{colour}", fillcolor="{fill}"];')
        if branch.depth:
            width = 1 + 7 * branch.stats.rows / view.stats.all_rows
            style = "style=dashed" if branch.is_empty else f"penwidth={width:.1f}"
            label = _quoted(view.condition_text(branch))
            lines.append(f"  {branch.parent} -> {index} [label={label}, {style}];")
    return "\n".join([*lines, "}"])


def _quoted(*texts: str) -> str:
    """A Graphviz string with each text on its own lines. Empty texts are left out."""
    return '"' + "\\n".join(filter(None, map(_lines, texts))) + '"'


def _lines(text: str) -> str:
    if len(text) <= WIDTH and not SPECIAL.search(text):
        return text
    return "\\n".join(
        ENTITY.sub("&amp;", line).replace("\\", "\\\\").replace('"', '\\"')
        for line in LINE.findall(text)
    )
