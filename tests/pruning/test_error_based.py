import numpy as np
import pytest

from fasttree.growth.collapse import collapse
from fasttree.growth.settings import Settings
from fasttree.kernels.grow.criteria.logarithmic import ENTROPY
from fasttree.pruning import ErrorBased
from tests.pruning import oracle
from tests.pruning.oracle import Data, Node, assert_same, flatten


def random_tree(seed):
    rng = np.random.default_rng(seed)
    data = Data.random(rng, 150, missing=[0, 0.01, 0.1][seed % 3], weighted=seed % 5 == 0)
    return oracle.grow(rng, data, depth=6, spreads=seed % 2 == 0)


@pytest.mark.parametrize("seed", range(60))
def test_equals_the_definition(seed):
    root, confidence = random_tree(seed), [0.25, 0.25, 0.5, 0.05][seed % 4]
    tree = flatten(root)
    for raising in True, False:
        pruned = ErrorBased(confidence, raising)._prune(tree, root.data.as_pruning_data()).tree
        assert_same(pruned, flatten(oracle.error_based(root, confidence, raising)))
    assert_same(tree, flatten(root))


@pytest.mark.parametrize("spreads", [False, True])
def test_empty_branches_that_gain_rows_become_leaves(spreads):
    # Column 0 sets apart the only rows of categories 0 and 2, and one without a category.
    category = np.repeat([1, 3, 4, 0, 2, np.nan], [20, 20, 20, 3, 3, 1])
    X = np.zeros((len(category), 4))
    X[60:, 0], X[:, 2] = 1, category
    data = Data(X, np.repeat([0, 1, 0, 2, 1, 2], [20, 20, 20, 3, 3, 1]), np.ones(len(X)))
    by_category = Node(data, 2, spreads=spreads, children={1: Node(data)})
    root = oracle.refill(Node(data, 0, 0.5, children={"low": by_category}), data)
    assert flatten(root).n_empty_branches == 2

    pruned = ErrorBased()._prune(flatten(root), data.as_pruning_data()).tree
    assert_same(pruned, flatten(oracle.refill(by_category, data)))
    assert (pruned.n_leaves, pruned.n_empty_branches) == (5 if spreads else 6, 0)


def test_only_the_training_rows_raise():
    root = random_tree(0)
    tree, (X, y, w) = flatten(root), vars(root.data).values()
    unraised = ErrorBased(raising=False)._prune(tree, None).tree
    assert ErrorBased()._prune(tree, root.data.as_pruning_data()).tree.n_leaves != unraised.n_leaves
    assert_same(ErrorBased()._prune(tree, None).tree, unraised)
    for other in Data(X[1:], y[1:], w[1:]), Data(X, y[::-1], w), Data(X, y, 2 * w):
        assert_same(ErrorBased()._prune(tree, other.as_pruning_data()).tree, unraised)


@pytest.mark.parametrize("seed", range(6))
def test_collapse_keeps_just_the_subtrees_that_correct_errors(seed):
    def errors(node):
        return sum(leaf.data.loss(leaf.data.value) for leaf in node.leaves())

    def collapsed(node):
        if errors(node) >= errors(Node(node.data)) - 1e-3:
            return Node(node.data)
        node.children = {key: collapsed(child) for key, child in node.children.items()}
        return node

    found = collapse(flatten(random_tree(seed)), Settings(ENTROPY, "c45"))
    assert_same(found, flatten(collapsed(random_tree(seed))))
