// One branch's machines and environments, side by side at one commit.
"use strict";

const siblingsOf = (track) => loaded.index.tracks.filter((other) => other.branch === track.branch);

// The newest of a track's runs that the most others have too.
function mostSharedRun(track, others) {
  const sets = others.map((other) => new Set(other.commits));
  const counts = track.commits.map((commit) => sets.filter((set) => set.has(commit)).length);
  return counts.lastIndexOf(counts.reduce((most, count) => Math.max(most, count)));
}

async function environmentsPage(track) {
  const others = await Promise.all(
    siblingsOf(track)
      .filter((other) => other.name !== track.name)
      .map(loadTrack),
  );
  const picker = commitPicker("Commit", "at", track, mostSharedRun(track, others));
  const heading = el("h1", {}, "Machines and environments");
  const pickers = el("div", { class: "bar" }, picker.node, commitSuggestions(track));
  if (picker.run == null) return [heading, pickers];
  const commit = track.commits[picker.run];
  remember({ at: state().at || short(commit) });

  const having = [track, ...others.filter((other) => other.commits.includes(commit))];
  const lacking = others.filter((other) => !having.includes(other));
  const lookups = await Promise.all(
    having.map(async (own) => {
      const run = own.commits.indexOf(commit);
      const resultOf = await loadResults(own, own.cases, [run]);
      return new Map(own.cases.map((series) => [series.key, resultOf(series, run)]));
    }),
  );
  const cases = Map.groupBy(
    having.flatMap((own) => own.cases),
    (series) => series.key,
  );
  const rows = [...cases].flatMap(([key, [series]]) => {
    const results = lookups.map((lookup) => lookup.get(key) ?? { status: ABSENT });
    const cell = (result, i) => [
      resultText(result, series.benchmark.unit),
      i > 0 && result.value > 0 && results[0].value > 0 && muted(changeText(result.value / results[0].value)),
    ];
    const { machine, environments } = having[lookups.findIndex((lookup) => lookup.has(key))];
    const cells = () => [caseLink(series, [series], { machine, env: environments[0] }), ...results.map(cell)];
    const count = results.filter(({ status }) => status === MEASURED).length;
    return results.some(({ status }) => status !== ABSENT) ? [{ series, cells, count }] : [];
  });
  rows.sort((a, b) => b.count - a.count);
  const titles = having.map((_, i) => `#${i + 1}`); // the names can be too long for a column
  const { search, node } = searchedTable(["Benchmark", ...titles], rows);
  return [
    el("div", { class: "bar" }, heading, search),
    pickers,
    card(
      "Stored results",
      el(
        "dl",
        {},
        having.map((own, i) => [el("dt", {}, titles[i]), el("dd", {}, own.name)]),
      ),
      muted("Each is one run, compared with #1, so a small difference may be noise."),
      lacking.length > 0 && muted(`No results at this commit: ${lacking.map((own) => own.name).join("; ")}.`),
      node,
    ),
  ];
}
