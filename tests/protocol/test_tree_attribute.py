"""`tree_` describes its tree or refuses, cannot be edited, and holds no leftover memory."""

import copy
import inspect
import pickle
import re
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import tree as scikit_learn

import fasttree
from fasttree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from fasttree.kernels import records
from fasttree.kernels.rules.bitsets import RULE
from fasttree.pruning.cross_validation import TABLE
from fasttree.tree.rule_set import RuleSet
from fasttree.tree.tree import Tree
from tests.storage import kept

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 3)).astype(np.float32)
Y = (X[:, 0] > 0) + (X[:, 1] > 0.5) * 1
KINDS = pd.DataFrame({"kind": list("aabbcc")})


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), DecisionTreeRegressor(), C45Classifier()], ids=repr
)
def test_a_reader_of_the_arrays_finds_each_rows_leaf(model):
    tree = model.fit(X, Y).tree_
    for row, end in zip(X, model.apply(X), strict=True):
        node = 0
        while tree.children_left[node] != -1:
            goes_left = row[tree.feature[node]] <= tree.threshold[node]
            node = (tree.children_left if goes_left else tree.children_right)[node]
        assert node == end


def test_scikit_learn_draws_a_tree_of_cuts():
    model = DecisionTreeClassifier().fit([[1], [2], [8], [9]], [0, 0, 1, 1])
    dot = scikit_learn.export_graphviz(model)
    assert "x[0] <= 5.0" in dot
    assert re.findall(r"(\d+) -> (\d+)", dot) == [("0", "1"), ("0", "2")]


@pytest.mark.parametrize(
    ("model", "table", "y", "fault"),
    [
        (ID3Classifier(), KINDS, [0, 0, 1, 1, 2, 2], "'kind' does not have two branches"),
        (ID3Classifier(), KINDS[:4], [0, 0, 1, 1], "'kind' is by categories"),
        (ID3Classifier(), [[1], [2], [np.nan]], [0, 1, 2], "'x0' does not have two branches"),
        (DecisionTreeClassifier(), KINDS, [0, 0, 1, 1, 0, 0], "'kind' is by categories"),
        (DecisionTreeClassifier(), 2**60 + np.c_[:2], [0, 1], "'x0' parts values that are alike"),
    ],
)
def test_scikit_learn_cannot_draw_a_wrong_tree(model, table, y, fault):
    with pytest.raises(AttributeError, match=f"node 0 on {fault}.*to_dot"):
        scikit_learn.export_graphviz(model.fit(table, y))


@pytest.mark.parametrize("name", ["children_left", "children_right", "threshold"])
def test_no_array_hides_a_third_branch(name):
    assert not hasattr(ID3Classifier().fit(KINDS, [0, 0, 1, 1, 2, 2]).tree_, name)


@pytest.mark.parametrize("model", [DecisionTreeClassifier(missing="surrogate"), C45Classifier()])
def test_missing_values_have_no_side_unless_they_take_one(model):
    with pytest.raises(AttributeError, match="missing values"):
        _ = model.fit(np.c_[X, X], Y).tree_.missing_go_to_left


def test_an_unseen_missing_value_goes_left_between_equal_children():
    rows, y = [[1], [2], [8], [9]], [0, 0, 1, 1]
    assert DecisionTreeClassifier().fit(rows, y).predict([[np.nan]]) == 0
    assert scikit_learn.DecisionTreeClassifier().fit(rows, y).predict([[np.nan]]) == 1
    assert DecisionTreeClassifier().fit([*rows, [10]], [*y, 1]).predict([[np.nan]]) == 1


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
@pytest.mark.parametrize("y", [Y, np.c_[Y, Y > 0]], ids=["one output", "two"])
def test_apply_and_predict_are_scikit_learns(name, y):
    ours, theirs = (getattr(own, name)(max_depth=1).fit(X, y) for own in (fasttree, scikit_learn))
    for table in (X, sparse.csr_matrix(X)):
        assert_array_equal(ours.tree_.apply(table), theirs.tree_.apply(table), strict=True)
        assert_allclose(ours.tree_.predict(table), theirs.tree_.predict(table), strict=True)
        assert (ours.tree_.decision_path(table) != theirs.tree_.decision_path(table)).nnz == 0
    assert ours.tree_.capacity == theirs.tree_.capacity == 3
    with pytest.raises(ValueError, match="2 features"):
        ours.tree_.apply(X[:, :2])


def parts_of(model):
    """The trees and rule sets of any model."""
    models = getattr(model, "estimators_", [model])
    return [part for own in models for part in own._model.members]


def arrays_of(part):
    if isinstance(part, RuleSet):
        return [part.rules, part.conditions, *arrays_of(part.tree)]
    views = [name for name, value in inspect.getmembers(Tree) if isinstance(value, cached_property)]
    found = [getattr(part, name, None) for name in [*vars(part), *views, "n_classes"]]
    found += [*part.adjustments, *vars(part.schema).values()]
    found += [column.categories for column in part.schema.types]
    return [value for value in found if isinstance(value, np.ndarray)]


@pytest.mark.parametrize("kind", kept.KINDS)
def test_no_array_can_be_edited(kind, tmp_path):
    model = kept.fit(kind)
    model.save(tmp_path / "model.ftree")
    models = [model, fasttree.load(tmp_path / "model.ftree"), pickle.loads(pickle.dumps(model))]
    if kind in ("binary", "multiway", "fractional"):
        models.append(model.prune("pessimistic"))
    parts = [part for own in models for part in parts_of(own)]
    arrays = [array for part in parts for array in arrays_of(part)]
    for twin in (pickle.loads(pickle.dumps(parts[0])), copy.deepcopy(parts[0])):
        arrays += arrays_of(twin)
    assert len(arrays) > 40
    assert not any(array.flags.writeable for array in arrays)


def test_a_tree_pickled_with_narrow_labels_opens():
    tree = DecisionTreeClassifier().fit(X, Y).tree_
    narrow = tree.counts.astype(records.record(weight=np.float64, label=np.int32))
    opened = object.__new__(Tree)
    opened.__setstate__(vars(tree) | {"counts": narrow, "feature": tree.feature.copy()})
    assert opened.counts.tobytes() == tree.counts.tobytes()
    assert not opened.feature.flags.writeable


@pytest.mark.parametrize(
    "dtype", [records.NODE, records.TEST, records.LEVEL, records.COUNT, RULE, TABLE]
)
def test_records_have_no_padding(dtype):
    assert dtype.itemsize == sum(dtype[name].itemsize for name in dtype.names)


def dirtied(allocate, byte):
    def allocate_dirty(*arguments, **keywords):
        array = allocate(*arguments, **keywords)
        if not array.dtype.hasobject:
            array.ravel("K").view(np.uint8).fill(byte)
        return array

    return allocate_dirty


@pytest.mark.parametrize("kind", kept.KINDS)
def test_no_leftover_memory_is_saved(kind, monkeypatch, tmp_path):
    def saved(byte):
        with monkeypatch.context() as patch:
            for name in ("empty", "empty_like"):
                patch.setattr(np, name, dirtied(getattr(np, name), byte))
            model = kept.fit(kind)
            model.save(tmp_path / "model.ftree")
            table = getattr(model, "pruning_table_", None)
            pickles = map(pickle.dumps, (model, parts_of(model), table))
            return [(tmp_path / "model.ftree").read_bytes(), *pickles]

    kept.fit(kind)  # numba must compile with NumPy's own functions
    assert saved(0x55) == saved(0xAA)
