"""Every kernel, and so all the machine code that fasttree can need.

A kernel's annotations give its signatures (see `arrays`). Callers convert whatever users pass to
one of those, and the tests fail on a call that matches none.
"""

from collections.abc import Callable
from typing import Any

from fasttree.kernels.compiler.interfaces import table_writer
from fasttree.kernels.compiler.signatures import Signature, signatures_of
from fasttree.kernels.distinct.hashing import number_distinct
from fasttree.kernels.encode.bins import number_values, order_codes, rank_bins
from fasttree.kernels.encode.ranks import copy_bits, finish_sort, pack_keys, write_codes
from fasttree.kernels.encode.select import select_rows
from fasttree.kernels.encode.sparse import code_entries
from fasttree.kernels.explain.tally import tally
from fasttree.kernels.explain.visits import follow
from fasttree.kernels.grow.categorical.branches import Branches
from fasttree.kernels.grow.categorical.levels import NoCategories
from fasttree.kernels.grow.categorical.medians import SubsetsByMedian
from fasttree.kernels.grow.categorical.subsets import Subsets
from fasttree.kernels.grow.categorical.value_groups import ValueGroups
from fasttree.kernels.grow.criteria import CRITERIA
from fasttree.kernels.grow.graft import graft
from fasttree.kernels.grow.loop import advance
from fasttree.kernels.grow.missing.every_branch import EveryBranch
from fasttree.kernels.grow.missing.one_branch import LearntSide, OwnBranch
from fasttree.kernels.grow.missing.surrogates import Surrogates
from fasttree.kernels.grow.selection.c45 import C45
from fasttree.kernels.grow.selection.c50 import C50
from fasttree.kernels.grow.selection.cart import HighestGain
from fasttree.kernels.grow.selection.id3 import Id3
from fasttree.kernels.grow.splitters.best import BestMedianSplitter, BestSplitter
from fasttree.kernels.grow.splitters.counting import CountingSplitter
from fasttree.kernels.grow.splitters.random_cuts import RandomMedianSplitter, RandomSplitter
from fasttree.kernels.grow.splitters.sparse import SparseSplitter
from fasttree.kernels.grow.targets.classes import Classes, ClassesOfOutputs
from fasttree.kernels.grow.targets.medians import Medians
from fasttree.kernels.grow.targets.numbers import Numbers, NumbersOfOutputs
from fasttree.kernels.pack.narrow import set_bytes_apart
from fasttree.kernels.pack.order import list_by_level
from fasttree.kernels.predict.columns import copy_columns
from fasttree.kernels.predict.paths import trace
from fasttree.kernels.predict.sparse import scatter
from fasttree.kernels.predict.vote import add_spread_votes, add_votes, choose_labels
from fasttree.kernels.predict.walk import walk
from fasttree.kernels.prune.estimate import estimate_as_leaves
from fasttree.kernels.prune.held_out import score_nodes
from fasttree.kernels.prune.raising import prune_and_raise
from fasttree.kernels.prune.subtrees import (
    cut_costlier,
    smoothed_majorities,
    spend_errors,
    strongest_gains,
    sum_leaves,
)
from fasttree.kernels.prune.weakest_links import find_alphas
from fasttree.kernels.regroup.nodes import regroup_rows
from fasttree.kernels.rules.bitsets import fire, sum_covers
from fasttree.kernels.rules.select import choose_first, try_toggles, weigh_covers
from fasttree.kernels.rules.simplify import simplify
from fasttree.kernels.tree.arrange import arrange, describe, sum_counts
from fasttree.kernels.tree.totals import sum_up

# Each choice of an algorithm is compiled once, whatever it is combined with (see `grow.work`).
IMPLEMENTATIONS = (
    *(BestSplitter, CountingSplitter, SparseSplitter, RandomSplitter),
    *(BestMedianSplitter, RandomMedianSplitter),
    *(Classes, ClassesOfOutputs, Numbers, NumbersOfOutputs, Medians),
    *dict.fromkeys(criterion.impurity for criterion in CRITERIA),
    *(Subsets, SubsetsByMedian, Branches, ValueGroups, NoCategories),
    *(Surrogates, EveryBranch, LearntSide, OwnBranch),
    *(HighestGain, Id3, C45, C50),
)

# The slowest to compile come first, so that processes which share the list finish together.
KERNELS: tuple[Callable[..., Any], ...] = (
    advance,
    *map(table_writer, IMPLEMENTATIONS),
    prune_and_raise,
    simplify,
    score_nodes,
    walk,
    arrange,
    add_spread_votes,
    fire,
    sum_covers,
    choose_first,
    try_toggles,
    graft,
    order_codes,
    write_codes,
    finish_sort,
    number_values,
    describe,
    follow,
    spend_errors,
    find_alphas,
    code_entries,
    set_bytes_apart,
    pack_keys,
    copy_bits,
    number_distinct,
    list_by_level,
    rank_bins,
    select_rows,
    smoothed_majorities,
    sum_up,
    weigh_covers,
    add_votes,
    estimate_as_leaves,
    copy_columns,
    scatter,
    choose_labels,
    sum_counts,
    cut_costlier,
    trace,
    regroup_rows,
    sum_leaves,
    strongest_gains,
    tally,
)


def signatures() -> list[tuple[Any, Signature]]:
    """Each kernel with the numba types of its arguments, once for each of its signatures."""
    return [(kernel, signature) for kernel in KERNELS for signature in signatures_of(kernel)]
