"""Predict on a Dask collection, by calling the model's own method on each partition."""

from __future__ import annotations

import copy
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.delayed import delayed

from fasttree.dask.loading import blank_row, check_collection, in_whole_rows
from fasttree.estimators.estimator import Estimator
from fasttree.kernels.records import Array


def predict(model: Any, X: Any, *, proba: bool = False) -> Any:
    """Predict lazily, a partition at a time. This needs no cluster.

    Parameters
    ----------
    model : any fitted fasttree estimator
    X : Dask DataFrame or 2-D array
    proba : bool
        Give a classifier's probabilities, in a column for each of `classes_`.

    Returns
    -------
    Dask collection
        For an array, an array. For a DataFrame, a Series named "prediction" with its index, or a
        DataFrame where there are probabilities or several outputs.

    Examples
    --------
    >>> import dask.array as da
    >>> import fasttree.dask
    >>> model = fasttree.DecisionTreeClassifier().fit([[1], [2], [8], [9]], [0, 0, 1, 1])
    >>> X = da.from_array([[0], [3], [7], [10]], chunks=2)
    >>> fasttree.dask.predict(model, X).compute().tolist()
    [0, 0, 1, 1]
    """
    if not isinstance(model, Estimator):
        raise TypeError(f"model must be a fitted fasttree estimator; got {model!r:.60}.")
    model._check_fitted()
    check_collection(X, "X")
    if proba and len(model._classes) != 1:
        raise ValueError(
            f"proba=True needs a classifier with one output; got {model!r:.60} with "
            f"{model.n_outputs_}. Leave proba out."
        )
    model = copy.copy(model).set_params(n_jobs=1)  # Dask has a thread for each core already
    method = "predict_proba" if proba else "predict"
    empty = getattr(model, method)(blank_row(X))[:0]  # this also checks the columns
    arguments = delayed(model, pure=False, traverse=False), method, empty
    if not isinstance(X, da.Array):
        meta = _predict_frame(X._meta, model, method, empty)
        return X.map_partitions(_predict_frame, *arguments, meta=meta)
    X = in_whole_rows(X)
    shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1:])}
    return X.map_blocks(_predict, *arguments, dtype=empty.dtype, meta=empty, **shape)


def _predict(rows: Any, model: Any, method: str, empty: Array) -> Array:
    return np.asarray(getattr(model, method)(rows) if len(rows) else empty)


def _predict_frame(rows: Any, model: Any, method: str, empty: Array) -> Any:
    values = _predict(rows, model, method, empty)
    # Left to infer a type, pandas would find text in a full partition and none in an empty one.
    dtype = object if values.dtype == object else None
    if values.ndim == 1:
        return pd.Series(values, rows.index, dtype, "prediction")
    columns = model.classes_ if method == "predict_proba" else None
    return pd.DataFrame(values, rows.index, columns, dtype)
