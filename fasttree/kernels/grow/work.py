"""Everything that the growth kernels read and write, grouped by how long it lives."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.kernels.records import Array, record

unsigned: Any = np.uint64  # for an index, which then needs no check for a negative value
signed: Any = np.int64  # for a narrow integer, before arithmetic

ROWS, WEIGHT, FIRST_SLOT = 0, 1, 2  # the stats of a tally
MAX_CLASSES = 32_768
MAX_TESTS = 6  # of one node: its split and five surrogates
MAX_GROUPS = 256  # in a tally, except one of categories or of buckets
CACHED_CELLS = 65_536  # with many slots a tally has fewer groups, to stay in the cache

NO_GAIN = -1.0  # of a cut that is not allowed; real gains are never this low
TIE = 1e-10  # gains this close, relative to the node's weighted impurity, are tied
SLACK = 1000 * TIE  # far beyond any tie
NOISE = 1e-11  # far beyond the rounding error of a sum, relative to it
NEVER = np.iinfo(np.int32).max

# A node that waits on a job's stack.
TASK = record(
    start=np.int64,
    end=np.int64,
    shared_start=np.int64,  # the parent's rows with a missing value, which every branch gets
    shared_end=np.int64,
    share=np.float64,  # ... with this part of their weight
    home=np.int64,  # where own and shared rows are to be put together
    free=np.int64,  # the first position that no ancestor uses
    seed=np.uint64,  # follows from the path alone, so threads change no random choice
    priority=np.float64,  # the least gain on the path: best-first growth goes by it
    least_value=np.float64,  # bounds on the prediction, from monotonic splits above
    most_value=np.float64,
    node=np.int32,
    depth=np.int32,
)

# A job's progress, and what its steps tell one another about the open node.
STATE = record(
    cost=np.float64,  # weight times impurity
    bar=np.float64,  # of all the threads that search it
    slack=np.float64,  # a cut this near the bar is looked at, so that the bar decides no tie
    n_slots=np.int64,
    n_stats=np.int64,
    n_drawn=np.int64,  # the features order[:n_drawn] compete
    n_ranges=np.int64,  # into which the features must be partitioned; 0 if none need be
    n_missing=np.int64,  # rows with no value for the chosen feature
    n_moves=np.int64,
    is_splitting=np.int64,
    n_tasks=np.int64,
    n_waiting=np.int64,  # rows of those tasks, without any that they share
    n_spare=np.int64,
    n_nodes=np.int64,
    n_tests=np.int64,
    n_levels=np.int64,
    n_counts=np.int64,
)

# When a job halts for other threads' sake. All threads of a tree read the same one.
PACE = record(
    n_idle=np.int64,  # threads; only a hint, which changes no result
    least_handed=np.float64,  # rows, for tasks to be worth a thread
    least_shared=np.float64,  # ... and a node several
    most_rows=np.float64,  # of a node that one call may split
)

# The best split that one feature offers the open node.
CUT = record(
    gain=np.float64,
    top=np.float64,  # what it competes with: its highest gain, less any correction for chance
    promise=np.float64,  # a bound on its gain while its search is put off; else NO_GAIN
    gap=np.float64,
    left_weight=np.float64,
    whole_weight=np.float64,  # of the rows that were divided: all, or those with a value
    split_information=np.float64,
    low=np.int64,  # entries on either side of a numeric cut
    high=np.int64,
    n_branches=np.int32,
    missing=np.int32,  # the branch of the rows with no value; UNDECIDED if they took no part
)

# One thread's search of one feature.
SEARCH = record(
    bar=np.float64,
    min_weight=np.float64,  # on each side
    threshold=np.float64,  # of a random cut
    feature=np.int64,
    n_missing=np.int64,
    n_sides=np.int64,  # 2 if missing rows are tried on the left as well as on the right
    n_groups=np.int64,
    stride=np.int64,
    has_set_gains=np.int64,  # of the open node
    may_put_off=np.int64,
    is_tie_unsure=np.int64,  # a cut that lost a tie may be the best after all
    n_put_off=np.int64,
    n_terms=np.int64,  # of gains, worked out since the kernel was called: a measure of time
)


class Rules(NamedTuple):
    """When to stop, in the units of the sample's weights and targets."""

    max_depth: int
    min_rows_split: int
    min_rows_leaf: int
    min_weight_leaf: float
    min_impurity: float
    min_gain: float  # per unit of the node's weight
    min_weighted_gain: float
    min_priority: float
    table_weight: float  # of all the encoded rows: the scale of `ranks`
    max_features: int
    max_branches: int
    max_levels: int
    max_plain_levels: int  # a categorical feature with more has its gain corrected for chance
    case_weight: float  # of one case, in a table of counts; 0 where each row is one case
    is_unlimited: bool  # then it must fit its rows, even by splits that are no better than chance
    needs_floats: bool
    is_best_first: bool  # then every node gets counts, so that any can be made a leaf later
    cells_per_row: float  # the time that a row takes at a node, in that of a plain cell


class Sample(NamedTuple):
    """The rows that one tree grows on. A node owns one range of positions in every array.

    Splitting a node moves its rows within that range, so whatever a subtree
    reads lies close together, and threads that grow different subtrees share no cell.
    """

    features: Array  # FEATURE
    ranked: Array  # (ranked features, positions + CODE_PADDING) int32
    binned: Array  # (binned features, positions + CODE_PADDING) uint8
    ranks: Array  # by level: mid-rank by weight; leaves out ranked features if rows weigh alike
    examples: Array  # by binned level: a row that has it
    rows: Array  # by position: the row that lies there
    weights: Array  # by position; empty where all are 1
    branches: Array  # by position, during a split: the row's branch
    moved_from: Array  # from the node's start: the positions of the rows that must move,
    moved_to: Array  # ... and where to, if there are more than two ranges


class Job(NamedTuple):
    """One subtree in the making. Threads may share it to search or partition one node."""

    state: Array  # one STATE
    open: Array  # TASK: the open node, and a spare
    tasks: Array  # TASK: a stack
    totals: Array  # by stat, of the open node
    labels: Array  # by slot, rising: the classes that are present at the open node
    cuts: Array  # CUT by feature
    order: Array  # the features, in the order drawn
    constant_from: Array  # by feature: the depth on the open path where it had one value, or NEVER
    range_ends: Array  # by branch of the open node
    nodes: Array
    tests: Array  # `lower` and `upper` hold rows, from which Python reads the values
    levels: Array
    counts: Array
    means: Array  # (nodes, outputs)
    priorities: Array  # by node, in best-first growth


class Scratch(NamedTuple):
    """One thread's buffers."""

    pace: Array  # one PACE
    search: Array  # one SEARCH
    fine: Array  # a tally of levels
    coarse: Array  # a tally of blocks, or of sets of categories
    entries: Array  # by group of `fine`: one of its entries; then the entry after the last group
    buckets: Array  # a tally of buckets
    bucket_of: Array  # by row of the open node: its group in `buckets`
    sampled: Array  # codes that show where the buckets should lie
    bucket_bounds: Array  # by bucket
    bucket_states: Array  # by group of `buckets`
    picked: Array  # sorted entries of the open node
    digit_counts: Array  # for sorting those
    set_gains: Array  # by set of the rows of a tiny node
    set_weights: Array
    gains: Array  # by group
    bounds: Array  # by block
    whole: Array  # by stat: the rows being divided,
    missing: Array  # ... those with no value,
    before: Array  # ... those that go left whatever the cut in the tally,
    passed: Array  # ... and those of earlier tallies of the feature
    seen: Array  # by byte code, or by label; all zero between uses,
    class_sums: Array  # ... as is this vector for each label
    stat_of: Array  # by label, of those at the open node
    group_of: Array  # by byte code
    branch_of: Array  # by category code
    ordered: Array  # the groups of `fine`, sorted
    sides: Array  # by group of `fine`
    cursors: Array  # by branch
    spare: Array  # int64 by position, from 0
    spare_floats: Array  # the same memory
    floats: Array  # five floats for each position, for searches that need no tally
    views: Array  # of sparse features
    view_ends: Array


class Work(NamedTuple):
    """The kernels' one argument. The first seven fields are structs that make up the algorithm."""

    target: Any  # what is summed: targets.py
    impurity: Any  # how sums become a gain: impurities.py
    policy: Any  # which feature's split wins: policies.py
    categories: Any  # how a categorical feature splits: categories.py
    missing: Any  # where rows without a value go: missing.py
    constraint: Any  # which cuts are allowed: constraints.py
    storage: Any  # how the codes are held: storage.py
    rules: Rules
    sample: Sample
    job: Job
    scratch: Scratch
