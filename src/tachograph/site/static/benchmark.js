// One benchmark's page.
"use strict";

const MOST_LINES = 8;
const RATES = { flops: "GFLOP/s", packets: "Mpps", bytes: "GiB/s" };
const KINDS = { time: "Time", peakmemory: "Peak memory", memory: "Memory" };

// For each parameter, its values and those that are shown. A large grid starts narrowed to the largest sizes.
function parameterChoices(benchmark, cases) {
  const choices = benchmark.param_names.map((name, i) => {
    const valuesOf = (own) => [...new Set(own.map((series) => series.params[i]))];
    const [values, measured] = [valuesOf(cases), valuesOf(cases.filter((series) => series.newest))];
    const isNumeric = values.every((value) => !Number.isNaN(+unquoted(value)));
    return { name, values, shown: measured.length ? measured : values, isNumeric };
  });
  for (const choice of choices.toSorted((a, b) => b.isNumeric - a.isNumeric)) {
    const lines = choices.reduce((product, { shown }) => product * shown.length, 1);
    if (lines > MOST_LINES)
      choice.shown = choice.shown.slice(-Math.max(1, Math.floor((MOST_LINES * choice.shown.length) / lines)));
  }
  for (const choice of choices) {
    const asked = choice.values.filter((value) => listed(`p.${choice.name}`).includes(value));
    if (asked.length) choice.shown = asked;
  }
  return choices;
}

// Pressing a value shows it alone. With Shift, Ctrl or ⌘, it joins the others.
function parameterChips({ name, values, shown }) {
  const show = (chosen) => update({ [`p.${name}`]: chosen.join("\n"), hide: null });
  const names = valueNames(values);
  const item = (value) => ({
    text: names.get(value),
    hint: value,
    pressed: shown.includes(value),
    press: (event) => show(event.shiftKey || event.ctrlKey || event.metaKey ? [...shown, value] : [value]),
  });
  const all = { text: "all", pressed: shown.length === values.length, press: () => show(values) };
  return values.length > 1 && chips(name, [...values.map(item), all]);
}

function legend(cases) {
  const hidden = listed("hide");
  const item = (series) => {
    const isShown = !hidden.includes(series.name);
    const next = isShown ? [...hidden, series.name] : hidden.filter((name) => name !== series.name);
    const press = () => update({ hide: next.join("\n") || null });
    return { text: series.name || "no parameters", swatch: swatch(series.colour), pressed: isShown, press };
  };
  return cases.length > 1 && chips("Lines", cases.map(item));
}

// The stored value, or a rate if the benchmark declares its work.
function chosenMeasure(benchmark, works) {
  const kinds = benchmark.unit === "seconds" ? Object.keys(works.find(Boolean) ?? {}) : [];
  const kind = kinds.find((key) => key === state().rate);
  const item = (text, rate) => ({ text, pressed: rate === kind, press: () => update({ rate }) });
  const rates = kinds.map((key) => item(Object.hasOwn(RATES, key) ? RATES[key] : `${key}/s`, key));
  const control = kinds.length > 0 && chips("Show", [item(KINDS[benchmark.type] ?? "Value"), ...rates]);
  const rateOf = (seconds, { column }) => (works[column - benchmark.columns[0]]?.[kind] ?? NaN) / seconds;
  return kind
    ? { control, isRate: true, unit: `${kind}/s`, of: rateOf }
    : { control, unit: benchmark.unit, of: (value) => value };
}

// The same workload's other measures: those of its class, and its module's peak memory.
function relatedLinks(track, { name }) {
  const owner = (text, depth) => text.split(".").slice(0, -depth).join(".");
  const related = track.benchmarks.filter(
    (other) =>
      other.name !== name &&
      other.cases.some((series) => series.newest) &&
      (owner(other.name, 1) === owner(name, 1) ||
        (other.type === "peakmemory" && owner(other.name, 2) === owner(name, 2))),
  );
  related.sort((a, b) => (b.type === "peakmemory") - (a.type === "peakmemory"));
  const links = related
    .slice(0, 6)
    .map((other) => el("a", { href: link({ benchmark: other.name }) }, shortName(other.name)));
  return links.length > 0 && muted("See also ", joined(links, " · "));
}

function whenText({ track, benchmark }) {
  const behind = track.commits.length - 1 - benchmark.lastRun;
  return (
    `at ${short(track.commits[benchmark.lastRun])}` +
    (behind ? `, ${plural(behind, "commit")} before the newest` : "")
  );
}

// The benchmark's last run, with one parameter's values side by side. An older result never stands in.
function sideBySideCard(view, cases, parameter) {
  const { benchmark, measure, resultOf } = view;
  const current = cases.filter((series) => series.last.run === benchmark.lastRun);
  const names = valueNames([...new Set(current.map((series) => series.params[parameter]))]);
  const groups = groupsOf(current, (series) => series.params.toSpliced(parameter, 1));
  const titles = caseNames(groups.map(([series]) => series.params.toSpliced(parameter, 1)));
  const row = (group, i) => {
    const results = group.map((series) => resultOf(series, benchmark.lastRun));
    const values = results.map((result, k) => measure.of(result.value, group[k]));
    const largest = Math.max(...values.filter(Number.isFinite).map(Math.abs));
    const cell = (value) => {
      const k = group.findIndex((series) => series.params[parameter] === value);
      if (k < 0 || results[k].status !== MEASURED) return resultText(results[k] ?? { status: ABSENT });
      const bar = el("i", { class: "meter", style: `width: ${(100 * Math.abs(values[k])) / largest || 0}%` });
      return Number.isFinite(values[k]) ? [quantity(values[k], measure.unit), bar] : "no rate";
    };
    return [titles[i], ...[...names.keys()].map(cell)];
  };
  if (names.size < 2) return null;
  let head = [benchmark.param_names.toSpliced(parameter, 1).join(", "), ...names.values()];
  let body = groups.map(row);
  if (groups.length === 1) {
    body = [...names.values()].map((name, i) => [name, body[0][i + 1]]);
    head = [benchmark.param_names[parameter], titles[0] || "Result"];
  }
  const rows = folded("side", body, 8, (shown) => table(head, shown));
  return Object.assign(card(`Results by ${benchmark.param_names[parameter]}, ${whenText(view)}`, rows), {
    id: "side",
  });
}

function machineCard(track) {
  const { packages = {}, caches = {}, load, frequency_mhz: frequency, kernel } = track.context;
  const facts = [
    ["machine", track.name],
    ...Object.entries(track.params),
    ["kernel", kernel],
    [
      "caches",
      Object.entries(caches)
        .map((pair) => pair.join(" "))
        .join(", "),
    ],
    ["frequency", frequency && `${Math.round(frequency)} MHz`],
    ["load", load?.map((value) => value.toFixed(2)).join(", ")],
  ];
  const list = (pairs) =>
    el(
      "dl",
      {},
      pairs
        .filter(([, value]) => value)
        .map(([key, value]) => [el("dt", {}, key), el("dd", {}, String(value))]),
    );
  const resolved = Object.entries(packages);
  return card(
    "Machine at the newest commit",
    list(facts),
    resolved.length > 0 &&
      el("details", {}, el("summary", {}, plural(resolved.length, "package")), list(resolved)),
  );
}

// What the chart does not show by itself.
function historyNotices(track, benchmark, earlier) {
  const names = (cases) =>
    cases
      .slice(0, 8)
      .map((s) => s.name || "this benchmark")
      .join("; ") + (cases.length > 8 ? `; and ${cases.length - 8} more` : "");
  const skipped = benchmark.cases.filter(({ last, newest }) => !newest && last.status === SKIPPED);
  const failing = benchmark.cases.filter(isFailing);
  const until =
    earlier.length > 0 && short(track.commits[Math.max(...earlier.map((series) => series.last.run))]);
  return present([
    benchmark.retired && "This benchmark is no longer in the suite.",
    failing.length > 0 && `Failing: ${names(failing)}.`,
    until && `It had other parameters until ${until}. Those results are lines of their own.`,
    benchmark.editions.length > 0 &&
      "The benchmark was edited. Older versions have square points, and no step crosses an edit.",
    skipped.length > 0 && `Skipped, and never measured: ${names(skipped)}.`,
  ]).map((text) => el("p", { class: "notice" }, text));
}

// The runs that the axis spans: those asked for, or else all at which the cases were tried.
function shownRuns(track, cases, resultOf) {
  const tried = range(0, track.commits.length).filter((run) =>
    cases.some((s) => resultOf(s, run).status !== ABSENT),
  );
  const pickers = [
    commitPicker("From", "from", track, tried[0] ?? 0),
    commitPicker("To", "to", track, tried.at(-1) ?? 0),
  ];
  const [first, last] = [pickers[0].run ?? 0, pickers[1].run ?? track.commits.length - 1].sort(
    (a, b) => a - b,
  );
  const onclick = () => update({ from: null, to: null });
  const reset = (state().from || state().to) && el("button", { type: "button", onclick }, "Whole history");
  const control = el(
    "div",
    { class: "bar" },
    pickers.map(({ node }) => node),
    reset,
    commitSuggestions(track),
  );
  return { runs: range(first, last + 1), control };
}

async function benchmarkPage(track, name) {
  const benchmark = track.benchmarks.find((known) => known.name === name);
  const heading = el("h1", {}, breakable(benchmark?.pretty_name || name));
  if (!benchmark) return [heading, muted(`There are no results for this benchmark on ${track.name}.`)];
  const [details, resultOf] = await Promise.all([
    loadData(benchmark.file),
    loadResults(track, benchmark.cases, range(0, track.commits.length)),
    loadScript("plotly.min.js"),
  ]);

  const fits = (series) => series.params.length === benchmark.param_names.length;
  const [usual, earlier] = [benchmark.cases.filter(fits), benchmark.cases.filter((series) => !fits(series))];
  const choices = parameterChoices(benchmark, usual);
  const isChosen = ({ params }) => choices.every(({ shown }, i) => shown.includes(params[i]));
  const isRuledOut = (value) =>
    choices.some(({ values, shown }) => values.includes(value) && !shown.includes(value));
  const chosen = [
    ...usual.filter(isChosen),
    ...earlier.filter(({ params }) => !usual.length || !params.some(isRuledOut)),
  ];
  const lines = chosen.map((series, i) => ({ ...series, colour: i }));
  const cases = lines.filter((series) => !listed("hide").includes(series.name));
  const { runs, control: zoom } = shownRuns(track, lines, resultOf);

  const isNoisy = (result) => result.adjusted !== result.value;
  const canAdjust = lines.some((series) => runs.some((run) => isNoisy(resultOf(series, run))));
  const isAdjusted =
    canAdjust && (state().noise ?? (track.commits.length < 24 ? "kept" : "removed")) === "removed";
  const noiseChip = (noise) => ({
    text: noise,
    pressed: isAdjusted === (noise === "removed"),
    press: () => update({ noise }),
  });
  const measure = chosenMeasure(benchmark, details.work);
  const view = { track, benchmark, cases, runs, resultOf, measure, isAdjusted };
  const backEnd = choices.findLastIndex((choice) => !choice.isNumeric && choice.values.length > 1);
  const changes = benchmark.cases.flatMap((series) => series.changes);
  return [
    el("div", {}, heading, relatedLinks(track, benchmark)),
    el(
      "section",
      { class: "card" },
      el(
        "div",
        { class: "bar" },
        el("h2", {}, "History"),
        measure.control,
        canAdjust && chips("Noise shared by each run", ["kept", "removed"].map(noiseChip)),
      ),
      historyNotices(track, benchmark, earlier),
      choices.length > 0 && el("div", { class: "bar" }, choices.map(parameterChips)),
      legend(lines),
      historyChart(view),
      zoom,
      muted(
        "Bars are the stored 99% intervals. A hollow point has the measured code of an earlier commit. A break with no mark below it was not run.",
      ),
    ),
    el(
      "div",
      { class: "columns" },
      card(`Steps (${changes.length})`, changeList("steps", track, changes, { byBenchmark: false })),
      backEnd >= 0 && sideBySideCard(view, usual, backEnd),
    ),
    scalingCards(view, details.laws, choices),
    el(
      "div",
      { class: "columns" },
      machineCard(track),
      details.code && card("Source", el("pre", { tabindex: 0 }, details.code)),
    ),
  ];
}
