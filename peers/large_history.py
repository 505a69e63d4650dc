"""Publish a generated history of many commits, and fit many series: time, memory and size."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SIZES = 4 ** np.arange(10)
COLUMNS = ["result", "params", "version", "started_at", "duration"]
COLUMNS += [f"stats_{name}" for name in ("ci_99_a", "ci_99_b", "q_25", "q_75", "number", "repeat")]


def write_history(folder, commits, benchmarks, rng):
    """Timings with 1% of noise, of which the first benchmark's double halfway."""
    names, params = [f"suite.time_{i}" for i in range(benchmarks)], [list(map(str, SIZES))]
    about = {"params": params, "param_names": ["n"], "type": "time", "unit": "seconds", "version": "1"}
    (folder / "box").mkdir(parents=True)
    (folder / "benchmarks.json").write_text(json.dumps({**dict.fromkeys(names, about), "version": 2}))
    for i in range(commits):
        nanoseconds = (1000 + 10 * SIZES) * rng.normal(1, 0.01, (benchmarks, len(SIZES)))
        nanoseconds[0] *= 1 + (2 * i >= commits)
        seconds = [(np.round(nanoseconds * factor) / 1e9).tolist() for factor in (1, 0.99, 1.01)]
        counts = [[1] * len(SIZES), [10] * len(SIZES)]
        rows = [
            [middle, params, "1", i, 1, *ends, *ends, *counts] for middle, *ends in zip(*seconds, strict=True)
        ]
        commit = hashlib.sha1(str(i).encode()).hexdigest()
        document = {"version": 2, "commit_hash": commit, "date": i * 10**7, "env_name": "env"}
        document |= {"params": {"machine": "box"}, "result_columns": COLUMNS}
        document["results"] = dict(zip(names, rows, strict=True))
        (folder / "box" / f"{commit[:8]}-env.json").write_text(json.dumps(document))


def write_table(path, series, rng):
    seconds = (1e-6 + 1e-8 * SIZES[:8]) * rng.normal(1, 0.02, (series, 8))
    lines = (f"s{i},{SIZES[k]},{value:.5e}\n" for (i, k), value in np.ndenumerate(seconds))
    path.write_text("name,size,seconds\n" + "".join(lines))


def timed(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen(
        [Path(sys.executable).with_name("tachograph"), *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"tachograph {arguments[0]} failed")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{seconds:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB of memory"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=5000)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--series", type=int, default=20_000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        results, site, table = (Path(name, part) for part in ("results", "site", "timings.csv"))
        write_history(results, options.commits, options.cases // len(SIZES), rng)
        cost = timed("publish", "--results", results, "--html", site)
        size = sum(path.stat().st_size for path in site.rglob("*")) / 1e6
        print(f"publish, {options.commits} commits by {options.cases} cases: {cost}, a site of {size:.0f} MB")
        write_table(table, options.series, rng)
        print(
            f"scaling, {options.series} series: {timed('scaling', table, '--json', Path(name, 'laws.json'))}"
        )


if __name__ == "__main__":
    main()
