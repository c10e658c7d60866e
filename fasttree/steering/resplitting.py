"""Impose a split on a node, and regrow what lies below it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.growth.assembly import best_first
from fasttree.growth.class_factors import noting_class_factors
from fasttree.inputs.examples import Examples
from fasttree.kernels.grow.criteria.criterion import Criterion
from fasttree.kernels.records import Array
from fasttree.pruning import ReducedError
from fasttree.pruning.costs import CostWeights
from fasttree.pruning.method import Method
from fasttree.pruning.subtrees import sum_leaves
from fasttree.steering.arguments import rows_at
from fasttree.steering.branches import Branch, limits_leaves
from fasttree.steering.candidates import NodeSearch
from fasttree.steering.constraints import bounds_at, constrained
from fasttree.steering.grafting import graft
from fasttree.steering.imposing import best_stump, given_stump
from fasttree.steering.recounting import Counter
from fasttree.steering.routing import Router
from fasttree.tree.tree import Tree

Regrow = Callable[[list[Branch]], list[Tree]]  # It gives pruned trees with the rows' own counts.

_SAME = 1e-6  # Figures this close, relatively, come from the same rows.


def as_training_rows(
    tree: Tree, node: int, examples: Examples, criterion: Criterion, method: Method | None
) -> Examples:
    """The examples, with weights on the tree's scale. They must be those that it has counted."""
    found = Counter(examples, criterion).recount(tree)
    n_given, n_counted = found.nodes["n_rows"][0], tree.nodes["n_rows"][0]
    scale, here = tree.nodes["weight"][0] / found.nodes["weight"][0], np.array([node])
    if isinstance(method, ReducedError) and n_counted <= n_given and scale < 1 - _SAME:
        return examples  # It held some of them out, so its counts cannot tell.
    own, given = tree.nodes["weight"][node], found.nodes["weight"][node] * scale
    values = found.class_shares(here) if tree.class_sizes else found.means[here]
    expected = tree.class_shares(here) if tree.class_sizes else tree.means[here]
    if (unclipped := tree.adjustments.unclipped) is not None:
        values, expected = values[:, 1:].sum() if tree.class_sizes else values, unclipped[node]
    slack = _SAME * np.abs(tree.means).max(initial=bool(tree.class_sizes))
    if (
        n_given != n_counted
        or abs(given / own - 1) > _SAME
        or np.abs(values - expected).max() > slack
    ):
        fault = f"the model has counted {n_counted:,} rows, and X has {len(examples.y):,}"
        if n_given == n_counted:
            fault = f"these give node {node} other figures than it has"
        raise ValueError(
            f"resplit needs the training rows, with their y and sample_weight, but {fault}. "
            "To go on with other rows, call refit_leaves on them first."
        )
    if abs(scale - 1) <= _SAME:
        return examples
    weights = scale * (np.ones(len(examples.y)) if examples.weights is None else examples.weights)
    factors = None if examples.class_factors is None else tree.adjustments.class_factors
    return replace(examples, weights=weights, class_factors=factors)


def resplit(
    tree: Tree,
    node: int,
    feature: int,
    at: Any,
    examples: Examples,
    search: NodeSearch,
    by_cost: CostWeights,
    method: Method | None,
    regrow: Regrow,
) -> Tree:
    """`tree` and `examples` have the rows' own weights; those of `search` are altered by cost."""
    settings, arrivals = search.grower.settings, rows_at(tree, node, examples)
    arrivals = arrivals._replace(nodes=np.zeros_like(arrivals.nodes))
    if at is None:
        stump = best_stump(search, node, arrivals, feature)
    else:
        stump = given_stump(search, node, arrivals, feature, at)
    bounds, directions = search.bounds(node), settings.monotonic
    # C5.0 shares rows among branches, and measures impurity, by their own weights.
    by_cost = CostWeights() if settings.missing == "spread" else by_cost
    counter = Counter(by_cost.weigh(examples), settings.criterion)
    gain, stump = stump.nodes["gain"][0], counter.recount(stump, arrivals)
    if at is None:  # The search's gain allows for missing values, and for the price of a cut.
        nodes = stump.nodes.copy()
        nodes["gain"][0] = gain
        stump = replace(stump, nodes=nodes)
    stump = constrained(stump, directions, bounds)
    below, branches = Router(stump, examples).descend(arrivals), {}
    depth = settings.max_depth and max(settings.max_depth - int(tree.nodes["depth"][node]) - 1, 0)
    for child in range(1, stump.node_count):
        weight = stump.nodes["weight"][child] / search.grower.plan.units.weight
        own = below.where(below.nodes == child)
        share = float(weight / search.grower.plan.table_weight)
        limits = replace(
            settings,
            max_depth=depth,
            bounds=bounds_at(stump, child, directions, bounds),
            min_weight_fraction_leaf=settings.min_weight_fraction_leaf / share,
            min_impurity_decrease=settings.min_impurity_decrease / share,
            verbose=False,
        )
        if depth != 0:
            branches[child] = Branch(own.repeats(examples), limits, share)
    n_others = tree.n_leaves - int(sum_leaves(tree, np.ones(tree.node_count))[node])
    if settings.max_leaves is not None:
        branches = _sharing_leaves(stump, branches, search, settings.max_leaves - n_others)
    grown = dict(zip(branches, regrow([*branches.values()]), strict=True))
    stump = by_cost.restored(stump)
    subtree = graft(stump, {child: own for child, own in grown.items() if own.node_count > 1})
    if limits_leaves(method) and method.n_leaves:
        smaller = replace(method, n_leaves=max(method.n_leaves - n_others, 1))
        pruned = by_cost.restored(smaller._prune(by_cost.altered(subtree), None).tree)
        subtree = pruned if pruned.node_count > 1 else stump
    return noting_class_factors(graft(tree, {node: subtree}), examples)


def _sharing_leaves(
    stump: Tree, branches: dict[int, Branch], search: NodeSearch, n_leaves: int
) -> dict[int, Branch]:
    """Each side of a split in two gets the leaves that growing both best first would give it."""
    if n_leaves <= 2:
        return {}
    trials = {
        child: search.grower.with_settings(
            **vars(branch.settings) | {"max_leaves": n_leaves - 1}
        ).grow(branch.repeats)
        for child, branch in branches.items()
    }
    both = graft(stump, trials)
    is_split = best_first(both.draft(), np.zeros(both.node_count), n_leaves)
    kept = both.cut(~is_split)
    sizes: Array = sum_leaves(kept, np.ones(kept.node_count)).astype(int)
    spare = (n_leaves - kept.n_leaves) // max(len(branches), 1)
    return {
        child: branch._replace(settings=replace(branch.settings, max_leaves=int(n_own)))
        for child, branch in branches.items()
        if (n_own := sizes[child] + spare) > 1
    }
