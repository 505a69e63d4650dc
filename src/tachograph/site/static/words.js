// Numbers, names and commits, for people.
"use strict";

const inThousands = (...symbols) => symbols.map((symbol, i) => [1000 ** i, symbol]).reverse();
const inBinary = (suffix) =>
  ["B", "KiB", "MiB", "GiB", "TiB"].map((name, i) => [1024 ** i, name + suffix]).reverse();
const SCALES = {
  seconds: ["s", "ms", "µs", "ns"].map((symbol, i) => [+`1e-${3 * i}`, symbol]),
  bytes: inBinary(""),
  "bytes/s": inBinary("/s"),
  "flops/s": inThousands("FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s"),
  "packets/s": inThousands("pps", "kpps", "Mpps"),
};
const STATUS_WORDS = ["not run", "", "skipped", "failed", "not a number"];

// The largest unit in which a value is at least 1, once rounded.
function scaleFor(value, unit) {
  const scales = Object.hasOwn(SCALES, unit) ? SCALES[unit] : [[1, unit === "unit" ? "" : (unit ?? "")]];
  return scales.find(([size]) => Math.abs(value) >= 0.9995 * size) ?? scales.at(-1);
}

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const isExtreme = (value) => value !== 0 && Math.abs(Math.log10(Math.abs(value)) - 4) > 8;
const digits = (value) => (isExtreme(value) ? value.toExponential(2) : threeDigits.format(value));

function quantity(value, unit) {
  const [size, symbol] = scaleFor(value, unit);
  const isCount = size === 1 && Math.abs(value) >= 1000 && Number.isInteger(value) && Math.abs(value) < 1e7;
  return `${isCount ? value.toLocaleString("en") : digits(value / size)} ${symbol}`.trim();
}

// A stored value, or why there is none.
function resultText({ status, value }, unit) {
  if (status === MEASURED) return quantity(value, unit);
  return span(status >= FAILED ? "worse" : "muted", STATUS_WORDS[status]);
}

function changeText(ratio) {
  if (!(ratio > 0) || !Number.isFinite(ratio)) return "changed";
  if (ratio >= 2) return `×${digits(+ratio.toPrecision(2))}`;
  if (ratio <= 0.5) return `÷${digits(+(1 / ratio).toPrecision(2))}`;
  const percent = Math.abs(100 * (ratio - 1));
  return `${ratio >= 1 ? "+" : "−"}${percent.toFixed(percent < 10 ? 1 : 0)}%`;
}

// What a paired step measured, with digits enough to tell the interval's ends apart.
function pairedText({ paired, ratio, low, high }) {
  if (!paired || !ratio) return paired ? "paired" : "";
  const [middle, ...ends] = [ratio, low, high].map((value) => value?.toPrecision(4));
  return `paired: ratio ${middle}` + (low && high ? `, 95% interval ${ends.join(" to ")}` : "");
}

const levelsText = ({ before, after }, unit) => `level ${quantity(before, unit)} → ${quantity(after, unit)}`;
const sizeOf = (ratio) => (ratio > 0 ? Math.abs(Math.log(ratio)) : Number.MAX_VALUE);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const day = (commit) => new Date(commit.date).toISOString().slice(0, 10);
const short = (commit) => commit.hash.slice(0, 8);
const unquoted = (text) => text.replace(/^'(.+)'$/, "$1");
const shortName = (name) => name.split(".").slice(-2).join(".");

// Short names for one parameter's values. Long ones lose the start that they share, and so stay distinct.
function valueNames(values) {
  const texts = values.map(unquoted);
  const long = texts.filter((text) => text.length > 40);
  let shared = 0;
  while (long.length > 1 && long.every((text) => shared < text.length && text[shared] === long[0][shared]))
    shared++;
  const cut = long[0]?.slice(0, shared).search(/[^/\\ ,(]*$/) ?? 0;
  const name = (text) => (text.length > 40 && cut > 8 ? `…${text.slice(cut).replace(/'\)$/, "")}` : text);
  const names = texts.map(name);
  return new Map(values.map((value, i) => [value, new Set(names).size < names.length ? value : names[i]]));
}

function caseNames(everyParams) {
  const names = [];
  const namesAt = (i) =>
    (names[i] ??= valueNames([...new Set(everyParams.flatMap((params) => params[i] ?? []))]));
  return everyParams.map((params) => params.map((value, i) => namesAt(i).get(value)).join(", "));
}

const caseTitle = ({ benchmark, name }) => shortName(benchmark.name) + (name ? ` (${name})` : "");
const caseTexts = ({ benchmark, params }) => [
  benchmark.name,
  benchmark.pretty_name,
  ...benchmark.param_names,
  ...params,
];

// The address of a benchmark's page, narrowed to some of its cases.
function casesAddress(cases, fields = {}) {
  const { name, param_names: names } = cases[0].benchmark;
  const fitting = cases.filter(({ params }) => params.length === names.length);
  const values = (i) => [...new Set(fitting.map(({ params }) => params[i]))].join("\n") || null;
  return link({
    benchmark: name,
    ...Object.fromEntries(names.map((key, i) => [`p.${key}`, values(i)])),
    ...fields,
  });
}

function caseLink(series, cases = [series], fields = {}) {
  const title = `${series.benchmark.name}(${series.params.join(", ")})`;
  return el("a", { href: casesAddress(cases, fields), title }, breakable(caseTitle(series)));
}

function commitLink(commit) {
  const url = loaded.index.commitUrl;
  const hash = el("code", {}, short(commit));
  return [
    url ? el("a", { href: url + commit.hash }, hash) : hash,
    commit.tags.length > 0 && [" ", tags(commit.tags)],
  ];
}

const commitLine = (commit) => [commitLink(commit), ` · ${commit.subject || day(commit)}`];

// A case's stored value now. An older one says so.
function valueNow(track, { benchmark, last, newest }) {
  const value = newest && quantity(newest.value, benchmark.unit);
  if (newest?.run === track.commits.length - 1) return `now ${value}`;
  const old = newest && `last ${value} at ${short(track.commits[newest.run])}`;
  return present([last.status !== MEASURED && `now ${STATUS_WORDS[last.status]}`, old]).join(", ");
}
