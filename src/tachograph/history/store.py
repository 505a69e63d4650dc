"""The stored results of one machine in one environment."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from asv.results import Results, get_filename
from asv.util import write_json

from tachograph.asv_compat.results import read_document as load_document
from tachograph.errors import TachographError
from tachograph.files import RUNS_SUFFIX, append_run, read_runs
from tachograph.history.jobs import Environment

Row = dict[str, Any]  # one benchmark's result, by column

COLUMNS = [
    *("result", "params", "version", "started_at", "duration"),
    *("stats_ci_99_a", "stats_ci_99_b", "stats_q_25", "stats_q_75", "stats_number", "stats_repeat"),
    *("samples", "profile"),
]


class Series:
    def __init__(self, results: Path, machine: dict[str, str], environment: Environment) -> None:
        self._results, self._machine, self.environment = results, machine, environment
        self.rows: dict[str, dict[str, Row]] = {}  # by commit and benchmark
        self.installed: dict[str, str] = {}  # the fingerprint of each commit that was built
        self.on_other_hardware: set[str] = set()  # commits; hosted runners of several kinds share a name
        self._durations: dict[str, dict[str, float]] = {}
        ending = self._path("0" * 8).name[8:]
        for path in sorted((results / machine["machine"]).glob("*.json")):
            if path.name[8:] == ending:
                self._read(path)

    def _path(self, commit: str) -> Path:
        return self._results / get_filename(self._machine["machine"], commit, self.environment.name)

    def _read(self, path: Path) -> None:
        data = load_document(path)
        try:
            commit, columns = data["commit_hash"], data["result_columns"]
            self.rows[commit] = {
                name: dict(zip(columns, row, strict=False)) for name, row in data["results"].items()
            }
            if not self._machine.items() <= data["params"].items():
                self.on_other_hardware.add(commit)
        except (AttributeError, KeyError, TypeError) as error:
            raise TachographError(f"{path} is not an asv results file: {error!r}") from None
        self._durations[commit] = data.get("durations", {})
        for record in read_runs(path.with_suffix(RUNS_SUFFIX)):
            if record.get("installed"):
                self.installed[commit] = record["installed"]

    def last_record(self, commit: str) -> dict[str, Any]:
        return next(reversed(read_runs(self._path(commit).with_suffix(RUNS_SUFFIX))), {})

    def document(self, commit: str, date: int) -> dict[str, Any]:
        """The commit's results file, as asv writes it."""
        env = self.environment
        return {
            "commit_hash": commit,
            "env_name": env.name,
            "date": date,
            "params": {**self._machine, "python": env.python, **env.requirements},
            "python": env.python,
            "requirements": env.requirements,
            "env_vars": env.variables,
            "result_columns": COLUMNS,
            "results": {name: _listed(row) for name, row in self.rows.get(commit, {}).items()},
            "durations": self._durations.get(commit, {}),
            "version": Results.api_version,
        }

    def add(
        self,
        commit: str,
        date: int,
        rows: Mapping[str, Row],
        record: dict[str, Any],
        durations: Mapping[str, float],
    ) -> None:
        """The record goes first, so that a kill between the two files never leaves a copy unmarked."""
        path = self._path(commit)
        if record:
            append_run(path.with_suffix(RUNS_SUFFIX), record)
        if path.exists():  # asv itself may have added to it
            self._read(path)
        if record.get("installed"):
            self.installed[commit] = record["installed"]
        self.rows.setdefault(commit, {}).update(rows)
        self._durations.setdefault(commit, {}).update(durations)
        write_json(str(path), self.document(commit, date), compact=True)


def cases(benchmark: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """Of a benchmark, or of a row."""
    return list(itertools.product(*(benchmark.get("params") or ())))


def values(row: Row | None, benchmark: Mapping[str, Any]) -> list[Any] | None:
    """A value for each case, with None for a failure. None unless the row is of this version, and whole."""
    if row is None or row.get("version") not in (None, benchmark.get("version")):
        return None
    stored = dict(zip(cases(row), row.get("result") or itertools.repeat(None), strict=False))
    wanted = cases(benchmark)
    return [stored[case] for case in wanted] if stored.keys() >= set(wanted) else None


def numbers(row: Row | None, benchmark: Mapping[str, Any]) -> list[float]:
    found = values(row, benchmark) or [None] * len(cases(benchmark))
    return [value if isinstance(value, int | float) else math.nan for value in found]


def succeeded(row: Row | None, benchmark: Mapping[str, Any]) -> bool:
    return None not in (values(row, benchmark) or [None])


def _listed(row: Row) -> list[Any]:
    listed = [row.get(column) for column in COLUMNS]
    while listed and listed[-1] is None:
        listed.pop()
    return listed
