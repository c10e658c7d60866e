"""Classification and regression: a model's scores in the user's terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.estimators.docstrings import documented_like
from fasttree.estimators.estimator import Estimator
from fasttree.inputs.containers.alignment import check_aligned
from fasttree.inputs.targets.weights import read_weights
from fasttree.inputs.targets.y import read_labels_like, read_numbers
from fasttree.kernels.records import Array


class Classifier(Estimator):
    """An estimator that predicts classes.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted. With several outputs, a list that has those of each.
    n_classes_ : int
        How many they are. With several outputs, an array that has the number for each.
    """

    _is_classifier = True
    classes_: Any

    def predict(self, X: Any) -> Array:
        """The class of each row: the likeliest, or with `costs` the least costly.

        Parameters
        ----------
        X : array, list of rows, data frame, sparse matrix, or one row as a dict
            Columns with names are matched to the training table's by name, others by position.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
        """
        table = self._read(X)
        if self.n_outputs_ == 1:
            return self._model.labels(table, self.n_jobs, self._classes[0])
        labels = self._model.labels(table, self.n_jobs)
        outputs = [own[at] for own, at in zip(self._classes, labels.T, strict=True)]
        # NumPy would make text of numbers beside text, and floats of integers beside floats.
        is_mixed = len({own.dtype.kind for own in outputs}) > 1
        return np.stack(outputs, axis=1, dtype=object if is_mixed else None)

    @documented_like(predict)
    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each class.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. With several outputs, a list that has this for each.
        """
        table = self._read(X)
        probabilities = self._model.average(table, self.n_jobs)
        if self.n_outputs_ == 1:
            return probabilities
        return np.split(probabilities, np.cumsum(self._model.class_sizes[:-1]), axis=1)

    @documented_like(predict)
    def predict_log_proba(self, X: Any) -> Any:
        """The natural logarithm of `predict_proba`.

        Returns
        -------
        ndarray of shape (rows, classes)
            A probability of 0 gives -inf. With several outputs, a list that has this for each.
        """
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(found) if self.n_outputs_ == 1 else list(map(np.log, found))

    @documented_like(predict)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`.

        Parameters
        ----------
        y : array-like of shape (rows,) or (rows, outputs)
            What should be predicted for each row.
        sample_weight : array-like of shape (rows,), optional
            How much each row counts.

        Returns
        -------
        float
            The weighted share of the rows whose every output is predicted rightly.
        """
        check_aligned(X, y, sample_weight)
        predicted = self._fitted_model().labels(self._read(X), self.n_jobs)
        truths = read_labels_like(self._classes, y, len(predicted))
        is_right = (predicted.reshape(truths.shape) == truths).all(axis=1)
        return float(np.average(is_right, weights=read_weights(sample_weight, len(is_right))))


class Regressor(Estimator):
    """An estimator that predicts numbers."""

    _is_classifier = False

    @documented_like(Classifier.predict)
    def predict(self, X: Any) -> Array:
        """The number that the model predicts for each row.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
        """
        table = self._read(X)
        means = self._model.average(table, self.n_jobs)
        return means[:, 0] if self.n_outputs_ == 1 else means

    @documented_like(Classifier.score)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict`.

        Returns
        -------
        float
            The mean over the outputs. A constant output scores 1 if it is met exactly, else 0.
        """
        check_aligned(X, y, sample_weight)
        predicted = self._fitted_model().average(self._read(X), self.n_jobs)
        truth = read_numbers(y, len(predicted))
        return r_squared(truth, predicted, read_weights(sample_weight, len(predicted)))


def r_squared(truth: Array, predicted: Array, weights: Array | None) -> float:
    residual = np.average((truth - predicted) ** 2, axis=0, weights=weights)
    offsets = truth - truth[0]
    spread = np.average((offsets - np.average(offsets, 0, weights)) ** 2, 0, weights)
    unexplained = np.divide(residual, spread, out=np.sign(residual), where=spread > 0)
    return float(np.mean(1 - unexplained))
