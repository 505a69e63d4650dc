"""Compare every selected case of two builds, and leave none out in silence."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tachograph.engine.cases import Thresholds, cases_of, select
from tachograph.engine.discovery import Discovery
from tachograph.engine.engine import Engine
from tachograph.explain import profiles, values
from tachograph.gate.exponents import name_exponents
from tachograph.gate.findings import VerdictRule
from tachograph.gate.report import Finding
from tachograph.gate.selection import Selection, select_affected
from tachograph.gate.suites import Pair, Suites
from tachograph.model import BASE, HEAD, LAYOUT_REACH, SIDES, Case, CaseId

_OWN_COPIES = "Each commit ran its own version of this benchmark."
_LAYOUT = "Compiled code differs, and its layout alone can move a case whose source did not change."


@dataclass(frozen=True)
class Request:
    """What the user asks of the gate."""

    patterns: Sequence[re.Pattern[str]] = ()
    full: bool = False
    shard: tuple[int, int] = (1, 1)
    thresholds: Thresholds = field(default_factory=Thresholds)
    quick: bool = False
    profile: bool = False
    compare_values: bool = False
    tolerance: float | None = None  # for those values
    effort: float = 1.0
    measure_all: bool = False  # whether unaffected cases get the full comparison too


@dataclass
class Findings:
    """Those of one environment."""

    cases: list[Finding]
    selected: int  # cases, in all shards
    errors: list[str]
    notes: list[str]
    uncovered: list[str]


class _Defined:
    """The cases that each side of a pair defines."""

    def __init__(self, discovery: Discovery, thresholds: Thresholds) -> None:
        self.base, self.head = (
            {case.id: case for found in discovery.benchmarks[side] for case in cases_of(found, thresholds)}
            for side in SIDES
        )
        self.failures = discovery.failures

    def case(self, key: CaseId) -> Case:
        """Head's, unless only base needs a `setup_cache`."""
        base, head = self.base.get(key), self.head.get(key)
        if base and (not head or (base.benchmark.cache_key and not head.benchmark.cache_key)):
            return base
        return self.head[key]

    def base_lacks(self, case: Case) -> bool:
        failure = self.failures.get(case.benchmark.module, {}).get(BASE)
        return case.id not in self.base and (failure is None or failure.kind == "absent")


def compare(engine: Engine, suites: Suites, request: Request, environments: int) -> Findings:
    def defined(pair: Pair) -> _Defined:
        return _Defined(engine.discover(*pair, request.patterns), request.thresholds)

    common = defined(suites.common)
    own = defined(suites.own) if suites.own else common
    every = {key: common.case(key) for key in (*common.head, *common.base)}
    # Without an edit by head, what only base's copy has is newer than head, not removed by it.
    every |= {key: own.case(key) for key in (*own.head, *own.base) if suites.head_edits and key not in every}
    selected = select(every.values(), request.patterns, request.full)
    cases = [case for case in selected if _in_shard(case, *request.shard)]
    rule = VerdictRule(len(selected) * environments, request.effort, request.quick)
    findings: dict[CaseId, Finding] = {}
    notes: list[str] = []

    def measure(pair: Pair, part: Sequence[Case], rule: VerdictRule) -> None:
        comparison = engine.compare(*pair, part, rule.is_done, rule.selection.unaffected)
        for measurement in comparison.measurements:
            case = measurement.case
            lacks = suites.base_has_suite is False or (bool(suites.base_has_suite) and own.base_lacks(case))
            findings[case.id] = rule.finding(measurement, lacks)
        slower = [case for case in part if case.is_timed and findings[case.id].verdict == "worse"]
        if request.profile:
            _explain(engine, pair, [(case, findings[case.id]) for case in part], request.effort)
        if request.compare_values:
            compared = [case for case in part if case.is_timed and findings[case.id].is_compared]
            for key, (outcome, text) in values.check(engine, *pair, compared, request.tolerance).items():
                findings[key].returned, findings[key].returned_note = outcome, text
                findings[key].regression |= outcome == "differs"
        if comparison.recompiled and any(_layout_may_explain(findings[case.id]) for case in slower):
            notes.append(_LAYOUT)

    in_common = [case for case in cases if case.id in common.head or case.id in common.base]
    selection = Selection() if request.measure_all else select_affected(engine, suites.common, in_common)
    measure(suites.common, in_common, replace(rule, selection=selection))
    if suites.own:
        again = [
            own.case(case.id)
            for case in cases
            if case.id not in findings or (case.id in own.base and _failed_at_base(findings[case.id]))
        ]
        measure(suites.own, again, rule)
        for finding in (findings[case.id] for case in again if findings[case.id].is_compared):
            finding.add_note(_OWN_COPIES)
    name_exponents([(case, findings[case.id]) for case in cases])
    errors = _errors(common, own, suites)
    return Findings([findings[case.id] for case in cases], len(selected), errors, notes, selection.uncovered)


def _explain(engine: Engine, pair: Pair, judged: Sequence[tuple[Case, Finding]], effort: float) -> None:
    worse = {case.id: (case, f) for case, f in judged if f.verdict == "worse" and profiles.can_explain(case)}
    changes = [(case, finding.base or 0, finding.head or 0) for case, finding in worse.values()]
    for key, found in profiles.explain(engine, *pair, changes, effort).items():
        case, finding = worse[key]
        finding.gains, finding.boxes = found.gains, found.boxes
        finding.profile = {f"{g.function} ({g.file})": g.amount for g in found.gains if case.is_timed}
        finding.add_note(found.note)


def _layout_may_explain(finding: Finding) -> bool:
    return (finding.ratio or 1) < LAYOUT_REACH


def _failed_at_base(finding: Finding) -> bool:
    return not finding.is_compared and not finding.regression


def _errors(common: _Defined, own: _Defined, suites: Suites) -> list[str]:
    """The modules whose benchmarks are unknown, since no side can import them."""
    failures = {**(own.failures if suites.head_edits else {}), **common.failures}
    return [
        f"neither commit can import {module}: {sides[HEAD].cause}"
        for module, sides in failures.items()
        if len(sides) == 2 and not sides[HEAD].is_skip
    ]


def _in_shard(case: Case, index: int, count: int) -> bool:
    """By a hash of the name, so that shards agree even if their machines find different cases."""
    return zlib.crc32(case.id.label.encode(errors="replace")) % count == index - 1
