"use strict";
// Showing text. Strings become text nodes, so nothing from a model or a user is ever parsed as HTML.

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const comparable = (text) => text.normalize("NFC").toLowerCase().replaceAll("ς", "σ");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

function link(href, className, ...children) {
  return Object.assign(element("a", className, ...children), { href });
}

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const JSON_OR_CALL = /^\s*(```\w*\s*|[\w.-]+\()?(\{|\[\s*[{["])/;

// The direction of most words. A browser goes by the first letter, which is wrong for Arabic that starts with a Latin name.
function direction(text) {
  if (!RIGHT_TO_LEFT.test(text) || JSON_OR_CALL.test(text)) return "ltr";
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "ltr";
}

// What is searched for: words, and phrases in double quotes.
class Search {
  constructor(query) {
    const found = [...comparable(query).matchAll(/"([^"]+)"?|([^\s"]\S*)/g)];
    this.terms = found.map((match) => match[1] ?? match[2]);
    const literals = this.terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.pattern = literals.length ? new RegExp(`(${literals.join("|")})`, "iu") : null;
  }

  placeIn(text) {
    return this.pattern ? text.normalize("NFC").search(this.pattern) : -1;
  }

  hits(texts) {
    return texts.some((text) => this.placeIn(text) >= 0);
  }

  marked(text) {
    return this.placeIn(text) < 0 ? [text] : alternating(text.normalize("NFC").split(this.pattern), "mark");
  }
}

const alternating = (parts, tag) => parts.map((part, place) => (place % 2 ? element(tag, "", part) : part));

function directed(node, text) {
  node.dir = direction(text);
  return node;
}

// Each line runs in its own direction, unless the whole is data.
function textBlock(text, search, className = "") {
  if (!RIGHT_TO_LEFT.test(text) || JSON_OR_CALL.test(text)) return element("pre", className, search.marked(text));
  const line = (each) => directed(element("span", "line", search.marked(each)), each);
  return element("pre", className, text.split(/(?<=\n)/).map(line));
}

function diffBlock({ lines }) {
  const line = ([kind, parts, guilty]) => {
    const pieces = alternating(parts, kind === "added" ? "ins" : "del");
    for (const place of guilty ?? []) pieces[place].className = "guilty";
    const text = element("span", "line", pieces, guilty && element("span", "badge hold", "The cause"));
    return element("span", `diff-${kind}`, directed(text, parts.join("")));
  };
  return element("pre", "diff", lines.map(line));
}
