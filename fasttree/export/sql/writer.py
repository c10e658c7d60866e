"""A model as SQL expressions over its columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from fasttree.export.cases import Case, TreeCases
from fasttree.export.predictor import Predictor, node_scores
from fasttree.export.sql.dialects import DIALECTS, Dialect
from fasttree.inputs.schema import Schema
from fasttree.kernels.records import SPREAD, STOP
from fasttree.kernels.tree.arrange import TIED_CLASSES
from fasttree.tree.conditions import python_values

MAX_NODES = 500_000
MAX_CHARACTERS = 100_000_000
MAX_SPREADING_DEPTH = 200  # of a tree that shares rows among branches

_LONGEST_SUM = 40  # each term adds a level to the syntax tree, and databases allow 1,000


def to_sql(predictor: Predictor, dialect: str, output: str) -> str | list[str] | list[list[str]]:
    """See `Estimator.to_sql`."""
    language = dialect_for(dialect, output, predictor.schema)
    if output == "proba" and not predictor.classes:
        raise ValueError("output='proba' needs a classifier. Use output='prediction'.")
    writer = _Writer(predictor if output == "proba" else predictor.deciding, language)
    if output == "proba":
        shares = [list(map(writer.score, scores)) for scores in predictor.outputs]
        return shares if len(shares) > 1 else shares[0]
    predictions = list(map(writer.prediction, range(len(predictor.outputs))))
    return predictions if len(predictions) > 1 else predictions[0]


def dialect_for(dialect: str, output: str, schema: Schema) -> Dialect:
    """Check the arguments of `to_sql`."""
    if dialect not in tuple(DIALECTS):
        raise ValueError(f"dialect must be 'duckdb', 'sqlite' or 'postgres'; got {dialect!r}.")
    if output not in ("prediction", "proba"):
        raise ValueError(f"output must be 'prediction' or 'proba'; got {output!r}.")
    return DIALECTS[dialect](schema)


def first_highest(dialect: Dialect, labels: Sequence[str], shares: Sequence[str]) -> str:
    """The first of the labels that tie for the highest share. Each share is written once."""
    rows = ",\n".join(f"({place}, {label}, {shares[place]})" for place, label in enumerate(labels))
    is_tied = f"share >= MAX(share) OVER () * {dialect.number(1 - TIED_CLASSES)}"
    return (
        f"(WITH shares(place, label, share) AS (VALUES\n{rows})\n"
        f"SELECT label FROM shares ORDER BY {is_tied} DESC, place LIMIT 1)"
    )


class Length:
    """Refuses an expression as soon as its parts are too long."""

    _n_characters = 0

    def counted(self, text: str) -> str:
        self._n_characters += len(text)
        if self._n_characters > MAX_CHARACTERS:
            raise _too_large(f"it would take more than {MAX_CHARACTERS:,} characters")
        return text


def _too_large(size: str) -> ValueError:
    return ValueError(f"The model is too large for SQL: {size}. Prune it, or use to_python().")


class _Writer:
    def __init__(self, predictor: Predictor, dialect: Dialect) -> None:
        if (n_nodes := sum(tree.node_count for tree in predictor.trees)) > MAX_NODES:
            raise _too_large(f"it has {n_nodes:,} nodes, and the limit is {MAX_NODES:,}")
        self.predictor, self.dialect = predictor, dialect
        self.trees = [TreeCases(tree, dialect) for tree in predictor.trees]
        self.zero = dialect.number(0.0)
        self.counted = Length().counted

    def prediction(self, output: int) -> str:
        if not self.predictor.classes:
            return self.score(output)
        labels = python_values(self.predictor.classes[output])
        labels = [self.dialect.literal(label, "the labels") for label in labels]
        if not self.predictor.uses_node_labels:
            return self._likeliest(labels, self.predictor.outputs[output])
        [tree] = self.trees
        results = dict(enumerate(labels[label] for label in tree.tree.nodes["label"].tolist()))
        whole = self._case(tree.cases(results, self.dialect.NESTING, if_spread="NULL"))
        if not tree.spreads:
            return whole
        return f"COALESCE({whole},\n{self._likeliest(labels, self.predictor.outputs[0])})"

    def score(self, score: int) -> str:
        """A class's probability, or an output's mean."""
        terms = []
        for tree, scores in zip(self.trees, self._scores, strict=True):
            if tree.spreads:
                terms.append(_Mixture(self, tree, scores[score]).total())
            else:
                results = {node: self.dialect.number(own) for node, own in scores[score].items()}
                terms.append(self._case(tree.cases(results, self.dialect.NESTING, self.zero)))
        mean = terms[0] if len(terms) == 1 else f"{add(terms)} / {len(terms)}"
        return f"CAST({mean} AS {self.dialect.double})"

    @cached_property
    def _scores(self) -> list[list[dict[int, float]]]:
        """For each tree and score, the nodes that have it."""
        by_tree = []
        for tree in self.predictor.trees:
            by_score: list[dict[int, float]] = [{} for _ in range(self.predictor.n_scores)]
            for node, scores in enumerate(node_scores(tree)):
                for score, value in scores.items():
                    by_score[score][node] = value
            by_tree.append(by_score)
        return by_tree

    def _likeliest(self, labels: Sequence[str], scores: range) -> str:
        if len(labels) == 1:
            return labels[0]
        if len(labels) == 2:
            half = self.dialect.number(1 / (2 - TIED_CLASSES))
            return (
                f"CASE WHEN {self.score(scores[1])} > {half} THEN {labels[1]} ELSE {labels[0]} END"
            )
        return first_highest(self.dialect, labels, list(map(self.score, scores)))

    def _case(self, cases: str | list[Case], indent: str = "\n") -> str:
        if isinstance(cases, str):
            return self.counted(cases)
        *others, last = cases
        inner = indent + "  "
        whens = "".join(
            self.counted(f"{inner}WHEN {self.dialect.all_of(conditions)} THEN ")
            + self._case(result, inner)
            for conditions, result in others
        )
        otherwise = self._case(last.result)
        return f"CASE{whens}{inner}ELSE {otherwise}{indent}END" if whens else otherwise


def add(terms: Sequence[str]) -> str:
    """A sum in parentheses, in groups so that its syntax tree stays low."""
    while len(terms) > _LONGEST_SUM:
        starts = range(0, len(terms), _LONGEST_SUM)
        terms = [add(terms[start : start + _LONGEST_SUM]) for start in starts]
    return "({})".format("\n+ ".join(terms))


class _Mixture:
    """One score of a tree that shares a row with a missing value among a node's branches.

        score(node) = what its leaves give + the sum of part(child) * score(child) over the rest

    where part(child) is 1, 0 or the child's share. In a tree that is deeper than sums can nest,
    only every few levels get parentheses, and between those the products are multiplied out.
    """

    def __init__(self, writer: _Writer, tree: TreeCases, scores: Mapping[int, float]) -> None:
        if (depth := tree.tree.max_depth) > MAX_SPREADING_DEPTH:
            raise _too_large(
                f"it shares rows with missing values among branches and is {depth:,} deep, and "
                f"the limit is {MAX_SPREADING_DEPTH}"
            )
        self.writer, self.tree, self.scores = writer, tree, scores
        self.number = writer.dialect.number
        self.heights: dict[int, int] = {}
        for node in sorted(scores.keys() & tree.splits.keys(), reverse=True):
            children = tree.splits[node].children
            self.heights[node] = 1 + max(self.heights.get(child, 0) for child in children)

    def total(self) -> str:
        if 0 not in self.heights:
            return self.number(self.scores.get(0, 0.0))
        return self._sum(0, self.writer.dialect.NESTING)

    def _sum(self, root: int, nesting: int) -> str:
        n_levels = -(-self.heights[root] // nesting)
        terms = []
        stack = [(root, "", 1)]
        while stack:
            node, factors, level = stack.pop()
            if own := self._from_leaves(node):
                terms.append(self.writer.counted(factors + own))
            for branch, child in enumerate(self.tree.splits[node].children):
                if child not in self.heights:
                    continue
                part = self._choice(node, {branch: 1.0, SPREAD: self.tree.fractions[child]})
                if level < n_levels:
                    stack.append((child, f"{factors}{part} * ", level + 1))
                else:
                    below = self._sum(child, nesting - 1)
                    terms.append(self.writer.counted(f"{factors}{part} * ") + below)
        return add(terms)

    def _from_leaves(self, node: int) -> str:
        """The score from the node's children that are leaves, and from a row that ends at it."""
        children = self.tree.splits[node].children
        leaves = {
            branch: self.scores[child]
            for branch, child in enumerate(children)
            if child in self.scores and child not in self.heights
        }
        spread = sum(own * self.tree.fractions[children[at]] for at, own in leaves.items())
        return self._choice(node, leaves | {STOP: self.scores[node], SPREAD: spread})

    def _choice(self, node: int, values: Mapping[int, float]) -> str:
        """The value of a row's route at a node; empty if that is always zero."""
        whens = [
            f"WHEN {self.tree.takes(node, route)} THEN {self.number(value)}"
            for route, value in values.items()
            if value and self.tree.can_take(node, route)
        ]
        return f"CASE {' '.join(whens)} ELSE {self.writer.zero} END" if whens else ""
