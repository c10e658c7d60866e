"""Series of pandas, polars and Arrow as vectors.

narwhals reads types, nulls and values. It cannot hand over dictionary codes, so each library is
asked for those in its own way.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies

from fasttree.inputs.distinct import close_gaps, rows_of
from fasttree.inputs.objects import EXACT_INTEGERS
from fasttree.inputs.times import zone_name
from fasttree.inputs.vectors import Vector, array_vector, list_vector
from fasttree.kernels.records import Array


def as_frame(table: Any) -> Any:
    """A pandas or narwhals frame; None if `table` is no kind of frame."""
    if isinstance(table, nw.DataFrame):
        table = table.to_native()
    if dependencies.is_pandas_like_dataframe(table):
        return table  # its labels need not be strings, and indexing it directly is quicker
    if (arrow := dependencies.get_pyarrow()) and isinstance(table, arrow.RecordBatch):
        table = arrow.Table.from_batches([table])
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"Got a lazy {type(table).__name__}. Load its rows first, with collect(), compute() "
            "or pl()."
        )
    return frame if isinstance(frame, nw.DataFrame) else None


def shared_matrix(frame: Any) -> Array | None:
    """The 2-D array of numbers that a pandas frame merely wraps, if there is one."""
    if isinstance(frame, nw.DataFrame) or not frame.size:
        return None
    first_row = frame.iloc[:1].to_numpy()
    if first_row.dtype.kind not in "biuf":
        return None
    is_view = np.may_share_memory(first_row, frame.iloc[:, 0].to_numpy())
    return frame.to_numpy() if is_view else None


def only_row(frame: Any) -> Sequence[Any] | None:
    """The cells of a frame of one row as Python values; None where Python cannot hold them."""
    if not isinstance(frame, nw.DataFrame):
        return list(frame.to_numpy(object)[0])
    schema = frame.schema
    if any(dtype.is_temporal() or dtype.is_nested() for dtype in schema.dtypes()):
        return None
    return frame.rows()[0]


def series_vector(native: Any) -> Vector | None:
    """None if `native` is no kind of series."""
    if isinstance(native, nw.Series):
        return series_vector(native.to_native())
    if dependencies.is_pandas_like_series(native):
        return _from_pandas(native)
    if dependencies.is_polars_series(native):
        return _from_polars(native)
    if (pandas := dependencies.get_pandas()) and isinstance(
        native, pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        return _from_pandas(pandas.Series(native))
    if (arrow := dependencies.get_pyarrow()) and isinstance(
        native, arrow.Array | arrow.ChunkedArray
    ):
        return _from_arrow(
            arrow.chunked_array([native]) if isinstance(native, arrow.Array) else native
        )
    return None


def _from_pandas(series: Any) -> Vector:
    if isinstance(series.dtype, np.dtype):
        return array_vector(series.to_numpy())
    if hasattr(series.dtype, "pyarrow_dtype"):
        return _from_arrow(series.array.__arrow_array__())
    if series.dtype.name == "category":
        codes, levels = series.array.codes, series.dtype.categories
    elif series.dtype.type is str:
        if series.dtype.storage == "python":  # pandas would compare these only up to a NUL
            return Vector(np.asarray(series.array))
        codes, levels = series.array.factorize()
    elif hasattr(series.dtype, "fill_value"):  # sparse
        return array_vector(series.to_numpy())
    else:
        return _from_narwhals(series)
    used, codes = close_gaps(codes)
    levels = levels if len(used) == len(levels) else levels.take(used)
    if levels.dtype.type is str:
        return Vector(levels.to_numpy(object), codes=codes)
    return _from_pandas(levels.to_series())._replace(codes=codes)


def _from_polars(series: Any) -> Vector:
    polars = dependencies.get_polars()
    if series.dtype == polars.String:
        series = series.cast(polars.Enum(series.unique().drop_nulls()))
    if series.dtype not in (polars.Enum, polars.Categorical):
        return _from_narwhals(series)
    physical = series.to_physical()
    if physical.has_nulls():
        physical = physical.cast(polars.Int64).fill_null(-1)
    used, codes = close_gaps(physical.to_numpy())
    levels = series.gather(rows_of(codes, len(used)))
    return list_vector(levels.to_list())._replace(codes=codes)


def _from_arrow(chunks: Any) -> Vector:
    arrow = dependencies.get_pyarrow()
    if chunks.type in (arrow.string(), arrow.large_string(), arrow.string_view()):
        chunks = chunks.cast(arrow.large_string()).dictionary_encode()
    if arrow.types.is_float16(chunks.type):
        return Vector(chunks.to_numpy())
    if not arrow.types.is_dictionary(chunks.type):
        return _from_narwhals(chunks)
    array = chunks.combine_chunks()  # which also merges the chunks' dictionaries
    indices = array.indices.cast(arrow.int64()).fill_null(-1) if array.null_count else array.indices
    used, codes = close_gaps(indices.to_numpy())
    levels = array.dictionary
    if levels.type in (arrow.string(), arrow.large_string(), arrow.string_view()):
        levels = levels.cast(arrow.large_string()).take(used)
        return Vector(levels.to_numpy(zero_copy_only=False), codes=codes)
    return _from_arrow(arrow.chunked_array([levels.take(used)]))._replace(codes=codes)


def _from_narwhals(native: Any) -> Vector:
    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        return _from_decimals(series)
    if dtype.is_float() or dtype in (nw.Date, nw.Duration):
        return Vector(series.to_numpy())
    if isinstance(dtype, nw.Datetime):
        return Vector(series.to_numpy(), time_zone=dtype.time_zone and zone_name(dtype.time_zone))
    if not (dtype.is_integer() or dtype == nw.Boolean):
        return list_vector(series.to_list())
    if not series.null_count():
        return Vector(series.to_numpy())
    # NumPy has no null, and the libraries would widen the integers to floats to get NaN.
    filled = series.fill_null(False if dtype == nw.Boolean else 0)
    return Vector(filled.to_numpy(), series.is_null().to_numpy())


def _from_decimals(series: nw.Series[Any]) -> Vector:
    # Parsing the digits rounds correctly, as float(Decimal) does; a direct cast does not.
    digits = series.cast(nw.String)
    floats = digits.cast(nw.Float64)
    values = floats.to_numpy()
    if floats.n_unique() == digits.n_unique() and not (abs(values) >= EXACT_INTEGERS).any():
        return Vector(values)
    return list_vector(series.to_list())
