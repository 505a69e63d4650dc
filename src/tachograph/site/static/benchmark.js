// One benchmark's page.
"use strict";

const MOST_LINES = 8;
const RATES = { flops: [1e9, "GFLOP/s"], packets: [1e6, "Mpps"], bytes: [2 ** 30, "GiB/s"] };
const KINDS = { time: "Time", peakmemory: "Peak memory", memory: "Memory" };

function chips(title, items) {
  const button = ({ text, pressed, fields }) =>
    el(
      "button",
      {
        type: "button",
        id: `chip-${title}-${text}`,
        "aria-pressed": String(pressed),
        onclick: () => update(fields),
      },
      text,
    );
  return el(
    "div",
    { class: "chips", role: "group", "aria-label": title },
    el("span", { class: "muted small" }, title),
    items.map(button),
  );
}

// For each parameter, its values and those that are shown. A large grid starts narrowed to the largest sizes.
function parameterChoices(benchmark, cases) {
  const choices = (benchmark.param_names ?? []).map((name, i) => {
    const values = [...new Set(cases.map((series) => series.params[i]))];
    return { name, values, shown: values, numeric: values.every((value) => !Number.isNaN(+unquoted(value))) };
  });
  for (const choice of choices.toSorted((a, b) => b.numeric - a.numeric)) {
    const lines = choices.reduce((product, { shown }) => product * shown.length, 1);
    if (lines > MOST_LINES)
      choice.shown = choice.values.slice(
        -Math.max(1, Math.floor((MOST_LINES * choice.values.length) / lines)),
      );
  }
  for (const choice of choices) {
    const asked = state()[`p.${choice.name}`]?.split("\n");
    const known = choice.values.filter((value) => asked?.includes(value));
    if (known.length) choice.shown = known;
  }
  return choices;
}

function parameterChips({ name, values, shown }) {
  const toggled = (value) =>
    shown.includes(value) ? shown.filter((other) => other !== value) : [...shown, value];
  const item = (value) => {
    const next = toggled(value).length ? toggled(value) : values;
    return {
      text: unquoted(value),
      pressed: shown.includes(value),
      fields: { [`p.${name}`]: next.join("\n") },
    };
  };
  return values.length > 1 && chips(name, values.map(item));
}

function measureOf(benchmark, cases, work) {
  if (work) {
    const [size, symbol] = Object.hasOwn(RATES, work) ? RATES[work] : [1, `${work}/s`];
    return Object.assign((seconds, series) => (series.work?.[work] ?? NaN) / seconds / size, { symbol });
  }
  const newest = cases.map((series) => Math.abs(series.values.findLast((value) => value != null) ?? 0));
  const [size, symbol] = scaleFor(Math.max(...newest, 0), benchmark.unit);
  return Object.assign((value) => value / size, { symbol });
}

// The same workload's other measures: those of its class, and its module's peak memory.
function relatedLinks(track, { name }) {
  const owner = (text, depth) => text.split(".").slice(0, -depth).join(".");
  const related = loaded.index.benchmarks.filter(
    (other) =>
      other.name !== name &&
      track.summaries[other.name]?.newest &&
      (owner(other.name, 1) === owner(name, 1) ||
        (other.type === "peakmemory" && owner(other.name, 2) === owner(name, 2))),
  );
  related.sort((a, b) => (b.type === "peakmemory") - (a.type === "peakmemory"));
  const links = related
    .slice(0, 6)
    .map((other, i) => [
      i > 0 && " · ",
      el("a", { href: link({ benchmark: other.name }) }, shortName(other.name)),
    ]);
  return links.length > 0 && muted("See also ", links);
}

function lawTable(laws, unit) {
  const row = (law) => [
    lawName(law) || law.parameter,
    law.a ? `n^${law.b.toFixed(2)}` : "flat",
    law.determined ? law.interval.map((end) => end.toFixed(2)).join(" to ") : "not determined",
    law.c ? quantity(law.c, unit) : "none",
    `${(100 * law.misfit).toFixed(1)}%`,
  ];
  return table(["Series", "Growth", "95% interval", "Overhead", "Misfit"], laws.map(row));
}

function scalingCards(track, benchmark, data, choices) {
  const isShown = (law) =>
    choices.every(({ name, shown }) => name === law.parameter || shown.includes(law.others[name]));
  return [...Map.groupBy(data.laws.filter(isShown), (law) => law.parameter)].map(([parameter, laws]) =>
    card(
      `Scaling with ${parameter}, and its exponent over history`,
      el(
        "div",
        { class: "columns" },
        chart(
          "Log-log plot of the newest results, with the fitted law",
          scalingChart(laws, data.cases, benchmark.unit),
        ),
        chart("The fitted exponent at each commit", exponentChart(track, laws)),
      ),
      lawTable(laws, benchmark.unit),
    ),
  );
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

async function benchmarkPage(track, name) {
  const benchmark = loaded.index.benchmarks.find((known) => known.name === name);
  const [file] = await Promise.all([benchmark && loadBenchmark(benchmark), loadScript("plotly.min.js")]);
  const data = file?.tracks[track.name];
  const heading = el("h1", {}, benchmark?.pretty_name || name);
  if (!data) return [heading, muted(`There are no results for this benchmark on ${track.name}.`)];

  // A case that only ever skipped, as GPU cases do without a GPU, would be an empty line.
  const usable = data.cases.filter(
    (s) =>
      s.params.length === benchmark.param_names.length &&
      (s.failed.length || s.values.some((v) => v != null)),
  );
  const choices = parameterChoices(benchmark, usable);
  const cases = usable.filter((series) => choices.every(({ shown }, i) => shown.includes(series.params[i])));
  const works =
    benchmark.unit === "seconds" ? Object.keys(usable.find((series) => series.work)?.work ?? {}) : [];
  const work = works.find((key) => key === state().rate);
  const measure = measureOf(benchmark, cases, work);
  const canCalm = cases.some((series) => series.calmed.some((value, run) => value !== series.values[run]));
  const calm = canCalm && (state().noise ?? (track.commits.length < 24 ? "kept" : "removed")) === "removed";
  const own = track.changes.filter((change) => change.name === name);
  const marked = groupChanges(
    own.filter(({ params }) => cases.some((series) => String(series.params) === String(params))),
  );
  if (benchmark.type === "time") marked.push(...track.changes.filter((change) => !change.name));

  const measures = [
    { text: KINDS[benchmark.type] ?? "Value", pressed: !work, fields: { rate: null } },
    ...works.map((key) => ({
      text: measureOf(benchmark, cases, key).symbol,
      pressed: key === work,
      fields: { rate: key },
    })),
  ];
  const noise = ["kept", "removed"].map((text) => ({
    text,
    pressed: calm === (text === "removed"),
    fields: { noise: text },
  }));
  const backEnd = choices.findLastIndex((choice) => !choice.numeric && choice.values.length > 1);
  const measured = usable.filter((series) => series.values.some((value) => value != null));
  const abreast = measured.length > 48 ? cases.filter((series) => measured.includes(series)) : measured;
  return [
    el(
      "div",
      {},
      heading,
      relatedLinks(track, benchmark),
      benchmark.retired && muted("This benchmark is no longer in the suite."),
    ),
    el(
      "section",
      { class: "card" },
      el(
        "div",
        { class: "bar" },
        el("h2", {}, "History"),
        works.length > 0 && chips("Show", measures),
        canCalm && chips("Noise shared by each run", noise),
      ),
      choices.length > 0 && el("div", { class: "bar" }, choices.map(parameterChips)),
      cases.length
        ? chart(`History of ${name}`, historyChart(track, cases, marked, measure, calm, data.shared))
        : muted("Skipped at every commit."),
      cases.length > 0 &&
        muted(
          "Bars are asv's 99% intervals. A break in a line is a commit without a result.",
          Object.keys(data.shared).length > 0 &&
            " A hollow point is unchanged: it has the code, and so the result, of an earlier commit.",
        ),
    ),
    el(
      "div",
      { class: "columns" },
      card(
        `Steps (${own.length})`,
        changeList(own, ({ params, worse }) => caseName(params) || (worse ? "Regression" : "Gain")),
      ),
      backEnd >= 0 &&
        card(
          `Newest results by ${choices[backEnd].name}`,
          chart("The newest results side by side", sideBySideChart(abreast, backEnd, measure)),
        ),
    ),
    scalingCards(track, benchmark, data, choices),
    el(
      "div",
      { class: "columns" },
      machineCard(track),
      file.code && card("Source", el("pre", { tabindex: 0 }, file.code)),
    ),
  ];
}
