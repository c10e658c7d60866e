"""However a pass of error-based pruning is shared out, it leaves the same tree, bit for bit."""

import numpy as np
import pytest

from fasttree import C45Classifier, C50Classifier
from fasttree.pruning import parallel

MODELS = {
    "C4.5": (C45Classifier, {}),
    "C5.0": (C50Classifier, {}),
    "boosted": (C50Classifier, {"trials": 3}),
    "costs": (C50Classifier, {"costs": {0: {2: 2}, 1: {0: 3}}}),
}


def table(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 5))
    X[:, 3:] = rng.integers(0, [4, 30], (len(X), 2))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] % 2 + rng.normal(size=len(X)), [0, 1])
    X[(rng.random(X.shape) < 0.1) & (X[:, :1] > 0.5) & [False, False, True, False, True]] = np.nan
    return X, y, rng.uniform(0.5, 2, len(X)) if seed % 2 else None


def records(model):
    trees = [own.tree_ for own in getattr(model, "estimators_", [model])]
    parts = [part for t in trees for part in (t.nodes, t.tests, t.levels, t.counts)]
    return [part[field].tobytes() for part in parts for field in part.dtype.names]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", MODELS)
def test_threads_change_nothing(monkeypatch, name, seed):
    def fit(n_jobs):
        kind, parameters = MODELS[name]
        return kind(categorical_features=[3, 4], n_jobs=n_jobs, **parameters).fit(*table(seed))

    expected, forks, fork = records(fit(1)), [], parallel.Part.fork
    monkeypatch.setattr(parallel, "_MIN_SHARED_ROWS", 1)
    monkeypatch.setattr(parallel, "_PARTS_PER_THREAD", 50)
    monkeypatch.setattr(parallel.Part, "fork", lambda part: forks.append(part) or fork(part))
    assert records(fit(4)) == expected
    assert len(forks) > 5
