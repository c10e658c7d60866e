"""The page and the picture in headless Chromium."""

import shutil

import numpy as np
import pytest

from fasttree.pruning.cross_validation import TABLE
from tests.reading.kinds import KINDS, MARKUP, NAMES, model_of

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

# The texts and bars that overlap another, or lie outside the picture. A text's box is as wide as
# the browser sets its characters, and one em high, since fonts claim any height.
CLASHES = """() => {
    const svg = document.querySelector("svg"), frame = svg.viewBox.baseVal;
    const extent = (text) => {
        const length = text.getNumberOfChars();
        const cells = Array.from({length}, (_, n) => text.getExtentOfChar(n));
        const x = Math.min(...cells.map((cell) => cell.x));
        const width = Math.max(...cells.map((cell) => cell.x + cell.width)) - x;
        const height = parseFloat(getComputedStyle(text).fontSize);
        return {x, y: text.y.baseVal[0].value - 0.8 * height, width, height};
    };
    const shapes = [...svg.querySelectorAll("text, g > title + rect")];
    const boxes = shapes.map((shape) => {
        const {x, y, width, height} = shape.tagName === "text" ? extent(shape) : shape.getBBox();
        const top = y + svg.getScreenCTM().inverse().multiply(shape.getScreenCTM()).f;
        return {left: x, right: x + width, top, bottom: top + height};
    });
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    const clashes = (a) => a.right > frame.width || a.bottom > frame.height || a.top < 0
        || boxes.some((b) => a !== b && meet(a, b));
    return shapes.filter((_, index) => clashes(boxes[index])).map((shape) => shape.outerHTML);
}"""


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(offline=True)
        try:
            page.set_content("<input>")
        except playwright.Error:
            pytest.skip("Chromium aborts on any form control, as it does where it finds no font")
        yield page
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Open a page, and fail if it reports an error or asks for anything else."""
    file, troubles = tmp_path / "page.html", []
    listeners = {
        "pageerror": lambda error: troubles.append(error),
        "console": lambda message: troubles.append(message.text),
        "request": lambda request: request.url == file.as_uri() or troubles.append(request.url),
    }

    def show(page):
        file.write_text(page, "utf-8")
        tab.goto(file.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert troubles == []


def conditions(tab):
    return tab.locator(".line .condition").all_text_contents()


def rules(tab):
    return tab.locator("#rules td:first-child").all_text_contents()


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_has_the_models_rules(show, kind):
    model = model_of(kind)
    tab = show(model.to_html())
    tab.select_option("#order", "In the tree's order")
    assert rules(tab) == [rule.premise for rule in model.to_rules()[:25]]
    assert tab.evaluate(CLASHES) == []


@pytest.mark.parametrize("kind", ["binary", "names", "fractional"])
@pytest.mark.parametrize("font", ["", "font-family: monospace", "font-size-adjust: 1"])
def test_labels_keep_to_their_room_in_any_font(show, kind, font):
    """The last font is whatever the machine has, with glyphs of about twice the size."""
    page = f'<meta charset="utf-8"><style>text {{ {font} }}</style>{model_of(kind).to_svg()}'
    assert show(page).evaluate(CLASHES) == []


def test_folding_by_mouse_and_keys(show):
    tab = show(model_of("binary").to_html())
    tab.click("#fold")
    assert conditions(tab) == ["all rows", "x <= 24 or missing", "x > 24"]
    tab.click("#branch1")
    assert conditions(tab)[2:] == ["x <= 11 or missing", "x > 11", "x > 24"]
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight"):
        tab.keyboard.press(key)
    assert tab.text_content("#selected").startswith("11 < x <= 17")
    for key in ("Home", "ArrowLeft"):
        tab.keyboard.press(key)
    assert conditions(tab) == ["all rows"]


def test_a_deep_tree_is_drawn_a_screen_at_a_time(show):
    tab = show(model_of("deep").to_html())
    tab.click("#unfold")
    tab.evaluate("document.getElementById('tree').scrollTop = 1e9")
    playwright.expect(tab.locator(".line .condition").last).to_have_text("x > 2999")
    assert len(conditions(tab)) < 40


def test_a_rule_can_be_found_and_shown_in_the_tree(show):
    tab = show(model_of("deep").to_html())
    tab.click("#next")
    assert tab.text_content("#range") == "26 to 50 of 3,001"
    tab.fill("#search", "X <= 2500")
    assert rules(tab) == ["2499 < x <= 2500"]
    tab.click("#rules tr")
    assert tab.text_content("[aria-selected=true] .condition") == "x <= 2500"
    tab.fill("#search", "x > 2500")  # on the path of 500 leaves, but merged away in each rule
    assert tab.text_content("#range") == "No rule matches"


def test_names_stay_text(show):
    tab = show(model_of("names").to_html(title=MARKUP))
    assert tab.title() == MARKUP
    assert tab.locator("img").count() == 0
    for part in ("#tree", "#rules", "#importances"):
        assert [name for name in NAMES if name not in tab.text_content(part)] == []


def test_the_curve_marks_the_chosen_size(show, monkeypatch):
    model = model_of("binary")
    assert show(model.to_html()).locator("#curve").count() == 0
    rows = [(0, 90, 0, 0.3, 0.01, 0), (0.1, 50, 0.1, 0.2, 0.01, 1), (0.2, 1, 0.5, 0.5, 0.01, 0)]
    table = np.array([(*row, "errors") for row in rows], TABLE)
    monkeypatch.setattr(model, "pruning_table_", table, raising=False)
    assert "chosen: 50 leaves" in show(model.to_html()).text_content("#curve")
