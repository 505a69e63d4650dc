// The landing page: what is wrong now, what got better, and a sparkline for each benchmark.
"use strict";

function sparkline({ line, failures }) {
  const known = line.filter((value) => value != null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const span = Math.max(most - least, 0.25); // so that a steady series looks steady
  const x = (i) => (line.length > 1 ? (100 * i) / (line.length - 1) : 50).toFixed(1);
  const y = (value) => (20 - (38 * (value - (least + most) / 2)) / span).toFixed(1);
  const path = line.map((value, i) =>
    value == null ? "" : `${line[i - 1] == null ? "M" : "L"}${x(i)} ${y(value)}h0`,
  );
  return el(
    "svg",
    { viewBox: "0 0 100 40", preserveAspectRatio: "none", "aria-hidden": "true" },
    el("path", { d: path.join("") }),
    el("path", { class: "failure", d: failures.map((i) => `M${x(i)} 40h0`).join("") }),
  );
}

const isFailing = (series) => series.isCurrent && series.last.status >= FAILED;

// `cases` are those that the search found. Only values from the benchmark's last run are shown.
function tile(track, benchmark, cases) {
  const latest = cases.filter((series) => series.last.run === benchmark.lastRun);
  const values = latest
    .filter((s) => s.last.status === MEASURED)
    .map((s) => s.newest.value)
    .sort((a, b) => a - b);
  const ends = new Set(
    [values[0], values.at(-1)].map((value) => value != null && quantity(value, benchmark.unit)),
  );
  const failing = cases.filter(isFailing).length;
  const isOld = benchmark.lastRun < track.commits.length - 1;
  const remark = benchmark.retired
    ? "retired"
    : isOld
      ? `at ${short(track.commits[benchmark.lastRun])}`
      : latest.length > 1 && `${latest.length} cases`;
  const dot = benchmark.name.lastIndexOf(".");
  const href =
    cases.length < benchmark.cases.length ? casesAddress(cases) : link({ benchmark: benchmark.name });
  return el(
    "a",
    { class: "card tile", href, title: benchmark.name },
    el("strong", {}, breakable(benchmark.pretty_name || benchmark.name.slice(dot + 1))),
    span("clip muted small", shortName(benchmark.name.slice(0, Math.max(dot, 0)))),
    sparkline(benchmark),
    span(
      "bar small",
      span("", values.length ? [...ends].join(" – ") : STATUS_WORDS[latest[0]?.last.status ?? ABSENT]),
      failing ? span("worse", `${failing} failing`) : span("muted", remark),
    ),
  );
}

// By the commit at which they began. Those that once worked come first, and the most recent of them.
function failureList(track, cases) {
  const ranked = cases.toSorted((a, b) => !!b.newest - !!a.newest || b.last.since - a.last.since);
  const row = (own) => {
    const [series] = own;
    const what = series.last.status === FAILED ? "failed" : "not a number";
    const before = series.newest ? valueNow(track, series) : "it never had a result";
    const about = muted(`${what} at the last ${plural(series.last.count, "commit")} · ${before}`);
    const name = [caseLink(series, own), " ", tags(own.length > 1 && `${own.length} cases`)];
    return el("li", {}, span("figure worse", "fails"), el("div", {}, name, about));
  };
  const item = (group) => {
    const commit = track.commits[group[0].last.since];
    const rows = groupsOf(group, (series) => series.benchmark.name);
    const list = (shown) => el("ul", { class: "changes" }, shown.map(row));
    const cause = el("p", { class: "cause" }, "Since ", commitLine(commit));
    return el(
      "li",
      {},
      cause,
      folded(`failing ${short(commit)}`, rows, 3, list, `Show all ${rows.length} here`),
    );
  };
  const groups = groupsOf(ranked, (series) => series.last.since);
  const list = (shown) => el("ul", { class: "commits" }, shown.map(item));
  return folded("failing", groups, 3, list, `Show all ${groups.length} commits`);
}

function changeCard(track, key, title, pastTitle, changes) {
  const [standing, past] = [true, false].map((wanted) =>
    changes.filter((change) => stands(change) === wanted),
  );
  const node = card(
    `${title} (${standing.length})`,
    changeList(key, track, standing, { count: 4 }),
    past.length > 0 && [
      el("h3", {}, `${pastTitle} (${past.length})`),
      changeList(`past ${key}`, track, past, { count: state().q ? 4 : 0, text: "Show them" }),
    ],
  );
  return Object.assign(node, { id: key });
}

function overview(track) {
  const { commits } = track;
  const rank = (benchmark) => 2 * !!benchmark.retired + benchmark.cases.every((series) => !series.newest);
  const benchmarks = track.benchmarks.toSorted((a, b) => rank(a) - rank(b));
  const found = el("div", { class: "stack" });

  const search = searchBox("Search cases and commits", (matches) => {
    const changes = track.changes.filter((change) => matches(changeTexts(track, change)));
    const [worse, better] = [true, false].map((way) => changes.filter((c) => c.series && c.worse === way));
    const shifts = changes.filter((change) => !change.series);
    const dependencies = track.dependencies.filter((change) => matches(changeTexts(track, change)));
    const failing = track.cases.filter(
      (s) => isFailing(s) && matches(caseTexts(s), commits[s.last.since].hash),
    );
    const tiles = benchmarks.flatMap((benchmark) => {
      const cases = benchmark.cases.filter((series) => matches(caseTexts(series)));
      return cases.length ? [tile(track, benchmark, cases)] : [];
    });
    const parts = [
      failing.length > 0 &&
        Object.assign(card(`Failing (${failing.length})`, failureList(track, failing)), { id: "failing" }),
      el(
        "div",
        { class: "columns" },
        changeCard(track, "regressions", "Regressions that stand", "Fixed, or no longer measured", worse),
        changeCard(track, "gains", "Gains that stand", "Lost, or no longer measured", better),
      ),
      dependencies.length > 0 &&
        card("Changes of dependencies", changeList("dependencies", track, dependencies, { text: "Show all" })),
      shifts.length > 0 && card("Shifts of the whole suite", shiftList(track, shifts)),
      el("h2", {}, "Benchmarks"),
      el("div", { class: "tiles" }, tiles.length ? tiles : muted("No benchmark matches.")),
    ];
    found.replaceChildren(...present(parts));
  });

  const unchanged = track.unchanged.size ? ` (${track.unchanged.size} unchanged)` : "";
  const extent = `${plural(benchmarks.length, "benchmark")} over ${plural(commits.length, "commit")}${unchanged}`;
  const about = muted(`${extent}, ${day(commits[0])} to ${day(commits.at(-1))}, on ${track.name}`);
  return [
    el(
      "div",
      { class: "bar" },
      el("div", { class: "grow" }, el("h1", {}, "Performance history"), about),
      search,
    ),
    loaded.index.notes.length > 0 &&
      folded("notes", loaded.index.notes, 3, (notes) =>
        notes.map((note) => el("p", { class: "notice" }, note)),
      ),
    found,
  ];
}
