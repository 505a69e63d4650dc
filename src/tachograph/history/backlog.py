"""What is left to measure in one series. It hands out jobs, stores outcomes, and copies between twins."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np
from asv.console import log

from tachograph.asv_compat.project import Project
from tachograph.history import store
from tachograph.history.equivalence import Twins
from tachograph.history.jobs import Job, Options, Outcome
from tachograph.history.order import next_commit
from tachograph.history.store import Row, Series


class Backlog:
    def __init__(
        self,
        project: Project,
        twins: Twins,
        series: Series,
        benchmarks: dict[str, dict[str, Any]],
        commits: list[str],
        options: Options,
        newest: int | None,
    ) -> None:
        """`commits` are oldest first. With `newest`, only so many of those that lack results are taken on."""
        self._project, self._twins, self._series = project, twins, series
        self._benchmarks, self._options = benchmarks, options
        lacking = [(commit, names) for commit in commits if (names := self._lacking(commit))]
        self.todo = dict(lacking[-newest:] if newest else lacking)  # benchmarks, by commit
        self._commits = list(self.todo) if newest else commits
        self._numbers = {commit: self._numbers_at(commit) for commit in self._commits}
        self._usable = {commit: self._usable_at(commit) for commit in series.rows}
        self._busy: set[str] = set()
        self.handed_out = self.measured = self.unchanged = 0
        self._copy_without_building()

    def take(self) -> Job | None:
        """None if all that is left is under way, or may turn out to be a twin of what is."""
        source = self._twins.source
        held = set() if self._options.force else {source(commit) for commit in self._busy} - {None}
        waiting = {
            i
            for i, commit in enumerate(self._commits)
            if commit in self.todo and commit not in self._busy and source(commit) not in held
        }
        if not waiting:
            return None
        values = np.array([self._numbers[commit] for commit in self._commits], float)
        commit = self._commits[next_commit(values, waiting, self._copies())]
        self._busy.add(commit)
        self.handed_out += 1
        benchmarks = [self._benchmarks[name] for name in self.todo[commit]]
        stored = self._series.document(commit, self._project.repo.get_date(commit))
        return Job(commit, self._series.environment.name, benchmarks, stored, self._known(commit))

    def give_back(self, job: Job) -> None:
        self._busy.remove(job.commit)

    def give_up(self, job: Job) -> None:
        self._busy.remove(job.commit)
        del self.todo[job.commit]

    def finish(self, job: Job, outcome: Outcome) -> None:
        commit, rows = job.commit, {}
        for name, listed in outcome.rows.items():
            row = dict(zip(store.COLUMNS, listed, strict=False))
            if row.get("result") is not None or name not in self._usable.get(commit, ()):
                rows[name] = row  # else a forced measurement failed, and the good result stays
        rest = [name for name in self.todo[commit] if name not in outcome.rows]
        twins = self._installing(outcome.installed)
        record = {**outcome.record, "installed": outcome.installed} if outcome.installed else outcome.record
        self.measured += bool(outcome.rows)
        self._store(commit, rows, self._sources(rest, twins), record, outcome.durations)
        self._busy.remove(commit)
        self.todo.pop(commit, None)
        self._copy_without_building()

    def _lacking(self, commit: str) -> list[str]:
        rows, options = self._series.rows.get(commit, {}), self._options
        found = {name: store.values(rows.get(name), about) for name, about in self._benchmarks.items()}
        return [
            name
            for name, values in found.items()
            if options.force or values is None or (options.retry_failed and None in values)
        ]

    def _numbers_at(self, commit: str) -> list[float]:
        rows = self._series.rows.get(commit, {})
        return [n for name, about in self._benchmarks.items() for n in store.numbers(rows.get(name), about)]

    def _usable_at(self, commit: str) -> set[str]:
        """What a twin may copy. A failure may have been bad luck, so it is not copied."""
        rows = {} if commit in self._series.on_other_hardware else self._series.rows[commit]
        return {name for name, about in self._benchmarks.items() if store.succeeded(rows.get(name), about)}

    def _copies(self) -> set[int]:
        """A copy keeps the time at which its measurement started."""
        first: dict[tuple[Any, ...], int] = {}
        stored = {
            i: rows for i, commit in enumerate(self._commits) if (rows := self._series.rows.get(commit))
        }
        for i, rows in stored.items():
            first.setdefault(tuple(rows.get(name, {}).get("started_at") for name in self._benchmarks), i)
        return stored.keys() - first.values()

    def _known(self, commit: str) -> dict[str, list[str]] | None:
        source = self._twins.source(commit)
        if (source and source.declared) or not self._twins.install_is_all:
            return None
        known: dict[str, set[str]] = {}
        for other, installed in () if self._options.force else self._series.installed.items():
            known.setdefault(installed, set()).update(self._usable[other].intersection(self.todo[commit]))
        return {installed: sorted(names) for installed, names in known.items() if names}

    def _installing(self, installed: str | None) -> list[str]:
        return [commit for commit, own in self._series.installed.items() if own == installed]

    def _copy_without_building(self) -> None:
        if self._options.force or not self.todo:
            return
        series, twins = self._series, self._twins
        stored, ignored = twins.by_source(series.rows), twins.ignored_prose(series.installed)
        for source, commits in twins.by_source(c for c in self.todo if c not in self._busy).items():
            group = stored.get(source, [])
            built = [commit for commit in group if commit in series.installed]
            for commit in commits:
                if source.declared:
                    same = group
                elif built and twins.install_is_all and twins.builds_alike(built[-1], commit, ignored):
                    same = self._installing(series.installed[built[-1]])
                else:
                    continue
                if sources := self._sources(self.todo[commit], same):
                    self._store(commit, {}, sources, {}, {})

    def _sources(self, names: Iterable[str], twins: list[str]) -> dict[str, str]:
        """For each benchmark that a twin has, the twin with its latest measurement."""
        sources = {}
        for name in names:
            having = [twin for twin in twins if name in self._usable[twin]]
            started = {twin: self._series.rows[twin][name].get("started_at") or 0 for twin in having}
            if started:
                sources[name] = max(started, key=started.__getitem__)
        return sources

    def _store(
        self,
        commit: str,
        rows: dict[str, Row],
        sources: dict[str, str],
        record: dict[str, Any],
        durations: dict[str, float],
    ) -> None:
        """Store what was measured, with copies of the benchmarks in `sources`."""
        series = self._series
        copies = {name: series.rows[twin][name] for name, twin in sources.items()}
        self.todo[commit] = [name for name in self.todo[commit] if name not in copies]
        if copies and not rows:
            twin = next(iter(sources.values()))
            context = {k: v for k, v in series.last_record(twin).items() if k != "installed"}
            record = {**context, **record, "version": 1, "started_at": int(time.time())}
            if not self.todo[commit]:
                log.info(f"{commit[:8]} is unchanged: it has the measured code of {twin[:8]}")
                self.unchanged += 1
        if copies:
            marks = {name: [sources[name], row.get("started_at")] for name, row in copies.items()}
            record = {**record, "copied": marks}
        series.add(commit, self._project.repo.get_date(commit), {**rows, **copies}, record, durations)
        self._numbers[commit], self._usable[commit] = self._numbers_at(commit), self._usable_at(commit)
        if not self.todo[commit]:
            del self.todo[commit]
