"""What the optimized trees promise beyond their cost."""

import signal
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fasttree
from fasttree import DecisionTreeClassifier, OptimizedTreeClassifier, OptimizedTreeRegressor
from fasttree.cli.main import main
from fasttree.optimize import exact, searcher
from fasttree.optimize.lookahead import LookAhead
from fasttree.pruning import CostComplexity
from tests import datasets
from tests.engine.audit import assert_same_tree
from tests.engine.tables import awkward


def hidden_xor(n_rows=2000):
    """Two columns decide together. A third, which only agrees more often than not, tempts first."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, n_rows))
    y = (a > 0.3) ^ (b > -0.2)
    return np.column_stack([y ^ (rng.random(n_rows) < 0.3), a, b]), y


@pytest.mark.parametrize("search", ["lookahead", "exact"])
@pytest.mark.parametrize("limits", [{"max_depth": 2}, {"max_depth": None, "max_leaf_nodes": 4}, {}])
def test_it_finds_what_a_greedy_tree_misses_and_cuts_at_the_raw_values(search, limits):
    X, y = hidden_xor()
    model = OptimizedTreeClassifier(search=search, **limits).fit(X, y)
    assert (model.score(X, y), model.get_n_leaves()) == (1, 4)
    assert model.is_optimal_ == (search == "exact")
    assert DecisionTreeClassifier(max_leaf_nodes=4).fit(X, y).score(X, y) < 0.9


@pytest.mark.parametrize(
    ("name", "depth", "n_errors"),
    [("diabetes", 3, 106), ("page_blocks", 3, 122), ("letter", 2, 12_854)],
)
def test_its_errors_are_those_that_contree_proves(name, depth, n_errors):
    X, y, _, _ = datasets.split(name)
    model = OptimizedTreeClassifier(max_depth=depth, search="exact", leaf_penalty=0).fit(X, y)
    assert (np.sum(model.predict(X) != y), model.is_optimal_) == (n_errors, True)


def test_the_tree_has_the_records_that_cart_gives_the_same_splits():
    problem = awkward(1, "squared_error", 400, weights="fractional", missing=True, n_levels=5)
    model = OptimizedTreeRegressor(max_depth=1, categorical_features=list(problem.categorical))
    greedy = problem.fit(max_depth=1)
    assert_same_tree(model.fit(problem.X, problem.y, problem.weights), greedy)
    assert model.tree_.nodes["gain"] == pytest.approx(greedy.tree_.nodes["gain"])


def test_a_rare_class_turns_the_loss_to_impurity():
    X, y = np.repeat([[0], [1]], 1000, axis=0), np.arange(2000) % np.repeat([100, 5], 1000) == 0
    model = OptimizedTreeClassifier().fit(X, y)
    assert (model.loss_, model.get_n_leaves()) == ("impurity", 2)
    assert model.set_params(loss="errors").fit(X, y).get_n_leaves() == 1


def test_the_automatic_penalty_keeps_noise_out_of_a_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6))
    model = OptimizedTreeRegressor().fit(X, (X[:, 2] > 0) + rng.normal(size=3000))
    assert model.get_n_leaves() == 2
    assert model.leaf_penalty_ > 0


def test_the_penalty_is_in_the_units_of_alpha():
    X, y = [[0], [1], [2], [3]], [0, 0, 1000, 1000]
    alpha = 500.0**2
    for factor, n_leaves in ((0.99, 2), (1.01, 1)):
        model = OptimizedTreeRegressor(leaf_penalty=alpha * factor).fit(X, y, [3] * 4)
        pruned = fasttree.DecisionTreeRegressor(pruning=CostComplexity(alpha * factor)).fit(X, y)
        assert model.get_n_leaves() == pruned.get_n_leaves() == n_leaves


def test_costs_decide_the_labels_and_not_the_probabilities():
    X, y = np.repeat([[0], [1]], 10, axis=0), [0] * 10 + [0] * 7 + [1] * 3
    model = OptimizedTreeClassifier(costs={1: {0: 5}}, leaf_penalty=0).fit(X, y)
    assert model.predict([[0], [1]]).tolist() == [0, 1]
    assert model.predict_proba([[1]])[0] == pytest.approx([0.7, 0.3])


@pytest.mark.parametrize("scale", [1, 1e200])
def test_costs_give_the_records_and_the_units_that_they_give_in_cart(scale):
    X, y = hidden_xor()
    settings = {"max_depth": 1, "costs": {True: {False: 2 * scale}, False: {True: scale}}}
    greedy = DecisionTreeClassifier(**settings).fit(X, y)
    alpha = greedy.cost_complexity_pruning_path(X, y).ccp_alphas[-1]
    model = OptimizedTreeClassifier(loss="impurity", leaf_penalty=0.99 * alpha, **settings)
    assert model.fit(X, y).tree_.impurity == pytest.approx(greedy.tree_.impurity)
    assert model.set_params(leaf_penalty=1.01 * alpha).fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize(("scale", "origin"), [(1e-200, 0), (1e200, 0), (1, 1e15)])
def test_the_units_of_the_targets_do_not_matter(scale, origin):
    X, y = hidden_xor(300)
    y = y * scale + origin
    model = OptimizedTreeRegressor(max_depth=2, search="exact", leaf_penalty=0).fit(X, y)
    assert model.predict(X) - origin == pytest.approx(y - origin, abs=0.2 * scale)
    assert model.is_optimal_


@pytest.mark.parametrize("search", ["lookahead", "exact"])
def test_an_enormous_target_hides_no_greedy_split_and_rules_a_proof_out(search):
    X, _ = hidden_xor(300)
    y = np.where(X[:, 1] > 1.5, 1e9, X[:, 2])
    model = OptimizedTreeRegressor(max_depth=3, search=search, leaf_penalty=0).fit(X, y)
    greedy = fasttree.DecisionTreeRegressor(max_depth=3).fit(X, y)
    assert np.var(model.predict(X) - y) <= np.var(greedy.predict(X) - y) * (1 + 1e-6)
    assert not model.is_optimal_


@pytest.mark.parametrize("loss", ["errors", "impurity"])
def test_weights_that_rounding_loses_give_no_false_proof(loss):
    X, y = hidden_xor(300)
    model = OptimizedTreeClassifier(max_depth=2, search="exact", leaf_penalty=0, loss=loss)
    model.fit(X, y, np.where(y, 1e-20, 1))
    assert model.is_optimal_ == (model.score(X, y) == 1)


def test_a_least_leaf_size_shrinks_with_the_sample():
    X, y = hidden_xor(60_000)
    model = OptimizedTreeClassifier(max_depth=3, min_samples_leaf=0.14).fit(X, y)
    assert model.score(X, y) > 0.99


def test_a_split_that_only_the_sample_allows_is_not_made(monkeypatch):
    monkeypatch.setattr(LookAhead, "_sample", lambda self, rows, _: rows[: len(rows) // 10 + 1])
    X, y = np.arange(1000)[:, np.newaxis], np.arange(1000) < 50
    model = OptimizedTreeClassifier(max_depth=3, min_samples_leaf=80).fit(X, y)
    assert model.tree_.n_node_samples.tolist() == [1000, 80, 920]


@pytest.mark.parametrize("n_levels", [13, 300])
def test_too_many_categories_rule_a_proof_out_and_are_still_used(n_levels):
    levels = np.arange(6000) % n_levels
    X = pd.DataFrame({"x": np.arange(6000) % 7, "level": levels.astype(str)})
    y = (levels % 3 == 0) & (X["x"] > 2)
    model = OptimizedTreeClassifier(max_depth=2, search="exact").fit(X, y)
    assert (model.score(X, y), model.is_optimal_) == (1, False)


def test_names_do_not_take_the_tree_over():
    X, y = hidden_xor()
    frame = pd.DataFrame(X).assign(name=np.arange(len(y)).astype(str))
    assert (
        OptimizedTreeClassifier()
        .fit(frame, y ^ (np.arange(len(y)) % 9 == 0))
        .feature_importances_[3]
        == 0
    )


def test_a_sparse_matrix_gives_the_tree_of_its_array():
    X, y = hidden_xor()
    X = np.where(X > 1, X, 0)
    assert_same_tree(*(OptimizedTreeClassifier().fit(own, y) for own in (X, sparse.csr_array(X))))


def test_a_pruned_tree_is_no_longer_proved():
    model = OptimizedTreeClassifier(max_depth=2, search="exact").fit(*hidden_xor())
    pruned = model.prune(CostComplexity(n_leaves=3))
    assert (model.is_optimal_, pruned.is_optimal_) == (True, False)
    assert pruned.get_n_leaves() <= 3


@pytest.mark.parametrize("search", ["lookahead", "exact"])
@pytest.mark.parametrize("n_calls", [0, 1, 5, 12])
def test_a_search_that_is_stopped_is_no_worse_than_greedy(search, n_calls, monkeypatch):
    """The clock is replaced by a count of the kernel's calls."""
    calls, run_tasks = [], searcher.run_tasks

    def counting(*arguments):
        arguments[4][3].is_stopped[0] |= len(calls) >= n_calls
        calls.append(None)
        run_tasks(*arguments)

    monkeypatch.setattr(searcher, "run_tasks", counting)
    problem = awkward(0, "gini", 3000, missing=True)
    model = OptimizedTreeClassifier(max_depth=5, search=search, leaf_penalty=0, n_jobs=1)
    model.fit(problem.X, problem.y)
    assert not model.is_optimal_
    assert model.get_depth() <= 5
    assert model.score(problem.X, problem.y) >= problem.fit(max_depth=5).score(problem.X, problem.y)


def test_a_stopped_tree_is_finished_only_when_the_threads_are_free(monkeypatch):
    n_idle, run = [], LookAhead.run

    def stopped(self, *arguments):
        self.searcher.unshared.is_stopped[0] = True
        self.complete = lambda *_: n_idle.append(self.queue.n_idle)
        run(self, *arguments)

    monkeypatch.setattr(LookAhead, "run", stopped)
    OptimizedTreeClassifier(n_jobs=2).fit(*hidden_xor())
    assert n_idle == [2]


@pytest.mark.parametrize("verbose", [False, True])
def test_looking_ahead_shows_its_progress_if_asked(verbose, capsys):
    OptimizedTreeClassifier(verbose=verbose).fit(*hidden_xor())
    assert ("Looking ahead: 100%" in capsys.readouterr().err) == verbose


@pytest.mark.parametrize("time_limit", [1e-9, 0.2])
def test_a_time_limit_ends_a_search_of_years(time_limit):
    problem = awkward(0, "gini", 3000)
    model = OptimizedTreeClassifier(max_depth=9, search="exact", leaf_penalty=0)
    assert not model.set_params(time_limit=time_limit).fit(problem.X, problem.y).is_optimal_
    assert model.get_n_leaves() > 20


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_a_long_proof_shows_its_progress_and_stops_at_ctrl_c(monkeypatch, capsys):
    waits, wait, n_threads = [], exact.wait, threading.active_count()

    def interrupting(*arguments):
        waits.append(None)
        if len(waits) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return wait(*arguments)

    monkeypatch.setattr(exact, "wait", interrupting)
    monkeypatch.setattr(exact, "SECONDS_BEFORE_PROGRESS", 0)
    problem = awkward(0, "gini", 3000)
    model = OptimizedTreeClassifier(max_depth=9, search="exact", leaf_penalty=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(problem.X, problem.y)
    assert "Proving" in capsys.readouterr().err
    assert not hasattr(model, "tree_")
    assert threading.active_count() <= n_threads + 1  # tqdm keeps one


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_depth": None}, "max_depth and max_leaf_nodes are both None"),
        ({"search": "best"}, "'search' parameter"),
        ({"leaf_penalty": -1}, "'leaf_penalty' parameter"),
        ({"leaf_penalty": np.inf}, "'leaf_penalty' parameter"),
        ({"time_limit": 0}, "'time_limit' parameter"),
        ({"loss": "errors"}, "'loss' parameter"),
        ({"search": "exact", "max_depth": 40}, "up to 32 levels"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        OptimizedTreeRegressor(**settings).fit(*hidden_xor())


@pytest.mark.parametrize("estimator", [OptimizedTreeClassifier, OptimizedTreeRegressor])
def test_several_outputs_are_refused(estimator):
    X, y = hidden_xor()
    with pytest.raises(ValueError, match="predicts one output"):
        estimator().fit(X, np.column_stack([y, y]))


@pytest.mark.parametrize("limits", [{"max_depth": 10**30}, {"max_leaf_nodes": 10**30}])
def test_limits_that_cannot_be_reached_are_none(limits):
    X, y = hidden_xor(200)
    model = OptimizedTreeClassifier(**{"max_depth": None} | limits).fit(X, y)
    assert model.score(X, y) == 1


def test_the_command_line(tmp_path, capsys):
    X, y = hidden_xor()
    pd.DataFrame(X, columns=["hint", "a", "b"]).assign(y=y).to_csv(tmp_path / "d.csv", index=False)
    options = "--target y --algorithm optimized --search exact --max-depth 2 --folds 0 -o"
    assert main(["fit", str(tmp_path / "d.csv"), *options.split(), str(tmp_path / "m.ftree")]) == 0
    assert "4 leaves, depth 2" in capsys.readouterr().out
    assert fasttree.load(tmp_path / "m.ftree").is_optimal_
