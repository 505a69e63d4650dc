"""What is left to measure in one series. It hands out jobs, and stores their outcomes."""

import collections
import math
import time
from collections.abc import Iterable, Sequence

import numpy as np

from tachograph.history import dependencies, recording, rows, store
from tachograph.history.jobs import Job, Outcome, Work
from tachograph.history.order import next_between, next_commit
from tachograph.history.records import CaseRecord, Record
from tachograph.history.reuse import Reuse, Sources, usable
from tachograph.history.review import Review
from tachograph.history.rules import PrecisionRule, Purpose
from tachograph.history.store import Series
from tachograph.model import Case
from tachograph.stats.confirmation import tail_for

_CANDIDATES = 3  # for the other side, in case the nearest no longer builds
_REVIEW_EVERY = 16  # commits, so that their builds are still there to confirm with


class Backlog:
    def __init__(
        self, series: Series, work: Work, reuse: Reuse | None = None, replaced: Sequence[Series] = ()
    ) -> None:
        """`replaced` are the series that a new one may follow, as after a change of pins."""
        self._series, self._work, self._reuse = series, work, reuse
        self._started = self._now()
        self._review = Review(series, work)  # first, as it writes what a killed run had stored
        self._unreviewed = 0  # jobs that have finished since
        lacking = [(commit, names) for commit in work.commits if (names := self._lacking(commit))]
        self.todo = dict(lacking[-work.newest :] if work.newest else lacking)  # benchmarks, by commit
        self._commits = list(self.todo if work.newest else work.commits)
        self._numbers = {commit: self._numbers_at(commit) for commit in self._commits}
        self._narrowing: dict[str, set[str]] = {}  # by commit, the benchmarks taken on to place a step
        self._copies: set[str] = set()
        self._busy: list[Job] = []
        self._unbuilt: set[str] = set()
        self.handed_out = self.measured = self.unchanged = 0
        self.failures: list[str] = []
        self.changed_dependencies: list[str] = []
        self._earlier = dependencies.last_used([series, *replaced], collections.ChainMap(*work.places))
        self._copy_without_building()

    def take(self, may_measure: bool = True) -> Job | None:
        """A check that earlier results need, or else a commit. None if all is done or under way."""
        waiting = self.todo if may_measure else {}
        job = self._check_dependencies() or self._review.take(waiting, self._busy, self._unbuilt)
        if not job and self._unreviewed >= (
            max(_REVIEW_EVERY, len(self._series.rows) // 8) if waiting else 1
        ):
            self.settle()
            job = self._review.take(waiting, self._busy, self._unbuilt)
        if not job and may_measure and self._work.options.narrow and not (self.todo or self._busy):
            self._narrow()
        if job := job or (self._next_commit() if waiting else None):
            self._busy.append(job)
            self.handed_out += 1
        return job

    def give_back(self, job: Job) -> None:
        self._busy.remove(job)
        self._unreviewed += 1

    def give_up(self, job: Job) -> None:
        self._busy.remove(job)
        if job.gives_results:
            del self.todo[job.commit]
        elif job.earlier_packages:
            self._earlier = None

    def finish(self, job: Job, outcome: Outcome) -> None:
        self._busy.remove(job)
        self._unbuilt.update(outcome.unbuilt)
        self._unreviewed += 1
        if job.gives_results:
            self._finish_commit(job, outcome)
            self._review.drop_checks_across(job.commit)
        elif job.earlier_packages:
            self._finish_dependencies(job, outcome)
        elif outcome.comparison:
            self._store(self._record_of(job, outcome), outcome)
        else:
            self.failures += [f"{commit[:8]} no longer builds" for commit in outcome.unbuilt]

    def settle(self) -> None:
        """Solve the levels again, and write them."""
        if self._unreviewed:
            self._review.refresh()
            self._unreviewed = 0

    def unconfirmed(self) -> list[str]:
        self.settle()
        return self._review.unconfirmed()

    def _check_dependencies(self) -> Job | None:
        """First, since any other comparison would record the new packages as the last used."""
        if not self._earlier or any(job.earlier_packages for job in self._busy):
            return None
        cases = self._cases(self._work.cases)
        job = Job(
            self._earlier.commit,
            [],
            self._series.environment.name,
            cases,
            PrecisionRule("confirm", tail_for(len(cases))),
        )
        job.earlier_packages, job.profile = self._earlier.packages, self._work.options.profile
        return job

    def _finish_dependencies(self, job: Job, outcome: Outcome) -> None:
        assert self._earlier
        if outcome.comparison:
            self._earlier.series.add_dependency_record(self._record_of(job, outcome))
            changed = ", ".join(outcome.comparison.changed_dependencies)
            if outcome.error:
                self.failures.append(f"{changed} could not be measured by itself: {outcome.error}")
            else:
                self.changed_dependencies.append(changed)
        self._earlier = None

    def _narrow(self) -> None:
        """Take on a commit inside each step that this run's commits border, for the benchmarks that step."""
        asked = {*self._work.commits, *self._narrowing}
        for stretch, name in self._review.steps():
            tried = [i for i, c in enumerate(stretch) if c in self._unbuilt or self._results(c, name)]
            middle = next_between(len(stretch), tried)
            if middle is None or asked.isdisjoint(stretch):
                continue
            if name not in (taken := self._narrowing.setdefault(stretch[middle], set())):
                taken.add(name)
                self.todo.setdefault(stretch[middle], []).append(name)

    def _next_commit(self) -> Job | None:
        """It waits while a commit that may have the same code, or the very first, is under way."""
        busy = {job.commit for job in self._busy if job.gives_results}
        source = self._reuse.source if self._reuse else lambda _: None
        held = set(map(source, busy)) - {None}
        waiting = {
            i
            for i, commit in enumerate(self._commits)
            if commit in self.todo and commit not in busy and not (held and source(commit) in held)
        }
        if not waiting:
            inside = [
                c for c in self.todo if c in self._narrowing and c not in busy and source(c) not in held
            ]
            return self._job_for(inside[0], busy) if inside else None
        values = np.array([self._numbers[commit] for commit in self._commits], float)
        copies = [i for i, commit in enumerate(self._commits) if commit in self._copies]
        return self._job_for(self._commits[next_commit(values, waiting, copies)], busy)

    def _job_for(self, commit: str, busy: set[str]) -> Job | None:
        names = self.todo[commit]
        older, newer = self._neighbours(commit, names)
        if busy and not older and not newer:
            return None
        others = [*older, *newer][:_CANDIDATES]
        known = self._reuse.known(commit, names) if self._reuse else None
        environment = self._series.environment.name
        job = Job(
            commit,
            others,
            environment,
            self._cases(names),
            PrecisionRule("neighbour"),
            True,
            frozenset(newer),
            known,
        )
        if not (self._work.options.force or self._work.options.measure_all):
            nearest = {other: usable(self._series, self._work, other) for other in (*older[:1], *newer[:1])}
            job.reusable = {other: [name for name in names if name in own] for other, own in nearest.items()}
        return job

    def _neighbours(self, commit: str, names: Sequence[str]) -> tuple[list[str], list[str]]:
        """The nearest commits with results for any of these benchmarks, before it on its branch and after."""

        def nearest(commits: Iterable[str]) -> list[str]:
            usable = (c for c in commits if self._series.has_results(c, names) and c not in self._unbuilt)
            fresh = (c for c in usable if not (self._work.options.force and c in self.todo))
            return [c for c, _ in zip(fresh, range(_CANDIDATES), strict=False)]

        own = [
            (branch, place[commit])
            for branch, place in zip(self._work.branches, self._work.places, strict=True)
            if commit in place
        ]
        newer = next(filter(None, (nearest(branch[i + 1 :]) for branch, i in own)), [])
        return nearest(reversed(own[0][0][: own[0][1]])), newer

    def _finish_commit(self, job: Job, outcome: Outcome) -> None:
        commit = job.commit
        # A commit that nobody asked for may fail without failing the run: its step then keeps its range.
        failures = [] if commit in self._narrowing else self.failures
        if commit in outcome.unbuilt:
            entries = [
                (case, CaseRecord(case.params, failure="head: it does not build")) for case in job.cases
            ]
            self._store(self._record("neighbour", None, commit, entries, commit), outcome)
            failures.append(f"{commit[:8]} does not build")
        elif outcome.comparison:
            record = self._record_of(job, outcome)
            self._store(record, outcome)
            self.measured += 1
            side = record.subject_side
            for name, about in record.benchmarks.items():
                if failed := [e for e in about.cases if e.values[side] is None and not e.skipped[side]]:
                    failures.append(f"{name} failed at {commit[:8]}: {failed[0].failure.partition(': ')[2]}")
        for other, names in outcome.unaffected.items():
            own = usable(self._series, self._work, other)
            self._copy(commit, {other: {name: own[name] for name in names}}, outcome, is_identical=False)
        if self._reuse and self.todo[commit]:
            self._copy(
                commit, self._reuse.by_fingerprint(commit, outcome.installed, self.todo[commit]), outcome
            )
        self.todo.pop(commit, None)
        self._copy_without_building()

    def _copy_without_building(self) -> None:
        busy = {job.commit for job in self._busy}
        idle = {commit: names for commit, names in self.todo.items() if commit not in busy}
        for commit, sources in self._reuse.without_building(idle) if self._reuse else ():
            self._copy(commit, sources, Outcome())
            if not self.todo[commit]:
                del self.todo[commit]

    def _copy(self, commit: str, sources: Sources, outcome: Outcome, is_identical: bool = True) -> None:
        for other, own in sources.items():
            record = self._record("neighbour", other, commit, recording.copied(self._cases(own), own), commit)
            record.identical, record.unaffected = is_identical, not is_identical
            self._store(record, outcome)
            self._unreviewed += 1
        if sources and not self.todo[commit] and not outcome.comparison:
            self.unchanged += 1
            self._copies.add(commit)

    def _record_of(self, job: Job, outcome: Outcome) -> Record:
        comparison = outcome.comparison
        assert comparison
        entries = [(m.case, recording.measured(m)) for m in comparison.measurements]
        for case, entry in entries:
            entry.gains = outcome.gains.get(case.id, [])
        purpose = job.rule.purpose if comparison.base else "alone"
        subject = job.commit if job.gives_results else None
        record = self._record(purpose, comparison.base, comparison.head, entries, subject)
        record.tail, record.hardware = job.rule.tail, dict(comparison.hardware)
        record.dependencies = dict(comparison.dependencies[1])
        record.changed_dependencies, record.recompiled = (
            comparison.changed_dependencies,
            comparison.recompiled,
        )
        return record

    def _record(
        self,
        purpose: Purpose,
        base: str | None,
        head: str,
        entries: list[tuple[Case, CaseRecord]],
        subject: str | None,
    ) -> Record:
        return Record(
            self._now(), purpose, base, head, recording.by_benchmark(entries, self._work.methods), subject
        )

    def _store(self, record: Record, outcome: Outcome) -> None:
        if commit := record.subject:
            record.installed = outcome.installed
            record.supersedes = self._started if self._work.options.force else 0
        recording.keep_unpaired(record, self._series)
        self._series.add(record, outcome.packages)
        if commit:
            rows.write_first_levels(self._series, record)
            self.todo[commit] = [name for name in self.todo[commit] if name not in record.benchmarks]
            self._numbers[commit] = self._numbers_at(commit)

    def _now(self) -> int:
        """Records are ordered by time, so a clock that lags another machine's must not go back."""
        return max(int(1000 * time.time()), self._series.latest + 1)

    def _cases(self, names: Iterable[str]) -> list[Case]:
        return [case for name in names for case in self._work.cases[name]]

    def _lacking(self, commit: str) -> list[str]:
        options, found = self._work.options, {name: self._results(commit, name) for name in self._work.cases}
        return [
            name
            for name, results in found.items()
            if options.force or results is None or (options.retry_failed and None in results)
        ]

    def _results(self, commit: str, name: str) -> list[object] | None:
        """Each case's stored result. None unless they are of the benchmark's present version, and whole."""
        cases, row = self._work.cases[name], self._series.rows.get(commit, {}).get(name)
        version = cases[0].benchmark.fields["version"]
        # Stock asv's result for the same code stays, though our probes would measure something else.
        if row is None or row.get("version") not in (None, version, version.rpartition("+")[0]):
            return None
        stored = store.results_in(row)
        return [stored[case.params] for case in cases] if all(c.params in stored for c in cases) else None

    def _numbers_at(self, commit: str) -> list[float]:
        results = (self._results(commit, name) or [None] * len(own) for name, own in self._work.cases.items())
        return [math.nan if (value := store.number(r)) is None else value for own in results for r in own]
