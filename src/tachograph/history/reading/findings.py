"""Find a track's steps, paired or not, and say what kind of change each is and what else changed there."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tachograph.asv_compat.runs import Status
from tachograph.asv_compat.thresholds import configured_first_commits, configured_threshold
from tachograph.history.paired import read_paired
from tachograph.history.reading.change import Change, follow, follow_blip
from tachograph.history.reading.conditions import conditions, differences, method_change
from tachograph.history.reading.dependencies import dependency_changes
from tachograph.history.reading.folder import History
from tachograph.history.reading.levels import Levels, Move, find_levels
from tachograph.history.reading.tracks import Track
from tachograph.model import CaseId, PairedHistory, PairedStep
from tachograph.stats.families import Family, families
from tachograph.stats.laws import describe_change
from tachograph.stats.unpaired import Shift

DEFAULT_THRESHOLD = 3.0  # percent
_BRIEF = 10  # measured commits


class TrackChanges(NamedTuple):
    changes: list[Change]  # largest first
    levels: Levels
    thresholds: list[float]  # for each case, in percent
    dependencies: list[Change]


def find_changes(
    history: History, track: Track, default: float = DEFAULT_THRESHOLD, paired: PairedHistory | None = None
) -> TrackChanges:
    """`default` is the least change in percent, for cases with no threshold of their own."""

    def configured(case: CaseId) -> float | None:
        return configured_threshold(history.conf, case.label, track.branch.name)

    if paired is None:
        paired = read_paired([run.path for run in track.runs], configured, default)
    track.paired = _on_track(history, track, paired)
    thresholds = [_threshold(history, track, case, default) for case in track.cases]
    levels = find_levels(track, history.benchmarks, np.array(thresholds), default)
    finder = _Finder(history, track, levels)
    paired_steps: dict[CaseId, list[PairedStep]] = {}
    for step in track.paired.steps:
        paired_steps.setdefault(step.case, []).append(step)
    found = [change for shift in levels.shifts if (change := finder.of_suite(shift))]
    for case, column in track.cases.items():
        if levels.moves[column] or case in paired_steps:
            found += finder.of_case(case, paired_steps.get(case, []), math.log1p(thresholds[column] / 100))
    found.sort(key=lambda change: -change.size)
    depths = track.branch.depths
    for change in found:
        if change.previous in depths and change.commit in depths:
            change.unmeasured = depths[change.commit] - depths[change.previous] - 1
    dependencies = dependency_changes(track, found, configured, default)
    history.changes[track, default] = [*found, *dependencies]
    for change in history.changes[track, default]:
        change.subject = history.order.commits[change.commit].subject
        if change.name:
            change.is_measured = _is_measured(history, track, CaseId(change.name, tuple(change.params)))
        change.accepted = change.is_alarming and history.acceptance.accepts(change)
    return TrackChanges(found, levels, thresholds, dependencies)


def _is_measured(history: History, track: Track, case: CaseId) -> bool:
    """Whether it was tried when its benchmark last was."""
    last = np.flatnonzero(track.status[:, track.by_benchmark[case.name]].any(axis=1))[-1]
    return bool(track.status[last, track.cases[case]]) and not history.benchmarks[case.name].get("retired")


def families_of(history: History, track: Track, name: str) -> list[Family]:
    """A benchmark's series over sizes. Their members are columns of the track."""
    names, span = history.benchmarks[name].get("param_names", []), track.by_benchmark[name]
    own = [(case, track.cases[case]) for case in track.case_at[span] if len(case.params) == len(names)]
    found = families([dict(zip(names, case.params, strict=True)) for case, _ in own])
    return [family._replace(members=[own[i][1] for i in family.members]) for family in found]


def _on_track(history: History, track: Track, paired: PairedHistory) -> PairedHistory:
    """A kill can leave a comparison stored without the result that it leads to."""
    steps = []
    for step in paired.steps:
        if step.case in track.cases and {step.previous, step.commit} <= track.position.keys():
            steps.append(step)
        else:
            history.notes.append(
                f"Left out a step of {step.case.label} at {step.commit[:8]}, which has no result."
            )
    return replace(paired, steps=steps)


def _threshold(history: History, track: Track, case: CaseId, default: float) -> float:
    own = history.benchmarks[case.name].get("gate_threshold")
    if isinstance(own, int | float) and own >= 0:
        return own
    configured = configured_threshold(history.conf, case.label, track.branch.name)
    return default if configured is None else configured


class _Finder:
    def __init__(self, history: History, track: Track, levels: Levels) -> None:
        self._history, self._track, self._levels = history, track, levels
        self._families: dict[str, list[Family]] = {}
        self._kinds: dict[tuple[int, int, int, int], str] = {}
        self._after: dict[str, set[str] | None] = {}

    def of_suite(self, shift: Shift) -> Change | None:
        """None where comparisons span it for most timings."""
        runs = np.flatnonzero(self._levels.unpaired.any(axis=1))
        ratio = math.exp(shift.log_ratio)
        change = self._unpaired(CaseId(""), Move(shift.cut, 1.0, ratio, True), runs, np.arange(runs[-1] + 1))
        change.note = f"{shift.moved} of {shift.compared} timings moved"
        spanned = sum(self._is_spanned(case, change) for case in self._track.paired.spans)
        return None if 2 * spanned > shift.compared else change

    def of_case(self, case: CaseId, paired: list[PairedStep], least: float) -> list[Change]:
        """Its listed changes. Those that are not listed still bear on whether an earlier one stands."""
        track, column = self._track, self._track.cases[case]
        every = [(self._paired(step), True) for step in paired]
        for move in self._levels.moves[column]:
            same = track.status[:, column] == Status.MEASURED
            if (edition := track.editions.get(case.name)) is not None:
                same &= edition == edition[move.cut.at]
            counted = np.flatnonzero(same & self._levels.unpaired[:, column])
            change = self._unpaired(case, move, counted, np.flatnonzero(same))
            if not self._is_covered(change, paired, least):
                # One that stood still while the suite moved has not changed.
                every.append((change, move.is_own and change.size >= least and move.before != move.after))
        every.sort(key=lambda pair: track.position[pair[0].commit])
        listed = []
        for i, (change, is_listed) in enumerate(every):
            if is_listed and self._counts(case, change):
                follow(change, [later for later, _ in every[i + 1 :]], least)
                if i and not change.undone_at and self._ends_a_blip(every[i - 1][0], change):
                    follow_blip(every[i - 1][0], change, [later for later, _ in every[i + 1 :]], least)
                change.kind = self._kind(case, change)
                listed.append(change)
        return listed

    def _unpaired(self, case: CaseId, move: Move, counted: np.ndarray, measured: np.ndarray) -> Change:
        """`counted` are the runs that the detector saw; `measured` also has copies and solved values."""
        track, cut, benchmark = self._track, move.cut, self._history.benchmarks.get(case.name, {})
        before, after = counted[counted < cut.first].tolist(), counted[counted >= cut.last].tolist()
        solved = track.solved.get(case.name)
        measured = measured if solved is None else measured[~solved[measured]]
        previous, earliest = (track.runs[measured[measured < run][-1]].commit for run in (cut.at, cut.first))
        change = Change(
            case.name,
            list(case.params),
            track.runs[cut.at].commit,
            previous,
            (earliest, track.runs[cut.last].commit),
            move.after / move.before if move.before > 0 <= move.after else None,
            move.before,
            move.after,
            benchmark.get("unit", ""),
            (move.after > move.before) != bool(benchmark.get("higher_is_better")),
            track.name,
            track.branch.name,
        )
        change.found_at = int(track.runs[cut.at].last_started or track.runs[cut.at].date)
        if move.is_own:
            sides = (
                conditions(track.runs[i], self._history.project, case.name) for i in (before[-1], after[0])
            )
            change.environment = "; ".join(differences(*sides))
            if case.name:
                change.method = method_change(track, track.cases[case], before, after, benchmark)
        return change

    def _paired(self, step: PairedStep) -> Change:
        return Change(
            step.case.name,
            list(step.case.params),
            step.commit,
            step.previous,
            (step.previous, step.commit),
            step.ratio,
            step.before,
            step.after,
            step.unit,
            bool(step.worse),
            self._track.name,
            self._track.branch.name,
            step.low,
            step.high,
            paired=True,
            creep=step.creep,
            note=step.note,
            gains=list(step.gains),
            found_at=step.found_at,
        )

    def _ends_a_blip(self, earlier: Change, change: Change) -> bool:
        """Whether a change took back an earlier one, whose level was brief beside what came before."""
        column = self._track.cases[CaseId(change.name, tuple(change.params))]
        start, end = (self._track.position[own.commit] for own in (earlier, change))
        measured = self._track.status[:, column] == Status.MEASURED
        is_brief = measured[start:end].sum() <= min(_BRIEF, measured[:start].sum() / 2)
        return bool(
            is_brief and earlier.worse != change.worse and abs(earlier.size - change.size) < change.size / 4
        )

    def _is_spanned(self, case: CaseId, change: Change) -> bool:
        position = self._track.position
        first, last = (position[commit] for commit in change.range)
        return any(
            position.get(start, math.inf) <= first and last <= position.get(end, -1)
            for start, end in self._track.paired.spans.get(case, ())
        )

    def _is_covered(self, change: Change, paired: list[PairedStep], least: float) -> bool:
        """Whether comparisons span an unpaired step's range, or the paired steps within it account for it."""
        if self._is_spanned(CaseId(change.name, tuple(change.params)), change):
            return True
        position = self._track.position
        first, last = (position[commit] for commit in change.range)
        within = [step.ratio for step in paired if step.ratio and first < position[step.commit] <= last]
        return bool(within and change.ratio and abs(math.log(change.ratio / math.prod(within))) < least)

    def _counts(self, case: CaseId, change: Change) -> bool:
        """Whether it comes after every one of `regressions_first_commits` that applies."""
        branch = self._track.branch
        for name in configured_first_commits(self._history.conf, case.label, branch.name):
            if name is None:
                return False
            if name not in self._after:
                self._after[name] = self._history.order.after(str(name), branch)
                if self._after[name] is None:
                    self._history.notes.append(
                        f"Ignored {name} in regressions_first_commits: no such commit."
                    )
            if (after := self._after[name]) is not None and change.commit not in after:
                return False
        return True

    def _kind(self, case: CaseId, change: Change) -> str:
        if case.name not in self._families:
            self._families[case.name] = families_of(self._history, self._track, case.name)
        first, last = (self._track.position[commit] for commit in change.range)
        kinds = []
        for family in self._families[case.name]:
            if self._track.cases[case] in family.members:
                key = (family.members[0], family.members[1], first, last)
                if key not in self._kinds:
                    sides = (np.array([self._level(run, c) for c in family.members]) for run in (first, last))
                    self._kinds[key] = describe_change(np.array(family.sizes), *sides)
                kinds.append(self._kinds[key])
        return max(kinds, key=lambda kind: ("→" in kind, bool(kind)), default="")

    def _level(self, run: int, column: int) -> float:
        return (
            self._levels.at(run, column) if self._track.status[run, column] == Status.MEASURED else math.nan
        )
