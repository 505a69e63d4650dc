"""What a run asks of a machine, and what comes back. Both cross the network to a cluster's workers."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tachograph.history.rules import PrecisionRule
from tachograph.history.store import Environment
from tachograph.model import Benchmark, Case, CaseId, Comparison, Gain


@dataclass(frozen=True)
class Options:
    bench: Sequence[str] = ()
    environments: Sequence[str] = ()
    pins: Sequence[str] = ()
    machine: str | None = None
    full: bool = False
    retry_failed: bool = False
    force: bool = False
    budget: float | None = None  # seconds
    threshold: float = 3.0  # percent
    measure_all: bool = False  # whether benchmarks are measured that a commit cannot affect
    narrow: bool = True  # whether commits that were not asked for are measured, to place a step
    profile: bool = True  # whether a confirmed regression is explained

    @property
    def patterns(self) -> list[re.Pattern[str]]:
        return list(map(re.compile, self.bench))


@dataclass
class Survey:
    """What a machine can measure."""

    environments: list[Environment]
    benchmarks: list[Benchmark]
    failures: list[str] = field(default_factory=list)


@dataclass
class Work:
    """What a run is to measure, in every series."""

    commits: Sequence[str]  # oldest first
    branches: Sequence[Sequence[str]]  # first parents, oldest first; each commit is on one at least
    cases: Mapping[str, Sequence[Case]]  # by benchmark
    methods: Mapping[str, str]
    options: Options
    newest: int | None = None  # take on only so many of the commits that lack results
    configured_threshold: Callable[[CaseId], float | None] = lambda _: None

    @functools.cached_property
    def places(self) -> list[dict[str, int]]:
        return [{commit: i for i, commit in enumerate(branch)} for branch in self.branches]

    def stretch(self, first: str, last: str) -> list[str]:
        """With both ends. Empty if no branch has them."""
        for branch, place in zip(self.branches, self.places, strict=True):
            if first in place and last in place:
                return list(branch[place[first] : place[last] + 1])
        return []


@dataclass(eq=False)
class Job:
    """Compare `commit` with the first of `others` that builds, or measure it alone if there is none."""

    commit: str
    others: list[str]
    environment: str
    cases: list[Case]
    rule: PrecisionRule
    gives_results: bool = False  # whether `commit` is being measured, not only checked
    newer: frozenset[str] = frozenset()  # those of `others` that come after `commit`
    # By fingerprint, the benchmarks that need not run. None to take no fingerprint.
    known: Mapping[str, Sequence[str]] | None = None
    # By commit, the benchmarks that can take its results if they are unaffected.
    reusable: Mapping[str, Sequence[str]] = field(default_factory=dict)
    profile: bool = False  # whether to explain the regressions that it confirms
    # With these, compare `commit` with itself under them, if its dependencies are now others.
    earlier_packages: Mapping[str, str] | None = None


@dataclass
class Outcome:
    comparison: Comparison | None = None  # None if `commit` does not build, or nothing was left to measure
    packages: Mapping[str, str] = field(default_factory=dict)
    installed: str | None = None  # the fingerprint
    unbuilt: list[str] = field(default_factory=list)  # commits
    unaffected: dict[str, list[str]] = field(default_factory=dict)  # the part of the job's `reusable` that is
    gains: dict[CaseId, list[Gain]] = field(default_factory=dict)
    error: str = ""  # why the earlier packages could not be compared
