"""The model files that earlier releases wrote, which every later one must open.

`python -m tests.storage.kept` writes the files that the current format version lacks. It never
replaces one, and the tables must never change. To renew the files of a version that has not been
released, delete its folder first.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import fasttree
from fasttree.pruning import CostComplexity
from fasttree.storage.container import VERSION

FOLDER = Path(__file__).parent / "files"
PRUNING = CostComplexity(cv=5, rule="min", loss="impurity")
FOREST = {"n_estimators": 3, "random_state": 0}
BALANCED = {"class_weight": "balanced", "max_depth": 3}
ADJUSTED = BALANCED | {"monotonic_cst": {"size": 1}}

# For each kind of model: its estimator, its parameters and the labels that it learns.
KINDS = {
    "binary": ("DecisionTreeClassifier", {"class_weight": {"low": 1.5}}, "text"),
    "surrogate": ("DecisionTreeClassifier", {"missing": "surrogate", "max_depth": 3}, "flag"),
    "constrained": ("DecisionTreeClassifier", ADJUSTED, "flag"),
    "weighted_outputs": ("DecisionTreeClassifier", BALANCED, ["code", "other_code"]),
    "costly_rules": ("C50Classifier", {"rules": True, "costs": {"mid": {"low": 3}}}, "text"),
    "pruned": ("DecisionTreeRegressor", {"pruning": PRUNING}, "amount"),
    "two_outputs": ("DecisionTreeClassifier", {"max_depth": 3}, ["code", "other_code"]),
    "regression": ("DecisionTreeRegressor", {"max_depth": 4}, "amount"),
    "optimized": ("OptimizedTreeClassifier", {"costs": {"mid": {"low": 3}}}, "text"),
    "exact": ("OptimizedTreeRegressor", {"search": "exact", "max_depth": 2}, "amount"),
    "multiway": ("ID3Classifier", {}, "code"),
    "fractional": ("C45Classifier", {}, "text"),
    "costs": ("C50Classifier", {"costs": {"mid": {"low": 3}}, "winnow": True}, "text"),
    "boosted": ("C50Classifier", {"trials": 3}, "text"),
    "rules": ("C50Classifier", {"rules": True}, "text"),
    "forest": ("RandomForestClassifier", FOREST | {"oob_score": True}, "text"),
    "regression_forest": ("RandomForestRegressor", FOREST | {"max_depth": 3}, "amount"),
    "ordered": ("DecisionTreeRegressor", {"monotonic_cst": {"grade": 1}, "max_depth": 4}, "amount"),
}


def table(rows):
    """Columns of every type, with missing values, and labels of several types."""
    n = np.asarray(rows)
    X = pd.DataFrame(
        {
            "size": np.where(n % 11 == 0, np.nan, n * 37 % 101 / 7),
            "ratio": (n * 53 % 97 / 13).astype(np.float32),
            "id": 2**53 + n * 29 % 83,
            "hash": np.uint64(2**63) + (n * 17 % 79).astype(np.uint64),
            "is_new": n % 5 < 2,
            "树": pd.Series(np.array(["ash", "elm", "it's", "橡", None, "ash", "elm"])[n % 7]),
            "zip": pd.Categorical(10_000 + n * 3 % 4),
            "day": (np.datetime64("2020-02-27") + n * 7 % 23).astype(object),
            "seen": pd.to_datetime(1_700_000_000 * 10**9 + n * 13 % 31, unit="ns", utc=True),
            "wait": (n * 19 % 41).astype("m8[ms]"),
        }
    )
    X["seen"] = X["seen"].dt.tz_convert("Asia/Kolkata")
    amount = n * 37 % 101 / 25 + (n % 7 % 3) * 2 + (n * 13 % 31 > 15) + n * 29 % 83 / 50
    code = (amount // 3.5).astype(int)
    text = np.array(["low", "mid", "高"])[code]
    labels = {"amount": amount, "code": code, "other_code": n % 2, "text": text, "flag": amount > 5}
    return X, pd.DataFrame(labels)


def graded_table(rows):
    """`table`, with ordered categories of which the first 60 rows leave two unused."""
    X, labels = table(rows)
    n = np.asarray(rows)
    codes = np.where(n % 13 == 0, -1, np.where(n < 60, np.array([0, 1, 3])[n % 7 % 3], n % 5))
    grades = pd.Categorical.from_codes(codes, ["XS", "S", "M", "L", "XL"], ordered=True)
    return X.assign(grade=grades), labels


def fit(kind):
    estimator, parameters, target = KINDS[kind]
    X, labels = (graded_table if kind == "ordered" else table)(range(60))
    return getattr(fasttree, estimator)(**parameters).fit(X, labels[target])


def behaviour(model):
    """What a model predicts for new rows, and a few of the facts that it holds, as plain values."""
    X, _ = graded_table(range(55, 80))
    facts = {"predict": model.predict(X), "feature_names_in_": model.feature_names_in_}
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(X)
        facts["predict_proba"] = np.hstack(shares) if isinstance(shares, list) else shares
    for name in ("feature_importances_", "pruning_table_", "oob_score_", "estimators_samples_"):
        if hasattr(model, name):
            facts[name] = getattr(model, name)
    if hasattr(model, "classes_") and len(getattr(model, "estimators_", [model])) == 1:
        facts["confidences"] = [rule.confidence for rule in model.to_rules()]
    plain = {name: np.asarray(value).tolist() for name, value in facts.items()}
    return json.loads(json.dumps(plain))


def write_missing_files():
    for kind in KINDS:
        path = FOLDER / f"version{VERSION}" / f"{kind}.ftree"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            model = fit(kind)
            model.save(path)
            path.with_suffix(".json").write_text(json.dumps(behaviour(model)) + "\n")


if __name__ == "__main__":
    write_missing_files()
