"""Steps as people want them: named, ranked, and with what kind of change each is."""

import math
from dataclasses import dataclass

import numpy as np

from tachograph.analysis.results import History, Track
from tachograph.analysis.steps import Step, Steps
from tachograph.scaling.laws import describe_change
from tachograph.scaling.series import Family, families


@dataclass
class Change:
    """One step. `name` is empty for the whole suite."""

    name: str
    params: list[str]
    commit: str  # the first one measured after the step
    previous: str  # the last one measured before it
    range: tuple[str, str]  # with 95% belief, the step lies after the first and at or before the second
    ratio: float | None
    before: float
    after: float
    unit: str
    worse: bool
    track: str
    kind: str = ""  # for a series over sizes: "overhead", "constant factor" or "n^1.0 → n^2.0"
    environment: str = ""  # how it changed at the same place

    @property
    def size(self) -> float:
        return abs(math.log(self.ratio)) if self.ratio else math.inf


def changes(history: History, track: Track, steps: Steps) -> list[Change]:
    """Largest first."""
    cases = list(track.cases)
    over_sizes: dict[int, list[tuple[Family, list[int]]]] = {}
    for name in {cases[step.column][0] for step in steps.cases}:
        for family, columns in families_of(history, track, name):
            for column in columns:
                over_sizes.setdefault(column, []).append((family, columns))
    found = []
    for step in (*steps.suite, *steps.cases):
        change = _change(history, track, step, ("", ()) if step.column < 0 else cases[step.column])
        kinds = [_kind(steps, step, *pair) for pair in over_sizes.get(step.column, ())]
        change.kind = max(kinds, key=lambda kind: ("→" in kind, bool(kind)), default="")
        found.append(change)
    return sorted(found, key=lambda change: -change.size)


def families_of(history: History, track: Track, name: str) -> list[tuple[Family, list[int]]]:
    """A benchmark's series over sizes, each with its columns in the track."""
    names = history.benchmarks[name].get("param_names", [])
    own = [
        (params, column) for params, column in track.by_benchmark[name].items() if len(params) == len(names)
    ]
    found = families([dict(zip(names, params, strict=True)) for params, _ in own])
    return [(family, [own[i][1] for i in family.members]) for family in found]


def _change(history: History, track: Track, step: Step, case: tuple[str, tuple[str, ...]]) -> Change:
    benchmark, cut = history.benchmarks.get(case[0], {}), step.cut
    measured = (
        np.arange(len(track.runs))
        if step.column < 0
        else np.flatnonzero(~np.isnan(track.values[:, step.column]))
    )
    previous, earliest = (int(measured[measured < run][-1]) for run in (cut.at, cut.first))
    return Change(
        case[0],
        list(case[1]),
        track.runs[cut.at].commit,
        track.runs[previous].commit,
        (track.runs[earliest].commit, track.runs[cut.last].commit),
        step.ratio,
        step.before,
        step.after,
        benchmark.get("unit", ""),
        (step.after > step.before) != bool(benchmark.get("higher_is_better")),
        track.name,
        environment="; ".join(
            text for run in range(earliest + 1, cut.last + 1) for text in track.changes(run)
        ),
    )


def _kind(steps: Steps, step: Step, family: Family, columns: list[int]) -> str:
    before, after = steps.levels[step.cut.first - 1, columns], steps.levels[step.cut.last, columns]
    return describe_change(np.array(family.sizes), before, after)
