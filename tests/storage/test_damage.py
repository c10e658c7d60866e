"""A file that is cut short, altered or foreign gives a clear error, or else a model that works."""

import contextlib
import copy
import pickle
import random
import struct

import numpy as np
import pytest

import fasttree
from fasttree.inputs.table import Table
from fasttree.predict.tree_model import TreeModel
from fasttree.storage import container
from fasttree.storage.errors import ModelFileError
from fasttree.storage.packed import pack, unpack
from tests.storage import kept

FILES = sorted(kept.FOLDER.glob(f"version{container.VERSION}/*.ftree"))
BINARY = (kept.FOLDER / f"version{container.VERSION}" / "binary.ftree").read_bytes()
ROWS = kept.graded_table(range(20))[0]

ODD_NUMBERS = [0, 1, 2, 3, -1, -2, 7, 127, 254, 255, 2**31 - 1, 2**31, -(2**63), 2**63 - 1]
ODD_VALUES = [
    *(
        None,
        True,
        0,
        1,
        -1,
        5,
        2**40,
        1e300,
        "",
        "category",
        "int",
        "load",
        "ns",
        [],
        [[]],
        [0],
        {},
    ),
    *({"array": 0}, {"pickled": 0}, {"record": ["system", {}]}, {"range": [0, 2**60, 1]}),
    {"objects": [[2**40], []]},
]


@pytest.fixture
def load(tmp_path):
    def from_a_file(data):
        path = tmp_path / "model.ftree"
        path.unlink(missing_ok=True)  # overwriting would wait for the disk
        path.write_bytes(data)
        return fasttree.load(path)

    return from_a_file


def test_any_prefix_is_damaged(load):
    for size in [*range(64), *range(64, len(BINARY), 7), len(BINARY) - 1]:
        with pytest.raises(ValueError, match="The model file is damaged"):
            load(BINARY[:size])


def test_any_changed_bit_is_noticed(load):
    for place in [*range(64), *range(64, len(BINARY), 7)]:
        changed = bytearray(BINARY)
        changed[place] ^= 1 << place % 8
        with pytest.raises(ValueError, match=r"damaged|Upgrade"):
            load(changed)


def test_a_newer_file_asks_for_a_newer_release(load):
    newer = BINARY[:8] + struct.pack("<I", container.VERSION + 1) + BINARY[12:]
    with pytest.raises(ValueError, match=f"version {container.VERSION + 1}.*Upgrade fasttree"):
        load(newer)
    with pytest.raises(ValueError, match="Upgrade fasttree"):
        pickle.loads(pickle.dumps(load(BINARY)).replace(BINARY[:12], newer[:12]))


def test_other_files_are_not_taken_for_models(load):
    for data in (pickle.dumps(load(BINARY)), b"size,label\n1,a\n"):
        with pytest.raises(ValueError, match="not a fasttree model file"):
            load(data)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "model.ftree", "wb") as file:
        file.write(BINARY)
        file.truncate(2**36)  # it takes no room on disk
    with pytest.raises(ValueError, match=r"should have [\d,]+ bytes but has 68,719,476,736"):
        fasttree.load(tmp_path / "model.ftree")


@pytest.mark.parametrize(
    ("listed", "claimed"),
    [
        (b'["<f8",[12345]]', b'["<f8",[99999]]'),
        (b'["<f8",[12345]]', b'["<f8",[-1234]]'),
        (b'["<f8",[12345]]', b'["<f8",[12344]]'),
        (b'["<f8",[12345]]', b'["|O8",[12345]]'),
        (b'["<f8",[12345]]', b'["<U2",[12345]]'),
        (b"null", b"nul,"),
    ],
)
def test_the_list_of_arrays_is_checked(load, monkeypatch, listed, claimed):
    monkeypatch.setattr(container.zlib, "crc32", lambda *arguments: 0)
    model = {"estimator": "ID3Classifier", "parameters": {}, "fit": None}
    data = container.join(model, [np.ones(12345)])
    load(data)
    with pytest.raises(ValueError, match="damaged"):
        load(data.replace(listed, claimed))


def test_a_cut_beyond_the_ordered_categories_is_refused(load):
    model, arrays = container.split(kept.FOLDER.joinpath("version2/ordered.ftree").read_bytes())
    model["fit"]["columns"][-1]["categories"] = {"objects": [[1], ["XS"]]}
    with pytest.raises(ValueError, match="a threshold that its column cannot have"):
        load(container.join(model, arrays))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_altered_contents_with_a_right_checksum(path, load):
    dice = random.Random(0)
    original = container.split(path.read_bytes())
    n_loaded = 0
    for _ in range(200):
        model, arrays = copy.deepcopy(original)
        _alter_an_array(arrays, dice) if dice.random() < 0.6 else _alter_a_value(model, dice)
        with contextlib.suppress(ModelFileError):
            estimator = load(container.join(model, arrays))
            n_loaded += 1
            if estimator.__sklearn_is_fitted__():
                _assert_works(estimator, dice)
    assert 20 < n_loaded < 180


def _alter_an_array(arrays, dice):
    at = dice.randrange(len(arrays))
    array = arrays[at]
    if array.dtype.kind not in "iuf" or not array.size or dice.random() < 0.2:
        arrays[at] = dice.choice([*arrays, array[1:], np.tile(array, 2), array[np.newaxis]])
    elif dice.random() < 0.3:
        np.random.default_rng(dice.randrange(100)).shuffle(array)
    else:
        value = np.array(dice.choice([*ODD_NUMBERS, np.nan, np.inf, 0.5]))
        arrays[at] = array.astype(value.dtype if array.dtype.kind != "f" else float)
        arrays[at].flat[dice.randrange(array.size)] = value


def _alter_a_value(model, dice):
    places, holders = [], [model]
    for holder in holders:
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            holders += [holder[key]] if isinstance(holder[key], dict | list) else []
    holder, key = dice.choice(places)
    if dice.random() < 0.2:
        del holder[key]
    else:
        holder[key] = dice.choice(ODD_VALUES)


def _assert_works(estimator, dice):
    """Rows of any numbers and known codes end in a node, and get one of the model's classes."""
    schema = estimator._schema
    pools = [range(column.n_categories) or ODD_NUMBERS for column in schema.types]
    cells = np.array([dice.choices([*pool, np.nan], k=20) for pool in pools], float).T
    table = Table(schema, 20, cells)
    with np.errstate(all="ignore"), contextlib.suppress(ValueError):  # its columns may be others
        assert len(estimator.predict(ROWS)) == len(ROWS)
    for member in estimator._model.members:
        tree = getattr(member, "tree", member)  # a rule set has one
        unpack(pack(tree))
        model = TreeModel(tree)
        with np.errstate(all="ignore"):
            assert set(model.apply(table)) <= set(range(tree.node_count))
            if tree.class_sizes:
                assert (model.labels(table) < tree.class_sizes).all()
                assert model.average(table).shape == (20, sum(map(len, estimator._classes)))
            else:
                assert model.average(table).shape == (20, estimator.n_outputs_)
