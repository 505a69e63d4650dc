"""One `tachograph run`: a backlog for each kind of machine and environment, within a budget."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from asv.benchmarks import Benchmarks
from asv.console import log
from asv.machine import Machine
from asv.util import write_json

from tachograph.asv_compat.project import Project
from tachograph.files import remove_partial_files
from tachograph.history import commits
from tachograph.history.backlog import Backlog
from tachograph.history.equivalence import Twins
from tachograph.history.jobs import Job, Options, Outcome, Survey
from tachograph.history.store import Series

NEWEST = 3


class Ticket(NamedTuple):
    """A job that is under way."""

    job: Job
    backlog: Backlog
    started: float


class Campaign:
    def __init__(self, project: Project, names: Sequence[str], options: Options) -> None:
        self._started = time.monotonic()
        self.project, self.options = project, options
        self.commits = commits.resolve(project, names)
        self._newest = None if names or options.budget else NEWEST
        self._twins = Twins(project, self.commits[-1])
        self._seconds: list[float] = []  # that each measured commit took
        self.backlogs: dict[str, list[Backlog]] = {}  # by the machine's name
        self.failures: list[str] = []

    @property
    def discovery_commits(self) -> list[str]:
        return self.commits[::-1][:NEWEST]

    def add_machine(self, machine: dict[str, str], survey: Survey) -> None:
        results = Path(self.project.conf.results_dir)
        for folder in (results, results / machine["machine"]):
            remove_partial_files(folder)
        if not self.backlogs:
            write_json(str(results / "benchmarks.json"), survey.benchmarks, Benchmarks.api_version)
        write_json(str(results / machine["machine"] / "machine.json"), machine, Machine.api_version)
        selected = {name: survey.benchmarks[name] for name in survey.selected}
        every = (Series(results, machine, environment) for environment in survey.environments)
        self.backlogs[machine["machine"]] = [
            Backlog(self.project, self._twins, series, selected, self.commits, self.options, self._newest)
            for series in every
        ]

    def left(self, machine: str) -> int:
        return sum(len(backlog.todo) for backlog in self.backlogs[machine])

    def is_out_of_time(self) -> bool:
        """Whether another commit, at the pace so far, would end after the budget. One is always measured."""
        if self.options.budget is None or not self._seconds:
            return False
        return time.monotonic() + statistics.median(self._seconds) > self._started + self.options.budget

    def take(self, machine: str) -> Ticket | None:
        """The environments take turns."""
        if not self.is_out_of_time():
            for backlog in sorted(self.backlogs[machine], key=lambda backlog: backlog.handed_out):
                if job := backlog.take():
                    log.info(f"Taking {job.commit[:8]}, of {self.left(machine)} left for {machine}")
                    return Ticket(job, backlog, time.monotonic())
        return None

    def finish(self, ticket: Ticket, outcome: Outcome) -> None:
        if outcome.rows or not self._seconds:
            self._seconds.append(time.monotonic() - ticket.started)
        ticket.backlog.finish(ticket.job, outcome)
        self.failures += outcome.failures

    def summary(self) -> str:
        every = [backlog for own in self.backlogs.values() for backlog in own]
        measured, unchanged = sum(b.measured for b in every), sum(b.unchanged for b in every)
        left = sum(map(self.left, self.backlogs))
        if not (measured or unchanged or left or self.failures):
            return "Every commit already has its results"
        text = f"Commits measured: {measured}. Unchanged: {unchanged}."
        return f"{text} Left for the next run: {left}." if left else text
