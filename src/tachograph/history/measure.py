"""Measure the commits that have no result yet."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from asv import runner
from asv.benchmarks import Benchmarks
from asv.console import log
from asv.machine import Machine
from asv.results import Results
from asv.util import ProcessError

from tachograph import environments
from tachograph.errors import TachographError
from tachograph.project import Project

NEWEST = 3


@dataclass(frozen=True)
class Options:
    bench: Sequence[str] = ()
    environments: Sequence[str] = ()
    pins: Sequence[str] = ()
    machine: str | None = None
    full: bool = False
    retry_failed: bool = False


def measure(project: Project, commit_range: str | None, options: Options) -> list[str]:
    """Measure a range, or the newest commits without results, saving each in turn. Returns the failures."""
    commits = _commits(project, commit_range)
    session = _Session(project, commits, options)
    pending: Iterator[str] = (commit for commit in commits if any(session.missing(commit)))
    chosen = list(itertools.islice(pending, NEWEST if commit_range is None else None))
    if not chosen:
        log.info("Every commit already has its results")
    log.set_nitems(sum(_steps(todo) for commit in chosen for _, _, todo in session.missing(commit)))
    return [failure for commit in chosen for failure in session.measure(commit)]


class _Session:
    """One machine, its environments and the selected benchmarks."""

    def __init__(self, project: Project, commits: list[str], options: Options) -> None:
        self.project, self.options = project, options
        self.environments = environments.select(project.conf, options.environments, options.pins)
        for env in self.environments:
            if not env.can_install_project():
                raise TachographError(
                    "an existing environment cannot hold each commit in turn. To store what it has "
                    "installed, use `asv run -E existing --set-commit-hash COMMIT`."
                )
            environments.create(env)
        if options.full:
            os.environ["TACHOGRAPH_PROFILE"] = "full"
        self.benchmarks = Benchmarks.discover(
            project.conf, project.repo, self.environments, commits[:NEWEST], regex=list(options.bench)
        )
        if not self.benchmarks:
            raise TachographError(
                "no benchmark matches: -b takes a regular expression for module.Class.method"
            )
        # asv stores an unselected case as it does a skipped one, and it would then never be measured.
        self.benchmarks.benchmark_selection.clear()
        self.benchmarks.save()
        self.machine = Machine.load(machine_name=options.machine, interactive=True)
        self.machine.save(project.conf.results_dir)

    def missing(self, commit: str) -> Iterator[tuple[Any, Any, Any]]:
        """Each environment with work left at `commit`, its stored results and the benchmarks to run."""
        for env in self.environments:
            params = {**vars(self.machine), "python": env.python, **env.requirements}
            date = self.project.repo.get_date(commit)
            results = Results(params, env.requirements, commit, date, env.python, env.name, env.env_vars)
            results.load_data(self.project.conf.results_dir)
            done = {name for name in results.get_result_keys(self.benchmarks) if self._is_done(results, name)}
            if todo := self.benchmarks.filter_out(done):
                yield env, results, todo

    def _is_done(self, results: Any, name: str) -> bool:
        params = self.benchmarks[name]["params"]
        if self.options.retry_failed and None in results.get_result_value(name, params):
            return False
        return set(itertools.product(*params)) <= set(itertools.product(*results.get_result_params(name)))

    def measure(self, commit: str) -> list[str]:
        conf, repo = self.project.conf, self.project.repo
        failures = []
        for env, results, todo in self.missing(commit):
            log.info(f"Measuring {repo.get_decorated_hash(commit, 8)}")
            try:
                env.install_project(conf, repo, commit)
            except ProcessError:
                runner.skip_benchmarks(todo, env, results=results)
                failures.append(f"{commit[:8]} does not build")
            else:
                runner.run_benchmarks(todo, env, results=results, launch_method=conf.launch_method)
                failures += [
                    f"{name} failed at {commit[:8]}" for name, code in results.errcode.items() if code
                ]
            results.save(conf.results_dir)
        return failures


def _steps(benchmarks: Any) -> int:
    """How many times asv advances its progress figure while it runs `benchmarks`."""
    return len(benchmarks) * max(benchmark.get("rounds", 1) for benchmark in benchmarks.values())


def _commits(project: Project, commit_range: str | None) -> list[str]:
    """Newest first. A single name is that commit alone."""
    repo = project.repo
    if commit_range in (None, "ALL"):
        tips = [project.commit(repo.get_branch_name(branch)) for branch in project.conf.branches]
        return repo.get_new_branch_commits(tips, [])
    if not any(mark in commit_range for mark in ("..", "^!", "^-", "^@", " ", "::")):
        return [project.commit(commit_range)]
    for end in commit_range.split("..") if " " not in commit_range and ".." in commit_range else ():
        project.commit(end.lstrip(".") or "HEAD")
    if commits := repo.get_hashes_from_range(commit_range):
        return commits
    raise TachographError(
        f"the range {commit_range} holds no commit: the older end comes first, as in v1..main"
    )
