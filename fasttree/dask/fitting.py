"""Fit an estimator on a cluster: check what is asked, load the data, and grow the model."""

from __future__ import annotations

from typing import Any, TypeVar

from distributed import get_client

from fasttree.dask.class_factors import noting_class_factors
from fasttree.dask.cluster import Cluster
from fasttree.dask.forest import grow_forest
from fasttree.dask.loading import check_collection, load, read_header
from fasttree.dask.tree import Growth
from fasttree.estimators.cart import Cart
from fasttree.estimators.forest import Forest
from fasttree.estimators.parameters import draw_seed
from fasttree.pruning.names import read_method
from fasttree.pruning.path import apply_ccp_alpha

Model = TypeVar("Model", bound=Cart | Forest)

_REQUIRED = {"splitter": "best", "missing": "learn", "warm_start": False, "costs": None}


def fit(
    estimator: Model,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    feature_names: Any = None,
    *,
    client: Any = None,
) -> Model:
    """Fit an estimator on a Dask cluster, with the result that its own `fit` would have.

    Parameters
    ----------
    estimator : DecisionTreeClassifier, DecisionTreeRegressor or a random forest
        If the fit fails or is interrupted, it stays as it was.
    X : Dask DataFrame or 2-D array
    y : Dask Series, DataFrame or array
        Its rows are matched with those of `X` by position; the partitions may differ.
    sample_weight : Dask Series or array, optional
    feature_names : sequence of str, optional
        Names for columns that have none.
    client : distributed.Client, optional
        By default, the current one.

    Returns
    -------
    estimator
        The same object, fitted. It no longer needs the cluster.

    Examples
    --------
    >>> import dask.array as da
    >>> import fasttree.dask
    >>> from distributed import Client
    >>> X = da.arange(100, chunks=25).reshape(100, 1)
    >>> with Client(processes=False, n_workers=1, dashboard_address=None):
    ...     model = fasttree.dask.fit(fasttree.DecisionTreeClassifier(), X, X[:, 0] >= 40)
    >>> model.predict([[39], [40]]).tolist()
    [False, True]
    """
    check_collection(X, "X")
    check_collection(y, "y")
    _check_supported(estimator, n_outputs=1 if y.ndim == 1 else y.shape[1])
    if sample_weight is not None:
        check_collection(sample_weight, "sample_weight")
    header = read_header(X, estimator.categorical_features, feature_names)
    # Every task, and every repeat of one, must draw the same random numbers.
    parameters: Any = estimator.get_params() | {"random_state": draw_seed(estimator.random_state)}
    seeded: Any = type(estimator)(**parameters)
    is_forest = isinstance(estimator, Forest)
    class_weight = seeded._class_weight() if is_forest else getattr(seeded, "class_weight", None)
    options = {"regression": not estimator._is_classifier, "class_weight": class_weight}
    with Cluster(client or _current_client()) as cluster:
        data = load(cluster, header, X, y, sample_weight, **options)
        classes = data.classes.result()
        if isinstance(estimator, Forest):
            estimator._set_fitted(classes=classes, **grow_forest(cluster, seeded, data))
            return estimator
        tree = noting_class_factors(cluster, Growth(cluster, seeded, data).run(), data)
    method = read_method(seeded.pruning)
    tree = tree if method is None else method._prune(tree, None).tree
    estimator._set_tree(apply_ccp_alpha(tree, seeded.ccp_alpha), classes)
    return estimator


def _current_client() -> Any:
    try:
        return get_client()
    except ValueError:
        raise ValueError(
            "fasttree.dask.fit needs a cluster. Start a distributed.Client, or pass one as client=."
        ) from None


def _check_supported(estimator: Any, n_outputs: int) -> None:
    if not isinstance(estimator, Cart | Forest):
        raise TypeError(
            "fasttree.dask.fit takes fasttree's DecisionTreeClassifier, DecisionTreeRegressor and "
            f"random forests; got {estimator!r:.60}. Use one of them, or fit on one machine."
        )
    estimator._check_parameters()
    for name, required in _REQUIRED.items():
        if (value := getattr(estimator, name, required)) != required:
            raise ValueError(
                f"fasttree.dask.fit does not support {name}={value!r}. Set {name}={required!r}, "
                "or fit on one machine."
            )
    pruning = getattr(estimator, "pruning", None)
    if (method := read_method(pruning)) is None:
        return
    method._check((2,) * n_outputs if estimator._is_classifier else ())
    if method._rows_needed:
        raise ValueError(
            f"fasttree.dask.fit does not support pruning={pruning!r}, which goes back to the rows. "
            "Fit with pruning=None and call prune(method, X, y) on rows that fit in memory, or "
            "use a method that needs none, such as CostComplexity(n_leaves=100)."
        )
