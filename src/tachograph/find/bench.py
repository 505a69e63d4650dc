"""Build and measure what a search asks for."""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from tachograph.asv_compat.project import Project
from tachograph.builds.builder import Builder, BuildFailed
from tachograph.engine.engine import Engine
from tachograph.engine.rounds import Side
from tachograph.engine.sampling import Progress
from tachograph.find import edits, lines
from tachograph.history.equivalence import Equivalence
from tachograph.history.rules import PrecisionRule
from tachograph.history.selection import unaffected_cases
from tachograph.model import Case, CaseId, Comparison, Measurement
from tachograph.text import count


class RealBench:
    """Without an `equivalence`, no case counts as unaffected."""

    def __init__(
        self,
        project: Project,
        builder: Builder,
        engine: Engine,
        equivalence: Equivalence | None,
        progress: Progress,
    ) -> None:
        self._project, self._builder, self._engine = project, builder, engine
        self._equivalence, self._progress = equivalence, progress
        self._builds: dict[str, bool] = {}
        self.comparisons: dict[tuple[str, str], Comparison] = {}  # the latest of each two commits

    def sides(self, base: str, head: str) -> tuple[Side, Side]:
        """Raises BuildFailed."""
        suite = Path(self._project.conf.benchmark_dir).resolve()
        old, new = self._builder.ensure_pair(base, head)
        self._builds |= {base: True, head: True}
        return Side(old, suite, self._project.pytest), Side(new, suite, self._project.pytest)

    def measure(
        self, base: str, head: str, cases: Sequence[Case], rule: PrecisionRule
    ) -> Sequence[Measurement]:
        if not self._both_build(base, head):
            return []
        verb = "Testing" if rule.purpose == "confirm" else "Comparing"
        self._progress(f"{verb} {head[:8]} against {base[:8]}, on {count(len(cases), 'case')}", 0, 1)
        self.comparisons[base, head] = self._engine.compare(*self.sides(base, head), cases, rule.is_done)
        return self.comparisons[base, head].measurements

    def unaffected(self, commit: str, other: str, cases: Sequence[Case]) -> Collection[CaseId]:
        if not cases or not self._equivalence:
            return ()
        source = self._equivalence.source(commit)
        if source and source.declared and source == self._equivalence.source(other):
            return [case.id for case in cases]
        if not self._both_build(commit, other):
            return ()
        return unaffected_cases(self._engine, *self.sides(commit, other), cases)

    def likely(self, line: Sequence[str], cases: Sequence[Case]) -> Collection[str]:
        built = [end for end in (line[0], line[-1]) if self._equivalence and self._builds.get(end)]
        traces = (self._engine.trace(self.sides(end, end)[0], cases) for end in built)
        functions = {
            name for own in traces for found in own.values() for name in found.measured | found.compiled
        }
        return edits.editing(self._project, line, functions)

    def merged(self, commit: str, known: Sequence[str]) -> list[Sequence[str]]:
        return lines.merged(self._project, commit, known)

    def _both_build(self, *commits: str) -> bool:
        for commit in (commit for commit in commits if commit not in self._builds):
            self._progress(f"Building {commit[:8]}", 0, 1)
            try:
                self._builds[commit] = bool(self._builder.ensure(commit))
            except BuildFailed:
                print(f"Passing over {commit[:8]}, which does not build", file=sys.stderr)
                self._builds[commit] = False
        return all(self._builds[commit] for commit in commits)
