"""Bisect a line of commits, in as many places as it holds changes.

Quick comparisons and footprints only steer. What is listed has passed a test of its own, and where the steps
in a range do not add up to the range's change, the halves that were passed over are tested after all.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol

from tachograph.history import rules
from tachograph.history.order import next_between
from tachograph.history.rules import PrecisionRule
from tachograph.model import Case, CaseId, Estimate, Measurement
from tachograph.stats import failures
from tachograph.stats.confirmation import is_change, is_ruled_out, is_suspect, tail_for

Lineage = Sequence[str]  # commits, oldest first, each a parent of the next
Estimates = Mapping[CaseId, Estimate]

_ATTEMPTS = 3  # at a test that is too noisy to tell
_STEERING_TAIL = 0.01
_NO_CHANGE = Estimate(0, 0, math.inf)


class Bench(Protocol):
    """What a search needs of the machine and the repository."""

    def measure(
        self, base: str, head: str, cases: Sequence[Case], rule: PrecisionRule
    ) -> Sequence[Measurement]:
        """Empty if either commit does not build."""

    def unaffected(self, commit: str, other: str, cases: Sequence[Case]) -> Collection[CaseId]: ...

    def likely(self, line: Lineage, cases: Sequence[Case]) -> Collection[str]:
        """The commits that edit a function which the cases call."""

    def merged(self, commit: str, known: Sequence[str]) -> list[Lineage]:
        """For each parent of a merge but `known[-1]`, its commits that `known` lack, after their fork."""


@dataclass(frozen=True)
class Culprit:
    previous: str
    commit: str
    measurement: Measurement  # the test between those two
    change: Estimate
    # untested: the commits between do not build or run. catch-up: a merge of what is counted already.
    kind: Literal["commit", "untested", "creep", "merge", "catch-up"] = "commit"
    inside: Sequence[Culprit] = ()  # for a merge, the steps on its branch
    merged_by: str = ""

    @property
    def case(self) -> CaseId:
        return self.measurement.case.id

    def culprits(self) -> list[Culprit]:
        """A branch is measured on older code, so its steps stand for a merge that they mostly account for."""
        inner = [replace(own, merged_by=self.commit) for step in self.inside for own in step.culprits()]
        share = sum(step.change.centre for step in self.inside) / self.change.centre
        return inner if share >= 0.5 else [*inner, self]


@dataclass
class Result:
    steps: list[Culprit]
    unsure: list[CaseId]  # whether they differ between the ends
    failing: dict[CaseId, failures.Blame]  # at an end


class _Test(NamedTuple):
    measurement: Measurement
    change: Estimate
    tail: float

    @property
    def is_shown(self) -> bool:
        return is_change(self.change, self.tail)

    @property
    def is_large(self) -> bool:
        return abs(self.change.centre) >= self.measurement.tolerance


class Search:
    def __init__(self, bench: Bench, cases: Iterable[Case]) -> None:
        self._bench, self._cases = bench, {case.id: case for case in cases}
        self._tolerances: dict[CaseId, float] = {}
        self._tests: dict[tuple[str, str, CaseId], _Test] = {}
        self._tested = 0
        self._unusable: set[tuple[str, CaseId]] = set()

    def run(self, line: Lineage) -> Result:
        ends = self._measure(line, self._cases, PrecisionRule("neighbour"))
        failing = {key: blame for key, m in ends.items() if (blame := failures.blame(m.attempts))}
        first = _estimates(ends)
        for key, change in first.items():  # the least is for rounding, where a value starts at zero
            self._tolerances[key] = max(ends[key].tolerance, 1e-9 * abs(change.centre))
        suspects = [key for key, change in first.items() if is_suspect(change, self._tolerances[key])]
        tests = self._test(line, suspects)
        changes = {key: test.change for key, test in tests.items() if test.is_shown and test.is_large}
        steps = self._search(line, changes, ())
        unsure = [
            key
            for key in suspects
            if key not in tests
            or not (tests[key].is_shown or is_ruled_out(tests[key].change, self._tolerances[key]))
            or (key in changes and not any(step.case == key for step in steps))
        ]
        return Result([own for step in steps for own in step.culprits()], unsure, failing)

    def _search(self, line: Lineage, changes: Estimates, known: Sequence[str]) -> list[Culprit]:
        """`changes` lie between the line's ends. `known` are the commits that it was merged into."""
        steps: list[Culprit] = []
        while changes:
            if (middle := self._middle(line, changes)) is None:
                return steps + self._confirm(line, changes, known)
            halves = line[: middle + 1], line[middle:]
            shares = self._split(halves, changes)
            steps += self._search_halves(halves, {key: changes[key] for key in shares[0]}, shares, known)
            changes = {key: change for key, change in changes.items() if key not in shares[0]}
            self._unusable |= {(line[middle], key) for key in changes}
        return steps

    def _middle(self, line: Lineage, keys: Collection[CaseId]) -> int | None:
        """Where to halve the likely commits, or else the line. None if nothing between can be measured."""
        tried = [i for i, commit in enumerate(line) if all((commit, key) in self._unusable for key in keys)]
        if (middle := next_between(len(line), tried)) is None or tried:
            return middle
        likely = self._bench.likely(line, self._select(keys))
        borders = [i for i in range(1, len(line) - 1) if line[i] in likely or line[i + 1] in likely]
        return borders[len(borders) // 2] if borders else middle

    def _split(self, halves: tuple[Lineage, Lineage], changes: Estimates) -> tuple[Estimates, Estimates]:
        """Each half's share of the changes, for the cases that work at the commit between."""
        (first, *_, middle), last = halves[0], halves[1][-1]
        left = dict.fromkeys(self._bench.unaffected(middle, first, self._select(changes)), _NO_CHANGE)
        right = dict.fromkeys(self._bench.unaffected(middle, last, self._select(changes, left)), _NO_CHANGE)
        left |= {key: changes[key] for key in right}
        left |= _estimates(
            self._measure(halves[0], [k for k in changes if k not in left], PrecisionRule("neighbour"))
        )
        return left, {key: _less(changes[key], [share]) for key, share in left.items()} | right

    def _search_halves(
        self,
        halves: tuple[Lineage, Lineage],
        whole: Estimates,
        shares: tuple[Estimates, Estimates],
        known: Sequence[str],
    ) -> list[Culprit]:
        line = [*halves[0], *halves[1][1:]]
        followed = [self._worth_following(half, own) for half, own in zip(halves, shares, strict=True)]
        steps = [
            step
            for half, own in zip(halves, followed, strict=True)
            for step in self._search(half, own, known)
        ]
        doubts = [key for key, change in whole.items() if self._may_hold_more(key, change, steps)]
        doubts = [key for key, test in self._test(line, doubts).items() if _rest(key, test, steps)]
        for half, own in zip(halves, followed, strict=True):
            steps += self._search(half, self._shown(half, [key for key in doubts if key not in own]), known)
        for key, test in self._test(line, doubts).items():
            exact = [step for step in steps if step.case != key or step.kind != "creep"]
            if _rest(key, test, steps) and (rest := _rest(key, test, exact)):
                steps = [*exact, Culprit(line[0], line[-1], test.measurement, rest, "creep")]
        return steps

    def _worth_following(self, line: Lineage, shares: Estimates) -> Estimates:
        """A wrong turn costs builds, so a share that is not plain is tested first."""
        suspects = {key: share for key, share in shares.items() if is_suspect(share, self._tolerances[key])}
        plain = {key: share for key, share in suspects.items() if self._is_plain(key, share)}
        return plain | self._shown(line, [key for key in suspects if key not in plain])

    def _may_hold_more(self, key: CaseId, change: Estimate, steps: Sequence[Culprit]) -> bool:
        own = [step.change for step in steps if step.case == key]
        return not own or self._is_plain(key, _less(change, own))

    def _is_plain(self, key: CaseId, change: Estimate) -> bool:
        return abs(change.centre) >= self._tolerances[key] and is_change(change, _STEERING_TAIL)

    def _confirm(self, line: Lineage, keys: Collection[CaseId], known: Sequence[str]) -> list[Culprit]:
        """Nothing between the line's ends can be measured."""
        tests = {key: test for key, test in self._test(line, keys).items() if test.is_shown and test.is_large}
        steps = [Culprit(line[0], line[-1], test.measurement, test.change) for test in tests.values()]
        if len(line) > 2:
            return [replace(step, kind="untested") for step in steps]
        known = (*known, line[0])
        branches = self._bench.merged(line[1], known) if steps else []
        if not branches:
            return steps
        if len(known) > 1 and all(len(branch) == 1 for branch in branches):
            return [replace(step, kind="catch-up") for step in steps]
        inner = [
            step
            for branch in branches
            if len(branch) > 1
            for step in self._search(branch, self._shown(branch, tests), known)
            if step.kind != "catch-up"
        ]
        return [replace(s, kind="merge", inside=[own for own in inner if own.case == s.case]) for s in steps]

    def _shown(self, line: Lineage, keys: Collection[CaseId]) -> dict[CaseId, Estimate]:
        return {
            key: test.change
            for key, test in self._test(line, keys).items()
            if test.is_shown and is_suspect(test.change, self._tolerances[key])
        }

    def _test(self, line: Lineage, keys: Collection[CaseId]) -> dict[CaseId, _Test]:
        """Of the line's ends, for the cases that work at both. All tests share one false-alarm budget."""
        ends = line[0], line[-1]
        wanted = [key for key in keys if (*ends, key) not in self._tests]
        for _ in range(_ATTEMPTS):
            self._tested += len(wanted)
            rule = PrecisionRule("confirm", tail_for(self._tested))
            found = self._measure(line, wanted, rule)
            tests = {key: _Test(found[key], change, rule.tail) for key, change in _estimates(found).items()}
            self._tests |= {(*ends, key): test for key, test in tests.items()}
            wanted = [key for key, test in tests.items() if test.is_large and not test.is_shown]
        return {key: self._tests[*ends, key] for key in keys if (*ends, key) in self._tests}

    def _measure(
        self, line: Lineage, keys: Collection[CaseId], rule: PrecisionRule
    ) -> dict[CaseId, Measurement]:
        found = self._bench.measure(line[0], line[-1], self._select(keys), rule) if keys else ()
        return {measurement.case.id: measurement for measurement in found}

    def _select(self, keys: Iterable[CaseId], less: Collection[CaseId] = ()) -> list[Case]:
        return [self._cases[key] for key in keys if key not in less]


def _estimates(measurements: Mapping[CaseId, Measurement]) -> dict[CaseId, Estimate]:
    return {key: found for key, measurement in measurements.items() if (found := rules.estimate(measurement))}


def _rest(key: CaseId, test: _Test, steps: Sequence[Culprit]) -> Estimate | None:
    """What the steps leave of a tested change, if that is a change too."""
    rest = test._replace(change=_less(test.change, [step.change for step in steps if step.case == key]))
    is_rounding = abs(rest.change.centre) < 1e-9 * abs(test.change.centre)
    return rest.change if rest.is_shown and rest.is_large and not is_rounding else None


def _less(first: Estimate, others: Sequence[Estimate]) -> Estimate:
    """A difference of independent estimates, with Welch's degrees of freedom."""
    parts = [first, *others]
    variance = sum(part.error**2 for part in parts)
    scatter = sum(part.error**4 / part.freedom for part in parts)
    centre = first.centre - sum(other.centre for other in others)
    return Estimate(centre, variance**0.5, variance**2 / scatter if scatter else first.freedom)
