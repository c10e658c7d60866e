"""The tree as Graphviz source."""

import re

from fasttree.export.outline import Outline
from fasttree.export.palette import Palette

LINE = re.compile(r".{1,40}(?:, |$)|.{1,200}?(?:, |$)|.{200}")  # breaks after a list's commas
ENTITY = re.compile(r"&(?=#?\w*;)")  # Graphviz reads these even in a plain string


def to_dot(outline: Outline) -> str:
    palette = Palette(outline)
    lines = [
        "digraph tree {",
        f"  graph [fontname=Helvetica, label={_quoted(*outline.notes())}];",
        '  node [shape=box, style="rounded,filled", fontname=Helvetica];',
        "  edge [fontname=Helvetica, arrowhead=none, color=gray60];",
    ]
    for place, branch in enumerate(outline):
        colour = palette.swatches[palette.main[branch.node]].colour
        if outline.is_open(branch):
            name = outline.wording.name(int(outline.tree.feature[branch.node]))
            label = _quoted(name, outline.summary_text(branch), outline.surrogate_text(branch))
            fill = "white"
        else:
            label = _quoted(outline.prediction_text(branch), outline.evidence_text(branch))
            fill = f"{colour}55"
        lines.append(f'  {place} [label={label}, color="{colour}", fillcolor="{fill}"];')
        if branch.condition is not None:
            width = 1 + 7 * outline.outcome(branch).rows / outline.outcomes.rows[0]
            style = "style=dashed" if branch.is_empty else f"penwidth={width:.1f}"
            label = _quoted(outline.condition_text(branch))
            lines.append(f"  {branch.parent} -> {place} [label={label}, {style}];")
    return "\n".join([*lines, "}"])


def _quoted(*texts: str) -> str:
    lines = (line for text in texts for line in LINE.findall(text))
    escaped = (
        ENTITY.sub("&amp;", line).replace("\\", "\\\\").replace('"', '\\"') for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'
