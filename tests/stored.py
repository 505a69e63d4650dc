"""Write asv results folders with known contents."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from tachograph.history.reading.findings import find_changes
from tachograph.history.reading.folder import read_history

COLUMNS = [
    "result",
    "params",
    "version",
    "started_at",
    "duration",
    "stats_ci_99_a",
    "stats_ci_99_b",
    "stats_number",
]


def commit_hash(run):
    return hashlib.sha1(str(run).encode()).hexdigest()


def write_results(folder, benchmarks, machine="box", environment="env", pins=(), first=0, hashes=None):
    """`benchmarks` maps a name to its `values` (runs, cases), and any fields of benchmarks.json.

    NaN is a skip, and infinity a failure.
    """
    (folder / machine).mkdir(parents=True, exist_ok=True)
    (folder / machine / "machine.json").write_text(json.dumps({"machine": machine, "version": 1}))
    usual = {"type": "time", "unit": "seconds", "version": "1", "params": [], "param_names": [], "code": ""}
    listed = {name: {**usual, "name": name, **fields} for name, fields in benchmarks.items()}
    values = {name: np.array(fields.pop("values"), float) for name, fields in listed.items()}
    (folder / "benchmarks.json").write_text(json.dumps({**listed, "version": 2}))
    for row in range(len(next(iter(values.values())))):
        run, results = first + row, {}
        for name, fields in listed.items():
            numbers = np.atleast_1d(values[name][row]).tolist()
            result, *ends = ([None if v == np.inf else v * k for v in numbers] for k in (1, 0.99, 1.01))
            calls = [fields.get("number") or None] * len(numbers)
            results[name] = [result, fields["params"], fields["version"], run, 1, *ends, calls]
        commit = hashes[run] if hashes else commit_hash(run)
        data = {
            "version": 2,
            "commit_hash": commit,
            "date": 1_700_000_000_000 + run * 86_400_000,
            "env_name": environment,
            "python": "3.12",
            "requirements": dict(pins),
            "env_vars": {},
            "params": {"machine": machine, **dict(pins)},
            "result_columns": COLUMNS,
            "results": results,
        }
        (folder / machine / f"{commit[:8]}-{environment}.json").write_text(json.dumps(data))


def edit_results(folder, commit, edit):
    """Call `edit` on each of a commit's results files, as a dict."""
    for path in folder.glob(f"*/{commit[:8]}-*.json"):
        data = json.loads(path.read_text())
        edit(data)
        path.write_text(json.dumps(data))


def found_in(folder, paired=None):
    history = read_history(folder)
    return [
        change for track in history.tracks for change in find_changes(history, track, paired=paired).changes
    ]


def hosted_runners(rng, runs=120, series=60):
    """Times from three kinds of runner, each of which slows each benchmark by its own amount."""
    kinds = rng.normal([[0], [0.25], [-0.15]], [[0], [0.08], [0.08]], (3, series))
    noise = 0.015 * rng.standard_t(4, (runs, series)) + rng.normal(0, 0.03, (runs, 1))
    return np.exp(rng.normal(-7, 2, series) + kinds[rng.integers(3, size=runs)] + noise)


def tachograph(*arguments, cwd=None):
    command = [Path(sys.executable).with_name("tachograph"), *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)
