"""Read an asv results folder into arrays, with or without the project's repository."""

import functools
import itertools
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tachograph.errors import TachographError
from tachograph.files import RUNS_SUFFIX, read_json, read_runs

Case = tuple[str, tuple[str, ...]]  # a benchmark's name, and asv's parameter strings

_UNITS = {"time": "seconds", "timeraw": "seconds", "peakmem": "bytes", "mem": "bytes"}
_TYPES = {"time": "time", "timeraw": "time", "peakmem": "peakmemory", "mem": "memory"}


class Commit(NamedTuple):
    hash: str
    date: int  # milliseconds
    subject: str = ""


class Run(NamedTuple):
    """One results file."""

    path: Path
    commit: str
    date: int
    started: float
    machine: str
    environment: str
    params: dict[str, Any]  # the machine's fields, the pins and the variables
    rows: dict[str, dict[str, Any]]  # each benchmark's columns

    def context(self) -> dict[str, Any]:
        """The machine's state at the last run, if it was recorded."""
        return next(reversed(read_runs(self.path.with_suffix(RUNS_SUFFIX))), {})

    def copied(self) -> set[str]:
        """The benchmarks whose results came from a commit with the same code, and still do."""
        marks = [record.get("copied") for record in read_runs(self.path.with_suffix(RUNS_SUFFIX))]
        return {
            name
            for marked in marks
            if isinstance(marked, dict)
            for name, mark in marked.items()
            if name in self.rows
            and isinstance(mark, list)
            and mark[1:] == [self.rows[name].get("started_at")]
        }


@dataclass
class Track:
    """One machine's results in one environment, or in several that followed each other."""

    name: str
    runs: list[Run]
    cases: dict[Case, int] = field(default_factory=dict)  # each case's column
    values: NDArray[np.float64] = field(init=False)  # (runs, cases); NaN where there is no number
    low: NDArray[np.float64] = field(init=False)
    high: NDArray[np.float64] = field(init=False)
    failed: NDArray[np.bool_] = field(init=False)
    # For each run that shares a benchmark's measurement with an earlier one, the first of them.
    shared: dict[str, dict[int, int]] = field(default_factory=dict)

    def repeated(self) -> NDArray[np.bool_]:
        """(runs, cases): where a value is the same measurement as the value before it."""
        repeated = np.zeros(self.values.shape, bool)
        for name, first in self.shared.items():
            columns = list(self.by_benchmark[name].values())
            runs = np.flatnonzero(~np.isnan(self.values[:, columns]).all(axis=1)).tolist()
            for before, run in itertools.pairwise(runs):
                repeated[run, columns] = first.get(run, run) == first.get(before, before)
        return repeated

    def unchanged(self) -> list[int]:
        """The runs whose every value is the same measurement as the one before."""
        repeated = self.repeated()
        return np.flatnonzero(repeated.any(axis=1) & (repeated | np.isnan(self.values)).all(axis=1)).tolist()

    @functools.cached_property
    def by_benchmark(self) -> dict[str, dict[tuple[str, ...], int]]:
        grouped: dict[str, dict[tuple[str, ...], int]] = {}
        for (name, params), column in self.cases.items():
            grouped.setdefault(name, {})[params] = column
        return grouped

    def changes(self, run: int) -> list[str]:
        """How a run's environment differs from the one before."""
        old, new = self.runs[max(0, run - 1)], self.runs[run]
        if old.environment == new.environment:
            return []
        keys = [key for key in {**old.params, **new.params} if old.params.get(key) != new.params.get(key)]
        pins = [f"{key} {old.params.get(key, 'none')} → {new.params.get(key, 'none')}" for key in keys]
        return pins or [f"{old.environment} → {new.environment}"]


@dataclass
class History:
    commits: list[Commit]  # oldest first
    benchmarks: dict[str, dict[str, Any]]  # as in benchmarks.json; one that is not there has "retired"
    tracks: list[Track]  # most recently measured first


def read_history(folder: Path, repository: Path | None = None) -> History:
    """Results stored under an older version of a benchmark are left out, as they measured something else."""
    if not (folder / "benchmarks.json").is_file():
        raise TachographError(
            f"{folder} has no benchmarks.json: name an asv results folder, or run `tachograph run` first"
        )
    benchmarks = load_document(folder / "benchmarks.json")
    runs = [_read_run(path) for path in sorted(folder.glob("*/*.json")) if path.name != "machine.json"]
    commits = _order(runs, repository or folder)
    position = {commit.hash: i for i, commit in enumerate(commits)}
    runs.sort(key=lambda run: position[run.commit])
    for run in reversed(runs):
        for name, row in run.rows.items():
            if name not in benchmarks:
                benchmarks[name] = _retired(name, row)
    tracks = _tracks(runs, position)
    for track in tracks:
        _fill(track, benchmarks)
        _find_shared(track)
    return History(commits, benchmarks, tracks)


def load_document(path: Path) -> dict[str, Any]:
    data = read_json(path)
    version = data.pop("version", None) if isinstance(data, dict) else None
    if version != 2:
        raise TachographError(
            f"{path} is not in version 2 of asv's format" + ": run `asv update`" * (version == 1)
        )
    return data


def _read_run(path: Path) -> Run:
    data = load_document(path)
    try:
        rows = {
            name: dict(zip(data["result_columns"], row, strict=False))
            for name, row in data["results"].items()
        }
        for row in rows.values():
            row.pop("samples", None), row.pop("profile", None)  # large, and not needed
        started = max((row.get("started_at") or 0 for row in rows.values()), default=0)
        params = {**data["params"], **data.get("env_vars", {})}
        machine = params.pop("machine")
        return Run(
            path, data["commit_hash"], int(data["date"]), started, machine, data["env_name"], params, rows
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TachographError(f"{path} is not an asv results file: {error!r}") from None


def _order(runs: list[Run], repository: Path) -> list[Commit]:
    """In git's order if it knows them all, since a rebase leaves author dates in any order. Else by date."""
    dates = {run.commit: run.date for run in sorted(runs, key=lambda run: (run.date, run.started))}
    log = ["git", "-C", str(repository), "log", "--all", "--date-order", "--reverse", "--format=%H %s"]
    try:
        lines = subprocess.run(log, capture_output=True, encoding="utf-8", errors="replace").stdout.split(
            "\n"
        )
    except FileNotFoundError:
        lines = []
    subjects = {
        name: subject for name, _, subject in (line.partition(" ") for line in lines) if name in dates
    }
    ordered = list(subjects)
    for name in (name for name in dates if name not in subjects):
        later = (i for i, other in enumerate(ordered) if dates[other] > dates[name])
        ordered.insert(next(later, len(ordered)) if subjects else len(ordered), name)
    return [Commit(name, dates[name], subjects.get(name, "")) for name in ordered]


def _retired(name: str, row: dict[str, Any]) -> dict[str, Any]:
    kind, params = name.rpartition(".")[2].partition("_")[0], row.get("params") or []
    return {
        "retired": True,
        "version": row.get("version"),
        "type": _TYPES.get(kind, "track"),
        "unit": _UNITS.get(kind, "unit"),
        "params": params,
        "param_names": [f"param{i + 1}" for i in range(len(params))],
    }


def _tracks(runs: list[Run], position: dict[str, int]) -> list[Track]:
    """Join an environment to one that it replaced. Those that were in use together stay apart."""
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        groups.setdefault((run.machine, run.environment), []).append(run)
    joined: list[list[Run]] = []
    for group in sorted(groups.values(), key=lambda group: min(run.started for run in group)):
        began, newest = min(run.started for run in group), group[-1]
        replaced = [
            older
            for older in joined
            if older[-1].machine == newest.machine
            and position[older[-1].commit] < position[newest.commit]
            and max(run.started for run in older) <= began
        ]
        if replaced:
            older = max(
                replaced, key=lambda o: sum(o[-1].params.get(k) == v for k, v in newest.params.items())
            )
            by_commit = {run.commit: run for run in (*older, *group)}
            older[:] = sorted(by_commit.values(), key=lambda run: position[run.commit])
        else:
            joined.append(group)
    joined.sort(key=lambda group: -max(run.started for run in group))
    return [Track(_track_name(group[-1], [other[-1] for other in joined]), group) for group in joined]


def _track_name(run: Run, every: list[Run]) -> str:
    """The machine, and whatever tells this environment from its others."""
    siblings = [other for other in every if other.machine == run.machine and other is not run]
    own = [f"{k} {v}".strip() for k, v in run.params.items() if any(s.params.get(k) != v for s in siblings)]
    alike = any(run.params.items() <= sibling.params.items() for sibling in siblings)
    return ", ".join([run.machine, *([run.environment] if alike else own)])


def _find_shared(track: Track) -> None:
    """A copy keeps the time at which its measurement started. The one measured need not be the earliest."""
    copies = {_measurement(run, name) for run in track.runs for name in run.copied()}
    first: dict[tuple[str, Any, str], int] = {}
    for index, run in enumerate(track.runs if copies else ()):
        for name in run.rows.keys() & track.by_benchmark.keys():
            key = _measurement(run, name)
            if key in copies and key[1] and first.setdefault(key, index) != index:
                track.shared.setdefault(name, {})[index] = first[key]


def _measurement(run: Run, name: str) -> tuple[str, Any, str]:
    return name, run.rows[name].get("started_at"), repr(run.rows[name].get("result"))


def _fill(track: Track, benchmarks: dict[str, dict[str, Any]]) -> None:
    cells = []
    for index, run in enumerate(track.runs):
        for name, row in run.rows.items():
            if row.get("version") in (None, benchmarks[name].get("version")):
                cases = list(itertools.product(*(row.get("params") or ())))
                columns = [track.cases.setdefault((name, case), len(track.cases)) for case in cases]
                cells.append((index, columns, row))
    shape = (len(track.runs), len(track.cases))
    track.values, track.low, track.high = np.full((3, *shape), np.nan)
    track.failed = np.zeros(shape, bool)
    for index, columns, row in cells:
        try:
            result = row.get("result") or [None] * len(columns)
            track.failed[index, columns] = [value is None for value in result]
            track.values[index, columns] = [v if isinstance(v, int | float) else None for v in result]
            track.low[index, columns] = row.get("stats_ci_99_a")
            track.high[index, columns] = row.get("stats_ci_99_b")
        except (TypeError, ValueError):
            raise TachographError(
                f"{track.runs[index].path}: a benchmark's results do not fit its parameters"
            ) from None
    for array in (track.values, track.low, track.high):
        array[np.isinf(array)] = np.nan
