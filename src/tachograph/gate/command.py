"""`tachograph continuous`, from commit names to a report."""

import dataclasses
from collections.abc import Sequence

from tachograph.asv_compat import environments
from tachograph.asv_compat.project import Project
from tachograph.builds.builder import Builder
from tachograph.engine.engine import check_system, open_engine
from tachograph.engine.sampling import Progress
from tachograph.engine.visits import Settings
from tachograph.errors import TachographError
from tachograph.gate import commits, comparison, matrices, suites
from tachograph.gate.comparison import Request
from tachograph.gate.report import Report
from tachograph.model import changed_versions
from tachograph.text import accepted_in


def compare(
    project: Project,
    names: Sequence[str],
    request: Request,
    settings: Settings,
    progress: Progress,
    choice: matrices.Choice,
    accepted: Sequence[str] = (),
) -> Report:
    check_system()
    conf = project.conf
    base, head = commits.resolve(project, names)
    project.check_suite()
    report, selected = Report(base, head, [], shard=request.shard), 0
    with project.lock():
        chosen = matrices.choose(project, base, head, choice, report.notes)
    for pair in chosen:
        for commit, env in zip((base, head), pair, strict=True):
            commits.check_python(project, commit, environments.python_version(env))
    if behind := commits.only_at_base(project, base, head):
        report.notes.append(
            f"Base has {behind} commit{'s' * (behind > 1)} that head lacks, whose effects count here too. "
            "Write BASE...HEAD to compare head with where it branched off."
        )
    with project.lock():
        for pair in chosen:
            progress(f"Building {base[:8]} and {head[:8]}", 0, 1)
            old, env = pair
            if old is env:
                builds = Builder(project, env).ensure_pair(base, head)
            else:
                builds = Builder(project, old).ensure(base), Builder(project, env).ensure(head)
            matrices.check_pins(builds, choice)
            differences = matrices.differences(pair, builds)
            report.differences += [text for text in differences if text not in report.differences]
            # A footprint knows nothing of another Python or variable.
            asked = dataclasses.replace(request, measure_all=True) if differences else request
            with open_engine(settings, project.checkout, progress) as engine:
                found = comparison.compare(engine, suites.choose(project, *builds), asked, len(chosen))
            selected += found.selected
            report.cases += [dataclasses.replace(case, environment=env.name) for case in found.cases]
            if not differences and (changed := changed_versions(*(build.dependencies for build in builds))):
                found.notes.append(f"The commits have different dependencies: {', '.join(changed)}.")
            report.errors += found.errors
            report.uncovered = [
                name for name in found.uncovered if pair is chosen[0] or name in report.uncovered
            ]
            report.notes += [note for note in dict.fromkeys(found.notes) if note not in report.notes]
    if not selected and not report.errors:
        way = (
            "use pytest's `benchmark` fixture"
            if project.pytest
            else "name a function time_, peakmem_, mem_ or track_"
        )
        raise TachographError(
            "no benchmark matches: -b takes a regular expression for module.Class.method(parameters)"
            if request.patterns
            else f"{conf.benchmark_dir} has no benchmarks: {way}"
        )
    report.accept([*accepted, *accepted_in(commits.messages(project, base, head))])
    return report
