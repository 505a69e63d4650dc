"""Do a run's jobs with the engine. The same code serves this machine and a cluster's workers."""

import contextlib
import copy
import functools
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asv.console import log

from tachograph.asv_compat import environments, substitutes
from tachograph.asv_compat.project import Project
from tachograph.builds.builder import Build, Builder, BuildFailed
from tachograph.builds.fingerprint import fingerprint
from tachograph.engine.engine import Engine, check_system, open_engine
from tachograph.engine.rounds import Side
from tachograph.engine.visits import Settings
from tachograph.errors import TachographError
from tachograph.explain import profiles
from tachograph.history import dependencies, rules
from tachograph.history.jobs import Job, Options, Outcome, Survey
from tachograph.history.rules import PrecisionRule
from tachograph.history.selection import unaffected_cases
from tachograph.history.store import Environment
from tachograph.model import HEAD, Benchmark, Case, Comparison, changed_versions
from tachograph.stats.confirmation import is_change
from tachograph.text import one_line

_MOST_PROFILED = 10  # benchmarks, in one comparison


class Workshop:
    """This machine's environments for a project."""

    def __init__(self, project: Project, options: Options, engine: Engine) -> None:
        self._project, self._engine = project, engine
        self._patterns = options.patterns
        self._side = functools.partial(
            Side, suite=Path(project.conf.benchmark_dir).resolve(), pytest=project.pytest
        )
        project.check_suite()
        for note in substitutes.apply(project.conf, options.environments):
            log.warning(note)
        self._environments = environments.select(project.conf, options.environments, options.pins)
        self._builders = {env.name: Builder(project, env) for env in self._environments}
        if not all(env.can_install_project() for env in self._environments):
            raise TachographError(
                "an existing environment may change between runs, so it cannot hold a history. To store what "
                "it has installed, use `asv run -E existing --set-commit-hash COMMIT`."
            )

    def survey(self, commits: Sequence[str]) -> Survey:
        """Find each module's benchmarks with the first of `commits` that builds and can import it.

        A module that the options' patterns rule out is not imported.
        """
        found: dict[str, Benchmark] = {}
        failures: dict[str, str] | None = None
        builder, unbuilt = self._builders[self._environments[0].name], None
        for commit in commits:
            try:
                build = builder.ensure(commit)
            except BuildFailed as error:
                unbuilt = unbuilt or error
                continue
            discovery = self._engine.discover(None, self._side(build), self._patterns, versions=True)
            for benchmark in discovery.benchmarks[HEAD]:
                if failures is None or benchmark.module in failures:
                    found[benchmark.name] = benchmark
            failures = {
                module: sides[HEAD].cause
                for module, sides in discovery.failures.items()
                if not sides[HEAD].is_skip and (failures is None or module in failures)
            }
            if not failures:
                break
        if failures is None:
            assert unbuilt
            raise unbuilt
        described = [Environment(e.name, e.python, e.requirements, e.env_vars) for e in self._environments]
        causes = [f"cannot import {module}: {cause}" for module, cause in failures.items()]
        return Survey(described, list(found.values()), causes)

    def perform(self, job: Job) -> Outcome:
        if job.environment not in self._builders:
            raise TachographError(f"the configuration has no environment {job.environment} for this system")
        builder, outcome = self._builders[job.environment], Outcome()
        if not (own := self._build(builder, job.commit, outcome)):
            return outcome
        if job.earlier_packages:
            return self._compare_packages(job, job.earlier_packages, own)
        outcome.packages = own.packages
        if job.known is not None:
            outcome.installed = fingerprint(own)
        known = (job.known or {}).get(outcome.installed or "", ())
        cases = [case for case in job.cases if case.benchmark.name not in known]
        for commit, names in job.reusable.items():
            candidates = [case for case in cases if case.benchmark.name in names]
            if candidates and self._build(builder, commit, outcome):
                sides = map(self._side, builder.ensure_pair(job.commit, commit))
                alike = unaffected_cases(self._engine, next(sides), next(sides), candidates)
                affected = {case.benchmark.name for case in candidates if case.id not in alike}
                if unaffected := {key.name for key in alike} - affected:
                    outcome.unaffected[commit] = sorted(unaffected)
                    cases = [case for case in cases if case.benchmark.name not in unaffected]
        if not cases:
            return outcome
        other = next((commit for commit in job.others if self._build(builder, commit, outcome)), None)
        if other:
            ends = (job.commit, other) if other in job.newer else (other, job.commit)
            base, head = map(self._side, builder.ensure_pair(*ends))
            self._compare(job, base, head, cases, outcome)
        elif job.gives_results or not job.others:
            outcome.comparison = self._engine.compare(
                None, self._side(own), cases, PrecisionRule("alone").is_done
            )
        return outcome

    def _compare(self, job: Job, base: Side, head: Side, cases: Sequence[Case], outcome: Outcome) -> None:
        outcome.comparison = self._engine.compare(base, head, cases, job.rule.is_done)
        if job.profile:
            worse = _regressions(outcome.comparison, job.rule.tail)
            found = profiles.explain(self._engine, base, head, worse)
            outcome.gains = {key: explanation.gains for key, explanation in found.items()}
            for key, note in ((key, own.note) for key, own in found.items() if own.note):
                log.info(one_line(f"{key.label}: {note}"))

    def _compare_packages(self, job: Job, earlier: Mapping[str, str], build: Build) -> Outcome:
        """The earlier ones go into an environment that lasts only for this comparison."""
        outcome, conf = Outcome(), copy.copy(self._project.conf)
        if not (changed := dependencies.changed(earlier, build.dependencies)):
            return outcome
        versions = {name: earlier.get(name) for name in changed}
        then, now = (
            {name: own[name] for name in changed if name in own} for own in (earlier, build.dependencies)
        )
        log.info(f"Measuring {', '.join(changed_versions(then, now))} at {job.commit[:8]}")
        env = next(env for env in self._environments if env.name == job.environment)
        conf.env_dir = str(self._project.work_folder / "earlier")
        try:
            old = Builder(replace(self._project, conf=conf), environments.with_versions(conf, env, versions))
            base = old.ensure(job.commit)
            if not dependencies.changed(base.dependencies, build.dependencies):
                raise TachographError("the install command replaces the earlier versions")
            self._compare(job, self._side(base), self._side(build), job.cases, outcome)
        except TachographError as error:
            outcome.error = str(error).partition("\n")[0]
            outcome.comparison = Comparison(job.commit, job.commit, [], {}, (earlier, build.dependencies))
        finally:
            shutil.rmtree(conf.env_dir, ignore_errors=True)
        return outcome

    @staticmethod
    def _build(builder: Builder, commit: str, outcome: Outcome) -> Build | None:
        try:
            return builder.ensure(commit)
        except BuildFailed as error:
            log.warning(str(error).partition("\n")[0])
            outcome.unbuilt.append(commit)
            return None


def _regressions(comparison: Comparison, tail: float) -> list[tuple[Case, float, float]]:
    """Each benchmark's largest confirmed one, with its values at base and head."""
    confirmed = [
        (measurement.case, *measurement.ends(found.centre))
        for measurement in comparison.measurements
        if profiles.can_explain(measurement.case) and (found := rules.estimate(measurement))
        if found.centre >= measurement.tolerance and is_change(found, tail)
    ]
    confirmed.sort(key=lambda change: change[1] / change[2])
    largest = {change[0].benchmark.name: change for change in reversed(confirmed)}
    return [change for change in confirmed if change in largest.values()][:_MOST_PROFILED]


@contextlib.contextmanager
def open_workshop(project: Project, options: Options) -> Iterator[Workshop]:
    check_system()
    with open_engine(Settings.of(project.conf)) as engine:
        yield Workshop(project, options, engine)
