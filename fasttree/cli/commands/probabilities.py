"""AUC and log loss, from batches of predicted probabilities."""

from __future__ import annotations

import numpy as np

from fasttree.kernels.records import Array

_STEPS = 2**24  # probabilities are ranked to this resolution, which bounds the memory
_LEAST = float(np.finfo(np.float64).eps)  # what a probability of 0 counts as, as in scikit-learn


class ProbabilityScores:
    """Keeps how many rows of each class, and of the others, got each probability of that class."""

    def __init__(self, n_classes: int) -> None:
        self.n_rows = self.n_impossible = 0  # the latter got a probability of 0 for their class
        self._loss = 0.0
        self._counted: list[list[tuple[Array, Array]]] = [[] for _ in range(n_classes)]

    def add(self, labels: Array, probabilities: Array) -> None:
        """`labels` are positions among the classes, or -1 for one that the model does not know."""
        own = np.where(labels < 0, 0, probabilities[np.arange(len(labels)), labels])
        self.n_rows += len(own)
        self.n_impossible += int(np.count_nonzero(own == 0))
        self._loss -= np.log(np.maximum(own, _LEAST)).sum()
        for label, parts in enumerate(self._counted):
            steps = np.rint(probabilities[:, label] * _STEPS).astype(np.int32)
            parts.append(np.unique(2 * steps + (labels == label), return_counts=True))
            if sum(len(keys) for keys, _ in parts) > 2 * len(parts[0][0]):
                keys, counts = map(np.concatenate, zip(*parts, strict=True))
                keys, places = np.unique(keys, return_inverse=True)
                parts[:] = [(keys, np.bincount(places, counts))]

    @property
    def log_loss(self) -> float:
        return self._loss / self.n_rows

    @property
    def aucs(self) -> list[float]:
        """Of each class against the rest, if the rows have both. A tie counts as half."""
        aucs = []
        for parts in self._counted:
            keys, counts = map(np.concatenate, zip(*parts, strict=True))
            places = np.unique(keys // 2, return_inverse=True)[1]
            others, own = (np.bincount(places, counts * (keys % 2 == side)) for side in (0, 1))
            if n_pairs := own.sum() * others.sum():
                aucs.append(float(own @ (others.cumsum() - others / 2) / n_pairs))
        return aucs
