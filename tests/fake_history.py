"""The history's policies against a fake engine: no git, no build, no process and no clock."""

import dataclasses
import hashlib
import itertools
import math

import numpy as np

from tachograph.history.backlog import Backlog
from tachograph.history.jobs import Options, Outcome, Work
from tachograph.history.paired import read_paired
from tachograph.history.rules import PrecisionRule
from tachograph.history.store import Environment, Series, read_rows
from tachograph.model import BASE, HEAD, Benchmark, Case, Comparison, Failure, Gain, Measurement, RoundResult

NAME = "suite.time_it"
_SECONDS_A_ROUND = 0.06


class FakeHistory:
    """`truth` is (commits, cases) of seconds, where NaN fails. `noise` is each case's, for one round."""

    def __init__(self, folder, truth, noise=0.01, seed=0, kind="time"):
        self.folder, self.truth, self.rng = folder, np.array(truth, float), np.random.default_rng(seed)
        self.noise = np.broadcast_to(noise, self.truth.shape[1])
        self.commits = [hashlib.sha1(str(i).encode()).hexdigest() for i in range(len(truth))]
        self.place = {commit: i for i, commit in enumerate(self.commits)}
        self.branches = [self.commits]
        self.name = NAME
        self.kind, self.version, self.method = kind, "1", "first"
        self.slowness = 1.0  # of the runner
        self.unbuilt = set()
        self.affecting = None  # the commits that footprints call affected, if not all
        self.packages = {}  # as they are resolved now
        self.by_package = {}  # the factor on every time, by (name, version)
        self.jobs, self.rounds = [], 0

    def cases(self):
        params = [str(i) for i in range(self.truth.shape[1])]
        fields = {"name": self.name, "params": [params], "unit": "seconds", "version": self.version}
        return [Case(Benchmark("suite", self.kind, None, fields), (p,), 0.03, 0) for p in params]

    def backlog(self, places=None, cpu="usual", **options):
        commits = self.commits if places is None else [self.commits[i] for i in places]
        work = Work(
            commits, self.branches, {self.name: self.cases()}, {self.name: self.method}, Options(**options)
        )
        machine, environment = {"machine": "box", "cpu": cpu}, Environment("env", "3.12", {}, {})
        return Backlog(Series(self.folder, machine, environment, self.place.get), work)

    def run(self, places=None, most_jobs=math.inf, **options):
        backlog = self.backlog(places, **options)
        while backlog.handed_out < most_jobs and (job := backlog.take()):
            backlog.finish(job, self.perform(job))
        return backlog

    def perform(self, job):
        self.jobs.append(job)
        if self.place[job.commit] in self.unbuilt:
            return Outcome(unbuilt=[job.commit])
        if job.earlier_packages:
            return self._compare_packages(job)
        for other, names in job.reusable.items() if self.affecting is not None else ():
            first, last = sorted((self.place[other], self.place[job.commit]))
            if names and not any(first < place <= last for place in self.affecting):
                return Outcome(unaffected={other: names})
        other = next((c for c in job.others if self.place[c] not in self.unbuilt), None)
        base, head = (job.commit, other) if other in job.newer else (other, job.commit)
        rule = job.rule if other else PrecisionRule("alone")
        measurements = [self.measurement(case, base, head, rule) for case in job.cases]
        hardware = {"cpu": f"{self.slowness} times slower"}
        gains = {
            m.case.id: [Gain(m.values[HEAD] - m.values[BASE], "work", "toy.py", 3)]
            for m in measurements
            if job.profile and all(m.values)
        }
        return Outcome(Comparison(base, head, measurements, hardware, (self.packages,) * 2), gains=gains)

    def _compare_packages(self, job):
        sides = job.earlier_packages, self.packages
        if sides[BASE] == sides[HEAD]:
            return Outcome()
        old, new = (math.prod(self.by_package.get(pin, 1) for pin in side.items()) for side in sides)
        measurements = [
            self.measurement(case, job.commit, job.commit, job.rule, new / old) for case in job.cases
        ]
        return Outcome(Comparison(job.commit, job.commit, measurements, {}, sides))

    def measurement(self, case, base, head, rule, factor=1):
        column = int(case.params[0])
        # Paired turns read higher than a case does alone.
        scale = self.slowness * (1.1 if base else 1) if self.kind == "time" else 1
        times = [scale * self.truth[self.place[c], column] if c else None for c in (base, head)]
        times[HEAD] *= factor
        failed = {side: Failure("error", "no") for side in (BASE, HEAD) if times[side] != times[side]}
        found = Measurement(case, tuple(None if side in failed else times[side] for side in (BASE, HEAD)))
        errors = (self.noise[column] * self.rng.standard_t(4, 80) / 2**0.5).tolist()
        for count in itertools.count(1):
            rounds = found.rounds
            if not failed:
                change = math.nan
                if base:
                    change = (
                        math.log(times[HEAD] / times[BASE]) if case.is_timed else times[HEAD] - times[BASE]
                    )
                rounds += (RoundResult(change + errors[count], change + errors[count], 1),)
            found = dataclasses.replace(
                found, rounds=rounds, attempts=(failed,) * count, seconds=count * _SECONDS_A_ROUND
            )
            self.rounds += 1
            if rule.is_done(found):
                break
        return found

    def files(self, branch=0):
        paths = (self.folder / "box" / f"{commit[:8]}-env.json" for commit in self.branches[branch])
        return [path for path in paths if path.exists()]

    def levels(self):
        """(measured commits, cases), as stock asv would read them."""
        results = [read_rows(path)[NAME]["result"] for path in self.files()]
        return np.array([row or [None] * self.truth.shape[1] for row in results], float)

    def steps(self, branch=0):
        """Each as (case, previous commit, commit, ratio)."""
        return sorted(
            (int(step.case.params[0]), self.place[step.previous], self.place[step.commit], step.ratio)
            for step in read_paired(self.files(branch)).steps
        )
