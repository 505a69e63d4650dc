// Loading the published data: tracks, and their stored values.
"use strict";

const loaded = {}; // each script in data/ adds itself here
const [ABSENT, MEASURED, SKIPPED, FAILED, NOT_A_NUMBER] = [0, 1, 2, 3, 4];

const pending = new Map();
function once(key, make) {
  if (!pending.has(key))
    pending.set(
      key,
      make().catch((error) => (pending.delete(key), Promise.reject(error))),
    );
  return pending.get(key);
}

function loadScript(path) {
  const load = (resolve, reject) => {
    const onerror = () =>
      reject(new Error(`Could not load ${path}. Reload: the site may have been published again.`));
    document.head.append(el("script", { src: `tachograph/${path}`, onload: resolve, onerror }));
  };
  return once(path, () => new Promise(load));
}

const loadData = (name) => loadScript(`data/${name}.js`).then(() => loaded[name]);
const range = (start, stop) => Array.from({ length: stop - start }, (_, i) => start + i);

// What a list of [first run, value] says about a run.
const at = (stretches, run) => stretches.findLast(([start]) => start <= run)?.[1];

// One of the index's tracks, with its benchmarks, cases, changes and commits linked to each other.
function loadTrack(entry) {
  return once(entry, async () => {
    const track = { ...entry, ...(await loadData(entry.file)) };
    track.commits = entry.commits.map((position) => loaded.index.commits[position]);
    track.unchanged = new Set(track.unchanged);
    const runOf = new Map(track.commits.map((commit, run) => [commit.hash, run]));
    const described = new Map(loaded.index.benchmarks.map((benchmark) => [benchmark.name, benchmark]));
    track.benchmarks = track.benchmarks.map((own) =>
      linkedBenchmark(track, { ...described.get(own.name), ...own }),
    );
    track.cases = track.benchmarks.flatMap((benchmark) => benchmark.cases);
    const byKey = new Map(track.cases.map((series) => [series.key, series]));
    const linked = (change) => ({
      ...change,
      series: byKey.get(caseKey(change.name, change.params)),
      run: runOf.get(change.commit),
      runs: change.range.map((hash) => runOf.get(hash)),
      undoneRun: runOf.get(change.undone_at),
    });
    [track.changes, track.dependencies] = [track.changes.map(linked), track.dependencies.map(linked)];
    for (const change of track.changes) change.series?.changes.push(change);
    return track;
  });
}

const caseKey = (name, params) => JSON.stringify([name, params]);

function linkedBenchmark(track, benchmark) {
  const own = range(...benchmark.columns).map((column) => ({ ...track.cases[column], column }));
  benchmark.lastRun = own.reduce((last, series) => Math.max(last, series.last.run), 0);
  const names = caseNames(own.map((series) => series.params));
  benchmark.cases = own.map((series, i) => ({
    ...series,
    benchmark,
    name: names[i],
    key: caseKey(benchmark.name, series.params),
    isCurrent: !benchmark.retired && series.last.run === benchmark.lastRun,
    changes: [],
  }));
  return benchmark;
}

// Every tag with its run, oldest first.
function releasesOf(track) {
  const exact = track.commits.flatMap((commit, run) =>
    commit.tags.map((tag) => ({ tag, run, isExact: true })),
  );
  const later = Object.entries(track.releases).flatMap(([tag, run]) => (run == null ? [] : [{ tag, run }]));
  return [...exact, ...later].sort((a, b) => a.run - b.run);
}

function loadBlock(name) {
  const types = {
    single: Float32Array,
    double: Float64Array,
    status: Uint8Array,
    low: Uint8Array,
    high: Uint8Array,
    noise: Int16Array,
  };
  const decoded = ([key, base64]) => {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return [key, new types[key](bytes.buffer)];
  };
  return once(`block ${name}`, async () =>
    Object.fromEntries(Object.entries(await loadData(name)).map(decoded)),
  );
}

// Loads what is stored for some cases at some runs. Gives a function from one of each to its result.
async function loadResults(track, cases, runs) {
  const [height, width, reachScale, noiseScale] = loaded.index.block;
  const strips = new Set(runs.map((run) => Math.floor(run / height)));
  const across = [...new Set(cases.map((series) => Math.floor(series.column / width)))];
  const names = [...strips].flatMap((strip) => across.map((i) => track.blocks[strip][i]));
  const blocks = new Map(await Promise.all(names.map(async (name) => [name, await loadBlock(name)])));
  return ({ column }, run) => {
    const strip = Math.floor(run / height);
    const block = blocks.get(track.blocks[strip][Math.floor(column / width)]);
    const i = (column % width) * Math.min(height, track.commits.length - strip * height) + (run % height);
    const status = block.status?.[i] ?? MEASURED;
    if (status !== MEASURED) return { status };
    const value = (block.single ?? block.double)[i];
    const reach = (side) => ((block[side]?.[i] ?? 0) / reachScale) ** 2;
    const noise = Math.exp((block.noise?.[i] ?? 0) / noiseScale);
    return { status, value, adjusted: value / noise, below: reach("low"), above: reach("high") };
  };
}
