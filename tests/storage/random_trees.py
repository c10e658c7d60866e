"""Seeded trees with every kind of node, over columns of every type and their awkward values."""

import dataclasses

import numpy as np

from fasttree.inputs.schema import ColumnType
from fasttree.kernels.records import SPREAD, STOP, UNDECIDED
from tests.reading.trees import build, categories, cut, groups, is_known, split

KINDS = ("binary", "multiway", "surrogate", "fractional", "costs", "regression")

NOON = 1_700_000_000
TENTH = float(np.float32(0.1))
WORDS = ("", "100%", "?", "NULL", "a,b", "back\\slash", "it's", "line\nbreak", "年龄")

# Each column's type, and the numbers between which its cuts fall.
COLUMNS = {
    "R&D <x>": (
        ColumnType("float"),
        [-np.inf, -1.7e308, -1.0, 0.0, 5e-324, 2e-9, 0.1, 1.0, 1 + 2**-52, 1 + 2**-51, np.inf],
    ),
    '6" pipe': (ColumnType("float"), [-3.0, TENTH, TENTH + 2**-27, TENTH + 2**-26, 2.0**24, 3e38]),
    "</script>": (ColumnType("int"), [-7, -4, 0, 1, 2, 30, 45, 2**24, 2**24 + 1]),
    "id": (ColumnType("int"), [1 - 2**63, -(2**53) - 1, 2**53, 2**53 + 1, 2**53 + 3, 2**63 - 1]),
    "hash": (ColumnType("uint"), [0, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 3, 2**64 - 2]),
    "select": (ColumnType("bool"), [0, 1]),
    "day": (ColumnType("date"), [-400, -1, 0, 19_000, 19_001, 19_004]),
    "seen": (ColumnType("datetime", unit="ns"), [-1, 0, *(NOON * 10**9 + n for n in (0, 1, 2000))]),
    "sent": (
        ColumnType("datetime", unit="us", time_zone="Asia/Kolkata"),
        [-(10**9), 0, *(NOON * 10**6 + n for n in (0, 1, 3600 * 10**6))],
    ),
    "wait": (ColumnType("duration", unit="ms"), [-1500, -1, 0, 1, 86_400_000, 40 * 86_400_000]),
    "年龄": (categories(*WORDS), None),
    "zip": (ColumnType("category", np.array([-1, 7, 10115, 2**53 + 1])), None),
}


def random_tree(seed, kind, names=tuple(COLUMNS), depth=5):
    """A tree of one of the `KINDS` that tests the named `COLUMNS`."""
    random = np.random.default_rng(seed)
    columns = [COLUMNS[name] for name in names]

    def test(feature, n_branches, is_surrogate):
        column, values = columns[feature]
        if values is None:
            codes = random.permutation(column.n_categories)
            codes = codes[: random.integers(n_branches, len(codes) + 1)]
            return groups(feature, *(part.tolist() for part in np.array_split(codes, n_branches)))
        if not is_surrogate and kind in ("binary", "regression") and random.random() < 0.1:
            return is_known(feature)
        low = random.integers(len(values) - 1)
        return cut(feature, *values[low : low + 2], is_surrogate and random.random() < 0.5)

    def leaf():
        if kind == "regression":
            return [int(random.integers(1, 300)), random.normal(1e9, 1)]
        weights = random.integers(0, 4, 3) + 2 * np.eye(3)[random.integers(3)]
        return (weights * (random.random() + 0.1 if kind == "fractional" else 1)).tolist()

    def node(level):
        if level == depth or (level > 1 and random.random() < 0.2):
            return leaf()
        features = random.permutation(len(columns))[: 3 if kind == "surrogate" else 1].tolist()
        is_wide = kind in ("multiway", "fractional", "costs")
        n_branches = random.integers(2, 5) if is_wide and columns[features[0]][1] is None else 2
        tests = [test(feature, n_branches, index > 0) for index, feature in enumerate(features)]
        missing = SPREAD if kind in ("fractional", "costs") else int(random.integers(2))
        if tests[0] == is_known(features[0]):
            missing = 1
        if kind == "multiway":  # a branch of its own, if training saw any
            missing = n_branches if random.random() < 0.5 else STOP
        children = [node(level + 1) for _ in range(max(n_branches, missing + 1))]
        absent = STOP if is_wide and "codes" in tests[0] else UNDECIDED
        return split(tests, *children, missing=missing, absent=absent)

    types = {name: COLUMNS[name][0] for name in names}
    tree = build(types, node(0), () if kind == "regression" else (3,))
    nodes = tree.nodes.copy()
    nodes["impurity"] = random.random(len(nodes)) * random.integers(2, size=len(nodes))
    if kind == "costs":
        nodes["label"] = random.integers(3, size=len(nodes))
        nodes["errors"] = nodes["weight"] - tree.class_weights()[range(len(nodes)), nodes["label"]]
    return dataclasses.replace(tree, nodes=nodes)


def assert_same_tree(tree, other):
    """Every bit of every record is the same."""
    assert tree.class_sizes == other.class_sizes
    assert tree.means.shape == other.means.shape
    assert tree.means.tobytes() == other.means.tobytes()
    for part in ("nodes", "tests", "levels", "counts"):
        records, others = getattr(tree, part), getattr(other, part)
        for field in records.dtype.names:
            assert records[field].tobytes() == others[field].tobytes(), (part, field)
