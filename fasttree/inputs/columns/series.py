"""Series of pandas, polars and Arrow as vectors.

narwhals reads types, nulls and values. It cannot hand over dictionary codes, and wrapping a series
takes longer than fitting a small one, so each library is asked itself for codes and plain numbers.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2 import dependencies

from fasttree.inputs.columns.vector import Vector, array_vector, list_vector
from fasttree.inputs.distinct import close_gaps, factorize, rows_of
from fasttree.inputs.times import zone_name
from fasttree.inputs.types.objects import EXACT_INTEGERS
from fasttree.kernels.records import Array

MAX_CELLS_TO_COPY = 1 << 16  # into one array, which is read sooner than its columns one by one
MIN_ROWS_TO_ENCODE = 500  # polars takes as long to start on a series as Python to look these up

_POLARS_FLOATS = {"Float32", "Float64"}
_POLARS_NUMBERS = {"Boolean", *_POLARS_FLOATS}
_POLARS_NUMBERS |= {f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}


def as_frame(table: Any) -> Any:
    """A pandas, polars or narwhals frame; None if `table` is no kind of frame."""
    if dependencies.is_narwhals_dataframe(table):  # from any of its namespaces
        table = table.to_native()
    if dependencies.is_polars_dataframe(table) or dependencies.is_pandas_like_dataframe(table):
        return table
    if (arrow := dependencies.get_pyarrow()) and isinstance(table, arrow.RecordBatch):
        table = arrow.Table.from_batches([table])
    frame = nw.from_native(table, pass_through=True)
    if dependencies.is_narwhals_lazyframe(frame):
        raise TypeError(
            f"Got a lazy {type(table).__name__}. Load its rows first, with collect(), compute() "
            "or pl()."
        )
    return frame if isinstance(frame, nw.DataFrame) else None


def as_matrix(frame: Any) -> Array | None:
    """A frame of one type of number as a 2-D array, if it is small or merely wraps one."""
    if isinstance(frame, nw.DataFrame):
        return None
    is_small = math.prod(frame.shape) <= MAX_CELLS_TO_COPY
    if dependencies.is_polars_dataframe(frame):
        if not is_small or len(set(frame.dtypes)) != 1:
            return None
        columns = frame.get_columns()  # the frame's own `to_numpy` would wake a pool of threads
        is_plain = all(map(_is_plain, columns))
        return np.array([series.to_numpy() for series in columns]).T if is_plain else None
    dtypes = frame.dtypes.tolist()
    if not all(isinstance(one, np.dtype) and one.kind in "biuf" for one in dtypes):
        return None
    if len(set(dtypes)) != 1:
        return None
    if is_small or np.may_share_memory(frame.iloc[:1].to_numpy(), frame.iloc[:, 0].to_numpy()):
        return np.asarray(frame.to_numpy())
    return None


def python_rows(frame: Any) -> Sequence[Sequence[Any]]:
    """A frame's rows as Python values; none where Python cannot hold them."""
    rows: Sequence[Sequence[Any]]
    if not hasattr(type(frame), "iloc"):
        dtypes = frame.schema.dtypes() if isinstance(frame, nw.DataFrame) else frame.dtypes
        rows = [] if any(one.is_temporal() or one.is_nested() for one in dtypes) else frame.rows()
    elif frame.shape[1] == 1:  # `to_numpy` would round a lone column's categories to floats
        rows = [[cell] for cell in frame.iloc[:, 0]]
    else:
        rows = frame.to_numpy(object).tolist()
    return rows


def series_vector(native: Any) -> Vector | None:
    """None if `native` is no kind of series."""
    if dependencies.is_narwhals_series(native):
        native = native.to_native()
    if dependencies.is_polars_series(native):
        return _from_polars(native)
    if dependencies.is_pandas_like_series(native):
        return _from_pandas(native)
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
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return array_vector(series.to_numpy())
    if hasattr(dtype, "pyarrow_dtype"):
        return _from_arrow(series.array.__arrow_array__())
    if dtype.name == "category":
        vector = _from_pandas_codes(series.array.codes, dtype.categories)
        if dtype.ordered:
            return vector._replace(
                ordered_levels=lambda: _from_pandas(dtype.categories.to_series())
            )
        return vector
    if dtype.type is str:
        if dtype.storage == "python":  # pandas would compare these only up to a NUL
            return Vector(np.asarray(series.array))
        return _from_pandas_codes(*series.array.factorize())
    if hasattr(dtype, "fill_value"):  # sparse
        return array_vector(series.to_numpy())
    return _from_narwhals(series)


def _from_pandas_codes(codes: Array, levels: Any) -> Vector:
    used, codes = close_gaps(codes)
    levels = levels if len(used) == len(levels) else levels.take(used)
    if levels.dtype.type is str:
        return Vector(levels.to_numpy(object), codes=codes)
    return _from_pandas(levels.to_series())._replace(codes=codes)


def _from_polars(series: Any) -> Vector:
    if _is_plain(series):
        return Vector(series.to_numpy())
    polars, dtype = dependencies.get_polars(), series.dtype
    if not isinstance(dtype, polars.String | polars.Categorical | polars.Enum):
        return _from_narwhals(series)
    if len(series) < MIN_ROWS_TO_ENCODE:
        vector = list_vector(series.to_list())
    elif isinstance(dtype, polars.String):
        vector = _from_polars_text(series)
    else:
        vector = _from_polars_codes(series)
    if isinstance(dtype, polars.Enum):
        return vector._replace(ordered_levels=lambda: list_vector(dtype.categories.to_list()))
    return vector


def _from_polars_codes(series: Any) -> Vector:
    physical = series.to_physical()
    if physical.has_nulls():
        physical = physical.cast(dependencies.get_polars().Int64).fill_null(-1)
    used, codes = close_gaps(physical.to_numpy())
    levels = list(map(series.item, rows_of(codes, len(used)).tolist()))
    return list_vector(levels)._replace(codes=codes)


def _from_polars_text(series: Any, seed: int = 0) -> Vector:
    """polars hashes strings ten times as fast as it encodes them. Two may share a hash."""
    hashes, codes = factorize(series.hash(seed).to_numpy())
    levels = series[rows_of(codes, len(hashes))]
    if not levels[codes].equals(series):
        return _from_polars_text(series, seed + 1)
    return list_vector(levels.to_list())._replace(codes=codes)


def _is_plain(series: Any) -> bool:
    """Whether NumPy has the very type of a polars series. A float's null becomes NaN."""
    name = type(series.dtype).__name__
    return name in (_POLARS_FLOATS if series.has_nulls() else _POLARS_NUMBERS)


def _from_arrow(chunks: Any) -> Vector:
    arrow = dependencies.get_pyarrow()
    if chunks.type in (arrow.string(), arrow.large_string(), arrow.string_view()):
        chunks = chunks.cast(arrow.large_string()).dictionary_encode()
    if arrow.types.is_float16(chunks.type):
        return Vector(chunks.to_numpy())
    if not arrow.types.is_dictionary(chunks.type):
        return _from_narwhals(chunks)
    array = chunks.combine_chunks()  # which also merges the chunks' dictionaries
    vector, levels = _from_arrow_codes(array), array.dictionary
    # Dictionaries that differ are merged as their levels appear, which is no declared order.
    if chunks.type.ordered and all(own.dictionary.equals(levels) for own in chunks.chunks):
        return vector._replace(ordered_levels=lambda: _from_arrow(arrow.chunked_array([levels])))
    return vector


def _from_arrow_codes(array: Any) -> Vector:
    arrow = dependencies.get_pyarrow()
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
