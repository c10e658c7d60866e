"""Make a rule set from a pruned tree: a candidate from each node, and then the best few."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fasttree.c50.learner import Learner
from fasttree.inputs.table import Column
from fasttree.kernels.records import Array
from fasttree.kernels.rules import select, simplify
from fasttree.kernels.rules.bitsets import RULE, WORD
from fasttree.kernels.rules.select import Voting
from fasttree.kernels.rules.simplify import CANDIDATE, COVER, TERM, Path, TrainingRows, error_rate
from fasttree.predict.float_mapping import FloatMapping
from fasttree.predict.rule_ensemble import conditions_of, padded_lines
from fasttree.predict.tree_model import TreeModel
from fasttree.threads import split_range
from fasttree.tree.ranges import join_records, positions_in, starts_of
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree

_WORDS_PER_CALL = 2**23  # summed over the rules; Ctrl-C is noticed between calls
_FULL_STRENGTH = 1000  # the vote of a rule that is never wrong
_MIN_ODDS = 1.01  # a tree with costs may err more than chance, but an error must still cost bits


class Candidates(NamedTuple):
    """Rules, with their conditions and their covers one rule after another."""

    rules: Array  # CANDIDATE
    conditions: Array
    covers: Array


def make_rules(learner: Learner, tree: Tree, repeats: Array | None = None) -> RuleSet:
    """With costs, a row is weighted by what an error on it costs, so that votes need none."""
    weights = learner.weights * learner.class_weights[learner.labels]
    weights = weights if repeats is None else weights * repeats
    ends = TreeModel(tree).apply(learner.examples.table, learner.threads.count)
    order = np.argsort(tree.nodes["first_count"][ends], kind="stable")
    maker = _CandidateMaker(learner, tree, order, weights)
    found, errors = maker.candidates(), weights[tree.nodes["label"][ends] != learner.labels].sum()
    voting = _select(maker.rows, found, errors, learner.settings.min_cases)
    plain_weights = _padded(learner.weights[order])
    rules, conditions, observed = _chosen(found, voting, maker.rows, plain_weights)
    is_reweighed = learner.costs is not None or repeats is not None
    return RuleSet(tree, rules, conditions, observed if is_reweighed else None)


def _chosen(
    found: Candidates, voting: Voting, rows: TrainingRows, plain_weights: Array
) -> tuple[Array, Array, Array]:
    """The chosen rules by class and falling confidence, then the default.

    Also their conditions, and their confidences by the `plain_weights`.
    """
    chosen = np.flatnonzero(voting.is_chosen)
    rates = error_rate(found.rules["weight"], found.rules["errors"])
    chosen = chosen[np.lexsort((rates[chosen], found.rules["label"][chosen]))]
    rules = np.zeros(len(chosen) + 1, RULE)
    for field in ("label", "n_conditions"):
        rules[field][:-1] = found.rules[field][chosen]
    is_left = np.asarray(~voting.votes.any(axis=1))
    rules["label"][-1], default_rate = _default(rows, is_left)
    rules["confidence"] = 1 - np.append(rates[chosen], default_rate)
    supports, errors = np.zeros((2, len(rules)))
    select.weigh_covers(voting, chosen, plain_weights, supports, errors)
    supports[-1] = plain_weights[is_left].sum()
    errors[-1] = plain_weights[is_left & (rows.labels != rules["label"][-1])].sum()
    observed, totals = 1 - error_rate(supports, errors), np.bincount(rows.labels, plain_weights)
    rules["support"], rules["lift"] = supports, observed / (totals / totals.sum())[rules["label"]]
    sizes = found.rules["n_conditions"]
    return rules, found.conditions[positions_in(starts_of(sizes)[chosen], sizes[chosen])], observed


def _padded(by_row: Array) -> Array:
    return np.pad(by_row, (0, -len(by_row) % WORD))


def _default(rows: TrainingRows, is_left: Array) -> tuple[int, float]:
    """The class of the rows that no rule covers, and its error rate on them."""
    left = np.bincount(rows.labels[is_left], rows.weights[is_left], len(rows.totals))
    label = int(np.argmax(rows.totals / rows.totals.sum() + (left + 1) / (left.sum() + 2)))
    return label, error_rate(left.sum(), left.sum() - left[label])


class _CandidateMaker:
    """Makes the candidates of one tree, on the rows in the `order` of its leaves."""

    def __init__(self, learner: Learner, tree: Tree, order: Array, weights: Array) -> None:
        self.learner, self.tree = learner, tree
        self.mapping = FloatMapping(tree.schema, tree.tests)
        self.features = np.unique(tree.tests["feature"])
        lines = padded_lines(len(self.features), len(order))
        for feature, line in zip(self.features.tolist(), lines, strict=True):
            column = learner.examples.table.column(feature).take(order)
            self.mapping.convert(feature, column, line[: len(order)])
        totals = np.bincount(learner.labels, weights, learner.n_classes)
        self.rows = TrainingRows(
            lines, _padded(learner.labels[order]), _padded(weights[order]), totals
        )
        self.condition_bits, self.sides, self.ids = _describe_conditions(learner, tree)

    def candidates(self) -> Candidates:
        """The rules that are worth their bits, each once."""
        nodes, threads = self.tree.nodes, self.learner.threads
        order = np.lexsort((nodes["depth"], nodes["first_count"]))[1:]  # depth first
        n_parts = min(4 * threads.count, 1 + len(order) * len(self.rows.labels) // _WORDS_PER_CALL)
        parts = [order[start:end] for start, end in split_range(len(order), n_parts)]
        found = threads.map(lambda part: self._distinct(list(self._batches(part))), parts)
        return self._distinct(found)

    def _batches(self, nodes: Array) -> Iterator[Candidates]:
        n_depths, n_words = self.tree.max_depth + 1, len(self.rows.labels) // WORD
        conditions = conditions_of(self.tree, self.mapping, self.features)
        met, is_failed = (
            np.empty((n_depths, n), np.uint64) for n in (n_words, -(-n_words // WORD))
        )
        path = Path(np.full(n_depths, -1), met, is_failed, np.empty(n_depths, TERM))
        width = min(n_depths, 2 * len(self.features) + 1)
        size, covers = 1 + _WORDS_PER_CALL // (n_words * width), np.empty(n_words + 2**16, COVER)
        shared = conditions, self.condition_bits, self.sides, self.rows, path
        while True:
            some = nodes[:size]
            rules, kept = np.empty(len(some), CANDIDATE), np.empty((len(some), width), np.int32)
            n_done, n_covers = simplify.simplify(*shared, some, rules, kept, covers)
            rules, kept, nodes = rules[:n_done], kept[:n_done], nodes[n_done:]
            is_used = np.arange(width) < rules["n_conditions"][:, np.newaxis]
            yield Candidates(rules, kept[is_used], covers[:n_covers].copy())
            if not len(nodes) or self.learner.threads.stopping:
                return

    def _distinct(self, parts: list[Candidates]) -> Candidates:
        rules, conditions, covers = map(join_records, zip(*parts, strict=True))
        ids = self.ids[conditions].tolist()
        firsts: dict[tuple[int, frozenset[int]], int] = {}
        sizes, labels = rules["n_conditions"], rules["label"].tolist()
        for index, (start, end) in enumerate(pairwise([0, *np.cumsum(sizes).tolist()])):
            if start < end:
                firsts.setdefault((labels[index], frozenset(ids[start:end])), index)
        is_kept = np.zeros(len(rules), np.bool_)
        is_kept[list(firsts.values())] = True
        return Candidates(
            rules[is_kept],
            conditions[np.repeat(is_kept, sizes)],
            covers.compress(np.repeat(is_kept, rules["n_words"])),
        )


def _describe_conditions(learner: Learner, tree: Tree) -> tuple[Array, Array, Array]:
    """By node: the bits that state its condition, its side (see `simplify`), and an id.

    Conditions that say the same have the same id.
    """
    nodes, grower = tree.nodes, learner.grower
    condition_bits, sides, ids = np.zeros(len(nodes)), *np.zeros((2, len(nodes)), np.int64)
    if len(nodes) == 1:
        return condition_bits, sides, ids
    parents = nodes[nodes["parent"][1:]]
    tests = tree.tests[parents["first_test"]]
    branches = np.arange(1, len(nodes)) - parents["first_child"]
    sides[1:] = 2 * tests["feature"] + branches * (tests["n_levels"] == 0)
    keys = tests["cut"].copy()
    for feature in np.unique(tests["feature"]).tolist():
        own = np.flatnonzero(tests["feature"] == feature)
        if tree.schema.types[feature].kind == "category":
            condition_bits[1 + own], keys[own] = _describe_subsets(
                learner, tree, tests[own], branches[own]
            )
        else:
            condition_bits[1 + own] = 1 + 0.5 * math.log2(grower.values.count_gaps(feature))
    ids[1:] = np.unique(keys, return_inverse=True)[1] * 2 * tree.n_features + sides[1:]
    return condition_bits + math.log2(grower.selection.is_allowed.sum()), sides, ids


def _describe_subsets(
    learner: Learner, tree: Tree, tests: Array, branches: Array
) -> tuple[list[float], list[int]]:
    """For branches of one column's tests: the bits that name their categories, and an id."""
    feature = int(tests["feature"][0])
    n_categories = tree.schema.types[feature].n_categories
    entropy = _entropy(learner.examples.table.column(feature), learner.weights)
    numbers: dict[bytes, int] = {}
    condition_bits, keys = [], []
    for first, size, branch in zip(tests["first_level"], tests["n_levels"], branches, strict=True):
        levels = tree.levels[first : first + size]
        codes = levels["code"][levels["branch"] == branch]
        condition_bits.append(
            math.log2(math.comb(n_categories, len(codes))) if len(codes) > 1 else entropy
        )
        keys.append(numbers.setdefault(codes.tobytes(), len(numbers)))
    return condition_bits, keys


def _entropy(categories: Column, weights: Array) -> float:
    totals = np.bincount(categories.values.astype(np.intp) + 1, weights)[1:]
    parts = totals[totals > 0] / totals.sum()
    return float(-(parts * np.log2(parts)).sum())


def _select(rows: TrainingRows, found: Candidates, tree_errors: float, min_cases: float) -> Voting:
    """Start from rules that cover each class, then add or remove one while that saves bits."""
    rules, n_rows, n_classes = found.rules, len(rows.labels), len(rows.totals)
    rates, others = error_rate(rules["weight"], rules["errors"]), max(n_classes - 1, 1)
    rate = (tree_errors + others) / (rows.totals.sum() + others + 1)
    voting = Voting(
        rules,
        np.append(0, np.cumsum(rules["n_words"])),
        found.covers,
        strengths=np.ceil(_FULL_STRENGTH * (1 - rates)).astype(np.int32),
        is_chosen=np.zeros(len(rules), np.bool_),
        labels=rows.labels,
        weights=rows.weights,
        votes=np.zeros((n_rows, n_classes), np.int32),
        is_right=np.zeros(n_rows, np.bool_),
        bits_per_error=math.log2(max((1 - rate) * others / rate, _MIN_ODDS)),
    )
    order, covered = np.lexsort((rates, rules["label"])), np.empty(n_rows // WORD, np.uint64)
    select.choose_first(voting, order, min_cases, covered)
    savings = np.empty(len(rules))
    while True:
        _try_toggles(voting, order, False, savings)
        promising = np.flatnonzero(savings > select.MIN_SAVING)
        if not len(promising):
            return voting
        promising = promising[np.argsort(-savings[promising], kind="stable")]
        _try_toggles(voting, promising, True, savings)


def _try_toggles(voting: Voting, order: Array, applies: bool, savings: Array) -> None:
    for start, end in split_range(len(order), 1 + len(voting.covers) // _WORDS_PER_CALL):
        select.try_toggles(voting, order[start:end], applies, savings)
