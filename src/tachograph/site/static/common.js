// What every view uses: building elements, the address bar, loading data, and formatting.
"use strict";

const loaded = {}; // each script in data/ adds itself here

// Strings become text nodes, so a name or a commit subject can never become markup.
function el(tag, attributes = {}, ...children) {
  const svg = tag === "svg" || tag === "path";
  const node = svg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const card = (title, ...children) => el("section", { class: "card" }, el("h2", {}, title), children);
const muted = (...children) => el("p", { class: "muted small" }, children);

function table(head, rows) {
  const row = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell) => el(tag, {}, cell)),
    );
  const body = el(
    "tbody",
    {},
    rows.map((cells) => row("td", cells)),
  );
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, row("th", head)), body));
}

// The whole state of the page is in the address, after "#!".
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(2)));

function link(fields) {
  const kept = Object.entries({ machine: state().machine, ...fields }).filter(([, value]) => value != null);
  return `#!${new URLSearchParams(kept)}`;
}

function update(fields) {
  location.hash = link({ ...state(), ...fields });
}

const scripts = {};
function loadScript(path) {
  return (scripts[path] ??= new Promise((resolve, reject) => {
    const onerror = () => reject(new Error(`Could not load ${path}.`));
    document.head.append(el("script", { src: `tachograph/${path}`, onload: resolve, onerror }));
  }));
}

async function loadBenchmark(benchmark) {
  const number = loaded.index.benchmarks.indexOf(benchmark);
  await loadScript(`data/${number}.js`);
  return loaded[number];
}

const SCALES = {
  seconds: [
    [1, "s"],
    [1e-3, "ms"],
    [1e-6, "µs"],
    [1e-9, "ns"],
  ],
  bytes: [
    [2 ** 30, "GiB"],
    [2 ** 20, "MiB"],
    [2 ** 10, "KiB"],
    [1, "B"],
  ],
};

function scaleFor(value, unit) {
  const scales = Object.hasOwn(SCALES, unit) ? SCALES[unit] : [[1, unit === "unit" ? "" : unit]];
  return scales.find(([size]) => Math.abs(value) >= size) ?? scales.at(-1);
}

const digits = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

function quantity(value, unit) {
  const [size, symbol] = scaleFor(value, unit);
  return `${digits(value / size)} ${symbol}`.trim();
}

function changeText(ratio) {
  if (!(ratio > 0) || !Number.isFinite(ratio)) return "changed";
  if (ratio >= 2) return `×${digits(+ratio.toPrecision(2))}`;
  if (ratio <= 0.5) return `÷${digits(+(1 / ratio).toPrecision(2))}`;
  const percent = Math.abs(100 * (ratio - 1));
  return `${ratio >= 1 ? "+" : "−"}${percent.toFixed(percent < 10 ? 1 : 0)}%`;
}

const sizeOf = (ratio) => (ratio > 0 ? Math.abs(Math.log(ratio)) : Infinity);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const day = (commit) => new Date(commit.date).toISOString().slice(0, 10);
const short = (commit) => commit.hash.slice(0, 8);
const commitOf = (hash) => loaded.index.commits.find((commit) => commit.hash === hash);
const commitsOf = (track) => track.commits.map((position) => loaded.index.commits[position]);
const unquoted = (text) => text.replace(/^'(.+)'$/, "$1");
const caseName = (params) => params.map(unquoted).join(", ");
const shortName = (name) => name.split(".").slice(-2).join(".");

function commitLink(commit) {
  const url = loaded.index.commitUrl;
  return url
    ? el("a", { href: url + commit.hash }, el("code", {}, short(commit)))
    : el("code", {}, short(commit));
}

function matches(query, ...texts) {
  const text = texts.join(" ").toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

// Typing refills only part of the page, so that the box keeps the focus.
function searchBox(placeholder, refill) {
  const oninput = ({ target }) => {
    history.replaceState(null, "", link({ ...state(), q: target.value || null }));
    refill(target.value);
  };
  refill(state().q ?? "");
  return el("input", {
    id: "search",
    type: "search",
    placeholder,
    "aria-label": placeholder,
    "aria-keyshortcuts": "/",
    value: state().q,
    oninput,
  });
}

// The first `count` items, and a button for the rest.
function folded(items, count, render) {
  const box = el("div", {}, render(items.slice(0, count)));
  if (items.length > count) {
    const onclick = () => {
      box.replaceChildren(render(items));
      box.querySelectorAll("li, tbody tr")[count]?.querySelector("a")?.focus();
    };
    box.append(el("button", { type: "button", onclick }, `Show all ${items.length}`));
  }
  return box;
}
