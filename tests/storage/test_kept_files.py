import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fasttree
from fasttree.storage.container import VERSION
from tests.storage import kept


@pytest.mark.parametrize(
    "path",
    sorted(kept.FOLDER.glob("*/*.ftree")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_a_file_from_any_release_opens_and_predicts_as_it_did(path):
    model = fasttree.load(path)
    estimator, parameters, _ = kept.KINDS[path.stem]
    assert type(model).__name__ == estimator
    assert {name: getattr(model, name) for name in parameters} == parameters
    found = kept.behaviour(model)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        if np.array(expected).dtype.kind == "f":
            assert_allclose(found[name], expected, rtol=1e-12, err_msg=name)
        else:
            assert found[name] == expected, name


def test_every_estimator_has_a_kept_file():
    remedy = "add it to KINDS, and run python -m tests.storage.kept"
    estimators = {name for name in fasttree.__all__ if hasattr(getattr(fasttree, name), "fit")}
    assert estimators == {estimator for estimator, _, _ in kept.KINDS.values()}, remedy
    files = kept.FOLDER.glob(f"version{VERSION}/*.ftree")
    assert {path.stem for path in files} == set(kept.KINDS), remedy


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_version_has_files_that_were_written_in_it(version):
    files = kept.FOLDER.glob(f"version{version}/*.ftree")
    assert {int.from_bytes(path.read_bytes()[8:12], "little") for path in files} == {version}
