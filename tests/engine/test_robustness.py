"""Bad input, failed fits, other threads and processes, and what gets compiled."""

import multiprocessing
import pickle
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from fasttree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.collector import collector_paused
from fasttree.kernels.grow import loop
from tests.engine.audit import assert_same_tree
from tests.engine.tables import awkward

X, Y = np.arange(8.0).reshape(4, 2), [0, 0, 1, 1]

both = pytest.mark.parametrize("estimator", [DecisionTreeClassifier, DecisionTreeRegressor])


@both
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:0], []), "0 sample|no rows"),
        ((X[:, :0], Y), "0 feature|no columns"),
        ((X[:, 0], Y), "2-?D"),
        ((X[:, :, np.newaxis], Y), "2-?D"),
        ((X * 1j, Y), "(?i)complex"),
        ((X, Y[:3]), "3.*4|4.*3"),
        ((X, None), r"\by\b"),
        ((X, [0, 1, np.nan, np.nan]), r"\b2\b"),
        ((X, Y, [1, 1, 1]), "sample_weight"),
        ((X, Y, [1, -1, 1, 1]), "sample_weight"),
        ((X, Y, [1, np.nan, 1, 1]), "sample_weight"),
        ((X, Y, [1, np.inf, 1, 1]), "sample_weight"),
        ((X, Y, [0, 0, 0, 0]), "sample_weight"),
    ],
)
def test_bad_data_is_named_and_changes_nothing(estimator, arguments, message):
    model = estimator().fit(X, Y)
    before = pickle.dumps(model)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(*arguments)
    assert pickle.dumps(model) == before


@both
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "best"),
        ("splitter", None),
        ("missing", "drop"),
        ("max_depth", 0),
        ("max_depth", 2.5),
        ("max_depth", True),
        ("min_samples_split", 1),
        ("min_samples_leaf", 0),
        ("min_samples_leaf", 1.5),
        ("min_weight_fraction_leaf", 0.6),
        ("min_impurity_decrease", np.nan),
        ("min_impurity", -1),
        ("min_gain", "0.1"),
        ("max_features", 0),
        ("max_features", "auto"),
        ("max_leaf_nodes", 1),
        ("n_jobs", 0),
        ("random_state", -1),
    ],
)
def test_bad_parameter_is_named_with_its_value(estimator, name, value):
    with pytest.raises(ValueError, match=f"{name}.*{value}"):
        estimator(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("name", "n_leaves"),
    [
        ("max_depth", 2),
        ("max_leaf_nodes", 2),
        ("max_features", 2),
        ("random_state", 2),
        ("min_samples_split", 1),
        ("min_samples_leaf", 1),
    ],
)
def test_huge_limits_do_not_overflow(name, n_leaves):
    assert DecisionTreeClassifier(**{name: 10**30}).fit(X, Y).get_n_leaves() == n_leaves


@pytest.mark.parametrize("y", [[1, 2, -1, 3], [0, 0, 0, 0]])
def test_poisson_needs_counts(y):
    with pytest.raises(ValueError, match=r"(?i)poisson"):
        DecisionTreeRegressor(criterion="poisson").fit(X, y)


def test_too_many_classes_names_the_limit():
    labels = np.arange(70_000)
    with pytest.raises(ValueError, match=r"70,000.*limit"):
        DecisionTreeClassifier().fit(labels[:, np.newaxis], labels)


def test_too_many_rows_names_the_limit():
    n_rows = 2**31 + 1  # views of one value: reading them all would take gigabytes
    cells, y = np.broadcast_to(np.uint8(0), (n_rows, 1)), np.broadcast_to(np.uint8(0), n_rows)
    with pytest.raises(ValueError, match=r"2,147,483,649.*limit"):
        DecisionTreeClassifier().fit(cells, y)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply", "decision_path"])
def test_prediction_checks_the_model_and_the_columns(method):
    model = DecisionTreeClassifier()
    with pytest.raises(ValueError, match="not fitted"):
        getattr(model, method)(X)
    with pytest.raises(ValueError, match=r"\b1 .*\b2 "):
        getattr(model.fit(X, Y), method)(X[:, :1])


def test_a_new_fit_forgets_the_last():
    model = DecisionTreeClassifier().fit(X, Y, feature_names=["a", "b"])
    model.predict(X)
    model.fit(X[:, :1], ["x", "y", "y", "z"])
    assert not hasattr(model, "feature_names_in_")
    assert model.predict(X[:, :1]).tolist() == ["x", "y", "y", "z"]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_threads_and_keeps_the_old_tree(n_jobs, force_threads, monkeypatch):
    problem, model = awkward(0, "gini", 20_000), DecisionTreeClassifier(n_jobs=n_jobs).fit(X, Y)
    before, n_threads, grow = pickle.dumps(model), threading.active_count(), loop.grow
    first_subtree = threading.Lock()

    def interrupting(work):
        if first_subtree.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return grow(work)

    force_threads()
    monkeypatch.setattr(loop, "grow", interrupting)
    # A shell starts background jobs with SIGINT ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(problem.X, problem.y)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert threading.active_count() <= n_threads
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("estimator", [DecisionTreeClassifier, C45Classifier])
def test_a_fit_lets_go_of_x_without_the_collector(estimator, n_jobs, force_threads):
    force_threads()
    problem = awkward(0, "gini", 5000, missing=True)
    # Compiling leaves cycles of its own, so it must be done first, for the same layout.
    model = estimator(n_jobs=n_jobs).fit(problem.X.copy(), problem.y)
    with collector_paused():
        cells = problem.X.copy()
        model.fit(cells, problem.y)
        watched = weakref.ref(cells)
        del cells
        assert watched() is None


def test_fits_in_several_threads_at_once(force_threads):
    force_threads()
    problem = awkward(0, "gini", 5000, missing=True)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda n_jobs: problem.fit(n_jobs=n_jobs), [1, 2, 2, 3]))
    for model in models[1:]:
        assert_same_tree(model, models[0], exactly=True)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")  # other libraries' threads are running
def test_fit_after_a_fork(force_threads):
    force_threads()
    problem = awkward(0, "gini", 5000)
    expected = problem.fit(n_jobs=2)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_same_tree(problem.fit(n_jobs=2), expected, exactly=True), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_no_form_of_input_and_no_limit_compiles_the_grower_again(force_threads):
    problem = awkward(0, "gini", 100)
    problem.fit()
    for cells in (
        np.float32(problem.X),
        np.int8(problem.X).T.copy().T,
        problem.X[:, ::4],
        problem.X[:, :1],
    ):
        replace(problem, X=cells).fit()
    awkward(0, "gini", 100, weights="fractional", missing=True, n_classes=9).fit()
    problem.take([0]).fit()
    force_threads()
    problem.fit(max_depth=np.int8(3), min_samples_leaf=0.1, max_features=2, min_gain=0, n_jobs=2)
    problem.fit(max_leaf_nodes=4, min_impurity=1, min_impurity_decrease=0, random_state=2**63)
    assert len(loop.advance.overloads) == 1
