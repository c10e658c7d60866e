"""The page and the picture in headless Chromium."""

import shutil
import subprocess

import pytest

from fasttree.inputs.schema import ColumnType
from tests.reading.kinds import KINDS, MARKUP, NAMES, model_of
from tests.reading.trees import build, categories, cut, fitted, groups, split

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

# Whether the selected line is in the window, with nothing over it.
IS_IN_SIGHT = """() => {
    const line = document.querySelector("[aria-selected=true]");
    const {left: x, top, bottom} = line.getBoundingClientRect();
    return [top + 2, bottom - 2].every((y) => line.contains(document.elementFromPoint(x + 9, y)));
}"""
TOWNS = [f"town {number:02}" for number in range(60)]


def towns():
    columns = {"home": categories(*TOWNS), "customer_service_calls": ColumnType("int")}
    calls = split(cut(1, 3, 4), [3, 13], [4, 0])
    root = split(groups(0, range(30), range(30, 60)), calls, [4, 16], missing=1)
    return fitted(build(columns, root), ["leaves", "stays"])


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

    def show(page, width=1280):
        tab.set_viewport_size({"width": width, "height": 600})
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
    return tab.locator("#rules .premise").all_text_contents()


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_has_the_models_rules(show, kind):
    model = model_of(kind)
    tab = show(model.to_html())
    tab.select_option("#order", "In the tree's order")
    premises = [rule.premise.replace("always", "all rows") for rule in model.to_rules()[:25]]
    assert rules(tab) == premises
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
    tab.click("#branch1 .condition")
    assert len(conditions(tab)) == 3
    assert tab.text_content("#selected").startswith("[1] x <= 24 or missing")
    tab.click("#branch1 .toggle")
    assert conditions(tab)[2:] == ["x <= 11 or missing", "x > 11", "x > 24"]
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight"):
        tab.keyboard.press(key)
    assert "] 11 < x <= 17" in tab.text_content("#selected")
    for key in ("Home", "ArrowLeft"):
        tab.keyboard.press(key)
    assert conditions(tab) == ["all rows"]


def test_a_deep_tree_is_drawn_a_page_at_a_time(show):
    tab = show(model_of("deep").to_html())
    tab.click("#unfold")
    assert len(conditions(tab)) == 200
    tab.press("#tree", "End")
    assert conditions(tab)[-1] == "x > 2999"


@pytest.mark.parametrize("width", [1280, 375])
def test_the_keyboards_selection_stays_in_sight(show, width):
    tab = show(model_of("binary").to_html(), width)
    tab.click("#unfold")
    for key in ["End", "ArrowUp", "Home", *["ArrowDown"] * 25]:
        tab.press("#tree", key)
        assert tab.evaluate(IS_IN_SIGHT), key


def test_a_rule_can_be_found_and_shown_in_the_tree(show):
    tab = show(model_of("deep").to_html())
    tab.click("#rule-pager >> text=Next")
    assert tab.text_content("#rule-pager span") == "Rules 26 to 50 of 3,001"
    tab.fill("#search", "X <= 2500")
    assert rules(tab) == ["2499 < x <= 2500"]
    tab.dblclick("#rules .premise")  # marks a word, and goes nowhere
    assert tab.text_content("[aria-selected=true] .condition") == "all rows"
    tab.press("#rules .number", "Enter")
    assert tab.text_content("[aria-selected=true] .condition") == "x <= 2500"
    assert tab.evaluate(IS_IN_SIGHT)
    tab.fill("#search", "x > 2500")  # on the path of 500 leaves, but merged away in each rule
    assert tab.text_content("#rule-pager span") == "No rule matches"


def test_a_list_of_30_categories_opens(show):
    tab = show(towns().to_html())
    for part in ("#tree", "#rules"):
        assert "town 29" not in tab.text_content(part)
    tab.press("#branch1 >> text=22 more", "Enter")
    assert conditions(tab)[1] == f"home in {{{', '.join(TOWNS[:30])}}}"
    tab.click("#rules >> text=22 more >> nth=0")
    assert "town 29" in tab.text_content("#rules")


@pytest.mark.parametrize(
    ("query", "nodes"),
    [
        ("town 29", ["[3]", "[4]"]),
        ("Customer service", ["[3]", "[4]"]),
        ("town 29} and customer_service_calls > 3", ["[4]"]),
        ("calls>3 home", ["[4]"]),
        ("calls > 4", []),
    ],
)
def test_the_filter_reads_whole_rules(show, query, nodes):
    tab = show(towns().to_html())
    tab.fill("#search", query)
    assert sorted(tab.locator("#rules .number").all_text_contents()) == nodes
    assert ("town 29" in tab.text_content("#rules")) >= ("29" in query)


def test_the_rules_of_one_class_can_be_listed_and_ordered(show):
    tab = show(towns().to_html())
    numbers = tab.locator("#rules .number").all_text_contents
    assert numbers() == ["[4]", "[2]", "[3]"]
    tab.select_option("#order", "Highest rate of \u201cstays\u201d first")
    tab.select_option("#predicted", label="Predicts stays")
    assert numbers() == ["[3]", "[2]"]


def test_after_going_back_the_controls_and_the_list_agree(show):
    tab = show(towns().to_html())
    tab.fill("#search", "calls > 3")
    tab.select_option("#order", "Most rows first")
    tab.goto("about:blank")
    tab.go_back()
    listed = rules(tab)
    tab.dispatch_event("#search", "input")
    assert rules(tab) == listed


def test_a_phone_shows_every_condition_whole(show):
    X = {"home": ["town 00", "town 40"], "customer_service_calls": [9, 0]}
    tab = show(towns().to_html(X=X, y=["leaves", "stays"]), 375)
    assert tab.evaluate("document.documentElement.scrollWidth") == 375
    sizes = "(all) => all.map((one) => [one.clientWidth, one.scrollWidth])"
    for shown, needed in tab.locator(".row :is(.condition, .premise)").evaluate_all(sizes):
        assert shown == needed > 0
    scales = tab.locator("svg").evaluate_all("(all) => all.map((one) => one.getScreenCTM().a)")
    assert len(scales) == 2
    assert min(scales) > 0.79


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_a_pdf_has_every_line_and_no_control(show):
    tab = show(model_of("binary").to_html())
    read = subprocess.run(["pdftotext", "-", "-"], input=tab.pdf(), capture_output=True, check=True)
    text = read.stdout.decode()
    assert [node for node in range(99) if f"[{node}]" not in text] == []
    assert "Unfold" not in text


def test_printing_draws_every_line_and_rule_and_then_folds_again(show):
    tab = show(model_of("binary").to_html())
    tab.click("#fold")
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert (len(conditions(tab)), len(rules(tab))) == (99, 50)
    tab.evaluate("dispatchEvent(new Event('afterprint'))")
    assert (len(conditions(tab)), len(rules(tab))) == (3, 25)


def test_each_line_gives_one_rate_for_training_and_held_out_rows(show):
    X = {"home": ["town 00"] * 4, "customer_service_calls": [0, 9, 9, 9]}
    tab = show(towns().to_html(X=X, y=["stays", "leaves", "leaves", "stays"]))
    said = [
        text.removesuffix(" \u201cleaves\u201d")
        for text in tab.locator(".line .figure").all_text_contents()
    ]
    assert list(zip(said[::2], said[1::2], strict=True)) == [
        ("27.5% of 40 rows are", "50% of 4 rows are"),
        ("35% of 20 rows are", "50% of 4 rows are"),
        ("18.8% of 16 rows are", "0% of 1 row is"),
        ("100% of 4 rows are", "66.7% of 3 rows are"),
        ("20% of 20 rows are", "no rows"),
    ]


def test_names_stay_text(show):
    tab = show(model_of("names").to_html(title=MARKUP))
    assert tab.title() == MARKUP
    assert tab.locator("img").count() == 0
    for part in ("#tree", "#rules", "#importances"):
        assert [name for name in NAMES if name not in tab.text_content(part)] == []
