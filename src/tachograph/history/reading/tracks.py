"""A track: one machine's results along one branch, in one environment or in a succession of them."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachograph.asv_compat.runs import CaseIndex, Run, Status
from tachograph.history.reading.branches import MeasuredBranch
from tachograph.model import CaseId, PairedHistory


class Track:
    """Arrays are (runs, cases)."""

    def __init__(self, name: str, branch: MeasuredBranch, runs: list[Run], catalog: Sequence[CaseId]) -> None:
        self.name, self.branch, self.runs = name, branch, runs
        self.position = {run.commit: i for i, run in enumerate(runs)}
        self.paired = PairedHistory()
        # The newest order of cases wins.
        case_indexes = dict.fromkeys(run.case_index for run in reversed(runs))
        numbers = dict.fromkeys(number for case_index in case_indexes for number in case_index.cases.tolist())
        ordered = sorted(numbers, key=lambda number: catalog[number].name)
        self.cases = {catalog[number]: column for column, number in enumerate(ordered)}
        self.case_at = list(self.cases)
        self._columns = np.zeros(len(catalog), np.int32)
        self._columns[ordered] = np.arange(len(ordered))
        self.values = np.full((len(runs), len(ordered)), np.nan, order="F")
        self.status = np.zeros(self.values.shape, np.int8, order="F")
        for i, run in enumerate(runs):
            columns = self.columns(run)
            self.values[i, columns], self.status[i, columns] = run.values, run.status

    def columns(self, run: Run) -> NDArray[np.int32]:
        """The column of each of a run's values."""
        return self._columns[run.case_index.cases]

    @functools.cached_property
    def by_benchmark(self) -> dict[str, slice]:
        """Each benchmark's columns."""
        spans, start = {}, 0
        for name, own in itertools.groupby(self.cases, key=lambda case: case.name):
            spans[name] = slice(start, start := start + len(list(own)))
        return spans

    def has_number(self, name: str) -> NDArray[np.bool_]:
        """For each run, whether any of a benchmark's cases was measured."""
        return np.any(self.status[:, self.by_benchmark[name]] == Status.MEASURED, axis=1)

    @functools.cached_property
    def editions(self) -> dict[str, NDArray[np.int16]]:
        """For each benchmark that was edited, a number for each run. Only runs with the same one compare."""
        rows: dict[CaseIndex, list[int]] = {}
        for i, run in enumerate(self.runs):
            rows.setdefault(run.case_index, []).append(i)
        versions: dict[str, dict[str, list[list[int]]]] = {}
        for case_index, own in rows.items():
            for grid in case_index.grids:
                if grid.version is not None:  # asv takes a result without one as being of any version
                    versions.setdefault(grid.name, {}).setdefault(grid.version, []).append(own)
        found = {}
        for name in self.by_benchmark:
            edited = [self.position[c] for c in self.paired.edited.get(name, ()) if c in self.position]
            if edited or len(versions.get(name, ())) > 1:
                edition = self._edition(name, list(versions.get(name, {}).values()), edited)
                if edition.any():
                    found[name] = edition
        return found

    def _edition(self, name: str, by_version: list[list[list[int]]], edited: list[int]) -> NDArray[np.int16]:
        version = np.full(len(self.runs), -1)
        for number, rows in enumerate(by_version):
            version[np.concatenate(rows)] = number
        every = np.arange(len(self.runs))
        known = np.flatnonzero((version >= 0) & self.has_number(name))
        if len(known):  # the others go with the run before
            version = version[known[np.maximum(np.searchsorted(known, every, "right") - 1, 0)]]
        edits = np.searchsorted(sorted(edited), every, "right")
        return np.unique(edits * (len(by_version) + 1) + version, return_inverse=True)[1].astype(np.int16)

    @functools.cached_property
    def solved(self) -> dict[str, NDArray[np.bool_]]:
        """For each benchmark that has any, the runs whose values were solved from comparisons."""
        found: dict[str, NDArray[np.bool_]] = {}
        for i, run in enumerate(self.runs):
            for name in self.by_benchmark.keys() & self.paired.solved.get(run.commit, ()):
                if name not in found:
                    found[name] = np.zeros(len(self.runs), bool)
                found[name][i] = True
        return found

    @functools.cached_property
    def shared(self) -> dict[str, dict[int, int]]:
        """For each run that shares a benchmark's measurement with an earlier one, the first of them.

        A copy keeps the time at which its measurement started. The one measured need not be the earliest.
        """
        copies = {_measurement(run, name) for run in self.runs for name in run.copied()}
        names = {name for name, _, _ in copies}
        first: dict[tuple[str, float, bytes], int] = {}
        shared: dict[str, dict[int, int]] = {}
        for i, run in enumerate(self.runs):
            for name in names & run.case_index.position.keys() & self.by_benchmark.keys():
                key = _measurement(run, name)
                if key in copies and key[1] and first.setdefault(key, i) != i:
                    shared.setdefault(name, {})[i] = first[key]
        return shared

    def repeated(self) -> NDArray[np.bool_]:
        """Where a value is the same measurement as the value before it."""
        repeated = np.zeros(self.values.shape, bool, order="F")
        for name, first in self.shared.items():
            for before, run in itertools.pairwise(np.flatnonzero(self.has_number(name)).tolist()):
                repeated[run, self.by_benchmark[name]] = first.get(run, run) == first.get(before, before)
        return repeated

    def unchanged(self) -> list[int]:
        """The runs whose measured code is that of the one before."""
        repeated = self.repeated()
        copied = repeated.any(axis=1) & (repeated | (self.status != Status.MEASURED)).all(axis=1)
        return [i for i, run in enumerate(self.runs) if copied[i] or run.commit in self.paired.unchanged]


def _measurement(run: Run, name: str) -> tuple[str, float, bytes]:
    return name, run.started_at(name), run.values[run.case_index.span(name)].tobytes()


def tracks_along(
    branch: MeasuredBranch, runs: Sequence[Run], catalog: Sequence[CaseId], suffix: str
) -> Iterator[Track]:
    """Most recently measured first. `suffix` ends each name."""
    position = {commit: i for i, commit in enumerate(branch.commits)}
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in sorted((run for run in runs if run.commit in position), key=lambda run: position[run.commit]):
        groups.setdefault((run.machine, run.environment), []).append(run)
    joined = _joined(list(groups.values()), position)
    for group in sorted(joined, key=lambda group: -max(run.last_started for run in group)):
        yield Track(_name(group[-1], [other[-1] for other in joined]) + suffix, branch, group, catalog)


def _joined(groups: list[list[Run]], position: dict[str, int]) -> list[list[Run]]:
    """Join an environment to one that it replaced. Those that were in use together stay apart."""
    joined: list[list[Run]] = []
    for group in sorted(groups, key=lambda group: min(run.last_started for run in group)):
        began, newest = min(run.last_started for run in group), group[-1]
        replaced = [
            older
            for older in joined
            if older[-1].machine == newest.machine
            and position[older[-1].commit] < position[newest.commit]
            and max(run.last_started for run in older) <= began
        ]
        older = max(replaced, key=lambda older: _likeness(older[-1].params, newest.params), default=None)
        if older and (merged := _merged(older, group)):
            older[:] = sorted(merged, key=lambda run: position[run.commit])
        else:
            joined.append(group)
    return joined


def _likeness(old: dict[str, Any], new: dict[str, Any]) -> int:
    return sum(old.get(key) == value for key, value in new.items())


def _merged(older: list[Run], newer: list[Run]) -> list[Run] | None:
    """At a commit that both have, the run that has every result of the other. None if neither does."""
    by_commit = {run.commit: run for run in older}
    for run in newer:
        old = by_commit.get(run.commit)
        if old is None or run.measured() >= old.measured():
            by_commit[run.commit] = run
        elif not old.measured() >= run.measured():
            return None
    return list(by_commit.values())


def _name(run: Run, every: list[Run]) -> str:
    """The machine, and whatever tells this environment from its others."""
    siblings = [other for other in every if other.machine == run.machine and other is not run]
    own = [f"{k} {v}".strip() for k, v in run.params.items() if any(s.params.get(k) != v for s in siblings)]
    alike = any(run.params.items() <= sibling.params.items() for sibling in siblings)
    return ", ".join([run.machine, *([run.environment] if alike else own)])
