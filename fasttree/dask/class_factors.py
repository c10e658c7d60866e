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


def noting_class_factors(cluster: Cluster, tree: Tree, data: Data) -> Tree:
    """Rows are routed in runs, so that no task holds more cells than a block has."""
    factors = cluster.submit(getattr, data.examples, "class_factors").result()
    if factors is None:
        return tree
    if tree.n_outputs == 1:
        return with_class_factors(tree, factors, None)
    features, totals = [block.features for block in data.blocks], []
    for run in split_range(int(tree.nodes["n_rows"][0]), len(features)):
        tables = [cluster.submit(_run_of, block.table, run) for block in data.blocks]
        totals.append(cluster.submit(_own_weights, tree, data.examples, run, features, tables))
    return with_class_factors(tree, factors, cluster.submit(sum, totals).result())


def _run_of(table: Table, run: tuple[int, int]) -> Table:
    return table.take(np.arange(*run))


def _own_weights(
    tree: Tree, examples: Examples, run: tuple[int, int], features: list[Array], tables: list[Table]
) -> Array:
    return own_weights(tree, with_cells(examples.take(np.arange(*run)), features, tables))
