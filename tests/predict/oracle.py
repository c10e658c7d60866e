"""Routing one row at a time in Python's own numbers, whose comparisons are exact."""

import math
from itertools import pairwise

import numpy as np

from fasttree.inputs.table import Column, Table
from fasttree.kernels.records import SPREAD, STOP, UNDECIDED
from tests.storage.random_trees import COLUMNS


def rows_of(table):
    """Lists of Python numbers, with None for missing."""
    columns = map(table.column, range(len(table.schema.types)))
    lists = [
        [None if value != value or value == missing else value for value in values.tolist()]
        for values, missing in columns
    ]
    return list(zip(*lists, strict=True))


def branch(tree, node, row):
    for test in tree.tests[node.first_test :][: node.n_tests]:
        value = row[test.feature]
        if value is None:
            continue
        if test.n_levels:
            listed = dict(tree.levels[test.first_level :][: test.n_levels].tolist())
            if (chosen := listed.get(value, node.absent)) != UNDECIDED:
                return chosen
            continue
        storage, threshold = tree.schema.types[test.feature].storage, float(test.threshold)
        if storage != "float64" and threshold < math.inf:
            cut = test.cut.view(storage).item()
            threshold = threshold if math.floor(threshold) == cut < 2**52 else cut
        return int((value > threshold) != bool(test.flipped))
    return node.missing


def ends(tree, row, index=0, part=1.0):
    """The (node, part) pairs that a row ends in, the heaviest branch's first."""
    node = tree.nodes[index]
    chosen = branch(tree, node, row) if node.n_children else STOP
    if chosen == STOP:
        return [(index, part)]
    if chosen != SPREAD:
        return ends(tree, row, node.first_child + chosen, part)
    weight = tree.nodes["weight"]
    children = range(node.first_child, node.first_child + node.n_children)
    return [
        end
        for child in sorted(children, key=lambda child: -weight[child])
        for end in ends(tree, row, child, part * weight[child] / node.weight)
    ]


def vectors(tree, table):
    """Each row's class shares or means."""
    of_node = tree.class_shares() if tree.class_sizes else tree.means
    return np.array(
        [sum(part * of_node[node] for node, part in ends(tree, row)) for row in rows_of(table)]
    )


def awkward_table(schema, seed, n_rows=300):
    """Values at, between and next to the cuts of a `random_tree`, and missing ones."""
    random = np.random.default_rng(seed)
    columns = []
    for name, column in zip(schema.names, schema.types, strict=True):
        edges = COLUMNS[name][1] or list(range(column.n_categories))
        if column.kind == "float":
            edges = np.array(edges)
            near = np.concatenate([edges, edges[1:] / 2 + edges[:-1] / 2])
            pool, missing = [np.nextafter(near, end) for end in (-np.inf, near, np.inf)], None
            pool = np.append(pool, [np.nan] * 6)
        else:
            limits = np.iinfo(column.storage)
            near = {*edges, *((a + b) // 2 for a, b in pairwise(edges))}
            if column.kind != "category":
                near = {value + step for value in near for step in (-1, 0, 1)}
            missing = -1 if column.kind == "category" else 12345
            pool = [value for value in sorted(near) if limits.min <= value <= limits.max]
            pool = np.array(pool + [missing] * (1 + len(pool) // 8), column.storage)
        columns.append(Column(random.choice(pool, n_rows), missing))
    return Table(schema, n_rows, columns)
