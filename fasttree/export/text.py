"""The indented tree, in ASCII so that it prints in any terminal and code page."""

from fasttree.export.outline import SURROGATE_NOTE, Outline

# The indent starts again after this many levels, or a deep tree's text would grow quadratically.
INDENTED_LEVELS = 32


def to_text(outline: Outline) -> str:
    lines: list[str] = []
    indents: list[str] = []  # what stands before the children of the open branch at each depth
    for branch in outline:
        del indents[branch.depth :]
        stem = indent = ""
        if indents:
            stem = indents[-1] + ("`-- " if branch.is_last else "|-- ")
            indent = indents[-1] + ("    " if branch.is_last else "|   ")
        line = stem + outline.condition_text(branch)
        if outline.is_open(branch):
            lines.append(f"{line} ({outline.summary_text(branch)})")
        else:
            prediction, evidence = outline.prediction_text(branch), outline.evidence_text(branch)
            lines.append(f"{line} -> {prediction} ({evidence})")
        if branch.depth and branch.depth % INDENTED_LEVELS == 0:
            indent = f"[depth {branch.depth}] "
        indents.append(indent)
        if surrogates := outline.surrogate_text(branch):
            lines.append(f"{indent}| {surrogates}")
    return "\n".join(lines + [note for note in outline.notes() if note != SURROGATE_NOTE])
