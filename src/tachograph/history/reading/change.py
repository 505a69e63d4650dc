"""One step as people want it, and what later steps have left of it."""

import hashlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tachograph.errors import TachographError
from tachograph.files import read_typed
from tachograph.model import Estimate, Gain, Measurement
from tachograph.stats.decision import interval
from tachograph.text import label, quantity

_NEARLY = 0.1  # a step is undone once a tenth of it is left, and at most 10%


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
    branch: str
    low: float | None = None  # the 95% interval of a paired ratio
    high: float | None = None
    paired: bool = False
    creep: bool = False  # it built up over the whole range
    kind: str = ""  # for a series over sizes: "overhead", "constant factor" or "n^1.0 → n^2.0"
    environment: str = ""  # how it changed at the same place
    method: str = ""  # likewise
    note: str = ""
    undone_at: str | None = None  # the commit at which the level came back
    remaining: float | None = None  # the ratio that still stands
    subject: str = ""  # the commit's
    gains: list[Gain] = field(default_factory=list)  # the lines that explain it
    found_at: int = 0  # when it was measured, in milliseconds
    dependencies: str = ""  # such as "numpy 1.26.4 → 2.2.6", if they changed and `commit` did not
    is_measured: bool = True  # whether the case still is
    accepted: bool = False
    unmeasured: int = 0  # commits between `previous` and `commit`; any of them may be the cause

    @property
    def label(self) -> str:
        return label(self.name, self.params) or "the whole suite"

    @property
    def versions(self) -> list[str]:
        """The new ones in `dependencies`, as NAME==VERSION."""
        return [f"{name}=={new}" for name, new in re.findall(r"(\S+) \S+ → ([^\s,]+)", self.dependencies)]

    @property
    def is_alarming(self) -> bool:
        """Whether it is a case's regression that stands and is not accepted."""
        return bool(self.name) and self.worse and self.is_measured and not (self.undone_at or self.accepted)

    @property
    def size(self) -> float:
        return abs(math.log(self.ratio)) if self.ratio else math.inf


@dataclass
class Listing:
    """What `tachograph steps` finds."""

    steps: list[Change]
    suite: list[Change]  # shifts of the whole suite
    dependencies: list[Change]
    notes: list[str]
    commits: list[str]  # those with results, of which all steps are listed
    version: int = 1

    @property
    def changes(self) -> list[Change]:
        return [*self.suite, *self.steps, *self.dependencies]


def read_listing(path: Path) -> Listing:
    """Check every field: the job that wrote the file ran the project's code."""
    listing = read_typed(path, Listing, "`tachograph steps --json`")
    for commit in (
        c for change in listing.changes for c in (change.commit, change.undone_at or change.commit)
    ):
        if not re.fullmatch(r"[0-9a-f]{7,64}", commit):
            raise TachographError(f"{path}: {commit[:80]!r} is not the hash of a commit")
    return listing


def by_cause(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """By commit. A change of dependencies has a digest of them after its commit and a dash."""
    groups: dict[str, list[Change]] = {}
    for change in changes:
        digest = hashlib.sha256(change.dependencies.encode(errors="replace")).hexdigest()[:16]
        groups.setdefault(change.commit + f"-{digest}" * bool(change.dependencies), []).append(change)
    return groups


def paired_change(
    measurement: Measurement, found: Estimate, previous: str, commit: str, track: str
) -> Change:
    benchmark, centre = measurement.case.benchmark, found.centre
    ratio, low, high = map(measurement.ratio, (centre, *interval(found, 0.025)))
    return Change(
        benchmark.name,
        list(measurement.case.params),
        commit,
        previous,
        (previous, commit),
        ratio,
        *measurement.ends(centre),
        benchmark.unit,
        bool(centre > 0) != benchmark.higher_is_better,
        track,
        "",
        low,
        high,
        paired=True,
    )


def follow(change: Change, later: list[Change], least: float) -> None:
    """Set how much of a change the later ones have left. Ratios are chained, so they cross an edit."""
    change.remaining = ratio = change.ratio
    sign = 1 if change.after > change.before else -1
    for other in later:
        if ratio and other.ratio and change.remaining:
            ratio *= other.ratio
            is_undone = sign * math.log(ratio) < min(
                change.size / 2, max(least, _NEARLY * min(change.size, 1))
            )
            change.remaining = min(change.remaining, ratio) if sign > 0 else max(change.remaining, ratio)
        else:
            is_undone = sign * (other.after - change.before) <= _NEARLY * abs(change.after - change.before)
        if is_undone:
            change.undone_at, change.remaining = other.commit, None
            return


def follow_blip(start: Change, end: Change, later: list[Change], least: float) -> None:
    """The end of a brief level is also undone by a change that goes beyond the level before it."""
    if start.ratio and end.ratio:
        brief = f"ends a brief change from {quantity(start.before, start.unit)}"
        end.note = "; ".join(filter(None, (end.note, brief)))
        ratio, sign = start.ratio * end.ratio, 1 if end.ratio > 1 else -1
        for other in later:
            ratio *= other.ratio or 1
            if sign * math.log(ratio) < -max(least, _NEARLY):
                end.undone_at, end.remaining = other.commit, None
                return
