"""The brief look that an unaffected case still gets, in case its footprint missed something."""

import math
import statistics

from tachograph.model import Measurement

ROUNDS = 3  # at most; further rounds outvote a disturbed first one
_LEAST_LIMIT = math.log(1.07)  # one pair of processes cannot tell less


def is_clear(measurement: Measurement) -> bool:
    """Whether the first rounds show no failure and no plain change."""
    rounds = measurement.rounds
    if any(measurement.attempts) or not 0 < len(rounds) <= ROUNDS:
        return False
    limit = max(measurement.tolerance, _LEAST_LIMIT if measurement.case.is_timed else 0)
    typical = statistics.median(result.difference for result in rounds)
    mean = statistics.median(result.mean_difference for result in rounds)
    return abs(typical) <= limit and abs(mean) <= 4 * limit  # one interrupted call moves the mean
