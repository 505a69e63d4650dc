"""What is measured, and what measuring finds. Plain data: nothing here needs a process or a clock."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tachograph.text import label

BASE, HEAD = SIDES = (0, 1)
LAYOUT_REACH = 1.35  # the largest ratio that the layout of compiled code is taken to explain


class CaseId(NamedTuple):
    """One benchmark with one choice of parameters."""

    name: str
    params: tuple[str, ...] = ()  # asv's parameter strings

    @property
    def label(self) -> str:
        return label(self.name, self.params)


@dataclass(frozen=True)
class Benchmark:
    """A function or method of the suite."""

    module: str  # as it is imported
    kind: str  # time, peakmem, mem or track
    cache_key: str | None  # equal for benchmarks that share a `setup_cache`
    fields: Mapping[str, Any]  # its entry in asv's benchmarks.json

    @property
    def name(self) -> str:
        return self.fields["name"]

    @property
    def unit(self) -> str:
        return str(self.fields["unit"])

    @property
    def higher_is_better(self) -> bool:
        return self.fields.get("higher_is_better") is True


@dataclass(frozen=True)
class Case:
    """A benchmark with one choice of parameters, and the least change that matters to it."""

    benchmark: Benchmark
    params: tuple[str, ...]
    threshold: float  # a fraction
    floor: float  # in the benchmark's unit

    @property
    def id(self) -> CaseId:
        return CaseId(self.benchmark.name, self.params)

    @property
    def is_timed(self) -> bool:
        return self.benchmark.kind == "time"


class Failure(NamedTuple):
    kind: Literal["absent", "skipped", "error", "crash", "timeout"]  # absent: the suite has no such case
    cause: str
    output: str = ""

    @property
    def is_skip(self) -> bool:
        return self.kind in ("absent", "skipped")


class Estimate(NamedTuple):
    centre: float
    error: float  # the standard error
    freedom: float  # its degrees of freedom


class RoundResult(NamedTuple):
    """Head minus base in one round. For times, the difference is that of their logarithms."""

    difference: float
    mean_difference: float  # from the mean time of all calls, not the typical one
    visits: int


@dataclass(frozen=True)
class Measurement:
    """All that is known of one case in one comparison."""

    case: Case
    values: tuple[float | None, float | None] = (None, None)  # the median of each side
    rounds: tuple[RoundResult, ...] = ()
    attempts: tuple[Mapping[int, Failure], ...] = ()  # each visit's failures, by side
    seconds: float = 0.0  # spent on it
    output: str = ""

    @property
    def tolerance(self) -> float:
        """The case's threshold, on the scale of the differences."""
        case, base = self.case, abs(self.values[BASE] or 0)
        if case.is_timed:
            return math.log1p(max(case.threshold, case.floor / base if base else 0))
        return max(case.threshold * base, case.floor)

    def ratio(self, difference: float) -> float | None:
        """Head ÷ base for a difference. For a negative base, 1 + difference ÷ |base|."""
        if not math.isfinite(difference):
            return None
        if self.case.is_timed:
            return math.exp(min(difference, 700))
        base = abs(self.values[BASE] or 0)
        return 1 + difference / base if base else 1.0 if difference == 0 else None

    def ends(self, difference: float) -> tuple[float, float]:
        """The values at base and head for a difference. Two medians would drift apart."""
        base = self.values[BASE] or 0
        return base, base * (self.ratio(difference) or 1) if self.case.is_timed else base + difference


@dataclass(frozen=True)
class Comparison:
    """Two builds, measured on one machine at the same time. Without a base, head was measured alone."""

    base: str | None
    head: str
    measurements: Sequence[Measurement]
    hardware: Mapping[str, Any] = field(default_factory=dict)
    dependencies: tuple[Mapping[str, str], Mapping[str, str]] = ({}, {})  # each side's versions, by name
    # Whether compiled code differs. Its layout alone can move a case, and more pairs do not remove that.
    recompiled: bool = False

    @property
    def changed_dependencies(self) -> list[str]:
        """Such as "numpy 1.26.4 → 2.2.6"."""
        return changed_versions(*self.dependencies) if self.base else []


def changed_versions(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    changed = [name for name in sorted({*old, *new}) if old.get(name) != new.get(name)]
    return [f"{name} {old.get(name, 'none')} → {new.get(name, 'none')}" for name in changed]


@dataclass(frozen=True)
class Gain:
    """What one function adds to a change."""

    amount: float  # seconds per call of the benchmark, or bytes at its peak; a loss is negative
    function: str
    file: str
    line: int  # the one that gained most
    source: str = ""  # of that line
    changed: bool = False  # whether the function's code differs between the sides
    within: str = ""  # the function under it in which most of that arose
    # At base and head, where they differ: its own calls, and those that it makes.
    calls: dict[str, tuple[int, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Box:
    """A node of the call tree, with its seconds or bytes on each side."""

    parent: int | None  # its place among the boxes
    name: str
    base: float
    head: float


@dataclass(frozen=True)
class Explanation:
    gains: list[Gain] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    note: str = ""  # why there are no gains


@dataclass(frozen=True)
class PairedStep:
    """A change that was measured in pairs, and confirmed with fresh ones."""

    case: CaseId
    previous: str  # the last commit measured before it
    commit: str  # the first commit measured after it; for a creep, the end of its range
    before: float
    after: float
    ratio: float | None  # None from zero or below
    low: float | None  # the ratio's 95% interval
    high: float | None
    unit: str
    worse: bool
    creep: bool = False  # it built up over the commits after `previous`
    note: str = ""  # such as a dependency that the commit itself changed
    gains: Sequence[Gain] = ()
    found_at: int = 0  # when it was confirmed, in milliseconds


@dataclass(frozen=True)
class PairedHistory:
    """What the stored comparisons say about one line of commits."""

    steps: Sequence[PairedStep] = ()
    # By commit, the benchmarks whose stored values were solved from comparisons, not timed alone.
    solved: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # By benchmark, the commits from which on it was measured with edited benchmark code.
    edited: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # By case, the first and last commit of each stretch that comparisons cover.
    spans: Mapping[CaseId, Sequence[tuple[str, str]]] = field(default_factory=dict)
    unchanged: frozenset[str] = frozenset()  # commits with the same measured code as the one before
