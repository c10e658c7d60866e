"""95% confidence intervals. Sizes may be fractional, and a figure that is undefined is NaN."""

from __future__ import annotations

import numpy as np

from fasttree.kernels.records import Array

Z = 1.959963984540054  # the 97.5% point of the normal distribution

# Student's 97.5% points, which are nearly linear in the inverse of the degrees of freedom.
_FREEDOMS = np.array([np.inf, 30, 15, 10, 8, 6, 5, 4, 3, 2, 1])
_T = np.array([Z, 2.0423, 2.1314, 2.2281, 2.306, 2.4469, 2.5706, 2.7764, 3.1824, 4.3027, 12.7062])


def wilson_interval(rates: Array, sizes: Array) -> tuple[Array, Array]:
    """The bounds of a rate. Unlike the normal approximation, they hold for rates near 0 or 1."""
    centres = (rates * sizes + Z**2 / 2) / (sizes + Z**2)
    margins = Z * np.sqrt(rates * (1 - rates) * sizes + Z**2 / 4) / (sizes + Z**2)
    return np.where(rates == 0, 0, centres - margins), np.where(rates == 1, 1, centres + margins)


def t_interval(means: Array, deviations: Array, sizes: Array) -> tuple[Array, Array]:
    """The bounds of a mean, from the uncorrected standard deviation. One row has none."""
    freedoms = np.where(sizes > 2 - 1e-9, sizes - 1, np.nan)
    margins = np.interp(1 / freedoms, 1 / _FREEDOMS, _T) * deviations / np.sqrt(freedoms)
    return means - margins, means + margins


def clustered_size(is_event: Array, groups: Array) -> float:
    """How many independent rows would give as exact a rate as these, in two groups or more."""
    rate, n_groups = is_event.mean(), len(np.unique(groups))
    if rate in (0, 1):  # nothing shows how alike the rows of a group are, so assume the worst
        return n_groups
    squares = np.square(np.bincount(groups, is_event - rate)).sum() * n_groups / (n_groups - 1)
    return float(len(groups) / max(1, squares / (len(groups) * rate * (1 - rate))))
