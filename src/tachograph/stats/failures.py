"""When to believe that a case fails, since a download can fail by chance."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from tachograph.model import BASE, HEAD, SIDES, Failure

Attempts = Sequence[Mapping[int, Failure]]  # each one's failures, by side

_MOST_FAILURES = 8
_CLEAN_RUN = 12  # attempts without a failure, after which an earlier one counts as chance
_PATTERN = 4  # failures at head alone that chance does not explain, however far apart


class Blame(NamedTuple):
    where: Literal["head", "base", "both", "at times"]
    failure: Failure


def blame(attempts: Attempts) -> Blame | None:
    """Where the case fails, once fresh processes have repeated the failure often enough."""
    failed = [attempt for attempt in attempts if attempt]
    of = {side: [attempt[side] for attempt in failed if side in attempt] for side in SIDES}
    always = {side: len(of[side]) == len(attempts) for side in SIDES}
    failures = [*of[BASE], *of[HEAD]]
    slow = any(failure.kind == "timeout" for failure in failures)
    if not failures:
        return None
    if always[HEAD] and not of[BASE]:
        needed = 2 if slow else 4
    elif always[BASE] and (always[HEAD] or not of[HEAD]):
        needed = 1 if always[HEAD] and all(failure.is_skip for failure in failures) else 2
    elif slow:
        needed = 3
    else:
        needed = _PATTERN if not of[BASE] and len(attempts) > 2 * _CLEAN_RUN else _MOST_FAILURES
    if len(failed) < needed:
        return None
    if not of[BASE]:
        return Blame("head", of[HEAD][-1])
    if always[HEAD]:
        return Blame("both", of[HEAD][-1])
    return Blame("base" if always[BASE] else "at times", of[BASE][-1])


def is_open(attempts: Attempts) -> bool:
    """Whether a failure is too recent to be put down to chance."""
    return any(attempts[-_CLEAN_RUN:])
