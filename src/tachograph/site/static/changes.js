// Lists of steps, grouped by commit.
"use strict";

// Whether a step still shows in results that are still being measured.
const stands = (change) => change.undone_at == null && change.is_measured;
const isPartlyUndone = (change) => stands(change) && sizeOf(change.remaining) < 0.8 * sizeOf(change.ratio);
const standingRatio = (change) => (isPartlyUndone(change) ? change.remaining : change.ratio);

function changeTexts(track, change) {
  const commits = [change.run, ...change.runs].map((run) => track.commits[run]);
  const about = [change.kind, change.environment, change.method, change.dependencies, commits[0].subject];
  return [change.series ? caseTexts(change.series) : [], about, commits.map((c) => [c.hash, ...c.tags])].flat(
    2,
  );
}

function rangeLink(track, runs) {
  const [base, head] = runs.map((run) => track.commits[run]);
  const href = link({ view: "compare", base: short(base), head: short(head) });
  return el("a", { href }, el("code", {}, `${short(base)}..${short(head)}`));
}

function fateText(track, change) {
  const { series, worse } = change;
  if (change.undone_at) return `${worse ? "fixed" : "lost"} at ${short(track.commits[change.undoneRun])}`;
  if (!change.is_measured) return "no longer measured";
  const editions = series.benchmark.editions;
  return present([
    isPartlyUndone(change) && `was ${changeText(change.ratio)}, partly ${worse ? "fixed" : "lost"}`,
    at(editions, change.run) !== at(editions, series.last.run) && "benchmark edited since",
  ]).join("; ");
}

// `changes` are of one benchmark at one commit, largest first. The first speaks for them.
function changeRow(track, changes, isNamed) {
  const [change] = changes;
  const { series, unit } = change;
  const kind = changes.find((other) => other.kind.includes("→"))?.kind ?? change.kind;
  const cases = changes.map((other) => other.series);
  const address = { at: short(track.commits[change.run]) };
  const name = isNamed
    ? caseLink(series, cases, address)
    : el("a", { href: casesAddress(cases, address) }, series.name || (change.worse ? "Regression" : "Gain"));
  return el(
    "li",
    { class: stands(change) ? null : "past" },
    span(`figure ${change.worse ? "worse" : "better"}`, changeText(standingRatio(change))),
    el(
      "div",
      {},
      name,
      " ",
      tags(fateText(track, change), kind, changes.length > 1 && `${changes.length} cases`, change.note),
      tags(changes.every((other) => other.accepted) && "accepted"),
      muted(joined([levelsText(change, unit), valueNow(track, series), pairedText(change)], " · ")),
      (changes.find((other) => other.gains.length)?.gains ?? []).map((line) => el("code", { class: "gain" }, line)),
    ),
  );
}

// Where a step is, and what else changed there.
function causeLine(track, changes) {
  const [{ run, creep, unmeasured, environment, method, dependencies }] = changes;
  if (dependencies) {
    const where = muted("Measured by itself at ", commitLine(track.commits[run]));
    return el("div", { class: "cause" }, el("p", {}, dependencies), where);
  }
  const runs = [0, 1].map((end) =>
    changes
      .map((change) => change.runs[end])
      .sort((a, b) => a - b)
      .at(-end),
  );
  const commit = track.commits[run];
  const others = present([
    environment && `The environment changed: ${environment}`,
    method && `The method changed: ${method}`,
  ]);
  const what = creep
    ? `Creep over ${plural(runs[1] - runs[0], "measured commit")}`
    : (unmeasured ? `One of ${unmeasured + 1} commits, up to: ` : "") + (commit.subject || day(commit));
  return el(
    "div",
    { class: "cause" },
    el("p", {}, rangeLink(track, runs), " ", tags(commit.tags), others.length ? "" : what),
    others.map((text) => el("p", { class: "small" }, text)),
    others.length > 0 && muted(`So the cause need not be ${short(commit)} · ${what}`),
  );
}

const groupsOf = (items, key) => [...Map.groupBy(items, (item) => JSON.stringify(key(item))).values()];

// The commit with the largest standing change comes first. With `byBenchmark`, a benchmark's cases share a row.
function changeList(key, track, changes, { byBenchmark = true, count = 5, text } = {}) {
  const ranked = changes.toSorted(
    (a, b) => stands(b) - stands(a) || sizeOf(standingRatio(b)) - sizeOf(standingRatio(a)),
  );
  const cause = (c) => [c.commit, c.creep && c.previous, c.unmeasured, c.environment, c.method, c.dependencies];
  const groups = groupsOf(ranked, cause);
  const item = (group) => {
    const rows = groupsOf(group, (c) => [c.name, c.worse, c.undone_at, byBenchmark || c.params]);
    const list = (shown) =>
      el(
        "ul",
        { class: "changes" },
        shown.map((row) => changeRow(track, row, byBenchmark)),
      );
    const own = `${key} ${group[0].commit.slice(0, 8)}`;
    return el("li", {}, causeLine(track, group), folded(own, rows, 3, list, `Show all ${rows.length} here`));
  };
  if (!groups.length) return muted("None.");
  const list = (shown) => el("ul", { class: "commits" }, shown.map(item));
  return folded(key, groups, count, list, text ?? `Show all ${groups.length} commits`);
}

function shiftList(track, shifts) {
  const item = (shift) => {
    const figure = span(`figure ${shift.worse ? "worse" : "better"}`, changeText(shift.ratio));
    return el("li", {}, figure, el("div", {}, causeLine(track, [shift]), muted(shift.note)));
  };
  return [
    muted(
      "Most timings moved together and stayed there. The cause may be the code, a dependency or the machines.",
    ),
    folded("shifts", shifts, 3, (shown) => el("ul", { class: "changes" }, shown.map(item))),
  ];
}
