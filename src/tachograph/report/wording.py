"""The words and figures that the terminal table and the Markdown share."""

import collections
from typing import get_args

from tachograph.gate.report import Finding, Report, Verdict
from tachograph.report.gains import gain_lines, signed
from tachograph.text import count, one_line, quantity

_ORDER = get_args(Verdict)
_LISTED = 10
_RETURNED = {"differs": "different", "unknown": "not compared", "equal": "equal", "none": "None"}
COLUMNS = ("Verdict", "Benchmark", "Base", "Head", "Ratio", "Interval")


def conclusion(report: Report) -> str:
    left_out = sum(not case.is_compared for case in report.cases)
    share = f"{left_out} of {count(len(report.cases), 'case')} could not be compared"
    return _outcome(report) + f"; {share}" * bool(left_out)


def _outcome(report: Report) -> str:
    failing = sum(case.fails for case in report.cases)
    accepted = sum(case.accepted for case in report.cases)
    unsure = sum(case.verdict == "unsure" for case in report.cases)
    if failing:
        return f"Failed: {count(failing, 'regression')}"
    if report.compared_nothing:
        return "Incomplete: nothing was compared"
    if report.errors:
        return "Incomplete: part of the comparison could not be done"
    if report.base == report.head and not report.differences:
        return "No change was tested: base and head are the same commit"
    found = f"{count(accepted, 'regression')} accepted" if accepted else "no regression found"
    return f"Passed: {found}" + (f", but unsure of {count(unsure, 'case')}" if unsure else "")


def is_routine(case: Finding) -> bool:
    """Whether a reader can do without the case."""
    has_note = case.note or case.returned_note
    return not case.regression and (case.verdict == "skipped" or (case.verdict == "same" and not has_note))


def tally(report: Report) -> str:
    counts = collections.Counter(case.verdict for case in report.cases)
    text = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _ORDER if counts[verdict]) or "no cases"
    unaffected = sum(case.unaffected for case in report.cases)
    returned = collections.Counter[str](case.returned for case in report.cases)
    values = ", ".join(f"{returned[key]} {words}" for key, words in _RETURNED.items() if returned[key])
    return (
        text
        + f", of which {unaffected} unaffected" * bool(unaffected)
        + f"; returned values: {values}" * bool(values)
    )


def notes(report: Report) -> list[str]:
    differences = [f"The environments differ: {', '.join(report.differences)}."]
    return [*differences * bool(report.differences), *report.notes]


def ranked(report: Report) -> list[Finding]:
    """What fails comes first, and within a verdict the largest change."""

    def key(case: Finding) -> tuple[bool, bool, int, float]:
        return not case.fails, not case.regression, _ORDER.index(case.verdict), -abs((case.ratio or 1) - 1)

    return sorted(report.cases, key=key)


def several_environments(report: Report) -> bool:
    return len({case.environment for case in report.cases}) > 1


def row(case: Finding, with_environment: bool) -> list[str]:
    """One cell for each of COLUMNS."""
    verdict = "newly skipped" if case.regression and case.verdict == "skipped" else case.verdict
    interval = "" if case.low is None or case.high is None else f"{case.low:.3f} to {case.high:.3f}"
    return [
        verdict + ", returns another value" * (case.returned == "differs") + " (accepted)" * case.accepted,
        one_line(case.label + f" [{case.environment}]" * with_environment),
        *("" if value is None else one_line(quantity(value, case.unit)) for value in (case.base, case.head)),
        "" if case.ratio is None else f"{case.ratio:.3f}",
        "unaffected" if case.unaffected else interval,
    ]


def details(case: Finding) -> list[str]:
    reason = case.reason and case.verdict != "same" and f"affected: {case.reason}"
    growth = case.exponent and f"Its growth changed: {case.exponent}"
    outcome = "The returned" if case.returned == "differs" else "The returned value was not compared:"
    returned = case.returned_note and f"{outcome} {case.returned_note}"
    gains = gain_lines(case.gains, case.unit, (case.head or 0) - (case.base or 0)) or [
        f"{signed(seconds, 'seconds')} in {name}" for name, seconds in case.profile.items()
    ]
    return [one_line(line) for line in [growth, case.note, returned, reason, *gains] if line]


def coverage(report: Report) -> list[tuple[str, list[str]]]:
    """Headings, each with lines of a user's text: why `same` cases were measured, and what was not."""
    reasons = collections.Counter(
        case.reason for case in report.cases if case.reason and case.verdict == "same"
    )
    lists = {
        "Affected, but the same": [f"{count(n, 'case')}: {reason}" for reason, n in reasons.most_common()],
        "Changed, but not seen to run in any of these benchmarks": report.uncovered,
    }
    return [
        (
            heading,
            [*map(one_line, lines[:_LISTED]), *[f"and {len(lines) - _LISTED} more"] * (len(lines) > _LISTED)],
        )
        for heading, lines in lists.items()
        if lines
    ]


def advice(report: Report) -> list[str]:
    """Lines with no user's text in them. Commands stand in backticks."""
    lines = []
    if any(case.fails for case in report.cases):
        lines.append("If a regression is intended, add `Accept-Regression: NAME` to a commit message.")
    if any(case.verdict == "broken" and not case.regression for case in report.cases):
        lines.append("`--show-stderr` shows why a case is `broken`.")
    if any(case.verdict == "unsure" for case in report.cases):
        lines.append(
            "`unsure` means that neither a change nor its absence was shown. `--effort 4` measures longer."
        )
    return lines
