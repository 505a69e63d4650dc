"""Build one commit and run benchmarks on it. The same code serves this machine and a cluster's workers."""

import json
import os
import signal
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asv import runner
from asv.benchmarks import Benchmarks
from asv.console import log
from asv.results import Results
from asv.util import ProcessError

from tachograph.asv_compat import environments, hooks
from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError
from tachograph.files import RUNS_SUFFIX, read_json, read_runs
from tachograph.history.fingerprint import fingerprint


@dataclass(frozen=True)
class Options:
    bench: Sequence[str] = ()
    environments: Sequence[str] = ()
    pins: Sequence[str] = ()
    machine: str | None = None
    full: bool = False
    retry_failed: bool = False
    force: bool = False
    budget: float | None = None  # seconds


@dataclass
class Environment:
    name: str
    python: str
    requirements: dict[str, str | None]
    variables: dict[str, str | None]


@dataclass
class Survey:
    """What a machine can measure."""

    environments: list[Environment]
    benchmarks: dict[str, dict[str, Any]]  # as in benchmarks.json
    selected: list[str]


@dataclass
class Job:
    commit: str
    environment: str
    benchmarks: list[dict[str, Any]]
    stored: dict[str, Any]  # the commit's results file so far
    known: dict[str, list[str]] | None  # by fingerprint, what need not run; None to take no fingerprint


@dataclass
class Outcome:
    rows: dict[str, list[Any]] = field(default_factory=dict)  # as in a results file
    durations: dict[str, float] = field(default_factory=dict)
    record: dict[str, Any] = field(default_factory=dict)  # the line for the runs file
    installed: str | None = None  # the fingerprint
    failures: list[str] = field(default_factory=list)


class Workshop:
    """This machine's environments for a project."""

    def __init__(self, project: Project, options: Options) -> None:
        self._project, self._options = project, options
        chosen = environments.select(project.conf, options.environments, options.pins)
        self._environments = {env.name: env for env in chosen}
        for env in chosen:
            if not env.can_install_project():
                raise TachographError(
                    "an existing environment cannot hold each commit in turn. To store what it has "
                    "installed, use `asv run -E existing --set-commit-hash COMMIT`."
                )
            hooks.renew_if_cut_short(env)
        hooks.name_suite(project.conf)
        if options.full:
            os.environ["TACHOGRAPH_PROFILE"] = "full"

    def survey(self, commits: list[str]) -> Survey:
        """Discover the benchmarks, with the first of `commits` that builds."""
        chosen = list(self._environments.values())
        for env in chosen:
            environments.create(env)
        conf, repo = self._project.conf, self._project.repo
        found = Benchmarks.discover(conf, repo, chosen, commits, regex=list(self._options.bench))
        if not found:
            raise TachographError(
                "no benchmark matches: -b takes a regular expression for module.Class.method"
            )
        described = [Environment(env.name, env.python, env.requirements, env.env_vars) for env in chosen]
        return Survey(described, hooks.every_benchmark(found), list(found))

    def perform(self, job: Job) -> Outcome:
        conf, repo = self._project.conf, self._project.repo
        env, outcome = self._environments[job.environment], Outcome()
        environments.create(env)
        todo = Benchmarks(conf, job.benchmarks)
        todo.benchmark_selection.clear()
        built = self._install(env, job.commit)
        if built and job.known is not None:
            outcome.installed = fingerprint(hooks.prefix(env), conf.project)
            todo = todo.filter_out(job.known.get(outcome.installed or "", ()))
        if not todo:
            return outcome

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "machine", "results.json")
            path.parent.mkdir()
            path.write_text(json.dumps(job.stored))
            results = Results.load(str(path))
            if built:
                log.info(f"Measuring {repo.get_decorated_hash(job.commit, 8)}")
                runner.run_benchmarks(todo, env, results=results, launch_method=conf.launch_method)
                failed = [name for name, code in results.errcode.items() if code]
                outcome.failures = [f"{name} failed at {job.commit[:8]}" for name in failed]
            else:
                runner.skip_benchmarks(todo, env, results=results)
                outcome.failures = [f"{job.commit[:8]} does not build"]
            results.save(folder)
            saved = read_json(path)
            outcome.rows = {name: saved["results"][name] for name in todo}
            outcome.durations = saved["durations"]
            outcome.record = next(iter(read_runs(path.with_suffix(RUNS_SUFFIX))), {})
        return outcome

    def _install(self, env: Any, commit: str) -> bool:
        try:
            env.install_project(self._project.conf, self._project.repo, commit)
        except ProcessError as error:
            if error.retcode in (-signal.SIGTERM, -signal.SIGKILL):  # no fault of the commit's
                raise TachographError(f"the build of {commit[:8]} was killed") from None
            return False
        return True
