"""What is measured, and what measuring finds. Plain data: nothing here needs a process or a clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tachograph.text import label


class CaseId(NamedTuple):
    """One benchmark with one choice of parameters."""

    name: str
    params: tuple[str, ...] = ()  # asv's parameter strings

    @property
    def label(self) -> str:
        return label(self.name, self.params)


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
