// The view of the table is kept in the address's fragment, which a page from file:// may change too.

const FILTERS = ["q", "suite", "tag", "show"];

function viewAt(fragment) {
  const params = new URLSearchParams(fragment.slice(1));
  const filters = Object.fromEntries(FILTERS.map((key) => [key, params.get(key) ?? ""]));
  return { ...filters, page: parseInt(params.get("page")) || 1, open: params.getAll("case") };
}

function addressOf(view) {
  const params = new URLSearchParams(FILTERS.filter((key) => view[key]).map((key) => [key, view[key]]));
  if (view.page > 1) params.set("page", view.page);
  for (const key of view.open ?? []) params.append("case", key);
  return `#${params}`.replaceAll("%2F", "/");
}

// A view is always drawn alike, so a place in this list finds a control again after Back.
const controls = () => [...document.querySelectorAll("a, button, input, select, summary, [tabindex]")];

// Adds the view and its focus to the browser's history, or with `replace` overwrites the last entry.
function remember(view, { replace = false } = {}) {
  const state = { focus: controls().indexOf(document.activeElement) };
  try {
    history[replace ? "replaceState" : "pushState"](state, "", addressOf(view));
  } catch {
    // A browser may limit how often the address changes. The table works without it.
  }
}
