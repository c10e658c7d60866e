import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.reading.kinds import KINDS, MARKUP, NAMES, X, alternating, chain, model_of
from tests.reading.trees import build, fitted

SVG = "{http://www.w3.org/2000/svg}"
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def texts_of(svg):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def drawn_by_graphviz(source):
    return subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_shows_every_end(kind):
    model = model_of(kind)
    n_ends = model.tree_.n_leaves + (kind == "multiway")
    parents = data_of(model.to_html())["parent"]
    assert model.to_text().count(" -> ") == n_ends
    assert len(model.to_rules()) == n_ends
    assert sum(text.endswith(" \u2192") for text in texts_of(model.to_svg())) == n_ends
    assert len(re.findall(r'fillcolor="#', model.to_dot())) == n_ends
    assert len(set(range(len(parents))) - set(parents)) == n_ends


@needs_graphviz
@pytest.mark.parametrize("kind", KINDS)
def test_graphviz_reads_the_source(kind):
    assert drawn_by_graphviz(model_of(kind).to_dot(max_depth=8)).stderr == b""


@pytest.mark.parametrize("name", [*NAMES, MARKUP])
def test_names_are_shown_as_written(name):
    model = model_of("names")
    table = ElementTree.fromstring(model.to_rules()._repr_html_())
    assert name in model.to_text()
    assert name in str(model.to_rules())
    assert name in "".join(table.itertext())
    assert name in "".join(ElementTree.fromstring(model.to_svg()).itertext())
    assert name in "".join(ElementTree.fromstring(model._repr_html_()).itertext())
    assert name in "".join(data_of(model.to_html())["texts"])


@needs_graphviz
def test_graphviz_shows_names_as_written():
    shown = texts_of(drawn_by_graphviz(model_of("names").to_dot()).stdout)
    assert {*NAMES, MARKUP} <= set(shown)


@pytest.mark.parametrize("method", ["to_text", "to_rules", "to_svg", "to_dot", "to_html"])
def test_output_grows_no_faster_than_a_chain(method):
    small = fitted(build(X, chain(301, alternating)))
    sizes = [len(str(getattr(model, method)())) for model in (small, model_of("deep"))]
    assert sizes[1] < 12 * sizes[0]


def test_a_picture_has_a_legend_and_branches_as_wide_as_their_rows():
    svg = model_of("fractional").to_svg()
    widths = [float(width) for width in re.findall(r'<path [^>]*stroke-width="(.*?)"', svg)]
    assert texts_of(svg)[:2] == ["0", "1"]
    assert widths == pytest.approx(
        [1.2 + 13 * rows / 9 for rows in (3.25, 5.75, 1.5, 2.25, 2)], abs=0.1
    )


def test_no_two_classes_of_a_legend_look_alike():
    svg = model_of("many classes").to_svg()
    fills = [rect.get("fill") for rect in ElementTree.fromstring(svg).findall(f"{SVG}rect")[1:]]
    assert len(set(fills)) == len(fills) == 29
    assert "12 other classes" in texts_of(svg)


@pytest.mark.parametrize("limit", [{"max_depth": 1}, {"max_leaves": 2}])
def test_a_folded_page_holds_no_deeper_cut(limit):
    assert set(re.findall(r"x (?:&gt;|>) (\d+)", model_of("binary").to_html(**limit))) == {"24"}


def test_a_notebook_gets_a_screenful():
    model = model_of("deep")
    assert model_of("binary")._repr_html_().count("bold") == 20
    assert int(re.search(r'<svg [^>]*width="(\d+)"', model._repr_html_())[1]) < 1400
    assert "leaves folded" in model._repr_html_()
    assert "The first 100 of 3,001 rules" in repr(model.to_rules())
    assert model.to_svg(max_depth=1)._repr_svg_().startswith("<svg")
