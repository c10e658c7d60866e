"""The split that a user asks for, as a stump. Only its routing counts, and not its figures."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.growth.grower import Grower
from fasttree.growth.one_node import OneNode
from fasttree.growth.settings import UNBOUNDED, Settings
from fasttree.inputs.examples import Examples
from fasttree.inputs.reading import read_like
from fasttree.inputs.schema import ColumnType, Schema
from fasttree.inputs.table import Column, Table
from fasttree.kernels.grow.criteria.quadratic import GINI
from fasttree.kernels.grow.records import TIE
from fasttree.kernels.records import COUNT, LEVEL, NODE, SPREAD, STOP, TEST, UNDECIDED, Array
from fasttree.steering.candidates import NodeSearch
from fasttree.steering.recounting import Counter
from fasttree.steering.routing import Arrivals, Router
from fasttree.tree.ranges import join_records
from fasttree.tree.tree import DraftTree, Tree


def best_stump(search: NodeSearch, node: int, arrivals: Arrivals, feature: int) -> Tree:
    """A column's best split, as the model would have made it."""
    settings, bounds = search.grower.settings, search.bounds(node)
    if settings.missing == "surrogate":  # They need the other columns.
        found = OneNode(search.grower, arrivals.rows, arrivals.shares, bounds).split_on(feature)
    else:
        found = search.stump(feature, search.grower_of(feature), arrivals, bounds)
    if found is None and settings.counts_cuts:  # A user may insist on a cut that does not pay.
        plain = search.grower_of(feature, selection="gain", categories="branches")
        found = search.stump(feature, plain, arrivals, bounds)
    if found is None:
        raise ValueError(
            f"The model finds no split of node {node} on {search.tree.schema.name(feature)!r}: its "
            "rows are alike in that column or in y, or the limits on leaves or monotonic_cst allow "
            "none. Give the cut or the categories as at=, or take a column from splits_at."
        )
    return replace(found[0], schema=search.tree.schema)


def given_stump(search: NodeSearch, node: int, arrivals: Arrivals, feature: int, at: Any) -> Tree:
    """A split in two at a cut or a set of categories, with the model's rule for missing values."""
    examples, settings = search.grower.examples, search.grower.settings
    stump = _stump(search.tree, *_read_test(search.tree.schema, feature, at))
    known = Router(stump, examples).descend(arrivals)
    sides = np.bincount(known.nodes - 1, known.weights(examples), 2)
    if not sides.all():
        raise ValueError(
            f"at={at!r} leaves a side empty: every value of {stump.schema.name(feature)!r} at node "
            f"{node} goes to the {'first' if sides[0] else 'second'} branch. Give a cut or "
            "categories that part those rows, or leave at out for the best."
        )
    heavier = int(sides[0] < sides.sum() * (0.5 - TIE))
    has_missing = len(known.rows) < len(arrivals.rows)
    parts = stump, stump.tests, stump.levels
    if settings.missing == "spread":
        return _stump(*parts, SPREAD)
    if settings.missing == "branch":
        return _stump(*parts, 2 if has_missing else STOP)
    if settings.missing == "surrogate":
        return _stump(stump, *_with_surrogates(stump, search.grower, known, arrivals), heavier)
    stumps = [_stump(*parts, side) for side in (heavier, 1 - heavier)[: 1 + has_missing]]
    counter = Counter(examples, settings.criterion)
    return max(stumps, key=lambda one: counter.recount(one, arrivals).nodes["gain"][0])


def _stump(like: Tree, tests: Array, levels: Array, missing: int = STOP) -> Tree:
    n_children = max(2, missing + 1)
    nodes = np.zeros(1 + n_children, NODE)
    nodes["weight"], root = 1.0, nodes[0]
    root.first_child, root.n_children, root.n_tests = 1, n_children, len(tests)
    root.missing, root.absent = missing, UNDECIDED
    means = np.zeros((len(nodes), like.means.shape[1]))
    return DraftTree(
        like.schema, like.class_sizes, nodes, tests, levels, np.zeros(0, COUNT), means
    ).cut()


def _read_test(schema: Schema, feature: int, at: Any) -> tuple[Array, Array]:
    """The records of a test: a value up to `at`, or a category among `at`, takes branch 0."""
    column, name = schema.types[feature], schema.name(feature)
    is_several = isinstance(at, Iterable) and not isinstance(at, str | bytes)
    if is_several and not column.is_nominal:
        raise ValueError(f"{name!r} has an order, so at must be one value to cut at; got {at!r}.")
    given = list(at) if is_several else [at]
    values = [_read_value(column, name, one) for one in given]
    tests, levels = np.zeros(1, TEST), np.zeros(column.n_categories * column.is_nominal, LEVEL)
    tests["feature"], tests["n_levels"], tests["threshold"] = feature, len(levels), math.nan
    if column.is_nominal:
        levels["code"] = np.arange(len(levels))
        levels["branch"] = ~np.isin(levels["code"], values)
        return tests, levels
    (value,) = values
    if column.storage == "float64":
        cut, upper = float(value), math.nextafter(value, math.inf)
    else:
        limits = np.iinfo(column.storage)
        cut = min(max(math.floor(value), limits.min), limits.max - 1)
        upper = cut + 1
    tests["threshold"] = value + 0.5 * column.is_ordered
    # With no room between the neighbours, text shows the user's own value and rounds nothing.
    bits = np.array([cut, cut, upper], column.storage).view(np.int64)
    tests["cut"], tests["lower"], tests["upper"] = bits
    return tests, levels


def _read_value(column: ColumnType, name: str, value: Any) -> Any:
    """The number or the code that a test would compare, had a row this value."""
    try:
        cell = read_like(Schema((column,), (name,)), {name: [value]}).column(0)
    except (TypeError, ValueError) as error:
        raise ValueError(f"at={value!r} is not a value of {name!r}. {error}") from None
    if not cell.is_missing()[0] and math.isfinite(number := cell.values.item(0)):
        return number
    wanted = "a finite value"
    if column.categories is not None:
        wanted = f"one of {column.categories[:10].tolist()}{', ...' * (column.n_categories > 10)}"
    raise ValueError(f"at={value!r} is not a value of {name!r}. Give {wanted}.")


def _with_surrogates(
    stump: Tree, grower: Grower, known: Arrivals, arrivals: Arrivals
) -> tuple[Array, Array]:
    """The stump's tests and levels, with the surrogates that the grower finds for its sides.

    The sides stand in for the column and for the classes, so that they are its best split.
    """
    examples, feature = grower.examples, stump.tests["feature"][0]
    sides = np.full(len(examples.y), -1, np.int32)
    sides[known.rows] = known.nodes - 1
    types = list(stump.schema.types)
    columns = list(map(examples.table.column, range(len(types))))
    types[feature], columns[feature] = ColumnType("int"), Column(sides, -1)
    table = Table(Schema(tuple(types)), len(sides), columns)
    labelled = Examples(table, sides.clip(0)[:, np.newaxis], (2,), examples.weights)
    directions = list(grower.settings.monotonic or [0] * len(types))
    directions[feature] = 0
    settings = Settings(
        GINI,
        missing="surrogate",
        monotonic=tuple(directions),
        corrects_for_chance=grower.settings.corrects_for_chance,
    )
    imitator = Grower(labelled, settings, grower.threads, reused=True)
    found = OneNode(imitator, arrivals.rows, arrivals.shares, UNBOUNDED).split_on(feature)
    assert found is not None
    surrogates = found[0].tests[1:].copy()
    surrogates["first_level"] += len(stump.levels)
    return join_records([stump.tests, surrogates]), join_records([stump.levels, found[0].levels])
