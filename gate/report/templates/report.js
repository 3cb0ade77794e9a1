"use strict";

const PAGE = 50;
const STATUSES = {
  broke: "Broke",
  suspected: "May have broken",
  fixed: "Fixed",
  error: "Error",
  changed: "Changed",
  flaky: "Flaky",
  failing: "Failing",
  passing: "Passing",
};

const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("data").textContent);
const suites = [...new Set(cases.map((item) => item.suite))];
const order = Object.keys(STATUSES);
cases.sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));

let chosenStatus = "";
let matches = [];
let drawn = 0;

// Strings become text nodes, so nothing from a model or a user is ever parsed as HTML.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const fold = (text) => text.normalize("NFC").toLowerCase();
const isPartial = (score) => score > 0 && score < 1;

function searchText(item) {
  if (item.searchText === undefined) {
    const answers = [item.base, item.head].flatMap((side) => side?.answers ?? []);
    const texts = answers.flatMap((answer) => [
      answer.text,
      answer.metadata,
      ...answer.failed,
      ...answer.transcript.flatMap((step) => [step.label, step.text]),
    ]);
    item.searchText = fold([item.id, item.input, ...item.tags, ...texts].join("\n"));
  }
  return item.searchText;
}

function passCell(side) {
  if (!side) return element("td", "number", "–");
  const mean = side.mean && element("small", "", side.mean);
  return element("td", "number", `${side.passes}/${side.calls}`, mean);
}

function caseRow(item) {
  const toggle = element("button", "toggle", item.id || "(no id)");
  toggle.type = "button";
  toggle.setAttribute("aria-expanded", "false");
  const labels = [
    item.critical && element("span", "badge hold", "critical"),
    suites.length > 1 && element("span", "tag suite-name", item.suite),
    ...item.tags.map((tag) => element("span", "tag", tag)),
  ];
  const input = item.input !== item.id && element("small", "excerpt", item.input.slice(0, 300));
  const status = element("td", "", element("span", `badge ${item.status}`, STATUSES[item.status]));
  const name = element("td", "", toggle, ...labels, input);
  const row = element("tr", "case", name, status, passCell(item.base), passCell(item.head));

  let detail;
  row.addEventListener("click", () => {
    if (detail) detail.hidden = !detail.hidden;
    else row.after((detail = detailRow(item)));
    toggle.setAttribute("aria-expanded", String(!detail.hidden));
  });
  return row;
}

function detailRow(item) {
  const part = (title, content) => element("div", "", element("h3", "", title), content);
  const sides = [answers("Base", item.base), answers(byId("head-label").textContent, item.head)];
  const cell = element(
    "td",
    "",
    item.input && part("Input", element("pre", "", item.input)),
    sides.some(Boolean) ? element("div", "sides", ...sides) : element("p", "quiet", "No answers were recorded."),
    item.diff && part("How the prompt changed", diff(item.diff)),
  );
  cell.colSpan = 4;
  return element("tr", "detail", cell);
}

function diff(text) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  const lines = text.trimEnd().split("\n");
  return element("pre", "diff", ...lines.map((line) => element("span", kinds[line[0]], line || " ")));
}

function answers(title, side) {
  if (!side?.answers.length) return null;
  const others = side.answers.reduce((left, answer) => left - answer.times, side.calls);
  const rest = others > 0 && element("p", "quiet", "The other answers are in calls.jsonl.");
  return element("div", "", element("h3", "", title), ...side.answers.map(answerCard), rest);
}

function answerCard({ text, score, times, failed, transcript, metadata }) {
  const [tone, word] = score === null ? ["error", "No score"] : failed.length || !score ? ["hold", "Failed"] : ["pass", "Passed"];
  const facts = [word, isPartial(score) && `score ${score.toFixed(2)}`, times === 1 ? "once" : `${times} times`];
  return element(
    "div",
    `answer ${tone}`,
    element("p", "result", facts.filter(Boolean).join(" · ")),
    element("pre", text ? "" : "quiet", text || "(no text)"),
    ...failed.map((failure) => element("p", "failure", failure)),
    transcript.length > 0 && folded("Transcript", element("ol", "", ...transcript.map(transcriptStep))),
    metadata && folded("Also returned", element("pre", "", metadata)),
  );
}

const folded = (title, content) => element("details", "", element("summary", "", title), content);
const transcriptStep = ({ label, text }) => element("li", "", element("p", "quiet", label), element("pre", "", text));

function drawMore() {
  const rows = matches.slice(drawn, drawn + PAGE).map(caseRow);
  byId("rows").append(...rows);
  drawn += rows.length;
  const total = matches.length.toLocaleString("en");
  byId("shown").textContent = drawn ? `Showing ${drawn.toLocaleString("en")} of ${total}` : "No case matches";
  byId("more").hidden = drawn === matches.length;
  return rows;
}

function refresh() {
  const words = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const suite = byId("suite").value;
  const found = cases.filter(
    (item) => (!suite || item.suite === suite) && words.every((word) => searchText(item).includes(word)),
  );
  const withStatus = (status) => (status ? found.filter((item) => item.status === status) : found);
  for (const button of byId("filters").children) {
    button.setAttribute("aria-pressed", String(button.value === chosenStatus));
    button.lastChild.textContent = withStatus(button.value).length.toLocaleString("en");
  }
  matches = withStatus(chosenStatus);
  drawn = 0;
  byId("rows").replaceChildren();
  drawMore();
}

for (const status of ["", ...order.filter((status) => cases.some((item) => item.status === status))]) {
  const button = element("button", "", `${STATUSES[status] ?? "All"} `, element("span", "count"));
  button.type = "button";
  button.value = status;
  button.addEventListener("click", () => {
    chosenStatus = status;
    refresh();
  });
  byId("filters").append(button);
}
byId("suite").append(...suites.map((suite) => new Option(suite, suite)));
byId("suite").hidden = suites.length < 2;
byId("suite").addEventListener("change", refresh);
byId("search").addEventListener("input", refresh);
byId("more").addEventListener("click", () => drawMore()[0].querySelector("button").focus());
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
refresh();
