"""One tree's predictions for 1 to a million rows, in each form of input."""

from functools import cache, partial

import numpy as np
import pytest
from scipy import sparse

from bench import peers, workloads
from bench.test_grid import FORMS, named, with_categories, with_holes

both = pytest.mark.parametrize("contestant", ["fasttree", "scikit-learn"])

KINDS = FORMS | {
    "a tenth missing": with_holes,
    "categories of 20": partial(with_categories, n_levels=20),
    "categories of 200": partial(with_categories, n_levels=200),
    "sparse": lambda X: sparse.csr_array(np.where(np.abs(X) > 1.5, X, 0)),
}


def fitted(contestant, convert=np.asarray, n_classes=2, **parameters):
    workload = workloads.synthetic(50_000, n_classes=n_classes).converted(convert)
    return workload.fit(peers.tree(contestant, workload, **parameters))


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
    parameters = {"categorical_features": "from_dtype"} if "categories" in kind else {}
    race.time(fitted(contestant, KINDS[kind], **parameters).predict, KINDS[kind](new_rows()))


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
