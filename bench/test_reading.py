"""The readable formats. Each is linear in its output if its time per byte does not grow."""

import shutil
import time
from functools import cache, partial

import numpy as np
import pytest
from sklearn import tree as sklearn_tree

import fasttree
from bench import peers, workloads

FORMATS = {
    "to_text": lambda model: model.to_text(),
    "to_rules": lambda model: str(model.to_rules()),
    "to_svg": lambda model: model.to_svg(),
    "to_dot": lambda model: model.to_dot(),
    "to_html": lambda model: model.to_html(),
}
TREES = {
    "1,000 nodes": ("bushy", 1_000),
    "10,000 nodes": ("bushy", 10_000),
    "100,000 nodes": ("bushy", 100_000),
    "300 deep": ("chain", 300),
    "3,000 deep": ("chain", 3_000),
    "500 branches": ("fan", 500),
    "50,000 branches": ("fan", 50_000),
}


def table_for(shape, size):
    if shape == "bushy":  # the synthetic table grows about a node for every six rows
        workload = workloads.synthetic(13 * size // 2)
        return workload.X, workload.y
    x = np.arange(workloads.scaled(size))
    return x[:, np.newaxis], x % 2


@cache
def model_of(tree):
    shape, size = TREES[tree]
    if shape == "fan":
        return fasttree.ID3Classifier(categorical_features=[0]).fit(*table_for(shape, size))
    return fasttree.DecisionTreeClassifier().fit(*table_for(shape, size))


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("method", FORMATS)
def test_reading(race, method, tree):
    """Processor time for each byte of a format's output."""
    model, times = model_of(tree), []
    for _ in range(3):
        start = time.process_time()
        output = FORMATS[method](model)
        times.append(time.process_time() - start)
    race.record(1e9 * min(times) / len(output.encode()), "ns/byte")


@pytest.mark.parametrize("tree", TREES)
def test_explain(race, tree):
    """One row's explanation."""
    race.time(model_of(tree).explain, table_for(*TREES[tree])[0][-1])


PRINTED = {
    "iris": partial(workloads.get, "iris"),
    "10,000 nodes": partial(workloads.synthetic, 65_000),
    "10,000 nodes, regression": partial(workloads.synthetic, 5_000, n_classes=0),
}


@pytest.mark.parametrize("contestant", ["fasttree", "scikit-learn"])
@pytest.mark.parametrize("tree", PRINTED)
@pytest.mark.parametrize("method", ["to_text", "to_dot"])
def test_printing(race, method, tree, contestant):
    """A whole tree, against `export_text` and `export_graphviz`."""
    workload = PRINTED[tree]()
    model = workload.fit(peers.tree(contestant, workload))
    if contestant == "fasttree":
        race.time(FORMATS[method], model)
    else:
        export = sklearn_tree.export_text if method == "to_text" else sklearn_tree.export_graphviz
        race.time(export, model, max_depth=model.get_depth())


ACTIONS = {
    "open": None,
    "unfold all": "document.getElementById('unfold').click()",
    "next lines": "lines.turnTo(Math.floor(lines.items.length * Math.random()))",
    "filter the rules": "document.getElementById('search').value = 'x4'; listRules()",
}


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    file = tmp_path_factory.mktemp("page") / "tree.html"
    file.write_text(model_of("100,000 nodes").to_html(), "utf-8")
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page()
        tab.goto(file.as_uri())
        yield tab


@pytest.mark.parametrize("action", ACTIONS)
def test_page(race, tab, action):
    """The HTML page of a tree of 100,000 nodes in Chromium, up to the finished layout."""
    if ACTIONS[action] is None:
        race.time(tab.reload)
    else:
        race.time(tab.evaluate, f"() => {{ {ACTIONS[action]}; return document.body.offsetHeight }}")
