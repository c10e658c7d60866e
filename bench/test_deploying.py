"""The model file and the executable exports."""

import pickle
import time
from functools import cache, partial

import joblib
import pytest

import fasttree
from bench import peers, workloads

EXPORTS = {
    "sql": lambda model: model.to_sql(),
    "sql, probabilities": lambda model: "".join(model.to_sql(output="proba")),
    "onnx": lambda model: model.to_onnx().SerializeToString(),
    "python": lambda model: model.to_python(),
}


@cache
def covertype_tree(contestant, share=1):
    workload = workloads.get("covertype")
    return workload.head(len(workload.y) // share).fit(peers.tree(contestant, workload))


def best_time(function, *arguments):
    def once():
        start = time.perf_counter()
        function(*arguments)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


@pytest.mark.parametrize("contestant", ["fasttree", "scikit-learn"])
def test_file_size(race, contestant, tmp_path):
    """The full covertype tree as a model file, and as scikit-learn's pickle."""
    model, path = covertype_tree(contestant), tmp_path / "model"
    if contestant == "fasttree":
        model.save(path)
    else:
        path.write_bytes(pickle.dumps(model))
    race.record(path.stat().st_size / 1e6, "MB")


def test_save_and_load(race, tmp_path):
    """Saving the full covertype tree to disk and loading it again, against fitting it."""
    workload, path = workloads.get("covertype"), tmp_path / "model"
    model = peers.tree("fasttree", workload)
    fit = best_time(workload.fit, model)
    race.record((best_time(model.save, path) + best_time(fasttree.load, path)) / fit, "of a fit")
    assert (fasttree.load(path).predict(workload.X_test) == model.predict(workload.X_test)).all()


@pytest.mark.parametrize("contestant", ["fasttree", "scikit-learn"])
@pytest.mark.parametrize("name", ["iris", "covertype"])
@pytest.mark.parametrize("action", ["save", "load"])
def test_model_file(race, action, name, contestant, tmp_path):
    """A full tree to or from a file, against joblib, which neither syncs nor checks it."""
    workload, path = workloads.get(name), tmp_path / "model"
    model = workload.fit(peers.tree(contestant, workload))
    if contestant == "fasttree":
        actions = {"save": model.save, "load": fasttree.load}
    else:
        actions = {"save": partial(joblib.dump, model), "load": joblib.load}
    actions["save"](path)
    race.time(actions[action], path)


@pytest.mark.parametrize("rows", ["1/64", "1/8", "1/1"])
@pytest.mark.parametrize("export", EXPORTS)
def test_export(race, export, rows):
    """Exporting the full tree of a share of covertype's rows. Linear time is level per byte."""
    model = covertype_tree("fasttree", int(rows.removeprefix("1/")))
    size = len(EXPORTS[export](model))
    race.record(best_time(EXPORTS[export], model) / size * 1e9, "ns a byte")
