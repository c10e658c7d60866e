"""Allocate what a job and a thread need, and enlarge it when a kernel asks."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fasttree.kernels.compiler.masks import LOWER_LANES, MASK_BITS
from fasttree.kernels.compiler.vectors import LANES
from fasttree.kernels.encoded import MAX_BINS
from fasttree.kernels.grow.buckets import count_buckets
from fasttree.kernels.grow.sorting import MAX_DIGIT_BITS
from fasttree.kernels.grow.sparse import Sparse
from fasttree.kernels.grow.tiny import MAX_TINY_ROWS
from fasttree.kernels.grow.work import (
    CACHED_CELLS,
    CUT,
    FIRST_SLOT,
    MAX_GROUPS,
    MAX_TESTS,
    SEARCH,
    STATE,
    TASK,
    Job,
    Rules,
    Scratch,
    Work,
)
from fasttree.kernels.records import COUNT, LEVEL, NODE, TEST, Array
from fasttree.tree.ranges import enlarged

FIRST_NODES = 2048
FIRST_TASKS = 64
GROWTH = 8  # room that goes unused costs only addresses, but enlarging costs a copy


def new_job(roots: Array, constant_from: Array, rules: Rules, n_labels: int, n_means: int) -> Job:
    """A job whose stack is `roots`. Its first nodes are theirs."""
    n_roots, n_rows = len(roots), sum((roots["end"] - roots["start"]).tolist())
    n_branches, n_levels = min(rules.max_branches, n_rows), min(rules.max_levels, n_rows)
    n_nodes = min(2 * n_rows, FIRST_NODES) + n_branches + n_roots
    n_features = len(constant_from)
    job = Job(
        state=np.zeros(1, STATE),
        open=np.zeros(2, TASK),
        tasks=np.empty(FIRST_TASKS + n_branches + n_roots, TASK),
        totals=np.empty(FIRST_SLOT + n_labels + 2 * n_means),
        labels=np.empty(n_labels, np.uint16),
        cuts=np.zeros(n_features, CUT),
        order=np.empty(n_features, np.uint32),
        constant_from=constant_from.copy(),
        range_ends=np.empty(rules.max_branches + 1, np.int64),
        nodes=np.zeros(n_nodes, NODE),
        tests=np.zeros(n_nodes // 2 + MAX_TESTS, TEST),
        levels=np.empty(2 * MAX_TESTS * n_levels, LEVEL),
        counts=np.empty(n_nodes * bool(n_labels) + n_labels, COUNT),
        means=np.empty((n_nodes, n_means)),
        priorities=np.zeros(n_nodes * rules.is_best_first),
    )
    job.tasks[:n_roots] = roots
    job.tasks["node"][:n_roots] = np.arange(n_roots)
    job.state["n_tasks"] = job.state["n_nodes"] = n_roots
    job.state["n_waiting"] = n_rows
    return job


def with_more_room(job: Job, rules: Rules) -> Job:
    """Enlarge each array that is over half full, counting what one more node may add."""
    state = job.state[0]
    n_nodes = state["n_nodes"] + rules.max_branches
    needs = {
        "tasks": state["n_tasks"] + rules.max_branches,
        "nodes": n_nodes,
        "means": n_nodes,
        "priorities": n_nodes * rules.is_best_first,
        "tests": state["n_tests"] + MAX_TESTS,
        "levels": state["n_levels"] + MAX_TESTS * rules.max_levels,
        "counts": state["n_counts"] + len(job.labels),
    }
    larger = {}
    for name, need in needs.items():
        array = getattr(job, name)
        if 2 * need > len(array):
            size = need + max(need, min(GROWTH * need, 2 * int(state["n_waiting"])))
            larger[name] = enlarged(array, size)
    return job._replace(**larger)


def new_scratch(work: Work, n_labels: int, n_means: int, pace: Array) -> Scratch:
    """Large buffers cost only the pages that get used."""
    n_slots, n_bound_stats = n_labels + n_means, n_means
    rules, n_positions, n_stats = work.rules, len(work.sample.rows), FIRST_SLOT + n_slots
    is_sparse = isinstance(work.storage, Sparse)
    n_groups = max(MAX_GROUPS, rules.max_levels + 1) + 3 * LANES
    n_cells = (n_stats + n_bound_stats) * n_groups
    n_buckets = count_buckets(n_positions, FIRST_SLOT) + 3 * LANES
    # A node that lacks some of the classes may have more buckets.
    n_bucket_cells = min(n_buckets * n_stats, CACHED_CELLS + (MASK_BITS + 4 * LANES) * n_stats)
    spare = np.empty(n_positions + n_groups, np.int64)
    fine, coarse, buckets = _aligned(n_cells, n_cells, n_bucket_cells + n_bound_stats * n_buckets)
    return Scratch(
        pace=pace,
        search=np.zeros(1, SEARCH),
        fine=fine,
        coarse=coarse,
        entries=np.empty(n_groups, np.int64),
        buckets=buckets,
        bucket_of=np.empty(n_positions + MASK_BITS, np.uint16),
        sampled=np.empty(LOWER_LANES, np.int32),
        bucket_bounds=np.empty(n_buckets),
        bucket_states=np.empty(n_buckets + MASK_BITS, np.uint8),
        picked=np.empty(n_positions + MASK_BITS, np.int64),
        digit_counts=np.empty(1 << MAX_DIGIT_BITS, np.uint32),
        set_gains=np.empty(1 << MAX_TINY_ROWS),
        set_weights=np.empty(1 << MAX_TINY_ROWS),
        gains=np.empty(max(n_groups, n_buckets)),
        bounds=np.empty(n_groups),
        whole=np.empty(n_stats),
        missing=np.empty(n_stats),
        before=np.empty(n_stats),
        passed=np.empty(n_stats),
        seen=np.zeros(max(MAX_BINS, n_slots + MASK_BITS), np.uint8),
        class_sums=np.zeros(n_slots * LANES),
        stat_of=np.empty(n_slots, np.uint16),
        group_of=np.zeros(MAX_BINS, np.uint8),
        branch_of=np.empty(n_groups, np.int64),
        ordered=np.empty(n_groups, np.int64),
        sides=np.empty(n_groups, np.int64),
        cursors=np.empty(n_groups, np.int64),
        spare=spare,
        spare_floats=spare.view(np.float64),
        floats=np.empty(5 * (n_positions + n_groups) if rules.needs_floats or is_sparse else 0),
        views=np.empty(len(work.storage.entries) if is_sparse else 0, np.int64),
        view_ends=np.zeros(len(work.sample.features) if is_sparse else 0, np.int64),
    )


def _aligned(*sizes: int) -> Iterator[Array]:
    """Floats that start at a cache line, so that no vector straddles two, with one to spare."""
    cells = np.empty(sum(sizes) + 2 * LANES * (len(sizes) + 1))
    start = -cells.ctypes.data // cells.itemsize % LANES
    for size in sizes:
        end = start + (size // LANES + 2) * LANES
        yield cells[start:end]
        start = end
