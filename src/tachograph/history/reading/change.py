"""One step as people want it, and what later steps have left of it."""

import math
from dataclasses import dataclass

from tachograph.text import quantity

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

    @property
    def size(self) -> float:
        return abs(math.log(self.ratio)) if self.ratio else math.inf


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
