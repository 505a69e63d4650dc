// The chart of a benchmark's cases over commits.
"use strict";

const DENSE = 40; // points on a line; with more, they fade behind the level
const TOO_MANY_MARKERS = 6000;

// A `view` has the track, the benchmark, the shown `cases`, the `runs` on the axis, `resultOf`, whether it
// `isAdjusted`, and its `measure`: a `unit`, and `of`, which turns a case's stored value into that unit.

// Always the stored value, and then whatever else is drawn, labelled.
function valueText({ benchmark, measure, isAdjusted }, series, result) {
  if (result.status !== MEASURED) return STATUS_WORDS[result.status];
  const shown = (value) => quantity(measure.of(value, series), measure.unit);
  const stored = quantity(result.value, benchmark.unit);
  const isRate = measure.isRate && Number.isFinite(measure.of(result.value, series));
  const text = isRate ? `${shown(result.value)} (from ${stored})` : stored;
  return isAdjusted && result.adjusted !== result.value
    ? `${text} stored; noise-adjusted ${shown(result.adjusted)}`
    : text;
}

function runRemarks({ track, benchmark }, run) {
  const { shared, editions, solved, lastRun } = benchmark;
  return present([
    run in shared
      ? `unchanged since ${short(track.commits[shared[run]])}`
      : track.unchanged.has(run) && "unchanged",
    at(solved, run) && "solved from paired comparisons",
    at(editions, run) !== at(editions, lastRun) && "an older version of the benchmark",
  ]);
}

// One line for each stretch between edits of the benchmark.
function caseTraces(view, series, abouts) {
  const { track, benchmark, measure, isAdjusted, resultOf } = view;
  const isDense = view.runs.length > DENSE;
  const hasMarkers = view.runs.length * view.cases.length < TOO_MANY_MARKERS;
  const [color, label] = [colour(series.colour), wrapped(series.name)];
  const stretches = Map.groupBy(view.runs, (run) =>
    benchmark.editions.findLastIndex(([start]) => start <= run),
  );
  return [...stretches.values()].flatMap((x) => {
    const results = x.map((run) => resultOf(series, run));
    const plotted = (value) =>
      Number.isFinite(measure.of(value, series)) ? measure.of(value, series) : null;
    const y = results.map((result) => plotted(isAdjusted ? result.adjusted : result.value));
    const isCopy = (hasMarkers ? x : []).map((run) => run in benchmark.shared || track.unchanged.has(run));
    const reach = (side) =>
      hasMarkers &&
      results.map((result, i) => (y[i] == null || isCopy[i] ? 0 : Math.abs(y[i]) * result[side]));
    const [down, up] = measure.isRate ? ["above", "below"] : ["below", "above"];
    const isOld = at(benchmark.editions, x[0]) !== at(benchmark.editions, benchmark.lastRun);
    const shape = isOld ? "square" : "circle";
    const points = {
      x,
      y,
      name: plain(series.name),
      mode: hasMarkers ? "lines+markers" : "lines",
      opacity: isDense ? 0.55 : 1,
      line: { color, width: isDense ? 0.6 : 1.5, dash: isOld ? "dot" : dash(series.colour) },
      marker: {
        color,
        size: isDense ? 4 : 7,
        symbol: isCopy.map((copy) => (copy ? `${shape}-open` : shape)),
      },
      error_y: {
        visible: hasMarkers,
        array: reach(up),
        arrayminus: reach(down),
        color,
        thickness: isDense ? 0.4 : 1,
        width: 0,
      },
      text: results.map(
        (r, i) =>
          y[i] != null && `<b>${plain(valueText(view, series, r))}</b><br>${label}<br>${abouts.get(x[i])}`,
      ),
      hoverinfo: "text",
    };
    const levels = x.map((run, i) => (y[i] == null ? null : plotted(at(series.levels, run))));
    const level = { x, y: levels, mode: "lines", line: { color, width: 2, shape: "hvh" }, hoverinfo: "skip" };
    return isDense ? [points, level] : [points];
  });
}

// What happened at or just before commits. Each kind has its look, and `items` with a run and a text.
function chartEvents({ track, benchmark, cases, runs, resultOf, measure }) {
  const withStatus = (status) =>
    runs.flatMap((run) => {
      const own = cases.filter((series) => resultOf(series, run).status === status);
      const names = own.map((series) => series.name).join("; ");
      return own.length ? [{ run, text: STATUS_WORDS[status] + (names && `: ${names}`) }] : [];
    });
  const step = (change) => {
    const ratio = measure.isRate ? 1 / change.ratio : change.ratio;
    const { series, kind, creep, environment, method, note } = change;
    const parts = [
      changeText(ratio),
      series.name,
      creep && "creep",
      kind,
      pairedText(change),
      environment,
      method,
      note,
    ];
    return { run: change.run, text: present(parts).join(" · ") };
  };
  const steps = (worse) =>
    cases.flatMap((series) => series.changes.filter((c) => c.worse === worse).map(step));
  const isWorseUp = !measure.isRate === !benchmark.higher_is_better;
  const arrow = (isUp) =>
    isUp ? { symbol: "triangle-up", glyph: "▲" } : { symbol: "triangle-down", glyph: "▼" };
  const shifts = track.changes.filter((change) => !change.series && benchmark.type === "time");
  const between = (name, symbol, glyph, y, items) => ({
    name,
    symbol,
    glyph,
    y,
    items,
    tone: "muted",
    line: "dot",
  });
  const kinds = [
    { name: "regression", ...arrow(isWorseUp), tone: "worse", y: 0.97, line: "dash", items: steps(true) },
    { name: "gain", ...arrow(!isWorseUp), tone: "better", y: 0.97, line: "dash", items: steps(false) },
    between(
      "environment changed",
      "diamond",
      "◆",
      0.92,
      Object.entries(track.environmentChanges).map(([run, texts]) => ({ run: +run, text: texts.join("; ") })),
    ),
    between(
      "whole suite shifted",
      "circle-open",
      "○",
      0.92,
      shifts.map(({ run, ratio, note }) => ({ run, text: `${changeText(ratio)} in time · ${note}` })),
    ),
    between(
      "benchmark edited",
      "square",
      "■",
      0.87,
      benchmark.editions.slice(1).map(([run]) => ({ run, text: "results on the two sides do not compare" })),
    ),
    { name: "failed", symbol: "x", glyph: "✖", tone: "worse", y: 0.02, items: withStatus(FAILED) },
    {
      name: "not a number",
      symbol: "cross",
      glyph: "✚",
      tone: "worse",
      y: 0.02,
      items: withStatus(NOT_A_NUMBER),
    },
    {
      name: "skipped",
      symbol: "square-open",
      glyph: "□",
      tone: "muted",
      y: 0.055,
      items: withStatus(SKIPPED),
    },
  ];
  const isOnAxis = ({ run }) => run >= runs[0] && run <= runs.at(-1);
  return kinds
    .map((kind) => ({ ...kind, items: kind.items.filter(isOnAxis) }))
    .filter((kind) => kind.items.length);
}

function eventTrace({ name, symbol, tone, y, line, items }, abouts) {
  const byRun = [...Map.groupBy(items, (item) => item.run)];
  const texts = (own) => own.slice(0, 8).map((item) => wrapped(item.text));
  return {
    name,
    x: byRun.map(([run]) => run - (line ? 0.5 : 0)),
    y: byRun.map(() => y),
    yaxis: "y2",
    mode: "markers",
    marker: { symbol, color: themeColour(tone), size: byRun.length > DENSE ? 6 : 9 },
    text: byRun.map(([run, own]) =>
      [line && `<b>${name}</b>`, ...texts(own), abouts.get(run)].filter(Boolean).join("<br>"),
    ),
    hoverinfo: "text",
  };
}

function historyReadout(view, events, run) {
  const value = (series) =>
    el(
      "li",
      {},
      swatch(series.colour),
      series.name && `${series.name}: `,
      el("strong", {}, valueText(view, series, view.resultOf(series, run))),
    );
  const happened = events
    .filter((kind) => kind.line)
    .flatMap(({ name, tone, items }) =>
      items.filter((item) => item.run === run).map(({ text }) => span(tone, `${name}: ${text}`)),
    );
  return [
    el("p", {}, commitLine(view.track.commits[run]), " ", tags(runRemarks(view, run))),
    el("ul", { class: "values" }, view.cases.map(value)),
    happened.map((line) => el("p", {}, line)),
  ];
}

function historyChart(view) {
  const { track, benchmark, runs, measure } = view;
  const about = (run) => [aboutCommit(track.commits[run]), ...runRemarks(view, run)].join("<br>");
  const abouts = new Map(runs.map((run) => [run, about(run)]));
  const lines = view.cases.flatMap((series) => caseTraces(view, series, abouts));
  const events = chartEvents(view);
  const axes = commitAxes(track, [runs[0], runs.at(-1)], 6);
  for (const { line, tone, items } of events.filter((kind) => kind.line)) {
    const [places, color] = [new Set(items.map((item) => item.run - 0.5)), themeColour(tone)];
    if (places.size <= DENSE) axes.shapes.push(...[...places].map((x) => rule(x, color, line)));
  }
  const title = { text: view.isAdjusted ? "noise-adjusted" : "", standoff: 4 };
  const layout = {
    ...axes,
    yaxis: {
      ...valueAxis(
        lines.flatMap((trace) => trace.y),
        measure.unit,
      ),
      title,
    },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
  };
  const onZoom = ([left, right]) => {
    const first = Math.min(Math.max(Math.ceil(left), runs[0]), runs.at(-1));
    const last = Math.max(Math.min(Math.floor(right), runs.at(-1)), first);
    update({ from: short(track.commits[first]), to: short(track.commits[last]) });
  };
  const traces = [...lines, ...events.map((kind) => eventTrace(kind, abouts))];
  const node = chart(`History of ${benchmark.name}`, { traces, layout, onZoom });
  const start = (state().at && findRun(track, state().at)) ?? Infinity;
  const onMove = (run) => remember({ at: short(track.commits[run]) });
  return [
    el(
      "p",
      { class: "bar small muted" },
      events.map(({ name, glyph, tone }) => span("", span(tone, glyph), ` ${name}`)),
    ),
    withCursor(
      "history",
      node,
      runs,
      Math.min(start, runs.at(-1)),
      (run) => historyReadout(view, events, run),
      onMove,
    ),
  ];
}
