// Any two commits, case by case.
"use strict";

function commitPicker(title, key, commits, chosen) {
  const option = (commit) =>
    el(
      "option",
      { value: commit.hash, selected: commit === chosen },
      `${short(commit)} ${day(commit)} ${commit.subject.slice(0, 70)}`,
    );
  const onchange = ({ target }) => update({ [key]: target.value });
  return el(
    "label",
    { class: "picker" },
    el("span", { class: "muted small" }, title),
    el("select", { id: key, onchange }, commits.toReversed().map(option)),
  );
}

function compareCase(benchmark, series, base, head, steps, shared) {
  const [before, after] = [base, head].map((run) => series.values[run]);
  const cell = (run) => {
    if (series.failed.includes(run)) return el("span", { class: "worse" }, "failed");
    return series.values[run] == null
      ? el("span", { class: "muted" }, "no result")
      : quantity(series.values[run], benchmark.unit);
  };
  const both = before != null && after != null;
  const ratio = before === after ? 1 : after / before;
  const stepped = steps.has(JSON.stringify([benchmark.name, series.params]));
  const way = after > before !== !!benchmark.higher_is_better ? "worse" : "better";
  const name = shortName(benchmark.name) + (series.params.length ? ` (${caseName(series.params)})` : "");
  const broke = series.failed.includes(head) && !series.failed.includes(base);
  return {
    empty: before == null && after == null && !series.failed.includes(base) && !series.failed.includes(head),
    text: `${benchmark.name} ${series.params.join(" ")}`,
    rank: [broke ? 2 : +stepped, both ? sizeOf(ratio) : -1],
    cells: () => [
      el("a", { href: link({ benchmark: benchmark.name }), title: benchmark.name }, name),
      cell(base),
      cell(head),
      both
        ? el(
            stepped ? "strong" : "span",
            { class: stepped ? way : "muted" },
            (shared[base] ?? base) === (shared[head] ?? head) ? "unchanged" : changeText(ratio),
            stepped && " step",
          )
        : "",
    ],
  };
}

async function comparePage(track) {
  const commits = commitsOf(track);
  const find = (hash, otherwise) =>
    hash ? commits.findIndex((commit) => commit.hash.startsWith(hash)) : otherwise;
  const head = find(state().head, commits.length - 1);
  const base = find(state().base, Math.max(0, head - 1));
  const pickers = el(
    "div",
    { class: "bar" },
    commitPicker("Base", "base", commits, commits[base]),
    commitPicker("Head", "head", commits, commits[head]),
  );
  const heading = el("h1", {}, "Compare commits");
  if (base < 0 || head < 0)
    return [heading, pickers, muted(`One of these commits has no results on ${track.name}.`)];

  const between = commits.slice(Math.min(base, head) + 1, Math.max(base, head) + 1);
  const inRange = track.changes.filter((change) => between.some((commit) => commit.hash === change.commit));
  const steps = new Set(inRange.map((change) => JSON.stringify([change.name, change.params])));
  const files = await Promise.all(loaded.index.benchmarks.map(loadBenchmark));
  const rows = loaded.index.benchmarks
    .flatMap((benchmark, i) =>
      (files[i].tracks[track.name]?.cases ?? []).map((series) =>
        compareCase(benchmark, series, base, head, steps, files[i].tracks[track.name].shared),
      ),
    )
    .filter((row) => !row.empty)
    .sort((a, b) => b.rank[0] - a.rank[0] || b.rank[1] - a.rank[1] || 0);

  const results = el("div");
  const search = searchBox("Search benchmarks", (query) => {
    const found = rows.filter((row) => matches(query, row.text));
    const render = (shown) =>
      table(
        ["Benchmark", "Base", "Head", "Change"],
        shown.map((row) => row.cells()),
      );
    results.replaceChildren(found.length ? folded(found, 100, render) : muted("No benchmark matches."));
  });
  const forge = loaded.index.commitUrl.match(/^(.*)\/commit\/$/);
  const listed = (shown) =>
    el(
      "div",
      {},
      shown.map((commit) =>
        el("p", { class: "clip small" }, commitLink(commit), ` ${commit.subject || day(commit)}`),
      ),
    );
  return [
    el("div", { class: "bar" }, heading, search),
    pickers,
    card(
      `${plural(between.length, "measured commit")} in this range`,
      folded(between.toReversed(), 5, listed),
      forge &&
        muted(
          el(
            "a",
            { href: `${forge[1]}/compare/${commits[base].hash}...${commits[head].hash}` },
            "Every commit, and the diff",
          ),
        ),
    ),
    card(
      "Results",
      muted("Two single runs also differ by noise. “step” marks a change that the whole history confirms."),
      results,
    ),
  ];
}
