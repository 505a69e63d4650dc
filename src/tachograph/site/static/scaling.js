// How a benchmark grows with size: its newest law, and its exponent over history.
"use strict";

const isLogLinear = (law) => law.log_a != null;
const lawAt = (law, n) =>
  isLogLinear(law) ? law.log_a * n * Math.log2(n) + law.log_c : law.a * n ** law.b + law.c;

function scalingChart({ track, benchmark, resultOf }, laws) {
  const traces = laws.flatMap((law) => {
    const values = law.columns.map((column) => resultOf(track.cases[column], law.run).value ?? null);
    const sizes = law.sizes.filter((_, i) => values[i] > 0);
    const curve = range(0, 41).map((k) => sizes[0] * (sizes.at(-1) / sizes[0]) ** (k / 40));
    const color = colour(law.colour);
    const text = values.map(
      (value, i) =>
        value &&
        `<b>${plain(quantity(value, benchmark.unit))}</b> at ${law.sizes[i]}<br>${wrapped(law.name)}`,
    );
    const line = { color, width: 1.5, dash: dash(law.colour) };
    return [
      { x: curve, y: curve.map((n) => lawAt(law, n)), mode: "lines", line, hoverinfo: "skip" },
      { x: law.sizes, y: values, mode: "markers", marker: { color, size: 7 }, text, hoverinfo: "text" },
    ];
  });
  const title = { text: plain(laws[0].parameter) };
  const xaxis = { type: "log", title, tickvals: laws[0].sizes, exponentformat: "SI" };
  const values = traces.flatMap((trace) => trace.y).filter((value) => value > 0);
  const layout = { xaxis, yaxis: valueAxis(values, benchmark.unit, true) };
  return chart("Log-log plot of the newest results, with the fitted law", { traces, layout });
}

// Null if the data never determine an exponent.
function exponentChart({ track }, laws) {
  const known = laws.flatMap((law) => law.exponents.filter(([, b]) => b != null));
  if (!known.length) return null;
  const traces = laws.map((law) => ({
    x: law.exponents.map(([run]) => run),
    y: law.exponents.map(([, b]) => b),
    mode: "lines+markers",
    line: { color: colour(law.colour), width: 1.5, dash: dash(law.colour) },
    marker: { size: 4 },
    text: law.exponents.map(
      ([run, b]) =>
        b != null && `<b>n^${b.toFixed(2)}</b> ${wrapped(law.name)}<br>${aboutCommit(track.commits[run])}`,
    ),
    hoverinfo: "text",
  }));
  const runs = [...new Set(known.map(([run]) => run))].sort((a, b) => a - b);
  const exponents = known.map(([, b]) => b).sort((a, b) => a - b);
  const yaxis = {
    range: [exponents[0] - 0.5, exponents.at(-1) + 0.5],
    title: { text: "exponent", standoff: 8 },
  };
  const layout = { ...commitAxes(track, [runs[0], runs.at(-1)], 3), yaxis };
  const node = chart("The fitted exponent over history, where the data determine it", { traces, layout });
  const value = (law, run) => {
    const b = law.exponents.find(([fitted]) => fitted === run)?.[1];
    return el(
      "li",
      {},
      swatch(law.colour),
      el("strong", {}, b == null ? "not determined" : `n^${b.toFixed(2)}`),
    );
  };
  const describe = (run) => [
    el("p", {}, commitLine(track.commits[run])),
    el(
      "ul",
      { class: "values" },
      laws.map((law) => value(law, run)),
    ),
  ];
  return withCursor(`exponents-${laws[0].parameter}`, node, runs, runs.at(-1), describe);
}

function lawRow({ track, benchmark, resultOf }, law) {
  const lacking = law.columns.flatMap((column, i) => {
    const { status } = resultOf(track.cases[column], benchmark.lastRun);
    return status === MEASURED ? [] : [`${law.sizes[i]} ${STATUS_WORDS[status]}`];
  });
  const name = [
    swatch(law.colour),
    law.name || law.parameter,
    lacking.length > 0 && muted(lacking.join(", ")),
  ];
  if (law.run !== benchmark.lastRun)
    return [name, span("muted", `none now; last fitted at ${short(track.commits[law.run])}`), "", "", ""];
  const power = law.determined ? `n^${law.b.toFixed(2)}` : law.a ? "not determined" : "flat";
  const [overhead, misfit] = isLogLinear(law) ? [law.log_c, law.log_misfit] : [law.c, law.misfit];
  return [
    name,
    isLogLinear(law) ? "n log n" : power,
    law.determined && `${law.b_low.toFixed(2)} to ${law.b_high.toFixed(2)}`,
    overhead ? quantity(overhead, benchmark.unit) : "none",
    `${(100 * misfit).toFixed(1)}%`,
  ];
}

function scalingCards(view, everyLaw, choices) {
  const isShown = (law) =>
    choices.every(({ name, shown }) => name === law.parameter || shown.includes(law.others[name]));
  return [...Map.groupBy(everyLaw.filter(isShown), (law) => law.parameter)].map(([parameter, own]) => {
    const names = caseNames(own.map((law) => Object.values(law.others)));
    const laws = own.map((law, i) => ({ ...law, name: names[i], colour: i }));
    const current = laws.filter((law) => law.run === view.benchmark.lastRun);
    const titles = ["Series", "Growth", "Exponent, 95%", "Overhead", "Misfit"];
    const node = card(
      `Scaling with ${parameter}, ${whenText(view)}`,
      el(
        "div",
        { class: "columns" },
        current.length > 0 && scalingChart(view, current),
        exponentChart(view, laws),
      ),
      table(
        titles,
        laws.map((law) => lawRow(view, law)),
      ),
    );
    node.classList.add("scaling");
    return node;
  });
}
