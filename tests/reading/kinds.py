"""A model of every kind that the formats must show."""

from functools import cache

from fasttree.inputs.schema import ColumnType
from fasttree.kernels.records import SPREAD, STOP
from tests.reading.trees import build, categories, cut, fitted, groups, split

NAMES = ["R&D <x>", '6" pipe', "</script>", "年龄", "<!--<script>", "a\\nb &lt; $x$ ${title}"]
MARKUP = '<img src=x onerror="document.title=1">'
X = {"x": ColumnType("float")}
MIXED = X | {"wood": categories("ash", "elm", "oak")}


def chain(n_leaves, leaf, feature=lambda position: 0):
    """Each split takes off one leaf."""
    root = leaf(n_leaves - 1)
    for position in reversed(range(n_leaves - 1)):
        root = split(cut(feature(position), position, position + 1), leaf(position), root)
    return root


def balanced(start, end, leaf):
    if end - start == 1:
        return leaf(start)
    middle = (start + end) // 2
    halves = balanced(start, middle, leaf), balanced(middle, end, leaf)
    return split(cut(0, middle - 1, middle), *halves)


def alternating(position):
    return [position % 2, 1 - position % 2]


def names():
    columns = dict.fromkeys(NAMES, ColumnType("float"))
    return fitted(build(columns, chain(len(NAMES) + 1, alternating, int)), [MARKUP, "b\x01"])


def multiway():
    cuts = split(cut(0, 1, 3), [2, 0], [0, 1], [0, 3], missing=2)
    return fitted(build(MIXED, split(groups(1, [0], [2]), cuts, [4, 0], missing=STOP, absent=STOP)))


def surrogate():
    return fitted(build(MIXED, split([cut(0, 1, 3), groups(1, [1], [0])], [3, 1], [0, 4])))


def fractional():
    woods = split(groups(1, [0], [1], [2]), [1.5, 0], [0, 2.25], [1, 1], missing=SPREAD)
    return fitted(build(MIXED, split(cut(0, 1, 3), [3, 0.25], woods, missing=SPREAD)))


KINDS = {
    "binary": lambda: fitted(build(X, balanced(0, 50, alternating))),
    "multiway": multiway,
    "surrogate": surrogate,
    "fractional": fractional,
    "regression": lambda: fitted(build(X, balanced(0, 9, lambda n: [2, n * n]), ())),
    "several means": lambda: fitted(build(X, balanced(0, 4, lambda n: [2, n, -1e300 * n]), ())),
    "several labels": lambda: fitted(
        build(X, balanced(0, 4, lambda n: alternating(n) * 2), (2, 2))
    ),
    "one leaf": lambda: fitted(build(X, [1], (1,))),
    "one mean": lambda: fitted(build(X, [10, 1234.56], ())),
    "many classes": lambda: fitted(build(X, balanced(0, 40, lambda n: [0] * n + [1]), (40,))),
    "names": names,
    "deep": lambda: fitted(build(X, chain(3001, alternating))),
}


@cache
def model_of(kind):
    return KINDS[kind]()
