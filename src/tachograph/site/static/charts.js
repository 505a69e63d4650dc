// A benchmark's charts, drawn by plotly. Each function returns traces and a layout for `chart`.
"use strict";

const PALETTE = ["#3b74e8", "#e8833b", "#1fa77a", "#a763d8", "#d9a400", "#22a6c9", "#d8589b", "#7c8798"];
const colour = (i) => PALETTE[i % PALETTE.length];

// plotly reads a few HTML tags, and %{...} in templates, so names go in escaped and only as data.
const plain = (text) => String(text).replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);

function themeColour(name) {
  const probe = document.body.appendChild(el("span", { style: `color: var(--${name})` }));
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

// An element that draws itself once it is on the page.
function chart(description, { traces, layout }) {
  const node = el("div", { class: "chart", role: "img", "aria-label": description });
  const axis = { gridcolor: themeColour("line"), zeroline: false, automargin: true, exponentformat: "SI" };
  node.draw = () =>
    Plotly.newPlot(
      node,
      traces,
      {
        margin: { t: 16, r: 24, b: 8, l: 8 },
        paper_bgcolor: "transparent",
        plot_bgcolor: "transparent",
        font: { family: "system-ui, sans-serif", color: themeColour("muted") },
        legend: { orientation: "h", y: 1.02, yanchor: "bottom", maxheight: 0.22 },
        hovermode: "closest",
        dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
        ...layout,
        xaxis: { ...axis, ...layout.xaxis },
        yaxis: { ...axis, ...layout.yaxis },
      },
      { displayModeBar: false, responsive: true },
    );
  return node;
}

// Logarithmic when the values span a wide range, and never so tight that noise looks like news.
function valueAxis(values, symbol) {
  const known = values.filter((value) => value != null).sort((a, b) => a - b);
  const [least, most] = [known[0], known.at(-1)];
  const axis = { title: { text: plain(symbol), standoff: 8 } };
  if (least > 0 && most > 8 * least)
    return { ...axis, type: "log", dtick: most > 1000 * least ? 1 : "D2", minorloglabels: "complete" };
  return least > 0 && most < 1.2 * least ? { ...axis, range: [0.9 * least, 1.1 * most] } : axis;
}

// Commits are evenly spaced, since many can share a day. The axis spans the `runs` that have something to show.
function commitAxis(commits, runs, ticks) {
  const [first, last] = [Math.min(...runs), Math.max(...runs)];
  const count = innerWidth < 600 ? 2 : ticks;
  const tickvals = [
    ...new Set(
      Array.from({ length: count }, (_, i) => first + Math.round((i * (last - first)) / (count - 1))),
    ),
  ];
  const ticktext = tickvals.map((i) => `${plain(short(commits[i]))}<br>${day(commits[i])}`);
  const margin = 0.4 + (last - first) / 25;
  return {
    tickvals,
    ticktext,
    tickangle: 0,
    ticklabeloverflow: "allow",
    showgrid: false,
    range: [first - margin, last + margin],
  };
}

const runsWith = (values) => values.flatMap((value, run) => (value == null ? [] : [run]));

const aboutCommit = (commit) =>
  plain(`${short(commit)} · ${day(commit)}`) +
  (commit.subject && `<br>${plain(commit.subject.slice(0, 70))}`);

// `measure` turns a case's value into the number to plot, and has the `symbol` of its unit.
// `shared` leads from a run to the first that has the same measurement.
function historyChart(track, cases, changes, measure, calm, shared) {
  const commits = commitsOf(track);
  const about = (run) =>
    aboutCommit(commits[run]) +
    (run in shared ? `<br>unchanged since ${plain(short(commits[shared[run]]))}` : "");
  const x = commits.map((_, i) => i);
  const [traces, all] = [[], []];
  cases.forEach((series, i) => {
    const scaled = (values) => values.map((value) => (value == null ? null : measure(value, series)));
    const values = calm ? series.calmed : series.values;
    const [y, name] = [scaled(values), plain(caseName(series.params))];
    const [low, high] = [series.low, series.high].map((ends) =>
      scaled(
        ends.map((end, run) =>
          end > 0 && series.values[run] ? (end * values[run]) / series.values[run] : null,
        ),
      ),
    );
    const reach = (pick) =>
      y.map((value, run) =>
        low[run] == null || high[run] == null || run in shared
          ? 0
          : Math.abs(pick(low[run], high[run]) - value),
      );
    const dense = runsWith(values).length > 40;
    all.push(...y);
    traces.push({
      x,
      y,
      name,
      legendgroup: name,
      showlegend: cases.length > 1,
      mode: "lines+markers",
      line: { color: colour(i) + (dense ? "55" : ""), width: dense ? 1 : 1.5 },
      marker: {
        color: colour(i),
        size: dense ? 4 : 6,
        symbol: x.map((run) => (run in shared ? "circle-open" : "circle")),
      },
      error_y: {
        array: reach(Math.max),
        arrayminus: reach(Math.min),
        color: `${colour(i)}${dense ? 30 : 70}`,
        thickness: 1.5,
        width: 0,
      },
      text: y.map(
        (value, run) =>
          value != null && `<b>${digits(value)} ${plain(measure.symbol)}</b> ${name}<br>${about(run)}`,
      ),
      hoverinfo: "text",
    });
    if (dense) {
      const levels = scaled(series.levels.map((level, run) => (values[run] == null ? null : level)));
      traces.push({
        x,
        y: levels,
        legendgroup: name,
        showlegend: false,
        mode: "lines",
        line: { color: colour(i), width: 2, shape: "hvh" },
        hoverinfo: "skip",
      });
    }
  });

  const failed = [...new Set(cases.flatMap((series) => series.failed))];
  const marks = (name, runs, symbol, color, height, text) =>
    runs.length &&
    traces.push({
      name,
      x: runs,
      y: runs.map(() => height),
      yaxis: "y2",
      mode: "markers",
      marker: { symbol, color, size: 10 },
      text,
      hoverinfo: "text",
    });
  marks(
    "failed",
    failed,
    "x",
    themeColour("worse"),
    0.02,
    failed.map((run) => `<b>failed</b><br>${aboutCommit(commits[run])}`),
  );
  const shapes = [];
  const rule = (run, color, dash) =>
    shapes.push({
      type: "line",
      x0: run - 0.5,
      x1: run - 0.5,
      y0: 0,
      y1: 1,
      yref: "paper",
      layer: "below",
      line: { color, width: 1, dash },
    });
  const moved = Object.entries(track.environmentChanges);
  moved.forEach(([run]) => rule(+run, themeColour("muted"), "dot"));
  marks(
    "environment changed",
    moved.map(([run]) => run - 0.5),
    "diamond",
    themeColour("muted"),
    0.92,
    moved.map(([, texts]) => texts.map(plain).join("<br>")),
  );
  const shifts = changes.filter((change) => !change.name);
  const shifted = shifts.map((change) => commits.indexOf(commitOf(change.commit)));
  shifted.forEach((run) => rule(run, themeColour("muted"), "dot"));
  marks(
    "whole suite shifted",
    shifted.map((run) => run - 0.5),
    "circle-open",
    themeColour("muted"),
    0.92,
    shifts.map((change) => changeText(change.ratio)),
  );
  for (const [way, name] of [
    ["worse", "regression"],
    ["better", "gain"],
  ]) {
    const own = changes.filter((change) => change.name && change.worse === (way === "worse"));
    const runs = own.map((change) => commits.indexOf(commitOf(change.commit)));
    runs.forEach((run) => rule(run, themeColour(way), "dash"));
    const text = own.map(
      (change) =>
        `<b>${changeText(change.ratio)}</b> ${plain(change.kind)}<br>${aboutCommit(commitOf(change.commit))}`,
    );
    marks(
      name,
      runs.map((run) => run - 0.5),
      way === "worse" ? "triangle-up" : "triangle-down",
      themeColour(way),
      0.98,
      text,
    );
  }
  const xaxis = commitAxis(commits, [...failed, ...cases.flatMap((series) => runsWith(series.values))], 6);
  const yaxis2 = { overlaying: "y", range: [0, 1], visible: false, fixedrange: true };
  return {
    traces,
    layout: { shapes, showlegend: true, xaxis, yaxis: valueAxis(all, measure.symbol), yaxis2 },
  };
}

// The newest result of each case, with the values of one parameter next to each other.
function sideBySideChart(cases, parameter, measure) {
  const groups = Map.groupBy(cases, (series) => series.params[parameter]);
  const traces = [...groups].map(([value, own], i) => ({
    type: "bar",
    name: plain(unquoted(value)),
    x: own.map((series) => plain(caseName(series.params.toSpliced(parameter, 1))) || " "),
    y: own.map((series) =>
      measure(
        series.values.findLast((known) => known != null),
        series,
      ),
    ),
    marker: { color: colour(i) },
    hoverinfo: "y+name",
  }));
  const yaxis = {
    ...valueAxis(
      traces.flatMap((trace) => trace.y),
      measure.symbol,
    ),
    range: undefined,
  };
  return { traces, layout: { showlegend: true, xaxis: { type: "category" }, yaxis } };
}

const lawName = (law) => caseName(Object.values(law.others));

function scalingChart(laws, cases, unit) {
  const points = laws.map((law) => law.cases.map((i) => cases[i].values[law.run]));
  const [size, symbol] = scaleFor(Math.max(...points.flat()), unit);
  const traces = laws.flatMap((law, i) => {
    const [first, last] = [law.sizes[0], law.sizes.at(-1)];
    const curve = Array.from({ length: 41 }, (_, k) => first * (last / first) ** (k / 40));
    const shared = { name: plain(lawName(law)), legendgroup: String(i) };
    return [
      {
        ...shared,
        x: curve,
        y: curve.map((n) => (law.a * n ** law.b + law.c) / size),
        mode: "lines",
        line: { color: colour(i), width: 1.5 },
        showlegend: false,
        hoverinfo: "skip",
      },
      {
        ...shared,
        x: law.sizes,
        y: points[i].map((value) => value && value / size),
        mode: "markers",
        marker: { color: colour(i), size: 7 },
        hoverinfo: "x+y+name",
      },
    ];
  });
  const xaxis = { type: "log", title: { text: plain(laws[0].parameter) }, tickvals: laws[0].sizes };
  const yaxis = {
    ...valueAxis(
      traces.flatMap((trace) => trace.y),
      symbol,
    ),
    type: "log",
    range: undefined,
  };
  return { traces, layout: { showlegend: laws.length > 1, xaxis, yaxis } };
}

function exponentChart(track, laws) {
  const commits = commitsOf(track);
  const traces = laws.map((law, i) => ({
    name: plain(lawName(law)),
    y: law.exponents,
    mode: "lines+markers",
    line: { color: colour(i), width: 1.5 },
    marker: { size: 4 },
    text: law.exponents.map(
      (b, run) => b != null && `<b>n^${b.toFixed(2)}</b><br>${aboutCommit(commits[run])}`,
    ),
    hoverinfo: "text",
  }));
  const known = laws.flatMap((law) => law.exponents).filter((b) => b != null);
  const range = [Math.min(...known) - 0.5, Math.max(...known) + 0.5];
  const xaxis = commitAxis(
    commits,
    laws.flatMap((law) => runsWith(law.exponents)),
    3,
  );
  return {
    traces,
    layout: {
      showlegend: laws.length > 1,
      xaxis,
      yaxis: { range, title: { text: "exponent b", standoff: 8 } },
    },
  };
}
