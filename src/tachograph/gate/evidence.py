"""What the visits to one case have shown so far, and whether that is enough."""

import math
import statistics
from collections.abc import Sequence

from tachograph.engine.cases import Case
from tachograph.engine.processes import Failure
from tachograph.engine.rounds import BASE, HEAD, SIDES
from tachograph.engine.visits import Visit
from tachograph.gate.report import Finding, Verdict
from tachograph.stats import decision
from tachograph.stats.decision import LOOKS, Decision

_RARE_SHARE = 0.1  # of the false-alarm budget, for slowdowns that show only in the mean
_SECONDS_IF_HARMLESS = 1.5
_SECONDS_IF_SUSPECT = 20.0
_MOST_FAILURES = 8


class Evidence:
    def __init__(self, case: Case, suite_size: int, effort: float) -> None:
        self.case, self._suite_size, self._effort = case, suite_size, effort
        self.finding: Finding | None = None
        self.seconds = 0.0
        self._visits: list[Visit] = []
        self._rounds: list[Sequence[Visit]] = []

    @property
    def rounds(self) -> int:
        return len(self._rounds)

    @property
    def failed(self) -> list[Visit]:
        return [visit for visit in self._visits if visit.failures]

    def wants_visit(self, made: Sequence[Visit], has_time: bool) -> bool:
        """Whether this round should add to the visits that it has `made`."""
        history = [visit.difference for visits in (*self._rounds, made) for visit in visits]
        if made[-1].failures or self.case.kind != "time" or len(history) < 3:
            return False
        median, spread = statistics.median(history), decision.spread(history)
        if len(made) < 3 and abs(made[0].difference - median) > max(4 * spread, self._tolerance()):
            return True  # two more outvote a disturbed one
        return has_time and spread / len(made) ** 0.5 > self._tolerance()

    def add_round(self, visits: Sequence[Visit]) -> None:
        self._visits += visits
        if good := [visit for visit in visits if not visit.failures]:
            self._rounds.append(good)
        if len(good) < len(visits):
            self._judge_failures()
        if good and not self.finding and self.rounds in LOOKS:
            self._judge_differences()

    def settle(self) -> Finding:
        """The finding, on whatever evidence there is."""
        if not self.finding:
            self._judge_failures(final=True)
        if not self.finding:
            centre = decision.middle([visit.difference for visits in self._rounds for visit in visits])
            self._conclude(Decision("unsure", centre, -math.inf, math.inf))
        assert self.finding
        return self.finding

    def _judge_differences(self) -> None:
        tolerance = self._tolerance()
        weights = [len(visits) for visits in self._rounds]
        typical = [decision.middle([visit.difference for visit in visits]) for visits in self._rounds]
        verdict = decision.decide(typical, weights, tolerance, self._suite_size / (1 - _RARE_SHARE))
        if verdict.verdict == "up" or self.case.kind != "time":
            rare_suspect = False
        else:
            means = [statistics.fmean(visit.mean_difference for visit in visits) for visits in self._rounds]
            rare = decision.decide(means, weights, tolerance, self._suite_size / _RARE_SHARE)
            if rare.verdict == "up":
                self._conclude(rare, "The mean time rose, though that of a typical call may not have.")
                return
            rare_suspect = (
                rare.centre > 2 * tolerance and decision.estimate(means, weights).interval(0.2)[0] > 0
            )
        if verdict.verdict != "unsure" and not (rare_suspect and self.rounds < 15):
            self._conclude(verdict)
            return

        found = decision.estimate(typical, weights)
        low, high = found.interval(0.005)
        harm = -low if self.case.higher_is_better else high
        if harm < 5 / 3 * tolerance and not rare_suspect:
            spent = self.seconds > _SECONDS_IF_HARMLESS * self._effort and self.rounds >= 7
        else:  # worth the most time while the estimate itself is beyond the threshold
            least = 20 if abs(found.centre) > tolerance else 9
            spent = self.seconds > _SECONDS_IF_SUSPECT * self._effort and self.rounds >= least
        if spent or self.rounds == max(LOOKS):
            self._conclude(verdict)

    def _judge_failures(self, final: bool = False) -> None:
        """Believe a failure once fresh processes have repeated it, since a download can fail by chance."""
        failed = self.failed
        if not failed:
            return
        of = {side: [visit.failures[side] for visit in failed if side in visit.failures] for side in SIDES}
        always = {side: len(of[side]) == len(self._visits) for side in SIDES}
        kinds = {failure.kind for side in SIDES for failure in of[side]}
        if always[HEAD] and not of[BASE]:
            needed = 2 if "timeout" in kinds else 4
        elif always[BASE] and (always[HEAD] or not of[HEAD]):
            needed = 1 if always[HEAD] and kinds == {"skipped"} else 2
        else:
            needed = 3 if "timeout" in kinds else _MOST_FAILURES
        if len(failed) < needed and not final:
            return
        if not of[BASE]:
            self._fail(of[HEAD][-1], "At head", regression=True)
        elif always[BASE] and not always[HEAD]:
            self._fail(of[BASE][-1], "At base", verdict="new")
        elif always[HEAD]:
            self._fail(of[HEAD][-1], "At both commits")
        else:
            self._fail(of[BASE][-1], "At times", verdict="unsure")

    def _fail(
        self, failure: Failure, when: str, verdict: Verdict | None = None, regression: bool = False
    ) -> None:
        self.finding = self._finding(verdict or ("skipped" if failure.kind == "skipped" else "broken"))
        self.finding.regression = regression
        self.finding.note = f"{when}: {failure.cause}"
        self.finding.output = failure.output

    def _conclude(self, found: Decision, note: str = "") -> None:
        up, down = ("better", "worse") if self.case.higher_is_better else ("worse", "better")
        finding = self._finding({"up": up, "down": down}.get(found.verdict, found.verdict))  # type: ignore[arg-type]
        finding.ratio, finding.low, finding.high = map(self._ratio, found[1:])
        finding.regression = finding.verdict == "worse"
        if self.case.kind == "time" and finding.base and finding.ratio:
            finding.head = finding.base * finding.ratio  # paired, where two medians would drift apart
        if failed := self.failed:
            cause = next(iter(failed[-1].failures.values())).cause
            note = f"{note} {len(failed)} of {len(self._visits)} attempts failed: {cause}".strip()
        finding.note = note
        self.finding = finding

    def _finding(self, verdict: Verdict) -> Finding:
        case = self.case
        base, head = (self._level(side) for side in SIDES)
        scale = abs(base) if base and case.kind != "time" else math.inf
        return Finding(
            case.name,
            list(case.params),
            verdict,
            base=base,
            head=head,
            unit=case.unit,
            threshold=100 * max(case.threshold, case.floor / scale),
            pairs=sum(map(len, self._rounds)),
            output=self._visits[-1].output,
        )

    def _level(self, side: int) -> float | None:
        values = [visit.values[side] for visit in self._visits if side in visit.values]
        return statistics.median(values) if values else None

    def _tolerance(self) -> float:
        """The threshold, on the scale of the differences."""
        case, base = self.case, abs(self._level(BASE) or 0)
        if case.kind == "time":
            return math.log1p(max(case.threshold, case.floor / base if base else 0))
        return max(case.threshold * base, case.floor)

    def _ratio(self, difference: float) -> float | None:
        if not math.isfinite(difference):
            return None
        if self.case.kind == "time":
            return math.exp(min(difference, 700))
        base = abs(self._level(BASE) or 0)
        return 1 + difference / base if base else 1.0 if difference == 0 else None
