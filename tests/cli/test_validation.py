"""`fit --group` and `--time` tell the truth where random folds flatter; `evaluate` adds scores."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import fasttree


def error_of(out):
    return float(re.search(r"this model +([\d.]+)% wrong", out)[1])


def visits():
    """Each customer's label is a coin toss, which a tree can only memorise."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"who": range(80), "x": rng.random(80), "y": rng.choice(["a", "b"], 80)})
    return table[np.arange(80).repeat(5)]


def test_groups_choose_the_folds_of_pruning_and_of_the_estimate(run):
    visits().write_csv("data.csv")
    assert error_of(run("fit", "data.csv", "-t", "y", "--ignore", "who", "-o", "random").out) < 10
    _, out, err = run("fit", "data.csv", "-t", "y", "--group", "who", "-o", "grouped")
    assert "Expected error on new groups (5-fold" in out
    assert "80 groups" in err
    low, high = map(float, re.search(r"interval ([\d.]+)% to ([\d.]+)%", out).groups())
    assert low < 50 < high
    assert high - low == pytest.approx(21, abs=1)  # as for 80 rows, not 400
    grouped = fasttree.load("grouped")
    assert grouped.feature_names_in_.tolist() == ["x"]
    assert grouped.get_n_leaves() < fasttree.load("random").get_n_leaves() / 4


@pytest.mark.parametrize("algorithm", ["forest", "c45", "c50"])
def test_every_algorithm_is_estimated_by_group(run, algorithm):
    visits().write_parquet("data.parquet")
    options = "--group", "who", "--use", "who", "--algorithm", algorithm, "-o", "m", "--folds", 2
    assert error_of(run("fit", "data.parquet", "-t", "y", *options).out) > 30
    assert fasttree.load("m").n_features_in_ == 2


@pytest.mark.parametrize("time", ["date", "year,month", "quarter"])
def test_time_shows_that_a_rule_does_not_last(run, time):
    """The rule turns round each year, which `drift` gives away only to random folds."""
    rng = np.random.default_rng(0)
    year, month, x = rng.permutation(600) // 100, rng.integers(1, 13, 600), rng.random(600)
    columns = {"year": 2010 + year, "month": month, "drift": year, "x": x}
    table = pl.DataFrame(columns | {"y": (x > 0.3) == year % 2}).with_columns(
        date=pl.date("year", "month", 20).dt.strftime("%d/%m/%Y"),
        quarter=pl.format("{}Q{}", "year", (pl.col("month") + 2) // 3),
    )
    table["drift", "x", "y"].write_csv("plain.csv")
    table["drift", "x", "y", *time.split(",")].write_csv("data.csv")
    assert error_of(run("fit", "plain.csv", "-t", "y").out) < 10
    out = run("fit", "data.csv", "-t", "y", "--time", time, "--pruning", "none").out
    assert "later rows (5 periods, each predicted from the earlier ones)" in out
    assert error_of(out) > 80


def test_two_periods_are_enough_in_regression(run):
    rows = b"t,x,y\n2,1,3.5\n2,1,3.5\n1,1,1.5\n1,1,1.5\n"
    assert "RMSE 2" in run("fit", "-", "-t", "y", "--time", "t", stdin=rows).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--group", "y"], "is the target"),
        (["--group", "gaps"], "'gaps' is missing in 1 row, such as row 2"),
        (["--time", "month"], "text such as 'May', whose order is unknown"),
        (["--time", "same"], "all rows have the same 'same'"),
        (["--time", "when"], "--time: there is no column 'when'"),
        (["--time", "x", "--group", "x"], "not allowed with"),
    ],
)
def test_unusable_folds_are_refused(refusal, options, message):
    rows = b"x,gaps,month,same,y\n1,p,May,1,a\n2,,June,1,b\n3,q,May,1,a\n"
    assert message in refusal("fit", "-", "-t", "y", *options, stdin=rows)


def labelled(seed, n_rows, classes):
    rng = np.random.default_rng(seed)
    x = rng.random(n_rows)
    at = (x**2 + rng.normal(0, 0.3, n_rows)).clip(0, 0.99) * len(classes)
    return pl.DataFrame({"x": x, "y": np.take(classes, at.astype(int))})


@pytest.mark.parametrize("classes", [[False, True], [1, 2, 3], ["a", "b"]], ids=str)
def test_scores_and_segments_agree_with_the_library(run, small_batches, classes):
    old, new = labelled(0, 300, classes), labelled(1, 3500, classes)
    model = fasttree.DecisionTreeClassifier(max_depth=4).fit(old[["x"]], old["y"])
    model.save("m")
    new.write_csv("new.csv")
    out = run("evaluate", "m", "new.csv", "--segments", "--label", classes[0]).out
    y, probabilities = new["y"], model.predict_proba(new)
    ranked = probabilities if len(classes) > 2 else probabilities[:, 1]
    expected = (
        100 * metrics.balanced_accuracy_score(y, model.predict(new)),
        metrics.roc_auc_score(y, ranked, multi_class="ovr"),
        metrics.log_loss(y, probabilities),
    )
    found = list(map(float, re.findall(r"\d+\.\d+", out.splitlines()[1])))
    assert found == pytest.approx(expected, rel=3e-4)
    assert out.endswith(f"\nSegments\n{model.segments(new, y, label=classes[0])}\n")


def test_segments_need_one_tree_and_a_known_label(run, refusal):
    labelled(0, 50, ["a", "b"]).write_csv("data.csv")
    run("fit", "data.csv", "-t", "y", "--algorithm", "forest", "--trees", 3, "-o", "m")
    assert "m has 3" in refusal("evaluate", "m", "data.csv", "--segments")
    assert "not a class" in refusal("evaluate", "m", "data.csv", "--segments", "--label", "c")
    assert "--label applies only" in refusal("evaluate", "m", "data.csv", "--label", "a")


def test_the_report_is_the_page_with_these_rows(run, refusal, tmp_path):
    old, new = labelled(0, 200, ["a", "b"]), labelled(1, 200, ["a", "b"])
    old.write_csv("old.csv")
    new.write_csv("new.csv")
    run("fit", "old.csv", "-t", "y", "--folds", 0, "-o", "m")
    run("evaluate", "m", "new.csv", "--report", "page.html", "--label", "a")
    expected = fasttree.load("m").to_html(title="y", label="a", X=new, y=new["y"])
    assert (tmp_path / "page.html").read_bytes() == expected.encode()
    assert "would be lost" in refusal("evaluate", "m", "new.csv", "--report", "new.csv")
    run("fit", "old.csv", "-t", "y", "--algorithm", "c50", "--rules", "--folds", 0, "-o", "m")
    assert "Use --segments" in refusal("evaluate", "m", "new.csv", "--report", "page.html")
