"""What asv's configuration says about which changes count."""

import math
import re
from collections.abc import Iterator
from typing import Any

from tachograph.errors import TachographError


def configured_threshold(conf: Any, case_label: str, branch: str | None = None) -> float | None:
    """In percent: the largest of `regressions_thresholds` whose pattern matches, as in asv."""
    percents = []
    for pattern, value in _matching(conf, "regressions_thresholds", case_label, branch):
        try:
            fraction = float(value)
        except (TypeError, ValueError):
            fraction = math.nan
        if not 0 <= fraction < math.inf:
            raise TachographError(
                f"regressions_thresholds gives {value!r} for {pattern!r}: write a fraction, such as 0.05"
            )
        percents.append(100 * fraction)
    return max(percents, default=None)


def configured_first_commits(conf: Any, case_label: str, branch: str | None = None) -> list[str | None]:
    """The matching `regressions_first_commits`. Only later steps count, and with a None, none does."""
    return [value for _, value in _matching(conf, "regressions_first_commits", case_label, branch)]


def _matching(conf: Any, key: str, case_label: str, branch: str | None) -> Iterator[tuple[str, Any]]:
    """asv matches from the start of NAME(PARAMETERS)@BRANCH."""
    table = getattr(conf, key, None) or {}
    if not isinstance(table, dict):
        raise TachographError(f"{key} in the configuration must map patterns to values")
    texts = [case_label, f"{case_label}@{branch}"] if branch else [case_label]
    for pattern, value in table.items():
        try:
            if any(re.match(pattern, text) for text in texts):
                yield pattern, value
        except re.error as error:
            raise TachographError(f"{key}: {pattern!r} is not a regular expression: {error}") from None
