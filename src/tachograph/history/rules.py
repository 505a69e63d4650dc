"""When the history stops measuring a case. The gate stops at a verdict; the history stops at a precision."""

import math
from dataclasses import dataclass
from typing import Literal

from tachograph.model import Estimate, Measurement
from tachograph.stats import decision, failures
from tachograph.stats.confirmation import is_change, is_ruled_out
from tachograph.stats.decision import FEWEST_FOR_A_CHANGE, LOOKS

# neighbour: with the nearest measured commit. distant: with one further back, which closes a loop.
# confirm: a fresh test of a suspected change. alone: one commit, for the absolute level of its series.
Purpose = Literal["neighbour", "distant", "confirm", "alone"]

_ROUNDS_ALONE, _SECONDS_ALONE = 5, 1.0
# The standard error to reach, as a share of the tolerance; the fewest rounds; and the rounds and seconds
# after which a noisy case stops anyway.
_AIMS = {"neighbour": (1 / 6, 4, 7, 1.0), "distant": (1 / 10, 6, 9, 1.5), "confirm": (1 / 6, 5, 15, 12.0)}


@dataclass(frozen=True)
class PrecisionRule:
    purpose: Purpose
    tail: float = 0.0  # for a confirmation

    def is_done(self, measurement: Measurement) -> bool:
        rounds = len(measurement.rounds)
        if failures.blame(measurement.attempts):
            return True
        if failures.is_open(measurement.attempts):
            return False
        if self.purpose == "alone":
            is_quick = measurement.case.is_timed and measurement.seconds < _SECONDS_ALONE
            return rounds >= (_ROUNDS_ALONE if is_quick else 3)
        share, fewest, enough, seconds = _AIMS[self.purpose]
        if rounds < (fewest if measurement.case.is_timed else 3):
            return False
        found, tolerance = estimate(measurement), measurement.tolerance
        assert found
        is_precise = found.error <= share * tolerance
        is_spent = rounds >= max(LOOKS) or (rounds >= enough and measurement.seconds > seconds)
        if self.purpose != "confirm":
            return is_precise or is_spent
        if rounds not in LOOKS:
            return False
        if is_ruled_out(found, tolerance):
            return is_precise or rounds >= FEWEST_FOR_A_CHANGE
        # A large change need not be known to half a point.
        is_precise |= found.error <= abs(found.centre) / 20
        is_shown = rounds >= FEWEST_FOR_A_CHANGE and is_change(found, self.tail)
        return is_spent or (is_precise and is_shown)


def estimate(measurement: Measurement) -> Estimate | None:
    """Head less base, if both worked."""
    if len(measurement.rounds) < 3 or failures.blame(measurement.attempts):
        return None
    differences, _, visits = zip(*measurement.rounds, strict=True)
    return decision.estimate(differences, visits) if math.isfinite(differences[0]) else None
