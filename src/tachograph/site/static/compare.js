// Any two commits, case by case.
"use strict";

// The net change of a case's level from `base` to `head`, if steps between them account for one.
function lastingChange(series, base, head, shifts) {
  const { editions, solved, type } = series.benchmark;
  const [first, last] = [Math.min(base, head), Math.max(base, head)];
  const steps = series.changes.filter(
    (step) => step.run > first && (step.creep ? step.runs[0] < last : step.run <= last),
  );
  const isShifted = type === "time" && shifts.length > 0 && !(at(solved, first) && at(solved, last));
  // A paired ratio was measured directly, so it says more than two levels do, and holds across an edit.
  const isMeasured = (step) => step.paired && step.ratio && step.runs[0] >= first && step.run <= last;
  const isPaired = steps.length > 0 && steps.every(isMeasured);
  const isEdited = at(editions, base) !== at(editions, head);
  if (!isPaired && (isEdited || !(steps.length || isShifted))) return null;

  const [before, after] = [base, head].map((run) => at(series.levels, run));
  let ratio = before > 0 && after >= 0 ? after / before : null;
  if (isPaired) ratio = steps.reduce((product, step) => product * step.ratio, 1) ** Math.sign(head - base);
  const least = isPaired && steps.length === 1 ? 0 : Math.log1p(series.threshold / 100);
  if (ratio == null ? before === after : sizeOf(ratio) < least) return null;
  const isUp = ratio == null ? after > before : ratio > 1;
  return { ratio, before, after, steps, isEdited, worse: isUp !== !!series.benchmark.higher_is_better };
}

function changeCell(track, series, base, head, lasting) {
  const { editions, shared } = series.benchmark;
  if (lasting) {
    const paired = lasting.steps.filter((step) => step.paired).slice(0, 3);
    const where = (step) => `${step.creep ? "creep to" : "at"} ${short(track.commits[step.run])}, `;
    return [
      el("strong", { class: lasting.worse ? "worse" : "better" }, changeText(lasting.ratio)),
      !paired.length && muted(levelsText(lasting, series.benchmark.unit)),
      !lasting.steps.length && muted("with the suite"),
      lasting.steps.some((step) => step.environment) && muted("environment changed"),
      lasting.steps.some((step) => step.method) && muted("method changed"),
      lasting.isEdited && muted("benchmark edited"),
      paired.map((step) => muted(where(step) + pairedText(step))),
    ];
  }
  if (at(editions, base) !== at(editions, head)) return span("muted", "benchmark edited");
  const unchanged = [...track.unchanged].filter(
    (run) => run > Math.min(base, head) && run <= Math.max(base, head),
  );
  const isSameCode = unchanged.length === Math.abs(head - base);
  return span(
    "muted",
    isSameCode || (shared[base] ?? base) === (shared[head] ?? head) ? "unchanged" : "no step",
  );
}

// New failures come first, then regressions and gains by size, then the rest in the suite's order.
function compareRows(track, resultOf, base, head, shifts) {
  const rows = track.cases.flatMap((series) => {
    const [before, after] = [base, head].map((run) => resultOf(series, run));
    if (before.status === ABSENT && after.status === ABSENT) return [];
    const hasBoth = before.status === MEASURED && after.status === MEASURED;
    const lasting = hasBoth && lastingChange(series, base, head, shifts);
    const isBroken = after.status >= FAILED && before.status < FAILED;
    const group = isBroken ? 0 : lasting ? 2 - lasting.worse : hasBoth ? 3 : 4;
    const cells = () => [
      caseLink(series, [series], { at: short(track.commits[head]) }),
      ...[before, after].map((result) => resultText(result, series.benchmark.unit)),
      hasBoth && changeCell(track, series, base, head, lasting),
    ];
    return [{ series, group, size: lasting ? sizeOf(lasting.ratio) : 0, cells }];
  });
  return rows.sort((a, b) => a.group - b.group || b.size - a.size);
}

function environmentCard(track, first, last) {
  const changes = Object.entries(track.environmentChanges).filter(([run]) => run > first && run <= last);
  if (!changes.length || at(track.conditions, first) === at(track.conditions, last)) return null;
  const line = ([run, texts]) =>
    el("p", { class: "small" }, commitLink(track.commits[run]), ` ${texts.join("; ")}`);
  return card(
    "The two sides differ in environment or hardware",
    folded("environments", changes, 3, (shown) => shown.map(line)),
  );
}

function commitsCard(track, first, last) {
  const between = track.commits.slice(first + 1, last + 1).reverse();
  const forge = loaded.index.commitUrl.match(/^(.*)\/commit\/$/)?.[1];
  const diff = `${forge}/compare/${track.commits[first].hash}...${track.commits[last].hash}`;
  const line = (commit) => el("p", { class: "clip small" }, commitLine(commit));
  return card(
    `${plural(between.length, "measured commit")} in this range`,
    folded("commits", between, 3, (shown) => shown.map(line)),
    forge && muted(el("a", { href: diff }, "Every commit, and the diff")),
  );
}

// A table of the rows that a search finds. Each has its `series`, and makes its `cells`.
function searchedTable(titles, rows) {
  const node = el("div");
  const search = searchBox("Search names and parameters", (matches) => {
    const found = rows.filter((row) => matches(caseTexts(row.series)));
    const render = (shown) =>
      table(
        titles,
        shown.map((row) => row.cells()),
      );
    node.replaceChildren(
      found.length ? folded("results", found, 100, render) : muted("No benchmark matches."),
    );
  });
  return { search, node };
}

async function comparePage(track) {
  const headPicker = commitPicker("Head", "head", track, track.commits.length - 1);
  const basePicker = commitPicker(
    "Base",
    "base",
    track,
    Math.max(0, (headPicker.run ?? track.commits.length - 1) - 1),
  );
  const [base, head] = [basePicker.run, headPicker.run];
  const pickers = el("div", { class: "bar top" }, basePicker.node, headPicker.node, commitSuggestions(track));
  const heading = el("h1", {}, "Compare commits");
  if (base == null || head == null)
    return [
      heading,
      pickers,
      muted(el("a", { href: link({ view: "compare" }) }, "Compare its newest two commits")),
    ];
  remember({
    base: state().base || short(track.commits[base]),
    head: state().head || short(track.commits[head]),
  });

  const [first, last] = [Math.min(base, head), Math.max(base, head)];
  const shifts = track.changes.filter((change) => !change.series && change.run > first && change.run <= last);
  const rows = compareRows(track, await loadResults(track, track.cases, [base, head]), base, head, shifts);
  const { search, node } = searchedTable(["Benchmark", "Base", "Head", "Lasting change"], rows);
  return [
    el("div", { class: "bar" }, heading, search),
    pickers,
    environmentCard(track, first, last),
    shifts.length > 0 && card("The whole suite shifted in this range", shiftList(track, shifts)),
    card(
      "Results",
      muted(
        "Base and Head are stored results, which also differ by noise. The change is that of the lasting level.",
      ),
      node,
    ),
    commitsCard(track, first, last),
  ];
}
