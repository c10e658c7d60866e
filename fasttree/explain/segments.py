"""How each leaf of a tree, or each rule of a rule set, does on some rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fasttree.explain.intervals import t_interval, wilson_interval
from fasttree.explain.models import check_output
from fasttree.explain.segment_table import Premise, Segments
from fasttree.export.condition_text import ConditionFormatter
from fasttree.export.literals import counted, percent, printable, rounded
from fasttree.export.node_stats import TreeStats, class_position, rarest_class
from fasttree.export.observed import group_shares
from fasttree.export.view import TreeView
from fasttree.inputs.cases import read_counts
from fasttree.inputs.examples import Examples
from fasttree.kernels.explain.sums import sum_by_node
from fasttree.kernels.records import SPREAD, Array
from fasttree.predict.model import Model, WrongModelError
from fasttree.predict.rule_ensemble import RuleEnsemble
from fasttree.tree.conditions import premises, python_values
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree

HEAVIEST_NOTE = "A row without a tested value is counted in the branch with most training rows."
OVERLAP_NOTE = "A row counts in every rule that it meets, but only once in the cumulative share."


class Sums(NamedTuple):
    """Sums over the rows of each segment. A row's value is its target, or 1 for an event."""

    rows: Array
    weights: Array
    squared_weights: Array
    values: Array  # weighted


class Found(NamedTuple):
    """The segments of a model, from the highest training rate or value to the lowest."""

    names: dict[str, Array]  # "node" or "rule": each segment's number
    premises: Callable[[], list[Premise]]  # slow for a large tree, so called when they are read
    training: Array
    sums: Sums
    new_values: Array  # `sums.values`, over the rows that are in no earlier segment
    notes: list[str]
    deviations: Array | None = None  # standard deviations, in regression


def check_has_segments(model: Model) -> None:
    """Only one tree or one rule set divides the rows in one way."""
    if len(model.members) > 1:
        raise WrongModelError(
            f"This model has {len(model.members)} {'rule sets' if model.rule_sets else 'trees'}, "
            "and each has segments of its own. Call segments on one of estimators_."
        )


def segments(
    model: Model,
    classes: tuple[Array, ...],
    examples: Examples,
    label: Any,
    output: int,
    n_jobs: int | None,
) -> Segments:
    """See `Estimator.segments`."""
    check_output(model, output)
    targets, event = examples.y[:, output], None
    tree = model.rule_sets[0].tree if model.rule_sets else model.members[0]
    label, values = rarest_class(tree, classes, output) if label is None else label, targets
    if label is not None:
        event = class_position(classes, label, output)
        label, values = python_values(classes[output])[event], targets == event
    # Only the ratios of weights matter, and scaled ones can be squared without overflow.
    scale = 1.0 if examples.weights is None else float(examples.weights.max())
    weights = None if examples.weights is None else examples.weights / scale
    with np.errstate(divide="ignore", invalid="ignore"):
        if model.rule_sets:
            assert event is not None
            found = _of_rules(model.rule_sets[0], event, examples, values, weights, n_jobs)
        else:
            ends = model.single().apply(examples.table, n_jobs)
            found = _of_tree(TreeStats(tree, classes), output, event, ends, values, weights)
        total = len(values) if weights is None else float(weights.sum())
        overall = float(found.new_values.sum() / total)
        figures = _figures(found, examples, total, scale, is_additive=bool(values.min() >= 0))
    summary = f"{percent(overall)} {printable(label)}" if classes else f"mean {rounded(overall)}"
    notes = [f"In all: {counted(len(values), 'row', 'rows')}, {summary}.", *found.notes]
    if classes and targets.min() < 0:
        n_unknown = counted(int(np.count_nonzero(targets < 0)), "row has", "rows have")
        notes.append(f"{n_unknown} a label that the model does not know, which counts as no event.")
    formatter = ConditionFormatter(model.schema, longest_list=None)
    return Segments(found.names | figures, found.premises, formatter, label, overall, notes)


def _figures(
    found: Found, examples: Examples, total: float, scale: float, is_additive: bool
) -> dict[str, Array]:
    """The columns of the table. Lift and shares of a total mean nothing for negative values."""
    rows, weights, squared_weights, values = found.sums
    means = values / weights
    # Kish's effective sample size, unless each row stands for so many cases.
    sizes = weights * scale if read_counts(examples) is not None else weights**2 / squared_weights
    if found.deviations is None:
        low, high = wilson_interval(means, sizes)
    else:
        low, high = t_interval(means, found.deviations, sizes)
    running = found.new_values.cumsum()
    whole = running[-1] if is_additive and running[-1] else np.nan
    return {
        "rows": rows.astype(np.intp),
        **({} if examples.weights is None else {"weight": weights * scale}),
        "share": weights / total,
        "observed": means,
        "low": low,
        "high": high,
        "training": found.training,
        "lift": means / (whole / total),
        "cumulative_share": running / whole,
    }


def _of_tree(
    stats: TreeStats,
    output: int,
    event: int | None,
    ends: Array,
    values: Array,
    weights: Array | None,
) -> Found:
    """The leaves, and the inner nodes at which some of the rows end."""
    tree = stats.tree
    sums = _sum_by(ends, tree.node_count, values, weights)
    nodes = np.flatnonzero(tree.is_leaf | (sums.rows > 0))
    deviations = None
    if event is None:
        training = stats.observed.means[nodes, output]
        unit = np.abs(training).max() or 1.0  # so that huge targets can be squared
        squares = (sums.values / sums.weights).take(ends)
        squares -= values
        squares /= unit
        squares *= squares
        variances = _sum_by(ends, tree.node_count, squares, weights).values / sums.weights
        deviations = unit * np.sqrt(variances)
    else:
        is_event = np.arange(sum(tree.class_sizes)) == sum(tree.class_sizes[:output]) + event
        training = group_shares(stats.observed, nodes, 1 - is_event.astype(np.intp))[:, 0]
    order = np.argsort(-training, kind="stable")
    nodes = nodes[order]
    sums = Sums(*(column[nodes] for column in sums))
    has_missing = np.array([column.has_missing for column in tree.schema.types])
    is_shared = has_missing[tree.feature[~tree.is_leaf & (tree.nodes["missing"] == SPREAD)]].any()
    return Found(
        {"node": nodes},
        partial(_premises_at, tree, stats.classes, nodes),
        training[order],
        sums,
        sums.values,
        [HEAVIEST_NOTE] if is_shared else [],
        None if deviations is None else deviations[nodes],
    )


def _premises_at(tree: Tree, classes: tuple[Array, ...], nodes: Array) -> list[Premise]:
    """The conditions under which a row ends at each of the nodes."""
    found = {}
    # Only an exact view has a branch for missing values in a column that had none in training.
    for branch in TreeView(TreeStats(tree, classes), exact=True).with_paths():
        found[branch.node] = tuple(branch.path.values())  # such a branch follows its parent
    return [found[node] for node in nodes.tolist()]


def _sum_by(ends: Array, n_nodes: int, values: Array, weights: Array | None) -> Sums:
    sums = np.zeros((n_nodes, len(Sums._fields)))
    sum_by_node(
        ends, np.ascontiguousarray(values), np.empty(0) if weights is None else weights, sums
    )
    return Sums(*sums.T)


def _of_rules(
    rule_set: RuleSet,
    event: int,
    examples: Examples,
    is_event: Array,
    weights: Array | None,
    n_jobs: int | None,
) -> Found:
    """The rules, and then the rows that meet none."""
    training = _training_rates(rule_set, event)
    order = np.argsort(-training[:-1], kind="stable")
    ranked = rule_set.only(order)
    weights = np.ones(len(is_event)) if weights is None else weights
    *sums, new_values = RuleEnsemble([ranked]).sum_covers(examples.table, is_event, weights, n_jobs)
    numbers = np.append(order + 1, np.array(None))
    names = {"node": np.full(len(numbers), None), "rule": numbers}
    own = [*premises(ranked), None].copy
    return Found(
        names, own, training[np.append(order, -1)], Sums(*sums), new_values, [OVERLAP_NOTE]
    )


def _training_rates(rule_set: RuleSet, event: int) -> Array:
    """Each rule's rate of a class in training; NaN if it cannot be told from the confidence."""
    rules = rule_set.rules
    confidences = rules["confidence"] if rule_set.observed is None else rule_set.observed
    # A confidence is Laplace's estimate, (right + 1) / (support + 2).
    right = (confidences * (rules["support"] + 2) - 1).round(9)
    rates = np.where(rules["support"] > 0, right / rules["support"], np.nan).clip(0, 1)
    others = 1 - rates if rule_set.tree.max_n_classes == 2 else np.where(rates == 1, 0, np.nan)
    return np.where(rules["label"] == event, rates, others)
