"""From a case's rounds to a decision, and to whether more rounds are worth their time."""

import math
from typing import NamedTuple

from tachograph.model import Measurement
from tachograph.stats import decision
from tachograph.stats.decision import LOOKS, Decision

_RARE_SHARE = 0.1  # of the false-alarm budget, for slowdowns that show only in the mean
_SECONDS_IF_HARMLESS = 1.5
_SECONDS_IF_SUSPECT = 20.0


class Judgement(NamedTuple):
    decision: Decision
    final: bool
    by_mean: bool = False  # only a minority of calls may have slowed


def judge(measurement: Measurement, suite_size: int, effort: float) -> Judgement:
    """Judge by the rounds up to the latest look. There must be at least one round."""
    count = max((look for look in LOOKS if look <= len(measurement.rounds)), default=0)
    if not count:
        centre = decision.middle([result.difference for result in measurement.rounds])
        return Judgement(Decision("unsure", centre, -math.inf, math.inf), final=False)
    typical, means, visits = zip(*measurement.rounds[:count], strict=True)
    tolerance, rare_suspect = measurement.tolerance, False
    found = decision.decide(typical, visits, tolerance, suite_size / (1 - _RARE_SHARE))
    if found.verdict != "up" and measurement.case.is_timed:
        rare = decision.decide(means, visits, tolerance, suite_size / _RARE_SHARE)
        if rare.verdict == "up":
            return Judgement(rare, final=True, by_mean=True)
        least_rise = decision.interval(decision.estimate(means, visits), 0.2)[0]
        rare_suspect = rare.centre > 2 * tolerance and least_rise > 0
    if found.verdict != "unsure" and not (rare_suspect and count < 15):
        return Judgement(found, final=True)

    low, high = decision.interval(decision.estimate(typical, visits), 0.005)
    harm = -low if measurement.case.benchmark.higher_is_better else high
    if harm < 5 / 3 * tolerance and not rare_suspect:
        seconds, fewest = _SECONDS_IF_HARMLESS, 7
    else:  # worth the most time while the estimate itself is beyond the threshold
        seconds, fewest = _SECONDS_IF_SUSPECT, 20 if abs(found.centre) > tolerance else 9
    spent = measurement.seconds > seconds * effort and count >= fewest and count == len(measurement.rounds)
    return Judgement(found, final=spent or count == max(LOOKS))
