// One case: its row, and what opens under it.

const { labels: LABELS, diffs: DIFFS, sides: SIDES, suites: SUITES } = JSON.parse(byId("shared").textContent);
const UNFOLDED_ANSWERS = 2;
const EXCERPT = 240;
const BEFORE_MATCH = 32;

const keyOf = (item) => `${item.suite}/${item.id}`;

function answerTexts({ text = "", failed = [], reason = "", transcript = [], metadata = "" }) {
  return [text, ...failed, reason, ...stepTexts(transcript), metadata];
}

const stepTexts = (steps) => steps.flatMap((step) => [step.label, step.text]);
const caseTexts = (item) => [item.head, item.base].flatMap((side) => side?.answers ?? []).flatMap(answerTexts);

function caseRow(item, search, view) {
  const narrowed = (filter) => addressOf({ ...view, page: 1, open: [], ...filter });
  const toggle = element("button", "toggle", element("bdi", "", search.marked(item.id || "(no id)")));
  toggle.type = "button";
  toggle.setAttribute("aria-expanded", "false");
  const [status, ...others] = item.labels;
  const names = [
    SUITES.length > 1 && link(narrowed({ suite: item.suite }), "tag suite-name", item.suite),
    ...item.tags.map((tag) => link(narrowed({ tag }), "tag", search.marked(tag))),
    ...others.filter((label) => label !== "shortened").map((label) => badge(label, "error")),
  ];
  return element(
    "tr",
    "case",
    element("td", "", element("div", "names", toggle, names), excerpt(item, search)),
    element("td", "", badge(status)),
    resultCell(item.base),
    resultCell(item.head),
  );
}

const badge = (label, tone = "") => element("span", `badge ${tone} is-${label}`, LABELS[label]);

function resultCell(side) {
  const [figure, unit] = side?.result ?? ["–"];
  return element("td", "number", figure, unit && element("small", "", unit));
}

// The input's start, or else the place where the search found something.
function excerpt(item, search) {
  const found = search.pattern && [item.input, ...caseTexts(item)].find((text) => search.hits([text]));
  if (!found && item.input === item.id) return null;
  const text = (found || item.input).normalize("NFC");
  const place = search.placeIn(text);
  const space = text.indexOf(" ", place - BEFORE_MATCH) + 1;
  const start = place <= BEFORE_MATCH ? 0 : space && space <= place ? space : place;
  const shown = (start ? "…" : "") + text.slice(start, start + EXCERPT);
  return directed(element("small", "excerpt", search.marked(shown)), text);
}

function detailRow(item, search) {
  const sides = [item.base, item.head].map((side, place) => answers(SIDES[place], side, search, item.steps));
  const cell = element(
    "td",
    "",
    item.input && titled("Input", textBlock(item.input, search, "box")),
    item.reference && titled("Reference answer", textBlock(item.reference, search, "box")),
    sides.some(Boolean) ? element("div", "sides", sides) : quiet("No answers were recorded."),
    item.steps && transcripts(item, search),
    promptChange(item),
  );
  cell.colSpan = 4;
  return element("tr", "detail", cell);
}

const titled = (title, ...content) => element("div", "", element("h3", "", title), ...content);
const quiet = (...content) => element("p", "quiet", ...content);

function folded(title, open, content) {
  return Object.assign(element("details", "", element("summary", "", title), content), { open });
}

function promptChange(item) {
  if (item.diff === null) return null;
  const diff = DIFFS[item.diff];
  if (!diff) return quiet("This case's prompt changed in its own way. calls.jsonl has both requests.");
  if (byId(`diff-${item.diff}`)) {
    const jump = element("button", "jump", "How the prompt changed ↑");
    jump.dataset.jump = `diff-${item.diff}`;
    return quiet(jump);
  }
  const source = diff.example === item.id ? "" : `, as sent for ${diff.example}`;
  return titled(`How the prompt changed${source}`, diffBlock(diff));
}

const stepBlock = ({ label, text }, search) => [element("span", "role", search.marked(label)), textBlock(text, search)];

// The transcripts of the two sides' first answers, with a row for each step.
function transcripts(item, search) {
  const sides = [item.base, item.head].map((side) => side.answers[0].transcript);
  const first = item.steps.findIndex(([isSame]) => !isSame);
  const row = ([isSame, ...places], number) => {
    const steps = sides.map((steps, side) => steps[places[side]]);
    const cells = steps.map((step) => element("div", "", step ? stepBlock(step, search) : quiet("(no step)")));
    return element("li", isSame ? "" : "differs", number === first && element("p", "first", "First difference"), cells);
  };
  const titles = element("li", "", SIDES.map((title) => element("div", "role", title)));
  const list = element("ol", "steps box", titles, item.steps.map(row));
  return titled(first < 0 ? "Transcripts, which are the same" : "Transcripts", list);
}

function answers(title, side, search, isFirstPaired) {
  if (!side?.answers) return null;
  const shown = (answer, place) => (isFirstPaired && !place ? { ...answer, transcript: null } : answer);
  const cards = side.answers.map(shown).map((answer) => answerCard(answer, search));
  const rest = cards.length > UNFOLDED_ANSWERS + 1 ? cards.splice(UNFOLDED_ANSWERS) : [];
  const found = search.hits(side.answers.slice(cards.length).flatMap(answerTexts));
  return titled(
    title,
    cards,
    rest.length > 0 && folded(`${rest.length} more answers`, found, rest),
    side.shortened && quiet("Shortened. calls.jsonl has every answer whole."),
  );
}

function answerCard({ text, tone, result, failed = [], reason, transcript, metadata }, search) {
  const step = (each) => element("li", "", stepBlock(each, search));
  return element(
    "div",
    `answer ${tone}`,
    element("p", "result", result),
    text ? textBlock(text, search) : element("pre", "quiet", "(no text)"),
    failed.map((failure) => directed(element("p", "failure", search.marked(failure)), failure)),
    reason && directed(element("p", "failure", search.marked(reason)), reason),
    transcript && folded("Transcript", search.hits(stepTexts(transcript)), element("ol", "", transcript.map(step))),
    metadata && folded("Also returned", search.hits([metadata]), textBlock(metadata, search)),
  );
}
