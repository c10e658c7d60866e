"""Turn partitions of rows into blocks of whole columns, and y into examples without a table."""

from __future__ import annotations

import math
import re
import zlib
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.array.dispatch import concatenate_lookup
from dask.dataframe.dispatch import concat

from fasttree.dask.cluster import URGENT, Cluster, Future
from fasttree.growth.plan import count_labels
from fasttree.inputs.containers.alignment import check_aligned
from fasttree.inputs.examples import Examples
from fasttree.inputs.reading import read_table
from fasttree.inputs.schema import ColumnType, Schema
from fasttree.inputs.table import Table
from fasttree.inputs.training import read_examples, without_unused_categories
from fasttree.kernels.records import Array

BYTES_PER_CELL = 8
ROWS_PER_CHECKSUM = 32


class Block(NamedTuple):
    """Some columns with all their rows, and the worker that should keep them."""

    features: Array  # rising
    worker: str
    table: Future


class Data(NamedTuple):
    blocks: list[Block]
    examples: Future  # whose table has the whole schema, but no cells
    classes: Future
    n_given: int  # rows, with those of weight 0


def check_collection(given: Any, parameter: str) -> None:
    kinds = (dd.DataFrame, da.Array) if parameter == "X" else (dd.Series, dd.DataFrame, da.Array)
    if not isinstance(given, kinds):
        wanted = "DataFrame" if parameter == "X" else "Series, DataFrame"
        raise TypeError(
            f"{parameter} must be a Dask {wanted} or array; got {type(given).__name__}. For data "
            "in local memory, call the estimator's own methods."
        )
    if not isinstance(given._meta, np.ndarray | pd.DataFrame | pd.Series):
        raise TypeError(
            f"The partitions of {parameter} are of type {type(given._meta).__name__}. Convert "
            "them to NumPy arrays or pandas frames."
        )
    if given.ndim not in ((2,) if parameter == "X" else (1, 2)):
        shape = "2-D, rows by columns" if parameter == "X" else "1-D or 2-D"
        raise ValueError(f"{parameter} must be {shape}, but is {given.ndim}-D. Reshape it.")
    if given.ndim == 2 and math.isnan(given.shape[1]):
        raise ValueError(
            f"{parameter} has an unknown number of columns. Call its compute_chunk_sizes() first."
        )


def blank_row(X: Any) -> Any:
    """A row of missing values under the labels of X, to check columns by without reading any."""
    cells = np.full((1, X.shape[1]), np.nan)
    return pd.DataFrame(cells, columns=X.columns) if isinstance(X, dd.DataFrame) else cells


def read_header(X: Any, categorical_features: Any, feature_names: Any) -> Schema:
    """The names of the columns, and which of them are declared as categories."""
    row = blank_row(X)
    if isinstance(X, dd.DataFrame):
        row = row.astype(dict.fromkeys(X._meta.select_dtypes("category"), "category"))
    return read_table(row, categorical_features, feature_names).schema


def in_whole_rows(array: Any) -> Any:
    if array.ndim == 1 or array.numblocks[1] == 1:
        return array
    return array.rechunk({1: -1} if math.isnan(array.shape[0]) else {0: "auto", 1: -1})


def load(
    cluster: Cluster, header: Schema, X: Any, y: Any, sample_weight: Any, **options: Any
) -> Data:
    """Read the collections on the cluster. `options` are those of `read_examples` for y."""
    partitions, targets, weights = _partitions(cluster, X, y, sample_weight)
    lengths = cluster.map(len, partitions, rank=URGENT)
    aligned = (
        own if len(own) == len(partitions) else [None] * len(partitions)
        for own in (targets, weights)
    )
    checks = cluster.map(check_aligned, partitions, *aligned, rank=URGENT)
    # The client holds the checksums, so that Dask cannot compute them anew with a lost partition.
    X_checksums, y_checksums, weight_checksums = cluster.client.gather(
        [cluster.map(_checksum, own, rank=URGENT) for own in (partitions, targets, weights)]
    )
    targets = cluster.map(_columns, targets, y_checksums, rank=URGENT)
    weights = cluster.map(_columns, weights, weight_checksums, rank=URGENT)
    cluster.client.gather(checks)
    n_rows = sum(cluster.client.gather(lengths))
    both = cluster.submit(_read_targets, n_rows, targets, weights, options)
    examples, classes = cluster.unpack(both, 2)
    kept = cluster.submit(getattr, examples, "kept")
    block_features = _assign_columns(cluster, n_rows, len(header.types))
    n_blocks, blocks = len(block_features), []
    by_partition = [
        cluster.map(_columns, [partition] * n_blocks, [own] * n_blocks, block_features, rank=rank)
        for rank, (partition, own) in enumerate(zip(partitions, X_checksums, strict=True))
    ]
    for number, (features, *pieces) in enumerate(zip(block_features, *by_partition, strict=True)):
        names = [header.name(feature) for feature in features]
        declared = [header.types[feature].kind == "category" for feature in features]
        worker = cluster.worker_for(number)
        table = cluster.submit(_read_block, pieces, names, declared, kept, at=worker, rank=number)
        blocks.append(Block(features, worker, table))
    schemas = cluster.map(attrgetter("schema"), [block.table for block in blocks], rank=URGENT)
    examples = cluster.submit(_with_schema, examples, header.names, block_features, schemas)
    return Data(blocks, examples, classes, n_rows)


def by_feature(block_features: list[Array], parts: list[Any]) -> list[Any]:
    """The items that each block has for its own features, in the order of the table."""
    items = [item for part in parts for item in part]
    return [items[at] for at in np.argsort(np.concatenate(block_features))]


def with_cells(examples: Examples, block_features: list[Array], tables: list[Table]) -> Examples:
    """The examples with the columns of all the blocks."""
    columns = [list(map(table.column, range(len(table.schema.types)))) for table in tables]
    cells = by_feature(block_features, columns)
    return replace(examples, table=replace(examples.table, cells=cells))


def _partitions(cluster: Cluster, *collections: Any) -> list[list[Future]]:
    """Futures for the partitions of each collection.

    They are computed in one graph. If optimised apart, X and y could come from different shuffles.
    """
    parts = [[] if own is None else _delayed(own) for own in collections]
    futures = iter(cluster.compute([part for own in parts for part in own]))
    return [list(islice(futures, len(own))) for own in parts]


def _delayed(collection: Any) -> list[Any]:
    if isinstance(collection, da.Array):
        return list(in_whole_rows(collection).to_delayed(optimize_graph=False).ravel())
    return list(collection.to_delayed(optimize_graph=False))


def _assign_columns(cluster: Cluster, n_rows: int, n_features: int) -> list[Array]:
    """The features of each block. They go round-robin, since neighbours tend to cost alike."""
    n_slots = len(cluster.slots)
    n_rounds = math.ceil(n_rows * n_features * BYTES_PER_CELL / cluster.task_bytes / n_slots)
    n_blocks = min(max(n_rounds, 1) * n_slots, n_features)
    return [np.arange(first, n_features, n_blocks) for first in range(n_blocks)]


def _checksum(partition: Any) -> int:
    """A checksum of the length and of some evenly spaced rows."""
    step = 1 + len(partition) // ROWS_PER_CHECKSUM
    if isinstance(partition, np.ndarray):
        rows = partition[::step].tolist()
    else:
        sample = partition.iloc[::step]
        rows = [sample.index.tolist(), sample.to_numpy(object).tolist()]
    # An object may print its address, which differs from worker to worker.
    text = re.sub(r" at 0x\w+", "", ascii((len(partition), rows)))
    return zlib.crc32(text.encode())


def _columns(partition: Any, checksum: int, features: Array | None = None) -> Any:
    """A copy of some columns, or of all: a view would keep its whole partition in memory."""
    if _checksum(partition) != checksum:
        raise ValueError(
            "A lost partition was computed again and has other rows, or another order, as happens "
            "after a shuffle or a random step. Write the table to files, and fit on those."
        )
    if isinstance(partition, np.ndarray):
        return partition.copy() if features is None else partition.take(features, axis=1)
    piece = partition if features is None else partition.iloc[:, features]
    return piece.reset_index(drop=True).copy()


def _concatenate(pieces: list[Any]) -> Any:
    """Join pieces into an array or a series. Frames give a dict of series, by column number."""
    pieces = [piece for piece in pieces if len(piece)] or pieces  # empty ones may have any type
    if isinstance(pieces[0], np.ndarray):
        return concatenate_lookup.dispatch(type(pieces[0]))(pieces)
    if isinstance(pieces[0], pd.DataFrame):
        columns = zip(*([column for _, column in piece.items()] for piece in pieces), strict=True)
        return {at: _concatenate(list(own)) for at, own in enumerate(columns)}
    # pandas can only unite categories of one dtype, but a piece that has none may have any dtype.
    if len({getattr(piece.dtype, "categories", piece).dtype for piece in pieces}) > 1 and any(
        piece.dtype == "category" for piece in pieces
    ):
        pieces = [piece.astype(object) for piece in pieces]
    # Categories keep their order only if every piece declares the same.
    types_differ = any(piece.dtype != pieces[0].dtype for piece in pieces)
    return concat(pieces, ignore_index=True, ignore_order=types_differ)


def _read_targets(
    n_rows: int, y: list[Any], weights: list[Any], options: dict[str, Any]
) -> tuple[Examples, tuple[Array, ...]]:
    no_cells = np.broadcast_to(False, (n_rows, 1))
    sample_weight = _concatenate(weights) if weights else None
    examples, classes = read_examples(no_cells, _concatenate(y), sample_weight, **options)
    count_labels(examples)
    return replace(examples, table=Table(Schema(()), len(examples.y), ()), given=None), classes


def _read_block(
    pieces: list[Any], names: list[str], declared: list[bool], kept: Array | None
) -> Table:
    table = read_table(_concatenate(pieces), declared, names, keeps_order=True)
    return table if kept is None else without_unused_categories(table.take(kept))


def _with_schema(
    examples: Examples,
    names: tuple[str, ...] | None,
    block_features: list[Array],
    schemas: list[Schema],
) -> Examples:
    types: list[ColumnType] = by_feature(block_features, [schema.types for schema in schemas])
    return replace(examples, table=replace(examples.table, schema=Schema(tuple(types), names)))
