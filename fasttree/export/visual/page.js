"use strict";
// A branch is its place in a depth-first walk, so a subtree is the range from it to `end`.
// The model's words reach the page only as text nodes.

const LINE_HEIGHT = 26; // of .line
const INDENT = 20;
const MOST_LINES = 400000; // browsers limit an element's height; longer lists scroll faster
const FIRST_LINES = 24;
const RULES_A_PAGE = 25;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { parent, texts } = data;
const size = parent.length;
const say = (field, branch) => texts[data[field][branch]];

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

// `parts` alternates swatches and their lengths in thousandths.
function bar(parts) {
  const made = element("span", "bar");
  const hints = [];
  for (let index = 0; index < parts.length; index += 2) {
    const [name, colour, texture] = data.swatches[parts[index]];
    const part = made.appendChild(element("i", `texture${texture}`));
    Object.assign(part.style, { backgroundColor: colour, width: `${parts[index + 1] / 10}%` });
    hints.push(`${name}: ${part.style.width}`);
  }
  if (data.scored === "confidence") made.title = hints.join("\n");
  return made;
}

// The path's terms, one for each feature, as positions in `texts`.
function termsOf(branch) {
  const path = [];
  for (let step = branch; step > 0; step = parent[step]) path.push(step);
  const terms = new Map(path.reverse().map((step) => [data.feature[step], data.term[step]]));
  return branch ? [...terms.values()] : [data.term[0]];
}

function premise(branch) {
  const terms = termsOf(branch).map((term) => texts[term]);
  const bracketed = (term) => (term.endsWith(" or missing") ? `(${term})` : term);
  return terms.length > 1 ? terms.map(bracketed).join(" and ") : terms[0];
}

// The folding tree. Only the lines in view exist as elements.

const tree = byId("tree");
const isOpen = new Uint8Array(size);
let lines = [];
let selected = 0;

function listLines() {
  lines = [];
  for (let branch = 0; branch < size; branch = isOpen[branch] ? branch + 1 : end[branch]) {
    lines.push(branch);
  }
  byId("lines").style.height = `${Math.min(lines.length, MOST_LINES) * LINE_HEIGHT}px`;
}

const linesInView = () => Math.ceil(tree.clientHeight / LINE_HEIGHT);

// The pixels of scrolling that pass one line.
function pitch() {
  if (lines.length <= MOST_LINES) return LINE_HEIGHT;
  return (MOST_LINES * LINE_HEIGHT - tree.clientHeight) / (lines.length - linesInView() + 1);
}

function drawTree() {
  const first = Math.floor(tree.scrollTop / pitch());
  const shown = lines.slice(first, first + linesInView() + 1);
  // Deep in a tree, the indent that all these lines share is left out.
  const skipped = Math.max(0, Math.min(...shown.map((branch) => depth[branch])) - 12);
  const passed = (tree.scrollTop / pitch() - first) * LINE_HEIGHT;
  byId("lines").style.paddingTop = `${tree.scrollTop - passed}px`;
  byId("lines").replaceChildren(...shown.map((branch) => line(branch, skipped)));
}

function line(branch, skipped) {
  const indent = element("span", "indent");
  indent.style.width = `${Math.min(depth[branch] - skipped, 40) * INDENT}px`;
  const made = element(
    "div", "line", indent, element("span", "toggle"), bar(data.bar[branch]),
    element("span", "condition", say("condition", branch)),
    element("span", "prediction", `\u2192 ${say("prediction", branch)}`),
    element("span", "faint", say("evidence", branch)),
  );
  made.id = `branch${branch}`;
  made.setAttribute("role", "treeitem");
  made.setAttribute("aria-level", depth[branch] + 1);
  made.setAttribute("aria-selected", branch === selected);
  if (hasChildren(branch)) made.setAttribute("aria-expanded", Boolean(isOpen[branch]));
  made.onclick = () => {
    isOpen[branch] ^= 1;
    select(branch);
  };
  return made;
}

function select(branch) {
  selected = branch;
  for (let step = parent[branch]; step >= 0; step = parent[step]) isOpen[step] = 1;
  listLines();
  const place = lines.indexOf(branch);
  const lowest = (place + 1 - tree.clientHeight / LINE_HEIGHT) * pitch();
  tree.scrollTop = Math.min(Math.max(tree.scrollTop, lowest), place * pitch());
  tree.setAttribute("aria-activedescendant", `branch${branch}`);
  drawTree();
  const facts = `${say("evidence", branch)}; depth ${depth[branch]}`;
  byId("selected").replaceChildren(
    element("p", "", premise(branch), element("b", "", ` \u2192 ${say("prediction", branch)}`)),
    element("p", "faint", facts),
    element("p", "faint", say("surrogates", branch)),
  );
}

function openToDepth(limit) {
  depth.forEach((level, branch) => (isOpen[branch] = level < limit));
  listLines();
}

const neighbour = (step) => lines[lines.indexOf(selected) + step] ?? selected;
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
  End: () => lines.at(-1),
}));

function startTree() {
  tree.onscroll = window.onresize = drawTree;
  tree.onkeydown = (event) => {
    if (!KEYS.has(event.key)) return;
    event.preventDefault();
    select(KEYS.get(event.key)());
  };
  byId("unfold").onclick = () => (openToDepth(size), select(selected));
  byId("fold").onclick = () => (openToDepth(1), select(0));
  byId("legend").append(
    ...data.swatches.map(([name], swatch) => element("span", "", bar([swatch, 1000]), name)),
  );
  openToDepth(Math.max(1, (depth.slice().sort()[FIRST_LINES] ?? size) - 1));
  select(0);
}

// The rules: one for each end, a page at a time.

const ends = [...parent.keys()].filter((branch) => !hasChildren(branch));
const ORDERS = {
  "Most rows first": (a, b) => data.rows[b] - data.rows[a],
  [`Highest ${data.scored} first`]: (a, b) => data.score[b] - data.score[a],
  [`Lowest ${data.scored} first`]: (a, b) => data.score[a] - data.score[b],
  "In the tree's order": (a, b) => a - b,
};
let rules = [];
let firstRule = 0;

// One walk, which counts for each branch the terms of its rule that hold the query.
function matching(query) {
  const holds = texts.map((text) => Number(text.toLowerCase().includes(query)));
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
  return ends.filter((branch) => counts[branch] || holds[data.prediction[branch]]);
}

function listRules() {
  const order = ORDERS[byId("order").value];
  rules = matching(byId("search").value.trim().toLowerCase());
  rules.sort((a, b) => order(a, b) || data.rows[b] - data.rows[a]);
  drawRules(0);
}

function drawRules(first) {
  firstRule = first;
  const shown = rules.slice(first, first + RULES_A_PAGE);
  byId("rules").replaceChildren(...shown.map(ruleRow));
  const [from, to, all] = [first + 1, first + shown.length, rules.length].map(
    (number) => number.toLocaleString("en"),
  );
  byId("range").textContent = rules.length ? `${from} to ${to} of ${all}` : "No rule matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + RULES_A_PAGE >= rules.length;
}

function ruleRow(branch) {
  const made = element(
    "tr", "", element("td", "", premise(branch)),
    element("td", "", element("b", "", say("prediction", branch))),
    element("td", "faint", say("evidence", branch)),
  );
  made.title = "Show in the tree";
  made.tabIndex = 0;
  made.onclick = () => {
    select(branch);
    tree.focus();
  };
  made.onkeydown = (event) => event.key === "Enter" && made.click();
  return made;
}

function startRules() {
  byId("order").append(...Object.keys(ORDERS).map((name) => new Option(name)));
  byId("search").oninput = byId("order").onchange = listRules;
  byId("previous").onclick = () => drawRules(firstRule - RULES_A_PAGE);
  byId("next").onclick = () => drawRules(firstRule + RULES_A_PAGE);
  listRules();
}

startTree();
startRules();
