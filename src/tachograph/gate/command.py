"""`tachograph continuous`, from commit names to a report."""

import contextlib
import dataclasses
import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from asv.benchmarks import Benchmarks
from asv.console import log

from tachograph.asv_compat import environments
from tachograph.asv_compat.project import Project
from tachograph.builds import layers as builds
from tachograph.engine.cases import Settings
from tachograph.engine.processes import leaving_no_process
from tachograph.engine.rounds import Stage
from tachograph.errors import TachographError
from tachograph.gate import commits, modules
from tachograph.gate.comparison import Comparison
from tachograph.gate.report import Report
from tachograph.report import terminal

_IMPORT_TIMEOUT = 600.0


def compare(
    project: Project,
    names: tuple[str | None, str],
    settings: Settings,
    specs: Sequence[str] = (),
    pins: Sequence[str] = (),
    accepted: Sequence[str] = (),
) -> Report:
    if os.name != "posix":
        raise TachographError("comparing commits needs Linux or macOS: on Windows, use WSL")
    conf = project.conf
    base, head = commits.resolve(project, *names)
    suite = Path(conf.benchmark_dir).resolve()
    Benchmarks.check_tree(conf.benchmark_dir)
    needed = modules.needed(suite, settings.patterns)
    chosen = environments.select(conf, specs, pins)
    for env in chosen:
        for commit in (base, head):
            commits.check_python(project, commit, environments.python_version(env))
    settings = dataclasses.replace(settings, default_timeout=conf.default_benchmark_timeout)

    report, selected = Report(base, head, [], shard=settings.shard), 0
    with project.lock(), terminal.progress() as progress:
        for env in chosen:
            progress(f"Building {base[:8]} and {head[:8]}", 0, 1)
            with _quiet_asv():
                built = builds.build_both(project, env, (base, head))
            with _scratch() as scratch:
                stage = Stage(built, suite, scratch, max(_IMPORT_TIMEOUT, conf.install_timeout))
                outcome = Comparison(stage, settings, len(chosen), progress).run(needed)
            selected += outcome.selected
            report.cases += [dataclasses.replace(case, environment=env.name) for case in outcome.findings]
            report.errors += [
                f"neither commit can import {m}: {f.cause}" for m, f in outcome.unusable.items()
            ]
    if not selected and not report.errors:
        raise TachographError(
            "no benchmark matches: -b takes a regular expression for module.Class.method(parameters)"
            if settings.patterns
            else f"{suite} has no benchmarks: name a function time_, peakmem_, mem_ or track_"
        )
    if report.cases and all(case.verdict == "broken" and not case.regression for case in report.cases):
        report.errors.append("every case fails at both commits: --show-stderr shows why")
    report.accept([*accepted, *commits.accepted_in(commits.messages(project, base, head))])
    return report


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    scratch = tempfile.TemporaryDirectory(prefix="tachograph-", ignore_cleanup_errors=True)
    with scratch, leaving_no_process(Path(scratch.name)):
        yield Path(scratch.name)


@contextlib.contextmanager
def _quiet_asv() -> Iterator[None]:
    """Only asv's errors, which hold a failed build's output, and not among the results."""
    with log.set_level(logging.WARNING), contextlib.redirect_stdout(sys.stderr):
        try:
            yield
        finally:
            log.flush()
