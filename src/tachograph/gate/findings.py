"""The gate's policy for one case: when to stop measuring it, and what the result is."""

import math
from dataclasses import dataclass, field

from tachograph.gate.report import Finding, Verdict
from tachograph.gate.selection import Selection
from tachograph.model import BASE, HEAD, Measurement
from tachograph.stats import failures, screen
from tachograph.stats.verdicts import judge

_WHEN = {"head": "At head", "base": "At base", "both": "At both commits", "at times": "At times"}
_QUICK_RETRIES = 3
_SCREENED = "its footprint is untouched, but a brief run showed a difference"


@dataclass(frozen=True)
class VerdictRule:
    suite_size: int  # the cases that share the chance of a false alarm
    effort: float = 1.0
    quick: bool = False
    selection: Selection = field(default_factory=Selection)

    def is_done(self, measurement: Measurement) -> bool:
        attempts = measurement.attempts
        if failures.blame(attempts) or self._is_unaffected(measurement):
            return True
        if self.quick:
            return not any(attempts[-_QUICK_RETRIES:])
        return not failures.is_open(attempts) and judge(measurement, self.suite_size, self.effort).final

    def finding(self, measurement: Measurement, base_lacks_it: bool = False) -> Finding:
        if self._is_unaffected(measurement):
            finding = _unjudged(measurement, "same")
            finding.ratio = finding.low = finding.high = 1.0
            finding.head, finding.unaffected = finding.base, True
            return finding
        blame = failures.blame(measurement.attempts)
        if blame is None:
            return self._compared(measurement)
        verdict: Verdict = "skipped" if blame.failure.is_skip else "broken"
        if blame.where == "base" and (base_lacks_it or blame.failure.kind == "absent"):
            verdict = "new"
        finding = _unjudged(measurement, verdict)
        finding.regression = blame.where == "head"
        finding.note = f"{_WHEN[blame.where]}: {blame.failure.cause}"
        finding.output = blame.failure.output
        return finding

    def _is_unaffected(self, measurement: Measurement) -> bool:
        return measurement.case.id in self.selection.unaffected and screen.is_clear(measurement)

    def _compared(self, measurement: Measurement) -> Finding:
        case, judgement = measurement.case, judge(measurement, self.suite_size, self.effort)
        direction, *differences = judgement.decision
        verdict: Verdict
        if direction in ("same", "unsure"):
            verdict = "same" if direction == "same" else "unsure"
        else:
            verdict = "better" if (direction == "up") == case.benchmark.higher_is_better else "worse"
        finding = _unjudged(measurement, verdict)
        finding.ratio, finding.low, finding.high = map(measurement.ratio, differences)
        finding.regression = verdict == "worse"
        finding.reason = (
            _SCREENED if case.id in self.selection.unaffected else self.selection.reasons.get(case.id, "")
        )
        if case.is_timed and finding.base and finding.ratio:
            finding.head = finding.base * finding.ratio  # paired, where two medians would drift apart
        if judgement.by_mean:
            finding.add_note("The mean time rose, though that of a typical call may not have.")
        if failed := [attempt for attempt in measurement.attempts if attempt]:
            sides = {side for attempt in failed for side in attempt}
            where = " at head" if sides == {HEAD} else " at base" if sides == {BASE} else ""
            cause = next(iter(failed[-1].values())).cause
            finding.add_note(f"{len(failed)} of {len(measurement.attempts)} attempts failed{where}: {cause}")
        return finding


def _unjudged(measurement: Measurement, verdict: Verdict) -> Finding:
    case, (base, head) = measurement.case, measurement.values
    scale = abs(base) if base and not case.is_timed else math.inf
    return Finding(
        case.benchmark.name,
        list(case.params),
        verdict,
        base=base,
        head=head,
        unit=case.benchmark.unit,
        threshold=100 * max(case.threshold, case.floor / scale),
        pairs=sum(result.visits for result in measurement.rounds),
        output=measurement.output,
    )
