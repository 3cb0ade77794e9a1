// What a compiled Nunjucks template calls. See compiler.py.
// One engine renders every template, so nothing here may hand out a prototype or a built-in function.
"use strict";

// The result of `safe` or of a macro. As in Nunjucks it is an object, and so is true even when empty.
class Safe {
  val;
  length;
  constructor(text) {
    this.val = String(text);
    this.length = this.val.length;
  }
  toString() {
    return this.val;
  }
  valueOf() {
    return this.val;
  }
}
Object.setPrototypeOf(Safe.prototype, String.prototype);

const isNothing = (value) => value === undefined || value === null;
const isMapping = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isPlainObject = (value) => isMapping(value) && Object.getPrototypeOf(value) === Object.prototype;
const orEmpty = (value) => (isNothing(value) || value === false ? "" : value);
const orElse = (number, fallback) => (Number.isNaN(number) ? fallback : number);

function printed(value) {
  if (typeof value === "function") throw new Error("a macro is printed without being called");
  return "" + (value ?? "");
}

function member(value, key) {
  if (isNothing(value) || !(key in Object(value))) return undefined;
  if (Object.hasOwn(Object(value), key)) return value[key];
  throw new Error(`'${key}' is part of JavaScript, not of the data`);
}

function isIn(item, holder) {
  if (Array.isArray(holder) || typeof holder === "string") return holder.indexOf(item) >= 0;
  if (isPlainObject(holder)) return item in holder;
  throw new Error("'in' needs text, a list or an object on its right");
}

// A frame holds what `set` assigned at the top, in a loop or in a macro.
function frameWith(frame, name) {
  while (frame && frame.names.get(name) === undefined) frame = frame.outer;
  return frame;
}

const lookUp = (vars, frame, name) => (frameWith(frame, name)?.names ?? vars).get(name);

function assign(vars, frame, name, value) {
  (frameWith(frame, name) ?? frame).names.set(name, value);
  if (frame.isTop) vars.set(name, value);
  return value;
}

// For each turn of a loop: the values of its names, and then `loop`.
function loopOver(items, names) {
  if (!items) return undefined;
  let rows;
  if (names === 1) rows = Array.from({ length: items.length }, (_, index) => [items[index]]);
  else rows = Array.isArray(items) ? items : Object.entries(items);
  const length = rows.length;
  return rows.map((row, index0) => [
    ...Array.from({ length: names }, (_, place) => row[place]),
    {
      index: index0 + 1,
      index0,
      revindex: length - index0,
      revindex0: length - index0 - 1,
      first: index0 === 0,
      last: index0 === length - 1,
      length,
    },
  ]);
}

function range([start, stop, step], named) {
  if (named.size) throw new Error("named arguments of 'range' are not supported");
  if (stop === undefined) [start, stop, step] = [0, start, 1];
  step ||= 1;
  const numbers = [];
  for (let number = start; step > 0 ? number < stop : number > stop; number += step) numbers.push(number);
  return numbers;
}

function call(vars, name, given, named) {
  const macro = vars.get(name) ?? (name === "range" ? range : undefined);
  if (typeof macro !== "function") throw new Error(`'${name}' is not a macro here`);
  return macro(given, named);
}

function argument(given, named, place, name, fallback) {
  if (place < given.length) return given[place];
  return named.has(name) ? named.get(name) : fallback();
}

const like = (original, text) => (original instanceof Safe ? new Safe(text) : text);
const onText = (change) => (value, ...rest) => like(value, change(orEmpty(value), ...rest));
const capitalized = (text) => text.toLowerCase().replace(/^[^]/, (letter) => letter.toUpperCase());
const fallBack = (value, fallback, ifFalse) => ((ifFalse ? !value : value === undefined) ? fallback : value);

const filters = {
  capitalize: onText(capitalized),
  d: fallBack,
  default: fallBack,
  dump: (value, indent) => JSON.stringify(value, null, indent),
  first: (items) => items[0],
  float: (value, fallback) => orElse(parseFloat(value), fallback),
  indent(value, width, first) {
    if (orEmpty(value) === "") return "";
    const margin = " ".repeat(Math.max(0, Math.ceil(width || 4)));
    return like(value, (first ? margin : "") + value.split("\n").join("\n" + margin));
  },
  int: (value, fallback, base = 10) => orElse(parseInt(value, base), fallback),
  join: (items, separator, key) =>
    (key ? items.map((item) => member(item, key)) : items).join(separator || ""),
  last: (items) => items[items.length - 1],
  length: (value) => (isPlainObject(value) ? Object.keys(value) : orEmpty(value)).length,
  load: (text) => JSON.parse(text),
  lower: (value) => orEmpty(value).toLowerCase(),
  replace(value, old, by, most = -1) {
    if (old instanceof RegExp) return value.replace(old, by);
    const isScalar = (item) => typeof item === "string" || typeof item === "number";
    if (!isScalar(old) || !(isScalar(value) || value instanceof Safe)) return value;
    const parts = String(value).split(old);
    if (old === "") return like(value, by + parts.join(by) + by);
    const replaced = (index) => most === -1 || index <= Math.ceil(most);
    return like(value, parts.reduce((text, part, index) => text + (replaced(index) ? by : old) + part));
  },
  reverse: (value) =>
    typeof value === "string"
      ? value.split("").reverse().join("")
      : Array.from({ length: value?.length }, (_, index) => value[index]).reverse(),
  round(value, digits, method) {
    const scale = Math.pow(10, digits || 0);
    return Math[method === "ceil" || method === "floor" ? method : "round"](value * scale) / scale;
  },
  safe: (value) => new Safe(value ?? ""),
  string: (value) => like(value, value.toString()),
  title: onText((text) => text.split(" ").map(capitalized).join(" ")),
  trim: (value) => like(value, value.trim()),
  truncate(value, length, midWord, end) {
    const text = orEmpty(value);
    length ||= 255;
    if (text.length <= length) return text;
    const space = midWord ? -1 : text.lastIndexOf(" ", length);
    return like(value, text.substring(0, space < 0 ? length : space) + (end ?? "..."));
  },
  upper: (value) => orEmpty(value).toUpperCase(),
};

const tests = {
  defined: (value) => value !== undefined,
  divisibleby: (value, divisor) => value % divisor === 0,
  eq: (value, other) => value === other,
  equalto: (value, other) => value === other,
  even: (value) => value % 2 === 0,
  falsy: (value) => !value,
  ge: (value, other) => value >= other,
  greaterthan: (value, other) => value > other,
  gt: (value, other) => value > other,
  iterable: (value) => Boolean(value[Symbol.iterator]),
  le: (value, other) => value <= other,
  lessthan: (value, other) => value < other,
  lower: (value) => value.toLowerCase() === value,
  lt: (value, other) => value < other,
  mapping: isMapping,
  ne: (value, other) => value !== other,
  none: (value) => value === null,
  null: (value) => value === null,
  number: (value) => typeof value === "number",
  odd: (value) => value % 2 === 1,
  sameas: (value, other) => value === other,
  string: (value) => typeof value === "string",
  truthy: Boolean,
  undefined: (value) => value === undefined,
  upper: (value) => value.toUpperCase() === value,
};

const methods = Object.fromEntries(
  `charAt concat endsWith includes indexOf join padEnd padStart repeat replace replaceAll slice split startsWith
   substring test toFixed toLowerCase toString toUpperCase trim`
    .split(/\s+/)
    .map((name) => [
      name,
      (value, ...rest) => {
        if (typeof value?.[name] !== "function") throw new Error(`this value has no method '${name}'`);
        return value[name](...rest);
      },
    ]),
);

// JavaScript also turns an object into text to compare it, which is harmless. So the object is only noted
// here, and is a fault if its text shows in the result.
let objectsAsText;
Object.prototype.toString = function () {
  objectsAsText.push(this);
  return "[object Object]";
};

function pathTo(wanted, value, path) {
  if (value === wanted) return path;
  if (typeof value !== "object" || value === null) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const found = pathTo(wanted, item, Array.isArray(value) ? `${path}[${key}]` : path ? `${path}.${key}` : key);
    if (found) return found;
  }
}

function supported() {
  return JSON.stringify({ filter: Object.keys(filters), test: Object.keys(tests), method: Object.keys(methods) });
}

function render(template, json) {
  objectsAsText = [];
  try {
    const data = JSON.parse(json);
    const text = template(new Map(Object.entries(data)), { names: new Map(), isTop: true });
    if (objectsAsText.length && /\[object\W*object/i.test(text)) {
      return JSON.stringify({ object: pathTo(objectsAsText.at(-1), data, "") ?? null });
    }
    return JSON.stringify({ text });
  } catch (error) {
    if (!(error instanceof Error) || error instanceof InternalError) throw error; // out of time or memory
    return JSON.stringify({ error: error.message });
  }
}
