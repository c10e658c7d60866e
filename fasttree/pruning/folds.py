"""Divide cases into folds, or hold some out, with every class spread evenly.

Each function takes a random `order` of the cases, and their `labels` (None in regression). Its
result has an entry for each case, which is also the form that groups or a splitter would give.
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


def _stratify(pattern: Array, order: Array, labels: Array | None) -> Array:
    """Give the entries of a periodic pattern to the cases, one class after another."""
    if labels is not None:
        order = order[np.argsort(labels[order], kind="stable")]
    assigned = np.empty_like(pattern)
    assigned[order] = pattern
    return assigned
