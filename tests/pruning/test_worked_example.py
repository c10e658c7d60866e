"""root (24,16) -> P (18,7) -> leaves (14,2), (4,5); root -> Q (6,9) -> leaves (3,9), (3,0)."""

import numpy as np
import pytest

from fasttree.kernels.prune.estimate import Confidence, estimate_as_leaves
from fasttree.pruning import (
    CostComplexity,
    CriticalValue,
    ErrorBased,
    MinimumError,
    Pessimistic,
    ReducedError,
)
from fasttree.pruning.held_out import Scorer
from fasttree.pruning.path import Path
from fasttree.pruning.subtrees import sum_leaves
from tests.pruning.oracle import Data, Node, flatten, refill

WHOLE, WITHOUT_P, ROOT = [16, 9, 12, 3], [25, 12, 3], [40]


def data_of(*leaves):
    cells = [(*divmod(leaf, 2), 0, 0, label) for leaf in range(4) for label in (0, 1)]
    rows = np.repeat(cells, np.ravel(leaves), axis=0)
    return Data(1.0 * rows[:, :4], rows[:, 4], np.ones(len(rows)))


@pytest.fixture
def tree():
    data = data_of((14, 2), (4, 5), (3, 9), (3, 0))
    below = Node(data, 1, 0.5, children={"low": Node(data)})
    return flatten(refill(Node(data, 0, 0.5, children={"low": below, "high": below}), data))


@pytest.fixture
def held_out():
    return data_of((4, 1), (3, 1), (1, 4), (2, 0)).as_pruning_data()


@pytest.mark.parametrize(
    ("method", "leaves"),
    [
        (Pessimistic(), WITHOUT_P),
        (MinimumError(m=2), WHOLE),
        (MinimumError(m=8), WITHOUT_P),
        (ErrorBased(raising=False), WITHOUT_P),
        (ReducedError(), WITHOUT_P),
        (CriticalValue(0.1), WHOLE),
        (CriticalValue(0.2), WITHOUT_P),
        (CriticalValue(), WITHOUT_P),
        (CostComplexity(alpha=0.0249, loss="errors"), WHOLE),
        (CostComplexity(alpha=0.025, loss="errors"), WITHOUT_P),
        (CostComplexity(alpha=0.0749, loss="errors"), WITHOUT_P),
        (CostComplexity(alpha=0.075, loss="errors"), ROOT),
        (CostComplexity(n_leaves=9, loss="errors"), WHOLE),
        (CostComplexity(n_leaves=3, loss="errors"), WITHOUT_P),
        (CostComplexity(n_leaves=2, loss="errors"), ROOT),
    ],
    ids=str,
)
def test_cuts(tree, held_out, method, leaves):
    pruned = method._prune(tree, held_out).tree
    assert pruned.n_node_samples[pruned.is_leaf].tolist() == leaves


def test_figures_of_the_root_p_and_q(tree, held_out):
    estimates = np.empty(tree.node_count)
    estimate_as_leaves(tree.nodes, Confidence(0.25, 0.67449), estimates)
    assert estimates[:3] == pytest.approx([18.628, 9.124, 7.805], abs=1e-3)
    assert sum_leaves(tree, estimates)[1:3] == pytest.approx([9.117, 5.748], abs=1e-3)
    assert tree.nodes["gain"][:3] == pytest.approx([0.0722, 0.1508, 0.3219], abs=1e-4)
    errors, _ = Scorer(tree, held_out).losses(tree, held_out.examples)
    assert errors[:3].tolist() == [6, 2, 3]
    assert sum_leaves(tree, errors)[1:3].tolist() == [4, 1]


def test_path(tree):
    path = Path(tree, "errors")
    assert path.values == pytest.approx([0, 0.025, 0.075])
    assert path.n_leaves.tolist() == [4, 3, 1]
    assert path.losses == pytest.approx([9 / 40, 10 / 40, 16 / 40])
