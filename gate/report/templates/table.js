// The table of cases: filters, pages and keys. Only one page is ever drawn.

const PAGE = 50;
const CASES = JSON.parse(byId("data").textContent);
const chips = [...byId("filters").children];
const rows = new Map(); // this page's, by their case's key
let view, search;

const searchText = (item) =>
  (item.searchText ??= comparable([item.id, item.input, ...item.tags, ...caseTexts(item)].join("\n")));
const isNamed = (item, term) => [item.id, keyOf(item)].map(comparable).includes(term);

function draw(wanted) {
  view = wanted;
  // An address from another report may name what this one lacks.
  for (const key of ["suite", "tag"]) {
    byId(key).value = view[key];
    view[key] = byId(key).value = byId(key).value || "";
  }
  if (!Object.hasOwn(LABELS, view.show)) view.show = "";
  if (byId("search").value !== view.q) byId("search").value = view.q;
  search = new Search(view.q);
  const named = (item) => search.terms.some((term) => isNamed(item, term));
  const found = CASES.filter(
    (item) =>
      (!view.suite || item.suite === view.suite) &&
      (!view.tag || item.tags.includes(view.tag)) &&
      search.terms.every((term) => searchText(item).includes(term) || isNamed(item, term)),
  ).sort((one, other) => named(other) - named(one));
  const labelled = (label) => (label ? found.filter((item) => item.labels.includes(label)) : found);
  for (const chip of chips) {
    chip.setAttribute("aria-pressed", String(chip.value === view.show));
    chip.lastChild.textContent = number(labelled(chip.value).length);
  }
  byId("searched").hidden = !search.pattern;
  drawPage(labelled(view.show));
}

function drawPage(matches) {
  const pages = Math.max(1, Math.ceil(matches.length / PAGE));
  const opened = view.open.length ? matches.findIndex((item) => view.open.includes(keyOf(item))) : -1;
  view.page = opened < 0 ? Math.min(Math.max(view.page, 1), pages) : Math.floor(opened / PAGE) + 1;
  rows.clear();
  byId("rows").replaceChildren();
  for (const item of matches.slice((view.page - 1) * PAGE, view.page * PAGE)) {
    const row = Object.assign(caseRow(item, search, view), { item });
    rows.set(keyOf(item), row);
    byId("rows").append(row);
    if (view.open.includes(keyOf(item))) setOpen(row, true);
  }
  const missing = view.open.filter((key) => !matches.some((item) => keyOf(item) === key));
  const absence = FILTERS.some((key) => view[key]) ? "These filters show" : "This report lists";
  byId("missing").textContent = missing.map((key) => `${absence} no case “${key}”.`).join(" ");
  view.open = view.open.filter((key) => rows.has(key));

  const range = (page) => `${number((page - 1) * PAGE + 1)}–${number(Math.min(page * PAGE, matches.length))}`;
  const total = `${number(matches.length)} ${matches.length === 1 ? "case" : "cases"}`;
  byId("shown").textContent = pages > 1 ? `${range(view.page)} of ${total}` : rows.size ? total : "No case matches";
  byId("clear").hidden = !FILTERS.some((key) => view[key]);
  for (const pager of document.querySelectorAll(".pager")) {
    const [first, previous, list, next, last] = pager.children;
    pager.hidden = pages === 1;
    list.replaceChildren(...Array.from({ length: pages }, (_, place) => new Option(range(place + 1), place + 1)));
    [first.value, previous.value, list.value, next.value, last.value] = [1, view.page - 1, view.page, view.page + 1, pages];
    first.ariaDisabled = previous.ariaDisabled = view.page === 1;
    next.ariaDisabled = last.ariaDisabled = view.page === pages;
  }
}

function setOpen(row, open) {
  if (open) row.after(detailRow(row.item, search));
  else row.nextElementSibling.remove();
  row.querySelector(".toggle").setAttribute("aria-expanded", String(open));
}

function toggle(row) {
  const key = keyOf(row.item);
  const open = !view.open.includes(key);
  leave();
  view.open = open ? [...view.open, key] : view.open.filter((other) => other !== key);
  setOpen(row, open);
  remember(view);
}

// Notes where the focus is, for Back.
const leave = () => remember(view, { replace: true });

function change(changes, { replace = false, then } = {}) {
  if (!replace) leave();
  draw({ ...view, page: 1, open: [], ...changes });
  then?.();
  remember(view, { replace });
}

// A page is read from its top, so the focus goes to the same control in the upper pager.
function turnPage(control) {
  const upper = document.querySelector(".pager").children[[...control.parentElement.children].indexOf(control)];
  change({ page: Number(control.value) }, { then: () => upper.focus({ preventScroll: true }) });
  if (byId("cases").getBoundingClientRect().top < 0) byId("cases").scrollIntoView();
}

// Brings what an address names into view.
function reveal() {
  const row = rows.get(view.open.at(-1));
  (row ?? byId("cases")).scrollIntoView();
  (row?.querySelector(".toggle") ?? byId("cases")).focus({ preventScroll: true });
}

// The browser itself restores the scroll position of an address that was seen before.
function arrive() {
  draw(viewAt(location.hash));
  if (history.state) controls()[history.state.focus]?.focus({ preventScroll: true });
  else if (location.hash) {
    reveal();
    if (!byId("missing").textContent) leave();
  }
}

function jumpTo(target) {
  leave();
  remember(view);
  if (target.tagName === "DETAILS") target.open = true;
  target.scrollIntoView();
  (target.querySelector(":scope > summary") ?? target).focus({ preventScroll: true });
}

function step(by) {
  const all = [...rows.values()];
  const focused = document.activeElement;
  const place = all.indexOf(focused.closest(".case") ?? focused.closest(".detail")?.previousElementSibling);
  all[place < 0 ? 0 : place + by]?.querySelector(".toggle").focus();
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, [data-jump], #filters button, .pager button, .case");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (target.matches("a")) {
    event.preventDefault();
    change(viewAt(target.hash), { then: reveal });
  } else if (target.dataset.jump) jumpTo(byId(target.dataset.jump));
  else if (chips.includes(target)) change({ show: target.value === view.show ? "" : target.value });
  else if (target.matches("button")) target.ariaDisabled === "true" || turnPage(target);
  // A click that selects a row's text, to copy it, doesn't open the row.
  else if (!event.detail || getSelection().isCollapsed || event.target.closest(".toggle")) toggle(target);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const action = { "/": () => byId("search").focus(), j: () => step(1), k: () => step(-1) }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

// One search is one step of Back, however many keys it took.
let typing = false;
byId("search").addEventListener("input", ({ target }) => {
  change({ q: target.value }, { replace: typing });
  typing = true;
});
byId("search").addEventListener("blur", () => (typing = false));
for (const key of ["suite", "tag"]) byId(key).addEventListener("change", ({ target }) => change({ [key]: target.value }));
for (const list of document.querySelectorAll(".pager select")) list.addEventListener("change", () => turnPage(list));
addEventListener("popstate", () => {
  typing = false;
  arrive();
});

for (const place of document.querySelectorAll("[data-diff]")) place.append(diffBlock(DIFFS[place.dataset.diff]));
arrive();
