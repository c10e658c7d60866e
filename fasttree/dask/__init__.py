"""Fit and predict on Dask collections. This needs the `dask` extra."""

try:
    from fasttree.dask.fitting import fit
    from fasttree.dask.prediction import predict
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"fasttree.dask needs {error.name}. Install it with: pip install 'fasttree[dask]'",
        name=error.name,
    ) from error

__all__ = ["fit", "predict"]
