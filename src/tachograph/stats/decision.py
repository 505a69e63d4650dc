"""The decision rule: pure functions of each round's head-minus-base difference.

A round, with its own fresh processes, is the unit of evidence. The rule may be applied only after the numbers
of rounds in LOOKS, and each look spends a fixed share of the allowed error. So whatever decides how long a
case is measured, all of its intervals hold together with the stated confidence.
"""

import math
import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

lazy from scipy.special import stdtrit

from tachograph.model import Estimate

# Rounds, and that look's share of the error for `worse` and `better`, and for `same`. Three or five rounds
# can agree by luck when processes fall into a fast and a slow kind, so they cannot show a change.
LOOKS = {
    3: (0.00, 0.10),
    5: (0.00, 0.25),
    7: (0.30, 0.20),
    9: (0.20, 0.15),
    12: (0.20, 0.10),
    15: (0.12, 0.08),
    20: (0.08, 0.05),
    28: (0.05, 0.03),
    40: (0.03, 0.02),
    60: (0.02, 0.02),
}
FEWEST_FOR_A_CHANGE = min(rounds for rounds, (share, _) in LOOKS.items() if share)
SUITE_ERROR = 0.0015  # the chance that any unchanged case's interval lies above zero
SAME_ERROR = 0.025  # the chance that a case beyond its threshold is called `same`


class Decision(NamedTuple):
    verdict: Literal["up", "down", "same", "unsure"]
    centre: float
    low: float
    high: float


def interval(found: Estimate, tail: float) -> tuple[float, float]:
    """The bounds that each fail with probability `tail`."""
    half = -float(stdtrit(found.freedom, tail)) * found.error
    return found.centre - half, found.centre + half


def middle(values: Sequence[float]) -> float:
    """The mean, less a quarter of the values at each end."""
    trim = (len(values) + 1) // 4
    return statistics.fmean(sorted(values)[trim : len(values) - trim])


def spread(values: Sequence[float]) -> float:
    """A standard deviation that outliers do not move, from the median absolute deviation."""
    median = statistics.median(values)
    return 1.48 * statistics.median(abs(value - median) for value in values)


def estimate(differences: Sequence[float], visits: Sequence[int]) -> Estimate:
    """A winsorised mean and its error: up to a third of the rounds, the wildest, are pulled in.

    A round that averages k visits deserves weight k if the noise lies between visits, and 1 if it lies
    between rounds. It gets the square root, and the error is the "sandwich" one, which holds for any weights.
    """
    count = len(differences)
    pulled = max(0, (count - 5) // 3)
    median = statistics.median(differences)
    reach = sorted(abs(d - median) for d in differences)[-1 - pulled]
    total = sum(k**0.5 for k in visits)
    rounds = [
        (k**0.5 / total, max(-reach, min(reach, d - median)))
        for d, k in zip(differences, visits, strict=True)
    ]
    shift = sum(weight * offset for weight, offset in rounds)
    variance = sum(weight**2 * (offset - shift) ** 2 / (1 - weight) for weight, offset in rounds)
    effective = 1 / sum(weight**2 for weight, _ in rounds)
    return Estimate(
        median + shift, variance**0.5 * count / (count - pulled), (effective - 1) * (1 - 1.5 * pulled / count)
    )


def decide(differences: Sequence[float], visits: Sequence[int], tolerance: float, cases: float) -> Decision:
    """Judge one of a suite's `cases` at a look.

    A false alarm on any case fails the suite, so a change needs an interval corrected for their number. A
    wrong `same` concerns its own case alone, so that interval is not corrected.
    """
    change_share, same_share = LOOKS[len(differences)]
    found = estimate(differences, visits)
    if change_share:
        low, high = interval(found, SUITE_ERROR * change_share / cases)
        if low > 0 and found.centre > tolerance:
            return Decision("up", found.centre, low, high)
        if high < 0 and found.centre < -tolerance:
            return Decision("down", found.centre, low, high)
    own_low, own_high = interval(found, SAME_ERROR * same_share)
    if -tolerance <= own_low and own_high <= tolerance:
        return Decision("same", found.centre, own_low, own_high)
    return Decision("unsure", found.centre, *((low, high) if change_share else (-math.inf, math.inf)))
