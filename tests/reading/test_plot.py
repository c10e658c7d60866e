import sys
from itertools import combinations

import pytest

from tests.reading.kinds import X, model_of
from tests.reading.test_formats import texts_of
from tests.reading.trees import build, cut, fitted, split


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


@pytest.mark.parametrize("kind", ["multiway", "fractional", "regression", "one leaf"])
def test_a_plot_has_the_texts_of_the_svg(pyplot, kind):
    ax = model_of(kind).plot(node_numbers=True)
    ax.figure.canvas.draw()
    expected = texts_of(model_of(kind).to_svg(node_numbers=True))
    assert sorted(text.get_text() for text in ax.texts) == sorted(expected)


@pytest.mark.parametrize("inches", [4, 12])
def test_texts_are_scaled_to_the_given_axes(pyplot, inches):
    figure, ax = pyplot.subplots(figsize=(inches, inches), dpi=200)
    assert model_of("fractional").plot(ax, label=1) is ax
    figure.canvas.draw()
    boxes = [text.get_window_extent().padded(-1) for text in ax.texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert max(box.x1 for box in boxes) <= ax.bbox.x1


def test_names_are_not_read_as_mathematics(pyplot):
    name = r"$\nonsense{$"
    ax = fitted(build(X, split(cut(0, 1, 3), [1, 0], [0, 1])), [name, "b"]).plot()
    ax.figure.canvas.draw()
    assert name in [text.get_text() for text in ax.texts]


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "fasttree.export.visual.plot", raising=False)
    with pytest.raises(ImportError, match=r"pip install 'fasttree\[plot\]'"):
        model_of("one leaf").plot()
