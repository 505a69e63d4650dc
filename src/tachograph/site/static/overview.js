// The landing page: ranked changes, and a sparkline for each benchmark.
"use strict";

// One entry for the cases of a benchmark that moved the same way at the same commit. The largest speaks for it.
function groupChanges(changes) {
  const groups = new Map();
  for (const change of changes) {
    const key = JSON.stringify([change.name, change.commit, change.worse]);
    if (!groups.has(key)) groups.set(key, { ...change, cases: 0 });
    const group = groups.get(key);
    group.cases += 1;
    if (change.kind.includes("→") && !group.kind.includes("→")) group.kind = change.kind;
  }
  return [...groups.values()];
}

function changeList(changes, titleOf) {
  const item = (change) => {
    const [from, to] = change.range.map(commitOf);
    const commit = commitOf(change.commit);
    const range = el(
      "a",
      { href: link({ view: "compare", base: from.hash, head: to.hash }) },
      el("code", {}, `${short(from)}..${short(to)}`),
    );
    const values =
      change.name && `${quantity(change.before, change.unit)} → ${quantity(change.after, change.unit)}`;
    const tags = [
      change.kind,
      change.cases > 1 && `${change.cases} cases`,
      change.environment && `environment: ${change.environment}`,
    ];
    return el(
      "li",
      {},
      el("span", { class: `figure ${change.worse ? "worse" : "better"}` }, changeText(change.ratio)),
      el(
        "span",
        { class: "clip", title: change.name },
        titleOf(change),
        " ",
        el("span", { class: "muted small" }, values),
      ),
      el(
        "span",
        { class: "clip muted small", title: commit.subject },
        range,
        ` · ${commit.subject || day(commit)}`,
      ),
      tags.some(Boolean) &&
        el(
          "span",
          {},
          present(tags).map((text) => el("span", { class: "tag" }, text)),
        ),
    );
  };
  if (!changes.length) return muted("None found.");
  return folded(changes, 5, (shown) => el("ul", { class: "changes" }, shown.map(item)));
}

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

function tile(benchmark, summary) {
  const newest = summary.newest && [
    ...new Set(summary.newest.map((value) => quantity(value, benchmark.unit))),
  ];
  const status = summary.failing
    ? el("span", { class: "worse" }, `${summary.failing} failing`)
    : el(
        "span",
        { class: "muted clip" },
        benchmark.retired ? "retired" : summary.cases > 1 && `${summary.cases} cases`,
      );
  const dot = benchmark.name.lastIndexOf(".");
  return el(
    "a",
    { class: "card tile", href: link({ benchmark: benchmark.name }), title: benchmark.name },
    el("strong", { class: "clip" }, benchmark.pretty_name || benchmark.name.slice(dot + 1)),
    el("span", { class: "clip muted small" }, shortName(benchmark.name.slice(0, Math.max(dot, 0)))),
    sparkline(summary),
    el(
      "span",
      { class: "bar small" },
      el("span", { class: "clip" }, newest ? newest.join(" – ") : "no result"),
      status,
    ),
  );
}

function overview(track) {
  const commits = commitsOf(track);
  const benchmarks = loaded.index.benchmarks.filter(({ name }) => Object.hasOwn(track.summaries, name));
  benchmarks.sort(
    (a, b) => !!a.retired - !!b.retired || !track.summaries[a.name].newest - !track.summaries[b.name].newest,
  );
  const changes = groupChanges(track.changes);
  const titleOf = ({ name, params }) =>
    el(
      "a",
      { href: link({ benchmark: name }) },
      shortName(name),
      params.length > 0 && ` (${caseName(params)})`,
    );
  const ranked = el("div", { class: "columns" });
  const tiles = el("div", { class: "tiles" });

  const search = searchBox("Search names and commits", (query) => {
    const found = changes.filter(
      (c) => c.name && matches(query, c.name, ...c.params, c.commit, commitOf(c.commit).subject),
    );
    const [worse, better] = [true, false].map((way) => found.filter((change) => change.worse === way));
    ranked.replaceChildren(
      card(`Regressions (${worse.length})`, changeList(worse, titleOf)),
      card(`Gains (${better.length})`, changeList(better, titleOf)),
    );
    const named = benchmarks.filter((b) => matches(query, b.name, b.pretty_name ?? ""));
    tiles.replaceChildren(...named.map((benchmark) => tile(benchmark, track.summaries[benchmark.name])));
    if (!named.length) tiles.append(muted("No benchmark matches."));
  });

  const suite = changes.filter((change) => !change.name);
  const unchanged = track.unchanged.length ? ` (${track.unchanged.length} unchanged)` : "";
  const span = `${plural(benchmarks.length, "benchmark")} over ${plural(commits.length, "commit")}${unchanged}, ${day(commits[0])} to ${day(commits.at(-1))}, on ${track.name}`;
  return [
    el(
      "div",
      { class: "bar" },
      el("div", { class: "grow" }, el("h1", {}, "Performance history"), muted(span)),
      search,
    ),
    suite.length > 0 &&
      card(
        "Shifts of the whole suite",
        muted(
          "Most benchmarks moved together and stayed there. The cause may be the code, a dependency or the machines.",
        ),
        changeList(suite, () => "All timings"),
      ),
    ranked,
    el("h2", {}, "Benchmarks"),
    tiles,
  ];
}
