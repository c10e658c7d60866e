"""Divide cases into folds, or hold some out: at random with every class spread evenly, or by time.

A random division takes a random `order` of the cases, and their `labels` (None in regression).
Every result has an entry for each case.
"""

from __future__ import annotations

import numpy as np

from fasttree.kernels.records import Array


def assign_folds(n_folds: int, order: Array, labels: Array | None) -> Array:
    """Each case's fold, counting from 0."""
    return _stratify(np.arange(len(order)) % n_folds, order, labels)


def hold_out(fraction: float, order: Array, labels: Array | None) -> Array:
    """A mask of this fraction of the cases, rounded down."""
    return _stratify(np.diff(np.floor(np.arange(len(order) + 1) * fraction)) > 0, order, labels)


def assign_blocks(n_blocks: int, sizes: Array) -> Array:
    """Each period's block, counting from 0. Blocks are runs of periods with about as many rows.

    There are fewer blocks if the periods are few or uneven, but two periods make two blocks.
    """
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return np.unique((middles * n_blocks).astype(np.intp), return_inverse=True)[1]


def hold_out_latest(fraction: float, sizes: Array) -> Array:
    """A mask of the last periods, with about this fraction of the rows. It is never all or none."""
    gaps = np.abs(sizes.cumsum()[:-1] / sizes.sum() - (1 - fraction))
    return np.asarray(np.arange(len(sizes)) > gaps.argmin())


def _stratify(pattern: Array, order: Array, labels: Array | None) -> Array:
    """Give the entries of a periodic pattern to the cases, one class after another."""
    if labels is not None:
        order = order[np.argsort(labels[order], kind="stable")]
    assigned = np.empty_like(pattern)
    assigned[order] = pattern
    return assigned
