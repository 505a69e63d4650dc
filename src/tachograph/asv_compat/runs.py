"""Results files as arrays, small enough to hold thousands of commits at once."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tachograph.asv_compat.results import FORMAT, read_with_format
from tachograph.errors import TachographError
from tachograph.files import RUNS_SUFFIX, read_runs
from tachograph.model import CaseId

_COLUMNS = ("result", "params", "version", "started_at", "stats_ci_99_a", "stats_ci_99_b", "stats_number")
_PLAIN = {float, int, bool, type(None)}


class Status(IntEnum):
    ABSENT = 0
    MEASURED = 1
    SKIPPED = 2
    FAILED = 3
    NOT_A_NUMBER = 4


class Grid(NamedTuple):
    """The cases of one version of a benchmark."""

    name: str
    version: str | None
    params: list[list[str]]
    cases: list[int]  # their numbers in the catalog


class CaseIndex:
    """Which case each value of a run belongs to. Runs of the same suite share one."""

    def __init__(self, grids: list[Grid]) -> None:
        self.grids = grids
        self.cases = np.array([case for grid in grids for case in grid.cases], np.int32)
        self.sizes = [len(grid.cases) for grid in grids]
        self.starts = [0, *itertools.accumulate(self.sizes)]

    @functools.cached_property
    def position(self) -> dict[str, int]:
        return {grid.name: i for i, grid in enumerate(self.grids)}

    def span(self, name: str) -> slice:
        position = self.position[name]
        return slice(self.starts[position], self.starts[position + 1])


class Catalog:
    """Every case and case index that the runs of one folder have."""

    def __init__(self) -> None:
        self.cases: dict[CaseId, int] = {}
        self._grids: dict[str, list[Grid]] = {}
        self._layouts: dict[tuple[int, ...], CaseIndex] = {}
        self._last: tuple[Any, CaseIndex] = (None, CaseIndex([]))

    def _grid(self, name: str, version: Any, params: Any) -> Grid:
        version = None if version is None else str(version)
        params = params or []
        for grid in reversed(self._grids.get(name, ())):
            if grid.version == version and grid.params == params:
                return grid
        ids = [CaseId(name, tuple(map(str, case))) for case in itertools.product(*params)]
        grid = Grid(name, version, params, [self.cases.setdefault(case, len(self.cases)) for case in ids])
        self._grids.setdefault(name, []).append(grid)
        return grid

    def case_index(self, names: Sequence[str], versions: Sequence[Any], params: Sequence[Any]) -> CaseIndex:
        if self._last[0] != (names, versions, params):
            grids = list(map(self._grid, names, versions, params))
            key = tuple(map(id, grids))
            self._last = (names, versions, params), self._layouts.get(key) or CaseIndex(grids)
            self._layouts[key] = self._last[1]
        return self._last[1]


@dataclass(eq=False)
class Run:
    """One results file. The arrays have an entry for each of the index's cases."""

    path: Path
    commit: str
    date: int  # milliseconds
    machine: str
    environment: str
    params: dict[str, Any]  # the machine's fields, the pins and the variables
    case_index: CaseIndex
    values: NDArray[np.float64]  # NaN where there is no number
    status: NDArray[np.int8]
    reach: NDArray[np.float16]  # (2, cases): how far the 99% interval goes down and up, as a fraction
    calls: NDArray[np.float32]  # asv's `number`: the calls in one sample
    started: NDArray[np.float64]  # for each benchmark, in milliseconds; 0 if unknown
    asv_can_publish: bool = True
    records: list[dict[str, Any]] = field(default_factory=list)  # from the runs file, oldest first

    @functools.cached_property
    def last_started(self) -> float:
        return float(self.started.max(initial=0))

    def measured(self) -> set[int]:
        return set(self.case_index.cases[self.status == Status.MEASURED].tolist())

    def started_at(self, name: str) -> float:
        return float(self.started[self.case_index.position[name]])

    def record(self, name: str | None = None) -> dict[str, Any]:
        """The machine's state and the packages when a benchmark was measured, or at the last run."""
        records = [record for record in self.records if isinstance(record.get("packages"), dict)]
        if name in self.case_index.position:
            seconds = self.started_at(name) / 1000 + 1
            records = [r for r in records if _number(r.get("started_at")) <= seconds] or records
        return (records or self.records or [{}])[-1]

    def copied(self) -> set[str]:
        """The benchmarks whose results came from a commit with the same code, and still do."""
        marks = [record["copied"] for record in self.records if isinstance(record.get("copied"), dict)]
        return {
            name
            for marked in marks
            for name, mark in marked.items()
            if name in self.case_index.position
            and isinstance(mark, list)
            and mark[1:] == [self.started_at(name)]
        }


def read_run(path: Path, catalog: Catalog) -> Run:
    document, version = read_with_format(path)
    try:
        run = _packed(path, document, catalog)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise TachographError(f"{path} is not an asv results file: {error!r}") from None
    run.asv_can_publish = version == FORMAT and not np.any(run.status == Status.NOT_A_NUMBER)
    run.records = read_runs(path.with_suffix(RUNS_SUFFIX))
    return run


def _packed(path: Path, document: dict[str, Any], catalog: Catalog) -> Run:
    rows = document["results"]
    stored = dict(zip(document["result_columns"], itertools.zip_longest(*rows.values()), strict=False))
    result, grids, versions, started, low, high, calls = (
        stored.get(c, (None,) * len(rows)) for c in _COLUMNS
    )
    case_index = catalog.case_index(list(rows), versions, grids)
    values, status = _values(_flat(result, case_index.sizes, misfit=math.inf))
    with np.errstate(all="ignore"):
        ends = np.array([_flat(low, case_index.sizes), _flat(high, case_index.sizes)], float)
        reach = np.abs(ends / values - 1).astype(np.float16)
    params = {**document["params"], **(document.get("env_vars") or {})}
    return Run(
        path,
        document["commit_hash"],
        int(document["date"]),
        str(params.pop("machine")),
        document["env_name"],
        params,
        case_index,
        values,
        status,
        np.where(np.isfinite(reach), reach, np.float16(0)),
        np.array(_flat(calls, case_index.sizes), np.float32),
        np.nan_to_num(np.array(started, float)),
    )


def _flat(column: Sequence[Any], sizes: list[int], misfit: float | None = None) -> list[Any]:
    """An entry for each case. A row's null stands for all its cases, as `misfit` does for a bad row."""
    if set(map(type, column)) == {list} and list(map(len, column)) == sizes:
        return functools.reduce(operator.iadd, column, [])
    flat: list[Any] = []
    for entries, size in zip(column, sizes, strict=True):
        fits = type(entries) is list and len(entries) == size
        flat += entries if fits else [None if entries is None else misfit] * size
    return flat


def _values(results: list[Any]) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
    """asv stores a failure as null, a skip as NaN, and whatever a `track_` returns."""
    if not set(map(type, results)) <= _PLAIN:
        results = [value if type(value) in _PLAIN else math.inf for value in results]
    values = np.array(results, float)
    status = np.full(len(values), Status.MEASURED, np.int8)
    for i in np.flatnonzero(~np.isfinite(values)).tolist():
        value = results[i]
        status[i] = (
            Status.FAILED if value is None else Status.SKIPPED if value != value else Status.NOT_A_NUMBER
        )
        values[i] = np.nan
    return values, status


def _number(value: Any) -> float:
    return value if isinstance(value, int | float) else 0
