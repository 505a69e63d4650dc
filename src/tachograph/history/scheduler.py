"""One `tachograph run`: a backlog for each machine name and environment, within a budget."""

import dataclasses
import functools
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from asv.benchmarks import Benchmarks
from asv.console import log
from asv.machine import Machine

from tachograph.asv_compat.project import Project
from tachograph.asv_compat.results import write_document
from tachograph.asv_compat.thresholds import configured_threshold
from tachograph.engine.cases import Thresholds, cases_of, select
from tachograph.errors import TachographError
from tachograph.files import read_json, remove_partial_files
from tachograph.history import commits
from tachograph.history.backlog import Backlog
from tachograph.history.equivalence import Equivalence
from tachograph.history.graphs import percent_for
from tachograph.history.jobs import Job, Options, Outcome, Survey, Work
from tachograph.history.methods import methods
from tachograph.history.reuse import Reuse
from tachograph.history.store import Series
from tachograph.model import Case, CaseId
from tachograph.text import count, one_line

NEWEST = 3
_LISTED = 10


class Ticket(NamedTuple):
    """A job that is under way."""

    job: Job
    backlog: Backlog
    started: float


class Scheduler:
    def __init__(
        self,
        project: Project,
        names: Sequence[str],
        options: Options,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._clock, self._started = clock, clock()
        self.project, self.options = project, options
        self.commits = commits.resolve(project, names)
        self.branches = commits.branches(project, self.commits)
        self._newest = None if names or options.budget else NEWEST
        self._equivalence = Equivalence(project, self.discovery_commits[0])
        self._seconds: list[float] = []  # that each measured commit took
        self._late_checks = 0
        self.backlogs: dict[str, list[Backlog]] = {}  # by the machine's name
        self._failures: list[str] = []

    @property
    def discovery_commits(self) -> list[str]:
        return (self.commits or list(self.branches[0]))[::-1][:NEWEST]

    @property
    def failures(self) -> list[str]:
        return [*self._failures, *(failure for backlog in self._every for failure in backlog.failures)]

    @property
    def _every(self) -> list[Backlog]:
        return [backlog for own in self.backlogs.values() for backlog in own]

    def add_machine(self, machine: dict[str, str], survey: Survey) -> None:
        results, work = Path(self.project.conf.results_dir), self._work(survey)
        for folder in (results, results / machine["machine"]):
            remove_partial_files(folder)
        if not self.backlogs:
            self._failures += survey.failures
            self._write_benchmarks(results / "benchmarks.json", survey, work)
        if not (described := results / machine["machine"] / "machine.json").exists():
            write_document(described, machine, Machine.api_version)
        every = (Series(results, machine, env, self.project.repo.get_date) for env in survey.environments)
        current = [env.name for env in survey.environments]

        def backlog(series: Series) -> Backlog:
            """A pin on the command line is an experiment, and follows no series."""
            replaced = [] if series.records or self.options.pins else series.others(current)
            return Backlog(series, work, Reuse(series, work, self._equivalence), replaced)

        self.backlogs[machine["machine"]] = list(map(backlog, every))

    def _work(self, survey: Survey) -> Work:
        conf, options = self.project.conf, self.options
        configured = functools.cache(lambda case: configured_threshold(conf, case.label))
        every = {found.name: cases_of(found, Thresholds()) for found in survey.benchmarks}
        chosen = select((case for own in every.values() for case in own), options.patterns, options.full)
        if not chosen:
            raise TachographError(
                "; ".join(survey.failures)
                or "no benchmark matches: -b takes a regular expression for module.Class.method"
            )
        names = dict.fromkeys(case.benchmark.name for case in chosen)
        cases = {name: [self._with_threshold(case, configured) for case in every[name]] for name in names}
        digests = methods(
            Path(conf.benchmark_dir).resolve(),
            [own[0].benchmark for own in cases.values()],
            self.project.pytest,
        )
        return Work(self.commits, self.branches, cases, digests, options, self._newest, configured)

    def _with_threshold(self, case: Case, configured: Callable[[CaseId], float | None]) -> Case:
        own = case.benchmark.fields.get("gate_threshold")
        percent = percent_for(case.benchmark.kind, own, configured(case.id), self.options.threshold)
        return dataclasses.replace(case, threshold=percent / 100)

    def _write_benchmarks(self, path: Path, survey: Survey, work: Work) -> None:
        """While a module cannot be imported, or is not selected, its benchmarks stay as they were listed."""
        listed = read_json(path) if (survey.failures or self.options.bench) and path.exists() else {}
        kept = listed.keys() - work.cases.keys() if self.options.bench else ()
        listed |= {found.name: dict(found.fields) for found in survey.benchmarks if found.name not in kept}
        write_document(path, listed, Benchmarks.api_version)

    def left(self, machine: str) -> int:
        return sum(len(backlog.todo) for backlog in self.backlogs[machine])

    def is_out_of_time(self) -> bool:
        """Whether another commit, at the pace so far, would end after the budget. One is always measured."""
        if self.options.budget is None or not self._seconds:
            return False
        return self._clock() + statistics.median(self._seconds) > self._started + self.options.budget

    def take(self, machine: str) -> Ticket | None:
        """The environments take turns. A few checks may run late, so that a new step does not go unlisted."""
        is_late = self.is_out_of_time()
        if is_late and self._late_checks >= NEWEST:
            return None
        for backlog in sorted(self.backlogs[machine], key=lambda backlog: backlog.handed_out):
            if job := backlog.take(may_measure=not is_late):
                self._late_checks += is_late
                if not job.earlier_packages:  # mostly there is nothing to do
                    log.info(_announcement(job, self.left(machine)))
                    log.flush()  # asv ends a line only when the next begins, and CI shows whole lines
                return Ticket(job, backlog, self._clock())
        return None

    def finish(self, ticket: Ticket, outcome: Outcome) -> None:
        if ticket.job.gives_results and (outcome.comparison or not self._seconds):
            self._seconds.append(self._clock() - ticket.started)
        ticket.backlog.finish(ticket.job, outcome)

    def give_up(self, ticket: Ticket, cause: str) -> None:
        ticket.backlog.give_up(ticket.job)
        self._failures.append(cause)

    def conclude(self) -> str:
        """Write the final levels, and say what was done."""
        unconfirmed = [change for backlog in self._every for change in backlog.unconfirmed()]
        measured, unchanged = sum(b.measured for b in self._every), sum(b.unchanged for b in self._every)
        left = sum(map(self.left, self.backlogs))
        text = (
            f"Commits measured: {measured}. Unchanged: {unchanged}."
            + f" Left for the next run: {left}." * bool(left)
        )
        if not (measured or unchanged or left or self.failures):
            text = "Every commit already has its results"
        for changed in dict.fromkeys(
            text for backlog in self._every for text in backlog.changed_dependencies
        ):
            text += f"\nMeasured by itself: {one_line(changed, 1000)}"
        if unconfirmed:
            listed = ", ".join(map(one_line, unconfirmed[:_LISTED]))
            more = f", and {len(unconfirmed) - _LISTED} more" * (len(unconfirmed) > _LISTED)
            text += f"\nPossible changes, neither confirmed nor ruled out: {listed}{more}"
        return text


def _announcement(job: Job, left: int) -> str:
    against = f" against {job.others[0][:8]}" if job.others else " alone"
    if job.gives_results:
        return f"Measuring {job.commit[:8]}{against} ({left} left)"
    verb = "Confirming" if job.rule.purpose == "confirm" else "Checking"
    return f"{verb} {job.commit[:8]}{against}, on {count(len(job.cases), 'case')}"
