"""Trees written out by hand, so that every kind of node is tested with known numbers."""

import numpy as np

from fasttree import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.inputs.schema import ColumnType, Schema
from fasttree.kernels.records import COUNT, LEVEL, NODE, STOP, TEST, UNDECIDED
from fasttree.tree.tree import Tree


def categories(*values):
    return ColumnType("category", np.array(values, dtype=object))


def cut(feature, lower, upper, flipped=False):
    return {"feature": feature, "lower": lower, "upper": upper, "flipped": flipped}


def is_known(feature):
    return {"feature": feature}


def groups(feature, *codes):
    return {"feature": feature, "codes": codes}


def split(tests, *children, missing=0, absent=UNDECIDED):
    """An inner node. A leaf is a list: its class weights or, in regression, weight and means."""
    tests = tests if isinstance(tests, list) else [tests]
    return {"tests": tests, "children": children, "missing": missing, "absent": absent}


def build(columns, root, class_sizes=(2,)):
    schema = Schema(tuple(columns.values()), tuple(columns))
    specs, tests, levels, counts = [root], [], [], []
    for spec in specs:
        specs += spec["children"] if isinstance(spec, dict) else ()
    nodes, sums, n_placed = np.zeros(len(specs), NODE), {}, len(specs)
    for index, spec in reversed(list(enumerate(specs))):
        node = nodes[index]
        if isinstance(spec, dict):
            node.n_children = len(spec["children"])
            node.first_child = n_placed = n_placed - node.n_children
            node.first_test, node.n_tests = len(tests), len(spec["tests"])
            node.missing, node.absent, node.gain = spec["missing"], spec["absent"], 0.1
            tests += [_test(schema, levels, **test) for test in spec["tests"]]
            sums[index] = sum(sums[n_placed + branch] for branch in range(node.n_children))
        elif class_sizes:
            node.first_count, node.n_counts, node.missing = len(counts), len(spec), STOP
            counts += [(weight, label) for label, weight in enumerate(spec)]
            sums[index] = np.array([sum(spec[: class_sizes[0]])], float)
        else:
            sums[index] = spec[0] * np.array([1, *spec[1:]], float)
        node.weight, node.n_rows = sums[index][0], np.ceil(min(sums[index][0], 1e9))
    means = np.array([sums[index][1:] / sums[index][0] for index in range(len(specs))])
    parts = np.array(tests, TEST), np.array(levels, LEVEL), np.array(counts, COUNT)
    return Tree(schema, class_sizes, nodes, *parts, means).cut()


def _test(schema, levels, feature, lower=None, upper=None, flipped=False, codes=None):
    if codes is not None:
        listed = sorted((code, branch) for branch, group in enumerate(codes) for code in group)
        levels += listed
        return np.nan, 0, 0, 0, feature, 0, len(levels) - len(listed), len(listed)
    if lower is None:
        return np.inf, 0, 0, 0, feature, 0, 0, 0
    storage = schema.types[feature].storage
    threshold = lower / 2 + upper / 2
    if not threshold < upper:
        threshold = lower
    exact = threshold if storage == "float64" else (lower + upper) // 2
    bits = np.array([exact, lower, upper], storage).view(np.int64)
    return threshold, *bits, feature, flipped, 0, 0


def fitted(tree, *classes):
    """A model that holds the tree."""
    model = DecisionTreeClassifier() if tree.class_sizes else DecisionTreeRegressor()
    model._set_tree(tree, tuple(map(np.array, classes)) or tuple(map(np.arange, tree.class_sizes)))
    return model
