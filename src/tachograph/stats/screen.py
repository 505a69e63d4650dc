"""The brief timing that an unaffected case still gets, in case its footprint missed something."""

import math
import statistics

from tachograph.model import Measurement

_ROUNDS = 3  # at most; further rounds outvote a disturbed first one
_LEAST_LIMIT = math.log(1.25)  # with a costly set-up, the screen is one call on each side


def is_plain(measurement: Measurement, difference: float, mean_difference: float) -> bool:
    """Whether differences of this size count as a change, however briefly they were measured."""
    limit = max(measurement.tolerance, _LEAST_LIMIT if measurement.case.is_timed else 0)
    return not (abs(difference) <= limit and abs(mean_difference) <= 2 * limit)  # one call can move the mean


def is_clear(measurement: Measurement) -> bool:
    """Whether the first rounds show no failure and no plain change."""
    rounds = measurement.rounds
    if any(measurement.attempts) or not 0 < len(rounds) <= _ROUNDS:
        return False
    typical = statistics.median(result.difference for result in rounds)
    return not is_plain(measurement, typical, statistics.median(result.mean_difference for result in rounds))
