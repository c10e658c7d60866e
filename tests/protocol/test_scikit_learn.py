"""The estimators pass scikit-learn's checks and work inside its tools."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import ensemble, inspection
from sklearn import tree as scikit_learn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fasttree
from fasttree import DecisionTreeClassifier, DecisionTreeRegressor

ESTIMATORS = [name for name in fasttree.__all__ if name.endswith(("Classifier", "Regressor"))]

# A bootstrap draws rows, so a weight of k is not k copies. scikit-learn's forests fail these too.
FAILED_BY_FORESTS = {
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
}
# This check passes for scikit-learn's own trees only because it sets min_weight_fraction_leaf.
FAILED = {"OptimizedTreeClassifier": {"check_class_weight_classifiers"}}

X, Y = make_classification(300, 6, n_informative=4, n_redundant=0, shuffle=False, random_state=0)
X = X.astype(np.float32)
TARGET = X[:, 0] * X[:, 1] + X[:, 2].astype(float)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, len(Y))

# Nodes this large seldom tie, so both libraries grow the same tree.
SHALLOW = {"max_depth": 2, "min_samples_leaf": 15}


def small(name):
    model = getattr(fasttree, name)()
    return model.set_params(n_estimators=5) if "Forest" in name else model


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore:Skipping check")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_check_estimator(name):
    results = check_estimator(small(name), on_fail=None)
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    assert len(results) > 40
    assert failed.keys() == (FAILED_BY_FORESTS if "Forest" in name else FAILED.get(name, set()))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_signature_starts_from_scikit_learns(name):
    theirs = getattr(scikit_learn, name, None) or getattr(ensemble, name, None)
    if theirs is None:
        pytest.skip("scikit-learn has no such estimator")
    expected = theirs().get_params() | {"categorical_features": "from_dtype"}
    assert getattr(fasttree, name)().get_params().items() >= expected.items()


def test_clone_keeps_parameters_and_drops_the_fit():
    pruning = fasttree.pruning.CostComplexity(n_leaves=3)
    model = DecisionTreeClassifier(pruning=pruning, class_weight={0: 2}).fit(X, Y)
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_search_reaches_the_settings_of_a_pruning():
    model = DecisionTreeClassifier(pruning=fasttree.pruning.CostComplexity())
    search = GridSearchCV(model, {"pruning__n_leaves": [1, 8]}).fit(X, Y)
    assert 1 < search.best_estimator_.get_n_leaves() <= 8
    for wrong in ({"pruning__leaves": 2}, {"pruning": None, "pruning__n_leaves": 2}, {"depth": 1}):
        with pytest.raises(ValueError, match="Invalid parameter"):
            model.set_params(max_depth=1, **wrong)
    assert (model.max_depth, model.pruning) == (None, fasttree.pruning.CostComplexity())


def test_scikit_learn_is_never_imported_unasked():
    script = """if True:
        import sys, fasttree
        model = fasttree.DecisionTreeClassifier()
        try:
            model.predict([[0]])
        except ValueError as error:
            print(type(error).__name__, isinstance(error, AttributeError))
        print(model.fit([[0], [1]], [0, 1]).score([[0]], [0]), model, "sklearn" in sys.modules)
    """
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert output.split() == ["NotFittedError", "True", "1.0", "DecisionTreeClassifier()", "False"]


def test_grid_search_in_worker_processes():
    grid = {"decisiontreeclassifier__max_depth": [1, 2, 3]}
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    serial, parallel = (GridSearchCV(pipeline, grid, n_jobs=n).fit(X, Y) for n in (1, 2))
    scores = parallel.cv_results_["mean_test_score"].tolist()
    assert scores == serial.cv_results_["mean_test_score"].tolist()
    assert len(set(scores)) == 3


def test_grid_search_on_a_frame_with_text_and_holes():
    frame = pd.DataFrame(
        {"side": np.where(Y, "left", "right"), "x": np.where(X[:, 0] > 1, np.nan, 1)}
    )
    search = GridSearchCV(DecisionTreeClassifier(), {"pruning": [None, "pessimistic"]}).fit(
        frame, Y
    )
    assert search.best_score_ == 1
    assert search.feature_names_in_.tolist() == ["side", "x"]
    assert search.best_estimator_.is_categorical_.tolist() == [True, False]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda tree: ensemble.BaggingClassifier(tree, 5, random_state=0),
        lambda tree: ensemble.AdaBoostClassifier(tree, n_estimators=5, random_state=0),
        lambda tree: ensemble.VotingClassifier([("tree", tree)], voting="soft"),
        lambda tree: RFE(tree, n_features_to_select=2),
        lambda tree: make_pipeline(SelectFromModel(tree), clone(tree)),
    ],
    ids=["bagging", "AdaBoost", "voting", "RFE", "selection"],
)
def test_classifier_inside(wrap):
    ours = wrap(DecisionTreeClassifier(**SHALLOW)).fit(X, Y)
    theirs = wrap(scikit_learn.DecisionTreeClassifier(**SHALLOW)).fit(X, Y)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


def test_calibration():
    ours, theirs = (
        CalibratedClassifierCV(estimator(**SHALLOW), cv=3).fit(X, Y, WEIGHTS)
        for estimator in (DecisionTreeClassifier, scikit_learn.DecisionTreeClassifier)
    )
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


@pytest.mark.parametrize("wrapper", [ensemble.BaggingRegressor, ensemble.AdaBoostRegressor])
def test_regressor_inside(wrapper):
    ours, theirs = (
        wrapper(estimator(**SHALLOW), n_estimators=5, random_state=0).fit(X, TARGET)
        for estimator in (DecisionTreeRegressor, scikit_learn.DecisionTreeRegressor)
    )
    assert ours.predict(X) == pytest.approx(theirs.predict(X))


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_inspection(name):
    frame, y = (
        pd.DataFrame(X, columns=list("abcdef"), dtype=float),
        Y if "Classifier" in name else TARGET,
    )

    def inspect(library):
        model = getattr(library, name)(**SHALLOW).fit(frame, y)
        importances = inspection.permutation_importance(model, frame, y, random_state=0).importances
        feature = frame.columns[model.tree_.feature[0]]
        dependence = inspection.partial_dependence(model, frame, [feature], method="brute")
        return np.append(importances, dependence["average"])

    assert inspect(fasttree) == pytest.approx(inspect(scikit_learn))


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("scores_weighted", [False, True])
def test_weights_are_routed(scores_weighted):
    def scores(library):
        model = library.DecisionTreeRegressor(**SHALLOW).set_fit_request(sample_weight="exposure")
        model.set_score_request(sample_weight="exposure" if scores_weighted else False)
        model = pickle.loads(pickle.dumps(model))
        return cross_validate(model, X, TARGET, params={"exposure": WEIGHTS})["test_score"]

    assert scores(fasttree) == pytest.approx(scores(scikit_learn))


@pytest.mark.usefixtures("routing")
def test_weights_without_a_request_fare_as_in_scikit_learn():
    def outcome(library):
        try:
            pipeline = make_pipeline(library.DecisionTreeRegressor(**SHALLOW))
            return pipeline.fit(X, TARGET, sample_weight=WEIGHTS).predict(X)
        except UnsetMetadataPassedError:
            return "refused"

    assert outcome(fasttree) == pytest.approx(outcome(scikit_learn))


def test_bad_requests_are_refused():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        DecisionTreeClassifier().set_fit_request(sample_weight=True)
    with (
        sklearn.config_context(enable_metadata_routing=True),
        pytest.raises(TypeError, match="groups"),
    ):
        fasttree.RandomForestClassifier().set_fit_request(groups=True)
