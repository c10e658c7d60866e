"""One tree's predictions for 1 to a million rows, in each form of input."""

import pickle
import platform
from functools import cache, partial

import numpy as np
import pytest
from scipy import sparse

import fasttree
from bench import isolated, peers, workloads
from bench.test_grid import FORMS, named, with_categories, with_holes
from bench.test_resources import AVX2_ONLY

both = pytest.mark.parametrize("contestant", ["fasttree", "scikit-learn"])

KINDS = FORMS | {
    "a tenth missing": with_holes,
    "categories of 20": partial(with_categories, n_levels=20),
    "categories of 200": partial(with_categories, n_levels=200),
    "sparse": lambda X: sparse.csr_array(np.where(np.abs(X) > 1.5, X, 0)),
}

QUINLANS = {
    "C4.5": fasttree.C45Classifier,
    "C5.0": fasttree.C50Classifier,
    "rules": partial(fasttree.C50Classifier, rules=True),
    "10 trials": partial(fasttree.C50Classifier, trials=10),
}

TIME_PREDICT = """
import pathlib, pickle, sys, timeit
model, X = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
print(min(timeit.repeat(lambda: model.predict(X), number=1, repeat=20)))
"""


def fitted(contestant, convert=np.asarray, n_classes=2, **parameters):
    workload = workloads.synthetic(50_000, n_classes=n_classes).converted(convert)
    return workload.fit(peers.tree(contestant, workload, **parameters))


@cache
def fitted_on(kind, contestant):
    parameters = {"categorical_features": "from_dtype"} if "categories" in kind else {}
    return fitted(contestant, KINDS[kind], **parameters)


@cache
def new_rows():
    return np.random.default_rng(1).standard_normal((workloads.scaled(1_000_000), 20), np.float32)


@pytest.mark.parametrize("contestant", ["fasttree", "scikit-learn", "oneDAL", "ONNX Runtime"])
@pytest.mark.parametrize("n_rows", [1, 100, 10_000, 1_000_000])
def test_predict_rows(race, n_rows, contestant):
    """A full tree of 50,000 rows predicts so many new ones."""
    workload = workloads.synthetic(50_000)
    model = peers.tree(contestant, workload)
    workload.fit(model)
    race.time(model.predict, new_rows()[:n_rows])
    race.check(workload.score(model.predict(workload.X_test)), workload.tolerance)


@both
def test_predict_dict(race, contestant):
    """One row as a dict; scikit-learn gets its values as an array, which is its quickest way."""
    row = {name: float(column[0]) for name, column in named(new_rows()).items()}
    if contestant == "fasttree":
        race.time(fitted(contestant, FORMS["pandas"]).predict, row)
    else:
        model = fitted(contestant)
        race.time(lambda: model.predict(np.array([list(row.values())])))


@both
@pytest.mark.parametrize("kind", KINDS)
def test_predict_forms(race, kind, contestant):
    """A million rows of 20 columns, in each form."""
    race.time(fitted_on(kind, contestant).predict, KINDS[kind](new_rows()))


@both
@pytest.mark.parametrize("n_rows", [1, 10, 100, 10_000])
@pytest.mark.parametrize("kind", ["int64", "pandas", "polars", "categories of 20", "sparse"])
def test_predict_few(race, kind, n_rows, contestant):
    """So many rows of 20 columns, in the forms that have to be converted."""
    race.time(fitted_on(kind, contestant).predict, KINDS[kind](new_rows()[:n_rows]))


@pytest.mark.parametrize("kind", ["float32, C order", "a tenth missing", "categories of 20"])
@pytest.mark.parametrize("model", QUINLANS)
def test_predict_quinlans(race, model, kind):
    """A million rows through C4.5 and C5.0, fitted on 20,000."""
    workload = workloads.synthetic(20_000).converted(KINDS[kind])
    race.time(workload.fit(QUINLANS[model]()).predict, KINDS[kind](new_rows()))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compares x86 instruction sets")
@pytest.mark.parametrize("contestant", ["fasttree", "AVX2 only"])
@pytest.mark.parametrize("max_depth", [None, 8])
def test_predict_vector_width(race, max_depth, contestant, tmp_path):
    """A million rows with all of this processor's instructions, and without AVX-512."""
    path = tmp_path / "job.pickle"
    path.write_bytes(pickle.dumps((fitted("fasttree", max_depth=max_depth), new_rows())))
    environment = {} if contestant == "fasttree" else AVX2_ONLY
    race.record(float(isolated.python("-c", TIME_PREDICT, path, **environment)))


@both
@pytest.mark.parametrize(
    ("method", "n_classes"),
    [
        ("predict", 0),
        ("predict_proba", 2),
        ("predict_proba", 20),
        ("apply", 2),
        ("decision_path", 2),
    ],
)
def test_predict_methods(race, method, n_classes, contestant):
    """A million rows through each method, with so many classes; 0 is regression."""
    race.time(getattr(fitted(contestant, n_classes=n_classes), method), new_rows())


@pytest.mark.parametrize("contestant", ["fasttree", "predict"])
@pytest.mark.parametrize("model", ["depth 6", "full tree", "regression", "rules"])
def test_segments(race, model, contestant):
    """The segments of a million rows, which should take at most 3 times as long as `predict`."""
    X = new_rows()
    if model == "rules":
        estimator = workloads.synthetic(20_000).fit(QUINLANS[model]())
    else:
        depth = None if model == "full tree" else 6
        estimator = fitted("fasttree", n_classes=0 if model == "regression" else 2, max_depth=depth)
    if contestant == "predict":
        race.time(estimator.predict, X)
    else:
        race.time(partial(estimator.segments, y=estimator.predict(X[::-1])), X)
