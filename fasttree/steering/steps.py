"""A tree's growth as a textbook works it out."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fasttree.export.literals import counted, printable, rounded
from fasttree.export.node_stats import TreeStats
from fasttree.inputs.examples import Examples
from fasttree.steering.candidates import Candidates, NodeSearch, figure_text, impurity_name
from fasttree.steering.recounting import Counter
from fasttree.steering.routing import Arrivals, Router
from fasttree.tree.conditions import Condition, python_values, split_at
from fasttree.tree.tree import Tree

_SHOWN_CLASSES = 10


def to_steps(search: NodeSearch, stats: TreeStats, examples: Examples, max_depth: int) -> str:
    """A paragraph for each node down to `max_depth`. Those above it show their search."""
    tree, grower = stats.tree, search.grower
    visits = list(_depth_first(Router(tree, examples), search, max_depth))
    searched = {
        node: arrivals
        for node, _, arrivals in visits
        if tree.nodes[node].n_children and tree.nodes[node].depth < max_depth and len(arrivals.rows)
    }
    tables = dict(zip(searched, search.candidates([*searched.values()]), strict=True))
    counter, paragraphs = Counter(grower.examples, grower.settings.criterion), []
    for node, premise, arrivals in visits:
        lines = ["No row comes here."]
        if len(arrivals.rows):
            summary = counter.summarise(arrivals)[1]
            name = impurity_name(grower.settings.criterion)
            impurity = figure_text(summary.nodes["impurity"][1])
            lines = [f"{_contents(summary, stats)}; {name} {impurity}"]
        if node in tables:
            lines += [*str(tables[node]).splitlines(), _verdict(tables[node])]
        elif tree.nodes[node].n_children:
            column = search.formatter.name(split_at(tree, node).tests[0].feature)
            lines.append(f"The tree goes on to split on {column}.")
        else:
            prediction = stats.prediction_text(stats.at(np.array([node]))[0].prediction)
            lines.append(f"A leaf, which predicts {prediction}.")
        paragraphs.append("\n  ".join([f"Node {node}: {premise}", *lines]))
    return "\n\n".join(paragraphs)


def _depth_first(
    router: Router, search: NodeSearch, max_depth: int
) -> Iterator[tuple[int, str, Arrivals]]:
    """Each node, the conditions on its path, and its rows."""
    tree = router.tree
    stack: list[tuple[int, list[Condition], Arrivals]] = [(0, [], router.root())]
    while stack:
        node, path, arrivals = stack.pop()
        yield node, search.formatter.premise(path) if node else "all rows", arrivals
        if tree.nodes[node].n_children and len(path) < max_depth:
            split, below = split_at(tree, node), router.descend(arrivals)
            stack += [
                (child, [*path, split.condition(branch)], below.where(below.nodes == child))
                for branch, child in enumerate(split.children)
            ][::-1]


def _contents(summary: Tree, stats: TreeStats) -> str:
    """Such as `14 rows (5 no, 9 yes)`, for the one leaf of a summary."""
    leaf = summary.nodes[1]
    text = counted(int(leaf.n_rows), "row", "rows")
    if leaf.weight != leaf.n_rows:
        text += f", weight {rounded(float(leaf.weight), 4, ',')}"
    if len(stats.classes) != 1:
        values = summary.means[1].tolist()
        shown = values[0] if len(values) == 1 else tuple(values)
        return f"{text}, value {stats.prediction_text(shown)}" if values else text
    weights = summary.class_weights(np.array([1]))[0]
    present = np.flatnonzero(weights)
    pairs = zip(weights[present].tolist(), python_values(stats.classes[0][present]), strict=True)
    parts = [f"{rounded(weight, 4, ',')} {printable(label)}" for weight, label in pairs]
    if len(parts) > _SHOWN_CLASSES:
        return f"{text} of {len(parts):,} classes"
    return f"{text} ({', '.join(parts)})"


def _verdict(table: Candidates) -> str:
    best, used = table[0], next(one for one in table if one.is_used)
    winner, own = printable(best.feature), printable(used.feature)
    if not best.split:
        return f"No column can split these rows. The tree splits on {own}."
    text = f"{winner} wins"
    if any(one.score > best.score * (1 + 1e-3) for one in table):
        text += " among the columns that gain enough to compete"
    return f"{text}." if best.is_used else f"{text} on these rows, but the tree splits on {own}."
