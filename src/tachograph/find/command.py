"""`tachograph find`, from a range to the commits that changed its cases."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tachograph.asv_compat import environments, substitutes
from tachograph.asv_compat.project import Project
from tachograph.builds.builder import Builder
from tachograph.engine.cases import Thresholds, cases_of, select
from tachograph.engine.engine import Engine, check_system, open_engine
from tachograph.engine.sampling import Progress
from tachograph.engine.visits import Settings
from tachograph.errors import TachographError
from tachograph.explain import profiles
from tachograph.find import lines
from tachograph.find.bench import RealBench
from tachograph.find.search import Culprit, Search
from tachograph.gate import commits
from tachograph.history.equivalence import Equivalence
from tachograph.history.paired import remarks
from tachograph.history.reading.change import Change, paired_change
from tachograph.model import BASE, HEAD, Box, Case, Explanation

_WHERE = {"head": "at the newer end", "base": "at the older end", "both": "at both ends"}


@dataclass(frozen=True)
class SearchRequest:
    patterns: Sequence[re.Pattern[str]] = ()
    full: bool = False
    thresholds: Thresholds = field(default_factory=Thresholds)
    environments: Sequence[str] = ()
    pins: Sequence[str] = ()
    measure_all: bool = False
    profile: bool = False


@dataclass
class SearchReport:
    base: str
    head: str
    steps: list[Change] = field(default_factory=list)
    boxes: list[list[Box]] = field(default_factory=list)  # of each step's flame graph
    compared: int = 0  # cases, at the ends
    unsure: list[str] = field(default_factory=list)  # cases
    notes: list[str] = field(default_factory=list)  # what could not be compared

    @property
    def exit_status(self) -> int:
        if any(step.worse for step in self.steps):
            return 1
        return 0 if self.compared else 2


def find(project: Project, names: Sequence[str], request: SearchRequest, progress: Progress) -> SearchReport:
    check_system()
    base, head = commits.resolve(project, names)
    line = lines.between(project, base, head)
    project.check_suite()
    notes = substitutes.apply(project.conf, request.environments)
    chosen = environments.select(project.conf, request.environments, request.pins)
    for env in chosen:
        for commit in (base, head):
            commits.check_python(project, commit, environments.python_version(env))
    equivalence = None if request.measure_all else Equivalence(project, head)
    report = SearchReport(base, head, notes=notes)
    with project.lock(), open_engine(Settings.of(project.conf), project.checkout) as engine:
        for env in chosen:
            progress(f"Building {base[:8]} and {head[:8]}", 0, 1)
            bench = RealBench(project, Builder(project, env), engine, equivalence, progress)
            cases, unimported = _cases(engine, bench, line, request)
            result = Search(bench, cases).run(line)
            where = f" [{env.name}]" * (len(chosen) > 1)
            for step in result.steps:
                change, boxes = _described(project, engine, bench, step, env.name, request.profile)
                report.steps.append(change)
                report.boxes.append(boxes)
            report.compared += len(cases) - len(result.failing)
            report.unsure += [key.label + where for key in result.unsure]
            report.notes += [note for note in unimported if note not in report.notes]
            report.notes += [
                f"Left out {key.label}{where}, which {'skips' if failure.is_skip else 'fails'} "
                f"{_WHERE.get(end, end)}: {failure.cause}"
                for key, (end, failure) in result.failing.items()
            ]
    return report


def _cases(
    engine: Engine, bench: RealBench, line: Sequence[str], request: SearchRequest
) -> tuple[list[Case], list[str]]:
    """The selected cases of either end, and a note on each module that neither can import."""
    found = engine.discover(*bench.sides(line[0], line[-1]), request.patterns)
    benchmarks = (*found.benchmarks[BASE], *found.benchmarks[HEAD])
    every = {case.id: case for benchmark in benchmarks for case in cases_of(benchmark, request.thresholds)}
    notes = [
        f"Neither end can import {module}: {sides[HEAD].cause}"
        for module, sides in found.failures.items()
        if len(sides) == 2 and not sides[HEAD].is_skip
    ]
    if cases := select(every.values(), request.patterns, request.full):
        return cases, notes
    advice = "no benchmark matches: -b takes a regular expression for module.Class.method(parameters)"
    raise TachographError(". ".join([advice, *notes]))


def _described(
    project: Project, engine: Engine, bench: RealBench, step: Culprit, environment: str, profile: bool
) -> tuple[Change, list[Box]]:
    case, comparison = step.measurement.case, bench.comparisons[step.previous, step.commit]
    change = paired_change(step.measurement, step.change, step.previous, step.commit, environment)
    found = Explanation()
    if profile and change.worse and profiles.can_explain(case):
        sides = bench.sides(step.previous, step.commit)
        found = profiles.explain(engine, *sides, [(case, change.before, change.after)])[case.id]
    notes = [
        _placement(project, step),
        step.merged_by and f"merged by {step.merged_by[:8]}",
        *remarks(
            comparison.changed_dependencies, comparison.recompiled, case.benchmark.kind, step.change.centre
        ),
        found.note,
    ]
    change.creep, change.note, change.gains = (
        step.kind == "creep",
        "; ".join(filter(None, notes)),
        found.gains,
    )
    change.subject = project.git("log", "-1", "--format=%s", step.commit)
    return change, found.boxes


def _placement(project: Project, step: Culprit) -> str:
    """Why the step's commit may not be its cause."""
    span = f"{step.previous[:8]}..{step.commit[:8]}"
    if commits.only_at_base(project, step.previous, step.commit):
        return f"only the older end has {step.commit[:8]}..{step.previous[:8]}: search that range too"
    if step.kind == "untested":
        return f"somewhere in {span}, whose other commits do not build or run the case"
    return "the merge itself: its branch does not account for this change" * (step.kind == "merge")
