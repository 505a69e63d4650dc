"""The stored results of one machine in one environment: comparisons, and asv's files made from them."""

import itertools
import math
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv.results import Results, get_filename

from tachograph.asv_compat.results import Row, read_document, rows_of, write_document
from tachograph.files import RUNS_SUFFIX, append_run
from tachograph.history.records import DEPENDENCIES_SUFFIX, PAIRS_SUFFIX, Record, append_record, read_records
from tachograph.model import CaseId

_COLUMNS = [
    *("result", "params", "version", "started_at", "duration"),
    *("stats_ci_99_a", "stats_ci_99_b", "stats_q_25", "stats_q_75", "stats_number", "stats_repeat"),
    *("samples", "profile"),
]


@dataclass
class Environment:
    name: str
    python: str
    requirements: dict[str, str | None]
    variables: dict[str, str | None]


class Series:
    def __init__(
        self, results: Path, machine: Mapping[str, str], environment: Environment, date: Callable[[str], int]
    ) -> None:
        """`machine` describes only a new series. asv would start another if a later file differed."""
        self._results, self._name, self._date = results, machine["machine"], date
        self.environment = environment
        self._params = {**machine, "python": environment.python, **environment.requirements}
        self.rows: dict[str, dict[str, Row]] = {}  # by commit and benchmark
        self.records: list[Record] = []
        self.dependency_records: list[Record] = []
        self.subjects: dict[str, list[Record]] = {}  # by commit, the comparisons that gave it results
        self.latest = 0  # when the newest comparison started
        folder, ending, newest = results / self._name, self._path("0" * 8).stem[8:], -1
        for path in sorted(folder.glob("*")):
            if path.name[8:] == f"{ending}.json":
                document = read_document(path)
                self.rows[document["commit_hash"]] = rows = rows_of(document)
                if (
                    started := max((row.get("started_at") or 0 for row in rows.values()), default=0)
                ) > newest:
                    self._params, newest = document["params"], started
            elif path.name[8:] == ending + PAIRS_SUFFIX:
                self._note(read_records(path))
            elif path.name[8:] == ending + DEPENDENCIES_SUFFIX:
                self.dependency_records += read_records(path)

    def others(self, current: Collection[str]) -> list[Series]:
        """This machine's series with the same Python, in environments whose names are not `current`."""
        files = {path.name[8:]: path for path in (self._results / self._name).glob(f"*{PAIRS_SUFFIX}")}
        paths = (path.with_name(path.name.replace(PAIRS_SUFFIX, ".json")) for path in files.values())
        documents = [read_document(path) for path in paths if path.exists()]
        return [
            Series(self._results, {"machine": self._name}, Environment(d["env_name"], "", {}, {}), self._date)
            for d in documents
            if d["env_name"] not in current and d["python"] == self.environment.python
        ]

    def _path(self, commit: str) -> Path:
        return self._results / get_filename(self._name, commit, self.environment.name)

    def _note(self, records: Iterable[Record]) -> None:
        for record in records:
            self.records.append(record)
            self.latest = max(self.latest, record.started_at)
            if record.subject:
                self.subjects.setdefault(record.subject, []).append(record)

    def has_results(self, commit: str, names: Iterable[str]) -> bool:
        """For any of these benchmarks."""
        rows = self.rows.get(commit, {})
        return any(rows[name].get("result") for name in names if name in rows)

    def solved(self, commit: str) -> dict[str, Record]:
        return solved_by(commit, self.rows.get(commit, {}), self.subjects.get(commit, ()))

    def level(self, commit: str, case: CaseId) -> float | None:
        return solved_level(self.rows.get(commit, {}), self.solved(commit), case)

    def add(self, record: Record, packages: Mapping[str, str]) -> None:
        """Store a comparison. Results files are written after it, and can be made again from it."""
        path = self._path(record.subject or record.head)
        append_record(path.with_suffix(PAIRS_SUFFIX), record)
        self._note([record])
        if record.subject and record.hardware:
            run = {"version": 1, "started_at": record.started_at // 1000, **record.hardware}
            append_run(path.with_suffix(RUNS_SUFFIX), {**run, "packages": dict(packages)})

    def add_dependency_record(self, record: Record) -> None:
        append_record(self._path(record.head).with_suffix(DEPENDENCIES_SUFFIX), record)
        self.dependency_records.append(record)

    def write(self, commit: str, rows: Mapping[str, Row]) -> None:
        """Put rows into the commit's results file, and leave the rest of it as it is."""
        path, env = self._path(commit), self.environment
        if path.exists():  # asv itself may have added to it
            document = read_document(path)
        else:
            document = {
                "commit_hash": commit,
                "env_name": env.name,
                "date": self._date(commit),
                "params": self._params,
                "python": env.python,
                "requirements": env.requirements,
                "env_vars": env.variables,
                "result_columns": [],
                "results": {},
                "durations": {},
            }
        self.rows[commit] = {**rows_of(document), **rows}
        columns = list(dict.fromkeys([*_COLUMNS, *document["result_columns"]]))
        listed = {name: _listed(row, columns) for name, row in self.rows[commit].items()}
        document |= {"result_columns": columns, "results": listed}
        write_document(path, document, Results.api_version, compact=True)


def read_rows(path: Path) -> dict[str, Row]:
    return rows_of(read_document(path))


def solved_by(commit: str, rows: Mapping[str, Row], records: Iterable[Record]) -> dict[str, Record]:
    """The benchmarks whose rows come from a comparison. Such a row has that comparison's starting time."""
    return {
        name: record
        for record in records
        if record.subject == commit
        for name in record.benchmarks
        if name in rows and rows[name].get("started_at") == record.started_at
    }


def solved_level(rows: Mapping[str, Row], solved: Container[str], case: CaseId) -> float | None:
    """A case's value in one commit's rows, if a comparison gave it."""
    return number(results_in(rows[case.name]).get(case.params)) if case.name in solved else None


def results_in(row: Row) -> dict[tuple[str, ...], Any]:
    """Each case's entry: a number, NaN for a skip or None for a failure."""
    cases = itertools.product(*(row.get("params") or ()))
    results = row.get("result")
    return dict(zip(cases, results if isinstance(results, list) else itertools.repeat(None), strict=False))


def number(result: Any) -> float | None:
    return result if isinstance(result, int | float) and math.isfinite(result) else None


def _listed(row: Row, columns: list[str]) -> list[Any]:
    listed = [row.get(column) for column in columns]
    while listed and listed[-1] is None:
        listed.pop()
    return listed
