"""`growth.class_factors`, for a tree whose rows lie on the cluster."""

from __future__ import annotations

import numpy as np

from fasttree.dask.cluster import Cluster
from fasttree.dask.loading import Data, with_cells
from fasttree.growth.class_factors import own_weights, with_class_factors
from fasttree.inputs.examples import Examples
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array
from fasttree.threads import split_range
from fasttree.tree.tree import Tree

Span = tuple[int, int]  # of rows


def noting_class_factors(cluster: Cluster, tree: Tree, data: Data) -> Tree:
    """Rows are routed a range at a time, so that no task holds more cells than a block has."""
    factors = cluster.submit(getattr, data.examples, "class_factors").result()
    if factors is None:
        return tree
    if tree.n_outputs == 1:
        return with_class_factors(tree, factors, None)
    features, totals = [block.features for block in data.blocks], []
    for rows in split_range(int(tree.nodes["n_rows"][0]), len(features)):
        tables = [cluster.submit(_take_rows, block.table, rows) for block in data.blocks]
        totals.append(cluster.submit(_own_weights, tree, data.examples, rows, features, tables))
    return with_class_factors(tree, factors, cluster.submit(sum, totals).result())


def _take_rows(table: Table, rows: Span) -> Table:
    return table.take(np.arange(*rows))


def _own_weights(
    tree: Tree, examples: Examples, rows: Span, features: list[Array], tables: list[Table]
) -> Array:
    return own_weights(tree, with_cells(examples.take(np.arange(*rows)), features, tables))
