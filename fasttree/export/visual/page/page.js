"use strict";
// A branch is its place in a depth-first walk, so a subtree is the range from it to `end`.
// The model's words reach the page only as text nodes.

const LINES_A_PAGE = 200;
const RULES_A_PAGE = 25;
const FIRST_LINES = 60; // the tree opens with at most this many, or with the root's branches
const MOST_PRINTED = 2000; // of lines, and of rules

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { parent, texts } = data;
const size = parent.length;
const say = (field, branch) => texts[data[field][branch]];
const count = (number) => number.toLocaleString("en");
let isPrinting = false;

const depth = new Int32Array(size);
const end = Int32Array.from(parent, (_, branch) => branch + 1);
for (let branch = 1; branch < size; branch++) depth[branch] = depth[parent[branch]] + 1;
for (let branch = size - 1; branch > 0; branch--) {
  end[parent[branch]] = Math.max(end[parent[branch]], end[branch]);
}
const hasChildren = (branch) => end[branch] > branch + 1;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function link(text, action) {
  const made = element("button", "link", text);
  made.onclick = (event) => (event.stopPropagation(), action());
  return made;
}

// A long list, of which only a page exists as elements.
class Pages {
  items = [];
  first = 0;

  constructor(list, pager, length, noun, drawItem) {
    Object.assign(this, { list, pager, length, noun, drawItem });
    [this.previous, this.next, this.range] = pager.children;
    this.previous.onclick = () => this.turnTo(this.first - length);
    this.next.onclick = () => this.turnTo(this.first + length);
  }

  turnTo(place) {
    this.first = place - (place % this.length);
    this.draw();
  }

  draw() {
    const [first, length] = isPrinting ? [0, MOST_PRINTED] : [this.first, this.length];
    const shown = this.items.slice(first, first + length);
    const all = this.items.length;
    this.list.replaceChildren(...shown.map((item) => this.drawItem(item, shown)));
    const range = `${this.noun}s ${count(first + 1)} to ${count(first + shown.length)}`;
    this.range.textContent = all ? `${range} of ${count(all)}` : "No rule matches";
    this.previous.hidden = this.next.hidden = shown.length === all;
    this.previous.disabled = first === 0;
    this.next.disabled = first + length >= all;
  }
}

// Conditions.

const OPERATOR_WITH_VALUE = /(^\S+ <(?= )|(?<= )(?:<=|>|!?=|(?:not )?in(?= \{)) \S+)/;
const wholeLists = new Set(); // the texts whose list of categories the reader has opened

function unbroken(text) {
  const parts = text.split(OPERATOR_WITH_VALUE);
  return parts.map((part, index) => (index % 2 ? element("span", "unbroken", part) : part));
}

// A long list of categories ends in a link to the rest, unless one of `words` is among those.
function conditionText(text, words = []) {
  const short = data.shortened[text];
  const isHidden = (word) => plain(texts[text]).includes(word) && !plain(short).includes(word);
  if (!short || isPrinting || wholeLists.has(text) || words.some(isHidden)) {
    return element("span", "", ...unbroken(texts[text]));
  }
  const [, head, more, tail] = short.match(/^(.*)(\.\.\. [\d,]+ more)(.*)$/);
  const opener = link(more, () => {
    wholeLists.add(text);
    made.closest("[tabindex]")?.focus({ preventScroll: true });
    made.replaceWith(conditionText(text));
  });
  const made = element("span", "", ...unbroken(head), opener, tail);
  return made;
}

// The path's conditions, one for each feature, joined by "and".
function premise(branch, words) {
  const path = [];
  for (let step = branch; step > 0; step = parent[step]) path.push(step);
  const terms = new Map(path.reverse().map((step) => [data.feature[step], data.term[step]]));
  const parts = [...terms.values()].flatMap((term) => {
    const needsBrackets = terms.size > 1 && texts[term].endsWith(" or missing");
    const text = conditionText(term, words);
    const made = element("span", "term", ...(needsBrackets ? ["(", text, ")"] : [text]));
    return [element("span", "faint", " and "), made];
  });
  return element("span", "premise", ...(branch ? parts.slice(1) : [say("condition", 0)]));
}

// Figures. A bar's `parts` alternate swatches and their lengths in thousandths.

function bar(parts) {
  const made = element("span", "bar");
  for (let index = 0; index < parts.length; index += 2) {
    const [, colour, texture] = data.swatches[parts[index]];
    const part = made.appendChild(element("i", `texture${texture}`));
    Object.assign(part.style, { backgroundColor: colour, width: `${parts[index + 1] / 10}%` });
  }
  return made;
}

function shareOf(swatch, branch) {
  const parts = data.bar[branch];
  const index = parts.findIndex((part, place) => place % 2 === 0 && part === swatch);
  return index < 0 ? 0 : parts[index + 1] / 1000;
}

function figure(name, sentence, parts) {
  const [, number, rest] = sentence.match(/^(-?\d\S*)?(.*)$/);
  const words = element("span", "", element("b", "", number ?? ""), rest);
  words.dataset.name = name;
  return element("span", "figure", bar(parts), words);
}

function row(className, branch, ...start) {
  const prediction = element("span", "prediction", say("prediction", branch));
  prediction.dataset.name = "Predicts";
  if (data.folded[branch]) prediction.append(element("small", "", data.folded[branch]));
  const cells = [figure("Training", say("training", branch), data.bar[branch])];
  if (data.heldOut) cells.push(figure("Held out", say("heldOut", branch), data.heldOutBar[branch]));
  return element("div", `row ${className}`, element("span", "", ...start), ...cells, prediction);
}

// The folding tree.

const tree = byId("tree");
const isOpen = new Uint8Array(size);
const lines = new Pages(tree, byId("line-pager"), LINES_A_PAGE, "Line", line);
let selected = 0;

// A printout has the whole tree, if that is not too long.
const showsChildren = (branch) => isOpen[branch] || (isPrinting && size <= MOST_PRINTED);

function listLines() {
  lines.items = [];
  for (let branch = 0; branch < size; branch = showsChildren(branch) ? branch + 1 : end[branch]) {
    lines.items.push(branch);
  }
}

function line(branch, shown) {
  // Deep in a tree, the indent that all the lines of a page share is left out.
  shown.skipped ??= Math.max(0, Math.min(...shown.map((other) => depth[other])) - 4);
  const [indent, toggle] = [element("span", "indent"), element("span", "toggle")];
  indent.style.setProperty("--depth", depth[branch] - shown.skipped);
  const number = element("span", "number", `[${data.node[branch]}]`);
  const condition = element("span", "condition", conditionText(data.condition[branch]));
  const made = row("line", branch, indent, toggle, number, condition);
  made.id = `branch${branch}`;
  made.role = "treeitem";
  made.ariaLevel = depth[branch] + 1;
  made.ariaSelected = branch === selected;
  if (hasChildren(branch)) made.ariaExpanded = Boolean(showsChildren(branch));
  made.onclick = () => select(branch);
  toggle.onclick = () => ((isOpen[branch] ^= 1), reveal(branch));
  return made;
}

// This draws no line again, so text that the reader is marking stays marked.
function select(branch) {
  selected = branch;
  for (const one of tree.children) one.ariaSelected = one.id === `branch${branch}`;
  tree.setAttribute("aria-activedescendant", `branch${branch}`);
  const facts = [`In training, ${say("training", branch)}.`];
  if (data.heldOut) facts.push(`Held out, ${say("heldOut", branch)}.`);
  if (!hasChildren(branch)) facts.push(`The tree predicts ${say("prediction", branch)}.`);
  const mix = data.classes.flatMap((name, swatch) => {
    const share = shareOf(swatch, branch);
    return share ? [`${name} ${+(100 * share).toFixed(1)}%`] : [];
  });
  if (data.classes.length > 2 && mix.length) facts.push(`Training classes: ${mix.join(", ")}.`);
  byId("selected").replaceChildren(
    element("p", "", element("b", "", `[${data.node[branch]}] `, premise(branch))),
    element("p", "", facts.join(" ")),
    element("p", "faint", say("details", branch)),
  );
}

// Unfold the lines above a branch, turn to its page and select it.
function reveal(branch) {
  for (let step = parent[branch]; step >= 0; step = parent[step]) isOpen[step] = 1;
  const nBefore = lines.items.length;
  listLines();
  const isDrawn = lines.items.length === nBefore && byId(`branch${branch}`);
  if (!isDrawn) lines.turnTo(lines.items.indexOf(branch));
  select(branch);
}

function goTo(branch) {
  reveal(branch);
  tree.focus({ preventScroll: true });
  byId(`branch${branch}`).scrollIntoView({ block: "nearest" });
}

function openToDepth(limit) {
  depth.forEach((level, branch) => (isOpen[branch] = level < limit));
}

const neighbour = (step) => lines.items[lines.items.indexOf(selected) + step] ?? selected;
const isUnfolded = () => isOpen[selected] && hasChildren(selected);
function setOpen(state) {
  isOpen[selected] = state;
  return selected;
}

// Each gives the branch to select.
const KEYS = new Map(Object.entries({
  ArrowDown: () => neighbour(1),
  ArrowUp: () => neighbour(-1),
  ArrowRight: () => (isUnfolded() ? selected + 1 : setOpen(1)),
  ArrowLeft: () => (isUnfolded() ? setOpen(0) : Math.max(parent[selected], 0)),
  Enter: () => setOpen(!isOpen[selected]),
  Home: () => 0,
  End: () => lines.items.at(-1),
}));

function startTree() {
  tree.onkeydown = (event) => {
    const isShortcut = event.altKey || event.ctrlKey || event.metaKey;
    if (event.target !== tree || isShortcut || !KEYS.has(event.key)) return;
    event.preventDefault();
    goTo(KEYS.get(event.key)());
  };
  byId("unfold").onclick = () => (openToDepth(size), reveal(selected));
  byId("fold").onclick = () => (openToDepth(1), reveal(0));
  byId("legend").append(
    ...data.swatches.map(([name], swatch) => element("span", "", bar([swatch, 1000]), name)),
  );
  openToDepth(Math.max(1, (depth.slice().sort()[FIRST_LINES] ?? size) - 1));
  reveal(0);
}

// The rules: one for each branch without children.

const ends = [...parent.keys()].filter((branch) => !hasChildren(branch));
const rules = new Pages(byId("rules"), byId("rule-pager"), RULES_A_PAGE, "Rule", rule);
const scored = data.event ? `rate of ${data.event}` : "value";
// Each gives a rule's key, and the lowest key comes first.
const ORDERS = new Map([
  [`Highest ${scored} first`, (branch) => (data.rows[branch] ? -data.score[branch] : Infinity)],
  [`Lowest ${scored} first`, (branch) => (data.rows[branch] ? data.score[branch] : Infinity)],
  ["Most rows first", (branch) => -data.rows[branch]],
  ["In the tree's order", (branch) => branch],
]);
data.classes.forEach((name, swatch) => {
  const order = `Highest rate of ${name} first`;
  if (!ORDERS.has(order)) ORDERS.set(order, (branch) => -shareOf(swatch, branch));
});
let plainTexts; // made when they are first searched
let words = [];

// Text as the filter compares it. An operator joins its neighbours into one word.
function plain(text) {
  const bare = text.toLowerCase().replace(/(?<=\d),(?=\d{3})/g, "");
  return bare.replace(/[\s_,"(){}]+/g, " ").replace(/ ?([<>!]?=|[<>]) ?/g, "$1");
}

// For each branch, how many terms of its rule hold the word, in one walk.
function countTerms(holds) {
  const counts = new Int32Array(size);
  const deepest = new Map(); // for each feature, the branches of the current path that test it
  for (let branch = 1; branch < size; branch++) {
    const feature = data.feature[branch];
    const earlier = deepest.get(feature) ?? deepest.set(feature, []).get(feature);
    while (earlier.length && end[earlier.at(-1)] <= branch) earlier.pop();
    const replaced = earlier.length ? holds[data.term[earlier.at(-1)]] : 0;
    counts[branch] = counts[parent[branch]] + holds[data.term[branch]] - replaced;
    earlier.push(branch);
  }
  return counts;
}

function listRules() {
  const [query, predicted, order] = ["search", "predicted", "order"].map((id) => byId(id).value);
  words = plain(query).split(" ").filter((word) => word && word !== "and");
  let found = ends.filter((branch) => !predicted || data.prediction[branch] === +predicted);
  for (const word of words) {
    plainTexts ??= texts.slice(0, data.nSearched).map(plain);
    const holds = plainTexts.map((text) => Number(text.includes(word)));
    const counts = countTerms(holds);
    found = found.filter((branch) => counts[branch] || holds[data.prediction[branch]]);
  }
  const keyOf = ORDERS.get(order);
  const keys = new Float64Array(size);
  for (const branch of found) keys[branch] = keyOf(branch);
  rules.items = found.sort((a, b) => keys[a] - keys[b] || data.rows[b] - data.rows[a]);
  rules.turnTo(0);
  const chosen = predicted && `Predicts ${texts[predicted]}`;
  const choices = [order, chosen, query && `Filter: ${query}`];
  byId("choices").textContent = choices.filter(Boolean).join(". ");
}

function rule(branch) {
  const number = link(`[${data.node[branch]}]`, () => goTo(branch));
  number.classList.add("number");
  number.title = "Show in the tree";
  const made = row("rule", branch, number, premise(branch, words));
  made.role = "listitem";
  made.tabIndex = -1;
  return made;
}

function startRules() {
  const predictions = data.event ? [...new Set(ends.map((branch) => data.prediction[branch]))] : [];
  predictions.sort((a, b) => texts[a].localeCompare(texts[b], "en", { numeric: true }));
  byId("predicted").add(new Option("Any prediction", ""));
  for (const one of predictions) byId("predicted").add(new Option(`Predicts ${texts[one]}`, one));
  byId("predicted").hidden = !data.event;
  for (const name of ORDERS.keys()) byId("order").add(new Option(name, name));
  byId("search").oninput = byId("predicted").onchange = byId("order").onchange = listRules;
  listRules();
}

window.onbeforeprint = window.onafterprint = (event) => {
  isPrinting = event.type === "beforeprint";
  listLines();
  lines.draw();
  rules.draw();
  for (const details of document.querySelectorAll("details")) details.open = isPrinting;
};

new ResizeObserver(([{ target }]) => {
  byId("sideways").hidden = target.scrollWidth <= target.clientWidth;
}).observe(byId("frame"));

startTree();
startRules();
