// What every chart uses: plotly's set-up, axes, a legend, and a cursor for fingers and keys.
"use strict";

const PALETTE = ["#3b74e8", "#e8833b", "#1fa77a", "#a763d8", "#d9a400", "#22a6c9", "#d8589b", "#7c8798"];
const DASHES = ["solid", "dash", "dot", "dashdot"];

// Past the palette, hues are a golden angle apart, so that none repeats.
const colour = (i) => PALETTE[i] ?? `hsl(${Math.round((i * 137.508) % 360)}, 60%, ${[38, 62, 50][i % 3]}%)`;
const dash = (i) => DASHES[Math.floor(i / PALETTE.length) % DASHES.length];
const swatch = (i) => el("i", { class: "swatch", style: `background: ${colour(i)}` });

// plotly reads a few HTML tags, and %{...} in templates, so names go in escaped and only as data.
const plain = (text) => String(text).replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);
const wrapped = (text) => (text.match(/.{1,70}(\s|$)|.{1,70}/g) ?? []).slice(0, 6).map(plain).join("<br>");
const isTouch = () => matchMedia("(pointer: coarse)").matches;

function themeColour(name) {
  const probe = document.body.appendChild(el("span", { style: `color: var(--${name})` }));
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

// An element that draws itself once it is on the page. Only `onZoom` can rescale it, and never a finger.
function chart(description, { traces, layout, onZoom }) {
  const node = el("div", { class: "chart", role: "img", "aria-label": description });
  const axis = { gridcolor: themeColour("line"), zeroline: false, automargin: true, fixedrange: true };
  const canZoom = !!onZoom && !isTouch();
  const whole = {
    margin: { t: 16, r: 32, b: 8, l: 8 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: "system-ui, sans-serif", color: themeColour("muted") },
    showlegend: false,
    hovermode: "closest",
    dragmode: canZoom && "zoom",
    ...layout,
    xaxis: { ...axis, fixedrange: !canZoom, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  node.draw = async () => {
    const options = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
    await Plotly.newPlot(node, traces, whole, { ...options, showAxisDragHandles: false });
    if (canZoom)
      node.on("plotly_relayout", (event) => "xaxis.range[0]" in event && onZoom(node.layout.xaxis.range));
    node.dispatchEvent(new Event("drawn"));
  };
  return node;
}

function linearTicks(least, most, unit) {
  const [size, symbol] = scaleFor(Math.max(-least, most), unit);
  const rough = (most - least) / size / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const ticks = range(Math.ceil(least / size / step), Math.floor(most / size / step) + 1).map(
    (i) => i * step,
  );
  return ticks.map((tick) => [tick * size, `${digits(tick)} ${symbol}`]);
}

function logTicks(least, most, unit) {
  const base = unit?.startsWith("bytes") ? 2 : 10;
  const [first, last] = [least, most].map((value) => Math.floor(Math.log(value) / Math.log(base)));
  const factors = base === 10 && most < 1000 * least ? [1, 2, 5] : [1];
  const every = Math.ceil((last - first + 1) / 9);
  const ticks = range(first, last + 1).flatMap((i) =>
    i % every ? [] : factors.map((factor) => factor * base ** i),
  );
  return ticks.map((tick) => [tick, quantity(tick, unit)]);
}

// Logarithmic when the values span a wide range, and never so tight that noise looks like news.
function valueAxis(values, unit, isLogWanted = false) {
  const known = Float64Array.from(values.filter(Number.isFinite)).sort();
  if (!known.length) return { visible: false };
  let [least, most] = [known[0], known.at(-1)];
  const isLog = least > 0 && (isLogWanted || most > 8 * least);
  const margin = isLog
    ? Math.max((most / least) ** 0.1, 1.3)
    : Math.max((most - least) / 8, Math.abs(most) / 10) || 1;
  [least, most] = isLog ? [least / margin, most * margin] : [least - margin, most + margin];
  const ticks = (isLog ? logTicks : linearTicks)(least, most, unit).filter(
    ([tick]) => tick >= 0 || known[0] < 0,
  );
  return {
    type: isLog ? "log" : "linear",
    range: isLog ? [least, most].map(Math.log10) : [least, most],
    tickvals: ticks.map(([tick]) => tick),
    ticktext: ticks.map(([, text]) => plain(text)),
  };
}

// Commits are evenly spaced, since many can share a day. Releases are named along the top, where there is room.
function commitAxes(track, [first, last], ticks) {
  const count = innerWidth < 600 ? 2 : ticks;
  const tickvals = [
    ...new Set(range(0, count).map((i) => first + Math.round((i * (last - first)) / (count - 1)))),
  ];
  const ticktext = tickvals.map((run) => `${plain(short(track.commits[run]))}<br>${day(track.commits[run])}`);
  const margin = 0.6 + (last - first) / 25;
  const releases = [];
  for (const { tag, run, isExact } of releasesOf(track).reverse()) {
    const isCrowded = releases.at(-1)?.x - run < (last - first) / (2.5 * count) + 0.1;
    if (run >= first && run <= last && !isCrowded)
      releases.push({ x: run + (isExact ? 0 : 0.5), text: plain(tag) });
  }
  const style = { y: 1, yref: "paper", yanchor: "bottom", showarrow: false, font: { size: 11 } };
  return {
    xaxis: {
      tickvals,
      ticktext,
      tickangle: 0,
      ticklabeloverflow: "allow",
      showgrid: false,
      range: [first - margin, last + margin],
    },
    annotations: releases.map((release) => ({ ...release, ...style })),
    shapes: releases.map(({ x }) => rule(x, themeColour("line"), "solid")),
  };
}

const rule = (x, color, dash) => ({
  type: "line",
  x0: x,
  x1: x,
  y0: 0,
  y1: 1,
  yref: "paper",
  layer: "below",
  line: { color, width: 1, dash },
});

const aboutCommit = (commit) =>
  plain(present([short(commit), commit.tags, day(commit)]).join(" · ")) +
  (commit.subject && `<br>${plain(commit.subject.slice(0, 70))}`);

// A chart over commits with a cursor, which a tap, a click or the arrow keys move among `runs`.
// `describe` gives what to show below the chart for a run.
function withCursor(id, node, runs, start, describe, onMove = () => {}) {
  const [cursor, readout] = [
    el("i", { class: "cursor" }),
    el("div", { class: "readout", "aria-live": "polite" }),
  ];
  const label = `${node.getAttribute("aria-label")}. The arrow keys choose a commit.`;
  const frame = el(
    "div",
    { id, class: "frame", tabindex: 0, role: "group", "aria-label": label },
    node,
    cursor,
  );
  const nearest = (x) =>
    runs.reduce((best, run, i) => (Math.abs(run - x) < Math.abs(runs[best] - x) ? i : best), 0);
  const area = () => node.querySelector(".nsewdrag").getBoundingClientRect();
  let index = nearest(start);
  const show = () => {
    const [plot, outer, [left, right]] = [area(), frame.getBoundingClientRect(), node.layout.xaxis.range];
    const x = plot.left - outer.left + (plot.width * (runs[index] - left)) / (right - left);
    cursor.style = `left: ${(100 * x) / outer.width}%; top: ${plot.top - outer.top}px; height: ${plot.height}px`;
    readout.replaceChildren(...present([describe(runs[index])]));
  };
  const move = (to) => {
    index = Math.min(Math.max(to, 0), runs.length - 1);
    show();
    onMove(runs[index]);
  };
  const point = ({ clientX }) => {
    const [plot, [left, right]] = [area(), node.layout.xaxis.range];
    move(nearest(left + ((right - left) * (clientX - plot.left)) / plot.width));
  };
  frame.onpointerdown = (event) => event.pointerType === "mouse" && point(event);
  frame.onpointerup = (event) => event.pointerType !== "mouse" && point(event); // not sent if the finger scrolled
  frame.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[
      event.key
    ];
    if (by && !event.altKey) (event.preventDefault(), move(index + by));
  };
  node.addEventListener("drawn", show);
  return el("div", {}, frame, readout);
}
