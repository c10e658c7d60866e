import copy
import datetime as dt
import enum
import os
import pickle
import stat
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal

import fasttree
from fasttree import DecisionTreeClassifier, pruning
from fasttree.estimators.saving import RECORDS
from fasttree.storage.model import Fit, State, from_bytes, to_bytes
from fasttree.storage.packed import pack, unpack
from tests import datasets
from tests.storage import kept
from tests.storage.random_trees import assert_same_tree, random_tree

X, Y = [[1.0], [2.0], [8.0], [9.0]], [0, 0, 1, 1]


@pytest.fixture
def reopen(tmp_path):
    def through_a_file(model):
        model.save(tmp_path / "model.ftree")
        return fasttree.load(tmp_path / "model.ftree")

    return through_a_file


def unpickle(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("kind", kept.KINDS)
def test_a_model_comes_back_whole(kind, reopen):
    model = kept.fit(kind)
    attributes = set(vars(model))
    expected = kept.behaviour(model)
    assert not model.__getstate__()["attributes"], "declare these in _stored or _REBUILT"
    for back in (reopen(model), unpickle(model), copy.deepcopy(model)):
        assert type(back) is type(model)
        assert set(vars(back)) == attributes
        assert back.get_params() == model.get_params()
        assert_equal(kept.behaviour(back), expected)
        if hasattr(model, "tree_"):
            assert_same_tree(back.tree_, model.tree_)
            assert back.to_text() == model.to_text()


@pytest.mark.parametrize("table", ["anneal", "hypothyroid", "titanic"])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(missing="surrogate"),
        fasttree.ID3Classifier(),
        fasttree.C45Classifier(pruning=None),
    ],
    ids=repr,
)
def test_every_tree_that_fitting_or_raising_makes_can_be_loaded(table, model):
    features, labels = datasets.load(table)
    weights = 0.5 + np.arange(len(labels)) % 7 / 3
    model.fit(features, labels, weights)
    for one in (model, model.prune("error_based", features, labels, weights)):
        assert_same_tree(unpickle(one).tree_, one.tree_)


def test_a_pickle_holds_the_model_file(tmp_path):
    model = kept.fit("binary")
    model.save(tmp_path / "model.ftree")
    pickled = pickle.dumps(model)
    assert (tmp_path / "model.ftree").read_bytes() in pickled
    assert b"numpy" not in pickled


def test_an_unfitted_estimator_comes_back_unfitted(reopen):
    model = DecisionTreeClassifier(max_depth="not checked until fit")
    for back in (reopen(model), unpickle(model)):
        assert vars(back) == vars(model)
        with pytest.raises(ValueError, match="not fitted"):
            back.predict(X)


@pytest.mark.parametrize(
    "value",
    [
        [1, 2.5, "a", None, True, [2**70], float("inf"), "\ud800"],
        (1, ("a",)),
        {0: 1.0, "a": 2, (1, 2): 3, np.int32(7): np.float32(0.1)},
        {"dict": {"tuple": 1}},
        {"a", "b"},
        range(1, 9, 2),
        b"\0\xff",
        Decimal("0.10"),
        UUID(int=7),
        dt.date(2020, 2, 29),
        dt.time(1, 2, 3, 4),
        dt.timedelta(-1, 2, 3),
        dt.datetime(2021, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin")),
        np.datetime64(1, "ns"),
        np.array([True, False]),
        np.arange(6, dtype=np.int16).reshape(2, 3).T,
        np.array(["a", "年龄"]),
        np.array(["a", "年龄"], np.dtypes.StringDType()),
        np.array([["a", 1], [None, (2, 3)]], object),
        np.array([(1.5, 2)], [("alpha", float), ("n", np.int32)]),
        np.rec.array([(1.5, 2)], names="alpha,n"),
        *(getattr(pruning, name)() for name in pruning.__all__),
    ],
    ids=lambda value: type(value).__name__,
)
def test_parameters_keep_their_values_and_types(value, reopen):
    back = reopen(DecisionTreeClassifier(class_weight=value)).class_weight
    assert type(back) is type(value)
    assert repr(back) == repr(value) or (isinstance(value, set) and back == value)


def test_pandas_parameters_become_plain_ones(reopen):
    weights, names = pd.Series({"a": 1.0, "b": 2.0}), pd.Index(["x", "y"])
    back = reopen(DecisionTreeClassifier(class_weight=weights, categorical_features=names))
    assert (back.class_weight, back.categorical_features) == ({"a": 1.0, "b": 2.0}, ["x", "y"])


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_generator_goes_on_where_it_was(make, reopen):
    random = make(0)
    random.standard_normal(3)
    model = DecisionTreeClassifier(random_state=random)
    copies = [reopen(model).random_state, unpickle(model).random_state]
    assert [one.standard_normal() for one in copies] == [random.standard_normal()] * 2


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([3, 200], np.uint8),
        np.array([1.0, 2.0], np.float32),
        np.array(["no", "it's"]),
        np.array(["no", "it's"], object),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
        np.array([Decimal(1), Decimal(2)]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, reopen):
    model = DecisionTreeClassifier().fit(X, labels[Y])
    assert_array_equal(reopen(model).predict(X), model.predict(X), strict=True)


class Colour(enum.Enum):
    RED, BLUE = "red", "blue"


class Shallow(DecisionTreeClassifier):
    def __init__(self, limit=1):
        super().__init__(max_depth=limit)
        self.limit = limit


def test_what_needs_code_can_be_pickled_but_not_saved(tmp_path):
    labels = [Colour.RED, Colour.RED, Colour.BLUE, Colour.BLUE]
    faults = {
        "Colour.* in the labels": DecisionTreeClassifier().fit(X, labels),
        "in pruning": DecisionTreeClassifier(pruning=len),
        "cannot hold Shallow": Shallow(3),
    }
    for message, model in faults.items():
        with pytest.raises(TypeError, match=message):
            model.save(tmp_path / "model.ftree")
        model.note = "kept"
        back = unpickle(model)
        assert (type(back), back.get_params(), back.note) == (
            type(model),
            model.get_params(),
            "kept",
        )
    assert list(unpickle(faults["Colour.* in the labels"]).predict(X)) == labels
    assert not list(tmp_path.iterdir())


def test_a_file_holds_any_number_of_trees_and_arrays():
    trees = [random_tree(seed, "costs") for seed in range(3)]
    results = {"trees": [trees[0], pack(trees[1])], "more": {"one": (trees[2], np.eye(2))}}
    state = State("Any", {}, Fit(trees[0].schema, (np.arange(3),), 1, results))
    back = from_bytes(to_bytes(state, RECORDS), RECORDS).fit.results
    assert_same_tree(back["trees"][0], trees[0])
    assert_same_tree(unpack(back["trees"][1]), trees[1])
    assert_same_tree(back["more"]["one"][0], trees[2])
    assert_array_equal(back["more"]["one"][1], np.eye(2))


def test_many_classes_take_little_room(tmp_path, reopen):
    values = np.arange(1000).reshape(-1, 1)
    back = reopen(DecisionTreeClassifier().fit(values, values[:, 0] // 2))
    assert (tmp_path / "model.ftree").stat().st_size < 40_000
    assert_array_equal(back.predict(values), values[:, 0] // 2)


def test_a_deep_chain(reopen):
    values = np.arange(3000).reshape(-1, 1)
    model = DecisionTreeClassifier().fit(values, values[:, 0] % 2)
    assert model.get_depth() > 1000
    for back in (reopen(model), unpickle(model)):
        assert_same_tree(back.tree_, model.tree_)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.ftree"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space.*model\.ftree"):
        DecisionTreeClassifier().save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_saving_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "private.ftree", tmp_path / "latest.ftree"
    path.touch(0o600)
    link.symlink_to(path)
    DecisionTreeClassifier(max_depth=2).save(str(link))
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert fasttree.load(path).max_depth == 2


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        DecisionTreeClassifier().save(tmp_path / "pipe")
        assert from_bytes(pipe.read(), RECORDS).estimator == "DecisionTreeClassifier"
